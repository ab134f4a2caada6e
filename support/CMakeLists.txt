hhfuzz_library(support
  EXTERNAL absl::function_ref absl::inlined_vector absl::span absl::status absl::statusor
           absl::str_format absl::strings absl::time)
