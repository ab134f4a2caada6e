# hhfuzz_embed(TARGET FILE...)
#
# Lets the target's sources include DIRECTORY/FILE.inc, which holds the file as a string literal.
function(hhfuzz_embed target)
  foreach(name ${ARGN})
    file(READ ${name} text)
    file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
  endforeach()
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR})
endfunction()

add_subdirectory(store)

find_package(nlohmann_json REQUIRED)

hhfuzz_library(reports EXTERNAL nlohmann_json::nlohmann_json PRECOMPILE store/records.h)
hhfuzz_embed(hhfuzz_reports page/report.html page/report.css page/report.js)
