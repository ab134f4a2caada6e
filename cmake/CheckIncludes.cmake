# usage: cmake -DROOT=DIRECTORY -P CheckIncludes.cmake
#
# Fails if a source below ROOT includes a header of a library that Libraries.cmake does not allow it.
# All libraries share one include path, so the compiler cannot tell. Tests are exempt.
cmake_minimum_required(VERSION 4.4)
include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)

hhfuzz_list_sources(${ROOT} files)
list(FILTER files EXCLUDE REGEX "_test(ing)?\\.(cc|h)$")
foreach(file IN LISTS files)
  hhfuzz_find_owner(${file} library)
  file(STRINGS ${ROOT}/${file} includes REGEX "^[ \t]*#[ \t]*include")
  list(TRANSFORM includes REPLACE "^[^\"<]*[\"<]([^\">]*).*" "\\1")
  foreach(header IN LISTS includes)
    if(header MATCHES "^/|\\.\\./")
      message(SEND_ERROR "${file}: name ${header} by its path from the root")
      continue()
    endif()
    hhfuzz_find_owner(${header} owner)
    if(owner AND NOT owner IN_LIST HHFUZZ_VISIBLE_${library})
      message(SEND_ERROR "${file}: includes ${header}, but ${library} may not depend on ${owner}")
    endif()
  endforeach()
endforeach()
