warpcast_library(cli FOLDERS . commands USES library)
target_link_libraries(warpcast_cli PRIVATE $<BUILD_INTERFACE:Boost::program_options>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_executable(warpcast main.cpp)
warpcast_options(warpcast)
target_link_libraries(warpcast PRIVATE warpcast_cli)
# Loading the shared C++ library would take longer than a small prediction does.
target_link_options(warpcast PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(warpcast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
