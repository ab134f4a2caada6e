find_package(benchmark REQUIRED)

add_executable(stages_benchmark stages_benchmark.cc)
target_link_libraries(stages_benchmark
  PRIVATE hhfuzz_generators hhfuzz_builtin hhfuzz_optimizer benchmark::benchmark)
set_target_properties(stages_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
