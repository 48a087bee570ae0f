warpcast_library(cli FOLDERS . commands report html sweep USES calibrate)
target_link_libraries(warpcast_cli PRIVATE $<BUILD_INTERFACE:Boost::program_options>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
warpcast_embed(warpcast_cli html_assets html/assets/*)
set_source_files_properties(help.cpp PROPERTIES COMPILE_DEFINITIONS "WARPCAST_VERSION=\"${PROJECT_VERSION}\"")

add_executable(warpcast main.cpp)
warpcast_options(warpcast)
target_link_libraries(warpcast PRIVATE warpcast_cli)
# Loading the shared C++ library would take longer than a small prediction does.
target_link_options(warpcast PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(warpcast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
