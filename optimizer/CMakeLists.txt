hhfuzz_library(optimizer
  PRECOMPILE <absl/container/flat_hash_map.h> interp/interp.h passes/function_editor.h
  UNITY_GROUPS interp+types)

option(HHFUZZ_COVERAGE "Count how often each line of the optimizer runs, for gcov" OFF)
if(HHFUZZ_COVERAGE)
  target_compile_options(hhfuzz_optimizer PRIVATE --coverage)
  target_link_options(hhfuzz_optimizer INTERFACE --coverage)
endif()
