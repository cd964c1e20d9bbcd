name: Benchmarks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# Runs on one branch take turns, because each extends the history that the last one wrote.
concurrency:
  group: bench-${{ github.ref }}

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: rustup toolchain install
      - uses: Swatinem/rust-cache@v2
      - if: github.event_name == 'pull_request'
        run: cargo xtask bench --baseline "$BASE"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
      - if: github.event_name != 'pull_request'
        uses: mamba-org/setup-micromamba@v2
      - if: github.event_name != 'pull_request'
        run: |
          cargo xtask compare
          cargo xtask bench --history "$RUNNER_TEMP/history.json"
      - if: github.event_name != 'pull_request'
        uses: actions/upload-artifact@v4
        with:
          name: history-${{ matrix.os }}
          path: ${{ runner.temp }}/history.json

  # The history lives on the `benchmarks` branch, and the page is built from it.
  publish:
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
    needs: measure
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: rustup toolchain install
      - uses: actions/download-artifact@v4
        with:
          pattern: history-*
          path: new
      - name: Extend the history
        run: |
          if git rev-parse --quiet --verify origin/benchmarks; then
            git worktree add site benchmarks
          else
            git worktree add --orphan -b benchmarks site
          fi
          cargo xtask bench --page-only --history site/history.json --merge new/*/history.json
          git -C site add history.json
          git -C site -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Add the benchmarks of $GITHUB_SHA"
          git -C site push origin benchmarks
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deployment
        uses: actions/deploy-pages@v4
