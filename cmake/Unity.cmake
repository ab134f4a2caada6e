# Unity builds, which compile many sources of a target as one translation unit. Headers are then
# parsed, and their templates instantiated, once for each group of sources.

# hhfuzz_group_sources(TARGET [GROUP...])
#
# In a unity build, makes one translation unit of the sources of each GROUP, and one of the rest. A
# GROUP names subdirectories or source stems of the current directory, with "+" between them.
function(hhfuzz_group_sources target)
  if(NOT HHFUZZ_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative_path)
    set(group_name ${target})
    foreach(group IN LISTS ARGN)
      string(REPLACE "+" "|" alternatives ${group})
      if(relative_path MATCHES "^(${alternatives})(/|\\.cc$)")
        string(MAKE_C_IDENTIFIER ${group} group_name)
      endif()
    endforeach()
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group_name})
  endforeach()
endfunction()

# hhfuzz_add_source_setting(TARGET SOURCE PROPERTY VALUE)
#
# Adds to the COMPILE_DEFINITIONS or INCLUDE_DIRECTORIES of one source. In a unity build the whole
# target gets the value, since CMake compiles a source with settings of its own separately.
function(hhfuzz_add_source_setting target source property value)
  if(HHFUZZ_UNITY_BUILD)
    set_property(TARGET ${target} APPEND PROPERTY ${property} ${value})
  else()
    set_property(SOURCE ${source} APPEND PROPERTY ${property} ${value})
  endif()
endfunction()

if(HHFUZZ_UNITY_BUILD)
  # RE2 brings -pthread to some targets, and those that share precompiled headers must agree on it.
  add_compile_options(-pthread)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # Each source is an included file. GCC takes it for a header that several translation units share,
    # and Clang reports no unused constant in it, so GCC must.
    add_compile_options(-Wno-subobject-linkage -Wunused-const-variable=2)
    # Collects garbage only above 1 GiB, since most of a large translation unit stays reachable.
    add_compile_options(--param=ggc-min-heapsize=1048576)
  endif()
endif()
