hhfuzz_library(findings)
hhfuzz_add_source_setting(hhfuzz_findings findings/finding.cc
  COMPILE_DEFINITIONS HHFUZZ_SANITIZERS="${HHFUZZ_SANITIZERS}")

hhfuzz_library(oracle EXTERNAL PkgConfig::RE2 TEST_DEPENDS hhfuzz_builtin PRECOMPILE check.h
  EXCLUDE /preload/)
hhfuzz_library(builtin TEST_DEPENDS hhfuzz_optimizer)

# This library runs inside HHVM, so it gets no sanitizer, no instrumentation and no C++ library.
add_library(thread_restart MODULE backends/hhbbc/preload/thread_restart.cc)
set_target_properties(thread_restart PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}
  COMPILE_OPTIONS "-Wall;-Wextra;-fno-exceptions"
  LINK_OPTIONS "-s;LINKER:--as-needed")
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedBinary.cmake)
add_custom_command(OUTPUT preload_library.cc
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:thread_restart> -DOUTPUT=preload_library.cc
          -DHEADER=oracle/backends/hhbbc/preload_library.h -DFUNCTION=GetPreloadLibrary -P ${embed_script}
  DEPENDS thread_restart ${embed_script}
  VERBATIM)
target_sources(hhfuzz_oracle PRIVATE preload_library.cc)
set_source_files_properties(preload_library.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
