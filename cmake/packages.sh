# shellcheck shell=bash
# The Debian packages that each kind of work needs. Sourced by ./run. GCC and CMake are not
# among them, since Debian 12's are too old.

# Prints PACKAGE:EVIDENCE for one kind of work. The evidence is a command or a header, so that
# whatever was installed by other means counts too.
packages_for() {
  case $1 in
    build)
      echo ninja-build:ninja pkg-config:pkg-config \
        libabsl-dev:absl/base/config.h libcli11-dev:CLI/CLI.hpp libre2-dev:re2/re2.h \
        libsqlite3-dev:sqlite3.h nlohmann-json3-dev:nlohmann/json.hpp
      ;;
    headers) echo libgtest-dev:gtest/gtest.h libgmock-dev:gmock/gmock.h python3:python3 ;;
    test) echo "$(packages_for headers)" chromium:chromium chromium-driver:chromedriver ;;
    afl) echo afl++:afl-fuzz "$(packages_for libfuzzer)" ;;
    libfuzzer) echo clang-22:clang++-22 libclang-rt-22-dev:libFuzzer ;;
    layout) echo bolt-22:/usr/lib/llvm-22/bin/llvm-bolt ;;
    lint)
      echo clang-22:clang++-22 clang-format-22:clang-format-22 clang-tidy-22:clang-tidy-22 \
        libc++-22-dev:libc++ libc++abi-22-dev:libc++ mypy:mypy shellcheck:shellcheck
      ;;
    package) echo dpkg-dev:dpkg-shlibdeps file:file ;;
    python) echo python3:python3 ;;
    # The rest are benchmarks, by name.
    rate) echo binaryen:wasm-opt ;;
    reduc*) echo cvise:cvise ;;
    stages) echo libbenchmark-dev:benchmark/benchmark.h ;;
  esac
}

is_present() {
  case $1 in
    *.h | *.hpp) [[ -f /usr/include/$1 || -f /usr/local/include/$1 ]] ;;
    libFuzzer) compgen -G "$(clang++-22 -print-resource-dir)/lib/*/libclang_rt.fuzzer*.a" ;;
    libc++) clang++-22 -stdlib=libc++ -E -x c++ -include version /dev/null ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

# Installs what is missing for these kinds of work, or says how to and exits with status 2.
require_packages() {
  local kind entry missing=() as_root=()
  for kind in "$@"; do
    for entry in $(packages_for "$kind"); do
      is_present "${entry#*:}" || missing+=("${entry%%:*}")
    done
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || as_root=(sudo -n)
  if command -v apt-get >/dev/null && "${as_root[@]}" true 2>/dev/null; then
    echo "installing ${missing[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
      -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, though the others may have all that is needed.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 && return 0
  fi
  echo "Packages are missing. On Debian, install them with:" >&2
  echo "  sudo apt-get install ${missing[*]}" >&2
  exit 2
}
