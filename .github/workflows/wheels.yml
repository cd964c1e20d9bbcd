name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
    paths: [crates/acl-python/**, .github/workflows/wheels.yml]
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      # The oldest Python that the wheel serves.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # On Linux it builds in a container with an old C library.
      - uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          args: --release --strip --manifest-path crates/acl-python/Cargo.toml --out dist
      - run: python -m pip install dist/*.whl pytest ml_dtypes onnx==1.24.0 onnxruntime==1.32.0
      - run: python -m pytest
        working-directory: crates/acl-python
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error
