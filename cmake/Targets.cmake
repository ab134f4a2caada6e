include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)

# Every library waits for this check, and it runs again when any source changes.
hhfuzz_list_sources(${PROJECT_SOURCE_DIR} HHFUZZ_SOURCES CONFIGURE_DEPENDS)
list(TRANSFORM HHFUZZ_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE checked_files)
set(check_script ${CMAKE_CURRENT_LIST_DIR}/CheckIncludes.cmake)
add_custom_command(OUTPUT includes.stamp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${check_script}
  COMMAND ${CMAKE_COMMAND} -E touch includes.stamp
  DEPENDS ${checked_files} ${check_script} ${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake
  COMMENT "Checking the dependencies between libraries"
  VERBATIM)
add_custom_target(check_includes DEPENDS includes.stamp)

# hhfuzz_add_precompiled_headers(TARGET [HEADER...])
#
# Parses once the headers that most sources include, and these, which most of the target's do.
# Parsing them for each source would be over half of a build.
function(hhfuzz_add_precompiled_headers target)
  # CMake dates the precompiled header by the first file in it, so a change of the list alone would not
  # rebuild it. This file changes with the list. It includes <cstdint>, which Debian 12's Abseil forgets.
  set(first_header ${CMAKE_CURRENT_BINARY_DIR}/${target}_precompiled.h)
  file(CONFIGURE OUTPUT ${first_header} CONTENT "// Precedes @ARGN@\n#include <cstdint>\n" @ONLY)
  target_precompile_headers(${target} PRIVATE
    ${first_header} <absl/container/inlined_vector.h> <absl/status/statusor.h> <absl/strings/match.h>
    <absl/strings/str_cat.h> ${ARGN})
endfunction()

# hhfuzz_add_header_library(TARGET [HEADER...])
#
# Makes an empty library, whose precompiled headers other targets can reuse.
function(hhfuzz_add_header_library target)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cc)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  hhfuzz_add_precompiled_headers(${target} ${ARGN})
endfunction()

# In a unity build a target has too few translation units to repay precompiled headers of its own. So
# there is one library of these for each set of flags.
set(HHFUZZ_SHARED_HEADERS
  <filesystem> <map> <ranges> <set> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_replace.h>
  <absl/strings/str_split.h> <absl/time/time.h> ${PROJECT_SOURCE_DIR}/bytecode/ir/program.h)
if(HHFUZZ_UNITY_BUILD)
  hhfuzz_add_header_library(shared_headers ${HHFUZZ_SHARED_HEADERS})
  hhfuzz_add_header_library(shared_headers_pic ${HHFUZZ_SHARED_HEADERS})
endif()

# hhfuzz_reuse_shared_headers(TARGET...)
#
# In a unity build, gives these targets the precompiled headers that all share.
function(hhfuzz_reuse_shared_headers)
  if(HHFUZZ_UNITY_BUILD)
    set_target_properties(${ARGN} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM shared_headers)
  endif()
endfunction()

# hhfuzz_precompile(TARGET [HEADER...])
#
# Gives the target the shared precompiled headers in a unity build, and otherwise its own with these.
function(hhfuzz_precompile target)
  if(HHFUZZ_UNITY_BUILD)
    hhfuzz_reuse_shared_headers(${target})
  else()
    hhfuzz_add_precompiled_headers(${target} ${ARGN})
  endif()
endfunction()

# hhfuzz_make_position_independent(TARGET...)
#
# Lets a shared module link these libraries. Precompiled headers must match in this setting.
function(hhfuzz_make_position_independent)
  set(targets ${ARGN})
  if(HHFUZZ_UNITY_BUILD)
    set_target_properties(${targets} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM shared_headers_pic)
    list(APPEND targets shared_headers_pic)
  endif()
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endforeach()
endfunction()

