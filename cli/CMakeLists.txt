warpcast_library(cli FOLDERS . commands USES library program)
target_link_libraries(warpcast_cli PRIVATE $<BUILD_INTERFACE:Boost::program_options>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(cudart)
include(GNUInstallDirs)
file(RELATIVE_PATH runtime_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/warpcast)
set_source_files_properties(commands/run.cpp PROPERTIES COMPILE_DEFINITIONS
                            "WARPCAST_RUNTIME_FOLDER=\"${runtime_folder}\";WARPCAST_RUNTIME_FILE=\"libwarpcast-cudart.so\"")

add_executable(warpcast main.cpp)
warpcast_options(warpcast)
target_link_libraries(warpcast PRIVATE warpcast_cli)
add_dependencies(warpcast warpcast_cudart)
# Loading the shared C++ library would take longer than a small prediction does.
target_link_options(warpcast PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(warpcast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
