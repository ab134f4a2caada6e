# The compilers that are supported, and the flags that every target shares.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(oldest 16)
else()
  set(oldest 22)
endif()
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR
    "hhfuzz needs GCC 16 or Clang 22, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
    "Name a newer one in CXX, and delete ${PROJECT_BINARY_DIR}, which remembers this one.")
endif()

option(HHFUZZ_WERROR "Treat warnings as errors" OFF)
set(HHFUZZ_ENGINE "" CACHE STRING "Link the fuzz targets for libfuzzer or afl; needs Clang")
set(HHFUZZ_ENGINE_LIBRARY "" CACHE STRING "What gives a fuzz target its main(), if not the usual")
set(HHFUZZ_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=")

find_program(CCACHE ccache)
if(CCACHE)
  # Without these it passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
# Clang refuses a precompiled header once the date of any file in it changes. A package's upgrade
# changes dates, yet leaves them too old for Ninja to build the header again.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror=switch)
# Debian 12's Abseil includes <ciso646>, which answers with a #warning.
add_compile_options(-Wno-cpp)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HHFUZZ_WERROR})

if(HHFUZZ_SANITIZERS)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  # A report ends the process, so that a campaign stores it as a crash.
  add_compile_options(-fsanitize=${HHFUZZ_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HHFUZZ_SANITIZERS})
  # ASan misses an index that stays within the enclosing object, or within a vector's capacity.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

if(HHFUZZ_ENGINE STREQUAL "libfuzzer")
  option(HHFUZZ_OPTIMIZE_LIBFUZZER "Turn this off for a quick build of slow targets" ON)
  if(NOT HHFUZZ_OPTIMIZE_LIBFUZZER)
    add_compile_options(-O0)
  endif()
  # Only edges: tracing comparisons is slow, and is of no use to a mutator of programs.
  add_compile_options(-fsanitize=fuzzer-no-link
                      -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
  add_link_options(-fsanitize=fuzzer-no-link)
  set(engine_library -fsanitize=fuzzer)
elseif(HHFUZZ_ENGINE STREQUAL "afl")
  # AFL++'s own compiler is tied to the Clang that it was built with, which may be too old. Its
  # runtime takes the guards that any Clang inserts.
  add_compile_options(-fsanitize-coverage=trace-pc-guard)
  find_library(HHFUZZ_AFL_DRIVER AFLDriver PATH_SUFFIXES afl REQUIRED)
  cmake_path(REPLACE_FILENAME HHFUZZ_AFL_DRIVER afl-compiler-rt.o OUTPUT_VARIABLE runtime)
  set(engine_library ${HHFUZZ_AFL_DRIVER} ${runtime})
endif()
if(NOT HHFUZZ_ENGINE_LIBRARY)
  set(HHFUZZ_ENGINE_LIBRARY ${engine_library})
endif()
