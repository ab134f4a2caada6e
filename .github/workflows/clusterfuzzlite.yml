# Runs the libFuzzer targets under sanitizers, through ClusterFuzzLite. See docs/ci.md.
name: ClusterFuzzLite
on:
  schedule:
    - cron: '43 3 * * 0'
  workflow_dispatch:

permissions:
  actions: read
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        sanitizer: [address, undefined]
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: c++
          sanitizer: ${{ matrix.sanitizer }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: batch
          fuzz-seconds: 3600
          sanitizer: ${{ matrix.sanitizer }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        if: ${{ !cancelled() && matrix.sanitizer == 'address' }}
        with:
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: prune
