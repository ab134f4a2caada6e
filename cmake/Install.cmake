# `cmake --install`, and the Debian package that CPack makes of the same files. The binary embeds
# all that it needs.

include(GNUInstallDirs)
install(TARGETS hhfuzz)
install(FILES docs/hhfuzz.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN "*.md")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hhfuzz project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "differential fuzzer for optimizers of HHVM bytecode")
set(CPACK_PACKAGE_DESCRIPTION
  "Finds, explains and shrinks miscompilations in an optimizer for HipHop bytecode.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
