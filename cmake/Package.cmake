# Installs the library, the programs and their configs, and lets CPack make an archive of that.
include(CMakePackageConfigHelpers)

get_property(programs GLOBAL PROPERTY MCR_PROGRAMS)
# First the prefix that it is unpacked in, and then the places where the build found its libraries.
cmake_path(GET LibTorch_CPU_LIBRARY PARENT_PATH torch_folder)
set_target_properties(mcr ${programs} PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib;${torch_folder}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs})
install(TARGETS mcr EXPORT mcrTargets FILE_SET HEADERS LIBRARY DESTINATION lib)
install(DIRECTORY configs envs examples DESTINATION share/mcr)
install(DIRECTORY docs DESTINATION share/doc/mcr)
install(FILES README.md CHANGELOG.md DESIGN.md LICENSE DESTINATION share/doc/mcr)

configure_package_config_file(cmake/mcrConfig.cmake.in mcrConfig.cmake INSTALL_DESTINATION lib/cmake/mcr)
write_basic_package_version_file(mcrConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT mcrTargets NAMESPACE mcr:: DESTINATION lib/cmake/mcr)
install(FILES ${PROJECT_BINARY_DIR}/mcrConfig.cmake ${PROJECT_BINARY_DIR}/mcrConfigVersion.cmake
  DESTINATION lib/cmake/mcr)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
include(CPack)
