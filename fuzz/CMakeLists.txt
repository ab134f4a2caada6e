add_subdirectory(engines)

hhfuzz_library(fuzz PRECOMPILE ../oracle/check.h)
