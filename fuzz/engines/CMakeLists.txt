# The targets are executables, or a module, with a CMakeLists.txt of their own.
# The module must link the mutator without the oracle, which is not position-independent.
hhfuzz_library(engines
  EXCLUDE "/targets/"
  PRECOMPILE ../../oracle/check.h
  UNITY_GROUPS input_mutator+inputs)

add_subdirectory(targets)
