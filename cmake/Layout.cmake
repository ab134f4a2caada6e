# hhfuzz_lay_out(TARGET)
#
# Adds the target `layout`, which has BOLT reorder that executable in place, for campaigns. It is
# apart from linking so that one who edits a rule and checks a file does not wait for it. It does
# nothing in a build that is instrumented or for debugging, or without BOLT.
function(hhfuzz_lay_out target)
  add_custom_target(layout ALL)
  add_dependencies(layout ${target})
  if(HHFUZZ_SANITIZERS OR HHFUZZ_ENGINE OR HHFUZZ_COVERAGE OR CMAKE_CROSSCOMPILING
     OR NOT CMAKE_BUILD_TYPE STREQUAL "Release" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    return()
  endif()
  find_program(HHFUZZ_BOLT llvm-bolt PATHS /usr/lib/llvm-22/bin NO_DEFAULT_PATH
    DOC "BOLT, which makes campaigns faster; OFF to do without")
  if(NOT HHFUZZ_BOLT)
    return()
  endif()

  # BOLT moves code by its relocations, and calls libraries directly once all are bound at the start.
  target_link_options(${target} PRIVATE LINKER:--emit-relocs LINKER:-z,now)
  set(script ${PROJECT_SOURCE_DIR}/cmake/lay_out.sh)
  # It takes only a binary that comes fresh from the linker.
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  add_custom_command(OUTPUT laid_out.stamp
    COMMAND ${script} ${HHFUZZ_BOLT} $<TARGET_FILE:${target}>
    COMMAND ${CMAKE_COMMAND} -E touch laid_out.stamp
    DEPENDS ${target}
    COMMENT "Laying out ${target} for campaigns"
    VERBATIM)
  add_custom_target(laid_out DEPENDS laid_out.stamp)
  add_dependencies(layout laid_out)
endfunction()
