# Fuzzes each change for two minutes. See docs/ci.md.
name: Fuzz a pull request
on: pull_request

permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
env:
  CCACHE_DIR: /tmp/ccache

jobs:
  fuzz:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update -qq && apt-get install -qq -y ca-certificates
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/toolchain
      # Both caches are only read: the nightly run writes them.
      - uses: actions/cache/restore@v6
        with:
          path: /tmp/ccache
          key: hhfuzz-ccache-
          restore-keys: hhfuzz-ccache-
      - uses: actions/cache/restore@v6
        with:
          path: fuzz-state
          key: hhfuzz-state-
          restore-keys: hhfuzz-state-
      - run: fuzz/ci/pull-request fuzz-state fuzz-reports --seed "$GITHUB_RUN_ID" --time 2m
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: fuzz-reports
          path: fuzz-reports
