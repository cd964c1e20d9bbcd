name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# A group keeps only one waiting run, so each run on a branch has a group of its own.
concurrency:
  group: bench-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - run: rustup toolchain install
      - uses: Swatinem/rust-cache@v2
      - if: github.event_name == 'pull_request'
        run: cargo xtask bench --baseline "$BASE"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
      - if: github.event_name != 'pull_request'
        uses: mamba-org/setup-micromamba@v3
      - if: github.event_name != 'pull_request' && runner.arch == 'X64'
        run: cargo xtask model --core neoverse-n1 --totals
      - if: github.event_name != 'pull_request'
        run: |
          cargo xtask compare
          cargo xtask bench --history "$RUNNER_TEMP/$NAME.json"
        env:
          NAME: history-${{ matrix.os }}
      - if: github.event_name != 'pull_request'
        uses: actions/upload-artifact@v7
        with:
          name: history-${{ matrix.os }}
          path: ${{ runner.temp }}/history-${{ matrix.os }}.json
          overwrite: true

  # The history lives on the `benchmarks` branch. It takes the runs of the machines that finished.
  record:
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
    needs: measure
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install
      # The files have names of their own, so that one artifact unpacks as several do.
      - uses: actions/download-artifact@v8
        with:
          pattern: history-*
          merge-multiple: true
          path: new
      - run: .github/extend-history.sh new/*.json

  # The page shows the whole history, so a waiting run may give way to a later one.
  publish:
    if: ${{ !cancelled() && needs.record.result == 'success' }}
    needs: record
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    concurrency:
      group: pages
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          ref: benchmarks
          path: site
      - run: rustup toolchain install
      - run: cargo xtask bench --page-only --history site/history.json
      # A deployment refuses two artifacts of one name, which a re-run would leave.
      - uses: actions/upload-pages-artifact@v5
        with:
          name: pages-${{ github.run_attempt }}
          path: site
      - id: deployment
        uses: actions/deploy-pages@v5
        with:
          artifact_name: pages-${{ github.run_attempt }}
