name: Cross-build and emulate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

jobs:
  aarch64:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v3
      - run: cargo xtask build --target aarch64
      - run: cargo xtask mca
      - name: Test on each emulated CPU
        run: |
          for cpu in cortex-a53 neoverse-n1 sve128 sve256 sve512 max; do
            cargo xtask test --target aarch64 --cpu "$cpu"
          done
      - uses: actions/upload-artifact@v7
        with:
          name: acl-aarch64-linux
          path: target/aarch64-unknown-linux-gnu/release/acl

  other-targets:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v3
      - run: cargo xtask targets
      - run: cargo xtask test --debug --target wasm

  older-x86:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install
      - uses: Swatinem/rust-cache@v2
      - run: sudo apt-get update && sudo apt-get install --yes qemu-user
      - name: Test on each emulated CPU
        run: |
          for cpu in Nehalem Haswell; do
            cargo xtask run --cpu "$cpu" -- info
            cargo xtask test --cpu "$cpu"
          done
