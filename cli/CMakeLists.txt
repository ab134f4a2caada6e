find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(hhfuzz ${sources})
target_link_libraries(hhfuzz
  PRIVATE hhfuzz_campaign CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(hhfuzz PRIVATE HHFUZZ_VERSION="${PROJECT_VERSION}")
set_target_properties(hhfuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(BUILD_TESTING)
  find_program(PYTHON python3 REQUIRED)
  add_test(NAME cli COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/cli_test.py)
  set_tests_properties(cli PROPERTIES ENVIRONMENT HHFUZZ=$<TARGET_FILE:hhfuzz>)
endif()
