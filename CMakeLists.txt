cmake_minimum_required(VERSION 4.4)
project(hhfuzz VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and looking for them would read every source twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Other build types are for debugging, with many small rebuilds. A directory that is configured already
# keeps its objects.
set(unity_by_default OFF)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT DEFINED CACHE{CMAKE_CACHEFILE_DIR})
  set(unity_by_default ON)
endif()
option(HHFUZZ_UNITY_BUILD "Compile sources in groups: a faster full build, and slower rebuilds"
  ${unity_by_default})

option(BUILD_TESTING "Build the tests, which need GoogleTest and Python" ON)
enable_testing()

set(HHFUZZ_ABSEIL_SOURCE "" CACHE PATH "Build Abseil from here, as another standard library needs")
if(HHFUZZ_ABSEIL_SOURCE)
  set(ABSL_PROPAGATE_CXX_STD ON CACHE BOOL "")
  add_subdirectory(${HHFUZZ_ABSEIL_SOURCE} abseil EXCLUDE_FROM_ALL)
else()
  find_package(absl REQUIRED)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Unity.cmake)
include(cmake/Targets.cmake)
include(cmake/QuickStart.cmake)
include(cmake/Layout.cmake)

add_subdirectory(support)
add_subdirectory(bytecode)
add_subdirectory(evaluator)
add_subdirectory(optimizer)
add_subdirectory(generators)
add_subdirectory(oracle)

option(HHFUZZ_ONLY_TARGETS "Build only the fuzz targets, which need neither SQLite nor CLI11" OFF)
if(HHFUZZ_ONLY_TARGETS)
  add_subdirectory(fuzz/engines)
  return()
endif()

add_subdirectory(reports)
add_subdirectory(triage)
add_subdirectory(fuzz)
add_subdirectory(cli)
hhfuzz_mark_cold(hhfuzz_oracle hhfuzz_store hhfuzz_reports hhfuzz_triage hhfuzz_fuzz hhfuzz)

option(HHFUZZ_BENCHMARKS "Build the benchmarks, which need Google Benchmark" OFF)
if(HHFUZZ_BENCHMARKS)
  add_subdirectory(bench)
endif()

include(cmake/Install.cmake)
