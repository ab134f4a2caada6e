# Fuzzes on four machines for an hour, and keeps the corpus and the store. See docs/ci.md.
name: Fuzz nightly
on:
  schedule:
    - cron: '17 2 * * *'
  workflow_dispatch:

permissions:
  contents: read
concurrency: ${{ github.workflow }}
env:
  CCACHE_DIR: /tmp/ccache

jobs:
  shard:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - run: apt-get update -qq && apt-get install -qq -y ca-certificates
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchain
      - uses: actions/cache/restore@v6
        with:
          path: /tmp/ccache
          key: hhfuzz-ccache-${{ github.sha }}
          restore-keys: hhfuzz-ccache-
      - uses: actions/cache/restore@v6
        with:
          path: fuzz-state
          key: hhfuzz-state-
          restore-keys: hhfuzz-state-
      - run: fuzz/ci/shard fuzz-state fuzz-shard "$SHARD" --seed "$GITHUB_RUN_ID" --time 1h
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: fuzz-shard
          overwrite: true
          retention-days: 2

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update -qq && apt-get install -qq -y ca-certificates
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchain
      - uses: actions/cache/restore@v6
        with:
          path: /tmp/ccache
          key: hhfuzz-ccache-${{ github.sha }}
          restore-keys: hhfuzz-ccache-
      - uses: actions/cache/restore@v6
        with:
          path: fuzz-state
          key: hhfuzz-state-
          restore-keys: hhfuzz-state-
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: fuzz-shards
      - run: fuzz/ci/merge fuzz-state fuzz-reports fuzz-shards/*
      # A finding fails the step above, and these must still happen.
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: fuzz-reports
          path: fuzz-reports
          overwrite: true
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: fuzz-state
          key: hhfuzz-state-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: /tmp/ccache
          key: hhfuzz-ccache-${{ github.sha }}
