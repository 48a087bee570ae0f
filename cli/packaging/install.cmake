# cmake --install, find_package(warpcast), and the packages that CPack makes.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/packaging)
set(data ${CMAKE_INSTALL_DATADIR}/warpcast)
set(package_files ${CMAKE_INSTALL_LIBDIR}/cmake/warpcast)

install(TARGETS warpcast)
install(TARGETS warpcast_cudart DESTINATION ${CMAKE_INSTALL_LIBDIR}/warpcast)
install(DIRECTORY models/ DESTINATION ${data}/models FILES_MATCHING PATTERN "*.toml")
install(DIRECTORY traces/examples/ DESTINATION ${data}/examples)
install(DIRECTORY gpu/reference/ DESTINATION ${data}/reference)
install(DIRECTORY validate/recorded/ DESTINATION ${data}/recorded)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# The program prints these from the tables that parse its command line.
function(warpcast_install_printed option name destination)
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:warpcast>]] ${option} OUTPUT_FILE [[${generated}/${name}]]
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${generated}/${name} DESTINATION ${destination})
endfunction()
warpcast_install_printed(--man-page warpcast.1 ${CMAKE_INSTALL_MANDIR}/man1)
warpcast_install_printed(--bash-completion warpcast ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

get_property(libraries GLOBAL PROPERTY WARPCAST_LIBRARIES)
list(REMOVE_ITEM libraries warpcast_cli)
install(TARGETS warpcast_all ${libraries} EXPORT warpcast ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/warpcast)
install(EXPORT warpcast NAMESPACE warpcast:: FILE warpcast-targets.cmake DESTINATION ${package_files})

include(${CMAKE_CURRENT_LIST_DIR}/public_headers.cmake)
foreach(header IN LISTS WARPCAST_PUBLIC_HEADERS)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ${header} DESTINATION include/warpcast/${folder})
endforeach()
write_basic_package_version_file(${generated}/warpcast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cli/packaging/warpcast-config.cmake ${generated}/warpcast-config-version.cmake
        DESTINATION ${package_files})

set(CPACK_GENERATOR TGZ)
find_program(WARPCAST_DPKG dpkg)
if(WARPCAST_DPKG)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Predicts what a CUDA kernel costs on an NVIDIA GPU, without one")
set(CPACK_PACKAGE_DESCRIPTION "Runs a kernel, a sketch of one or a recorded trace on the CPU, simulates it on\n"
    "a model of a GPU, and reports its time, its limit and its costliest lines.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_PACKAGE_CONTACT "the warpcast authors")
set(CPACK_PACKAGE_VENDOR "the warpcast authors")
set(CPACK_PACKAGE_FILE_NAME warpcast-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only for linking to the library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libzstd-dev, liblzma-dev, zlib1g-dev")
include(CPack)
