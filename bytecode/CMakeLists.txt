hhfuzz_library(bytecode
  EXTERNAL absl::flat_hash_map absl::flat_hash_set
  PRECOMPILE ir/name_map.h ir/program.h values/host.h values/object.h
  UNITY_GROUPS dialects+text library)

# Embeds the library's listings, as initializers of {name, text}.
# Those of single versions come last, because they extend the classes of the others.
file(GLOB listings CONFIGURE_DEPENDS library/system/*.hhas)
file(GLOB version_listings CONFIGURE_DEPENDS library/system/versions/*.hhas)
list(APPEND listings ${version_listings})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${listings})
set(initializers "")
foreach(listing IN LISTS listings)
  file(READ ${listing} text)
  cmake_path(GET listing FILENAME name)
  string(APPEND initializers "{\"${name}\", R\"hhas(${text})hhas\"},\n")
endforeach()
file(CONFIGURE OUTPUT system_listings.inc CONTENT "@initializers@" @ONLY)
hhfuzz_add_source_setting(hhfuzz_bytecode library/library.cc
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# Embeds the names of HHVM's library, one string to a line.
set(names_file ${CMAKE_CURRENT_SOURCE_DIR}/library/hhvm_names.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${names_file})
file(STRINGS ${names_file} lines REGEX "^[a-z]")
list(TRANSFORM lines REPLACE ".+" "R\"(\\0)\",")
list(JOIN lines "\n" initializers)
file(CONFIGURE OUTPUT hhvm_names.inc CONTENT "@initializers@" @ONLY)
hhfuzz_add_source_setting(hhfuzz_bytecode library/hhvm_names.cc
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