# hhfuzz_mark_cold(TARGET...)
#
# Compiles at -O1 these targets, in which campaigns spend little time. That halves GCC's time for them,
# and saves Clang little. It applies only to a unity build, whose purpose is a quick full build. Call it
# once, with all such targets.
function(hhfuzz_mark_cold)
  if(HHFUZZ_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release")
    hhfuzz_add_header_library(shared_headers_cold ${HHFUZZ_SHARED_HEADERS})
    set_target_properties(${ARGN} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM shared_headers_cold)
    set_property(TARGET ${ARGN} shared_headers_cold APPEND PROPERTY COMPILE_OPTIONS -O1)
  endif()
endfunction()

# What all tests share: their flags, and one set of precompiled headers.
if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  hhfuzz_add_header_library(test_base <gmock/gmock.h> ${PROJECT_SOURCE_DIR}/bytecode/ir/program.h)
  target_link_libraries(test_base PUBLIC GTest::gmock GTest::gtest_main)
  target_compile_definitions(test_base PUBLIC HHFUZZ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries, so optimizing them would only slow the build. RE2 brings
  # -pthread to some, and those that share precompiled headers must agree on it.
  target_compile_options(test_base PUBLIC -O0 -pthread)
endif()

# hhfuzz_link_dependencies(TARGET NAME)
#
# Links the project's libraries that Libraries.cmake declares for NAME.
function(hhfuzz_link_dependencies target name)
  foreach(scope PUBLIC PRIVATE)
    list(TRANSFORM HHFUZZ_${scope}_${name} PREPEND hhfuzz_ OUTPUT_VARIABLE dependencies)
    target_link_libraries(${target} ${scope} ${dependencies})
  endforeach()
  add_dependencies(${target} check_includes)
endfunction()

# hhfuzz_library(NAME [EXTERNAL target...] [TEST_DEPENDS target...] [PRECOMPILE header...]
#                [UNITY_GROUPS group...] [EXCLUDE regex])
#
# Makes the library hhfuzz_NAME from the sources that Libraries.cmake gives it, and the test binary
# NAME_test from the *_test.cc and *_testing.cc files among them. EXTERNAL names other projects' targets.
# UNITY_GROUPS divides a large library as hhfuzz_group_sources() does, to keep several cores busy.
function(hhfuzz_library name)
  cmake_parse_arguments(ARG "" "EXCLUDE" "EXTERNAL;TEST_DEPENDS;PRECOMPILE;UNITY_GROUPS" ${ARGN})
  if(ARG_EXTERNAL MATCHES "hhfuzz_")
    message(FATAL_ERROR "${name}: declare dependencies on the project's libraries in cmake/Libraries.cmake")
  endif()
  set(sources)
  foreach(file IN LISTS HHFUZZ_SOURCES)
    hhfuzz_find_owner(${file} owner)
    if(owner STREQUAL name AND file MATCHES "\\.cc$" AND NOT (ARG_EXCLUDE AND file MATCHES "${ARG_EXCLUDE}"))
      list(APPEND sources ${PROJECT_SOURCE_DIR}/${file})
    endif()
  endforeach()
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test(ing)?\\.cc$")
  list(FILTER sources EXCLUDE REGEX "_test(ing)?\\.cc$")

  add_library(hhfuzz_${name} STATIC ${sources})
  target_include_directories(hhfuzz_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  hhfuzz_link_dependencies(hhfuzz_${name} ${name})
  target_link_libraries(hhfuzz_${name} PUBLIC ${ARG_EXTERNAL})
  hhfuzz_precompile(hhfuzz_${name} ${ARG_PRECOMPILE})
  hhfuzz_group_sources(hhfuzz_${name} ${ARG_UNITY_GROUPS})

  if(BUILD_TESTING AND tests)
    add_executable(${name}_test ${tests})
    target_link_libraries(${name}_test PRIVATE hhfuzz_${name} ${ARG_TEST_DEPENDS} test_base)
    target_precompile_headers(${name}_test REUSE_FROM test_base)
    hhfuzz_group_sources(${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()
