# hhfuzz_link_for_quick_start(TARGET)
#
# Loading thirty shared libraries takes longer than checking a program, and other tools start hhfuzz
# once for each case. So this links Abseil, RE2 and the C++ runtime from their archives, where those
# stand beside the shared libraries. Only an executable can: the archives are not position-independent.
function(hhfuzz_link_for_quick_start target)
  if(HHFUZZ_SANITIZERS OR HHFUZZ_ENGINE OR HHFUZZ_ABSEIL_SOURCE)
    return()
  endif()
  get_target_property(library absl::base LOCATION)
  cmake_path(GET library PARENT_PATH directory)
  file(GLOB archives ${directory}/libabsl_*.a)
  if(NOT archives OR NOT EXISTS ${directory}/libre2.a)
    return()
  endif()
  # The archives must follow all of our libraries, and come before the shared ones that those name.
  set(ours engines triage builtin store oracle generators findings evaluator optimizer bytecode support)
  list(TRANSFORM ours PREPEND hhfuzz_)
  list(JOIN archives "," archives)
  target_link_libraries(${target} PRIVATE ${ours} -Wl,--start-group,${directory}/libre2.a,${archives},--end-group)
  target_link_options(${target} PRIVATE LINKER:--as-needed -static-libstdc++ -static-libgcc)
endfunction()
