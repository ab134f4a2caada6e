hhfuzz_library(generators
  TEST_DEPENDS hhfuzz_evaluator
  PRECOMPILE builder/builder.h
  UNITY_GROUPS mutators)
