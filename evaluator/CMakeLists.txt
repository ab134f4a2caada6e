find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)

hhfuzz_library(evaluator
  EXTERNAL PkgConfig::RE2
  PRECOMPILE <absl/strings/str_format.h> runtime/machine.h
  UNITY_GROUPS conformance+link+natives)
