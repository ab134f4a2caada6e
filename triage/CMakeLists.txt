hhfuzz_library(triage TEST_DEPENDS hhfuzz_builtin PRECOMPILE ../oracle/check.h)
