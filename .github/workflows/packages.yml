name: Packages

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
    paths: [crates/acl-python/**, crates/acl-c/**, xtask/src/commands/c/**, .github/workflows/packages.yml]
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

  c-archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, archive: acl-c-linux-x86_64 }
          - { os: ubuntu-24.04-arm, archive: acl-c-linux-aarch64 }
          - { os: macos-15, archive: acl-c-macos-aarch64 }
          - { os: windows-2025, archive: acl-c-windows-x86_64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      ARCHIVE: ${{ matrix.archive }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install
      - run: cargo xtask c install --prefix "$ARCHIVE"
      # An artifact would not keep the symbolic links by itself.
      - run: tar -czf "$ARCHIVE.tar.gz" "$ARCHIVE"
      - name: Build and run the examples
        run: |
          cmake -S crates/acl-c/examples -B examples-build -DCMAKE_PREFIX_PATH="$PWD/$ARCHIVE"
          cmake --build examples-build --config Release
          # Windows looks for the DLL on the path.
          PATH="$PWD/$ARCHIVE/bin:$PATH" ctest --test-dir examples-build -C Release --output-on-failure
      - if: matrix.os == 'ubuntu-24.04'
        run: cargo xtask c header --check && cargo xtask c test
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.archive }}
          path: ${{ matrix.archive }}.tar.gz
          if-no-files-found: error
