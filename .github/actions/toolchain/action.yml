name: Toolchain
description: Puts GCC 16, CMake 4.4 and ccache on the path of a Debian 12 container
runs:
  using: composite
  steps:
    - run: apt-get install -qq -y binutils bzip2 ccache libc6-dev
      shell: bash
    - uses: mamba-org/setup-micromamba@v3
      with:
        micromamba-binary-path: /usr/local/bin/micromamba
        init-shell: none
    - run: |
        fuzz/ci/toolchain /opt/toolchain
        echo /opt/toolchain/bin >>"$GITHUB_PATH"
        # By default ccache knows a compiler by its date, and this one is new in every job.
        echo 'CCACHE_COMPILERCHECK=%compiler% --version' >>"$GITHUB_ENV"
      shell: bash
