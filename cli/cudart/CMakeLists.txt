# The CUDA runtime that `warpcast run` gives a program. Its file has another name, so that nothing else picks it up.
file(STRINGS lacking.txt lacking REGEX "^[^#]")
string(REGEX REPLACE "([A-Za-z0-9_]+)[ ;]?" "WARPCAST_CUDA(\\1) { stop_for_lack(\"\\1\"); }\n" lacking "${lacking}")
file(CONFIGURE OUTPUT lacking.cpp @ONLY CONTENT
     "#include \"cli/cudart/runtime.hpp\"\n// NOLINTBEGIN\nnamespace warpcast::cudart {\n@lacking@}\n// NOLINTEND\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lacking.txt)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpcast_cudart SHARED ${sources} ../console.cpp ${CMAKE_CURRENT_BINARY_DIR}/lacking.cpp)
warpcast_options(warpcast_cudart)
target_compile_options(warpcast_cudart PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(warpcast_cudart PRIVATE warpcast_program)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(warpcast_cudart PROPERTIES OUTPUT_NAME warpcast-cudart NO_SONAME ON LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# It keeps its C++ library to itself. runtime.cpp says why two of its functions are wrapped.
target_link_options(warpcast_cudart PRIVATE LINKER:-soname,libcudart.so.13 LINKER:--version-script=${exports}
                    -static-libstdc++ LINKER:--wrap=__cxa_atexit,--wrap=__cxa_thread_atexit
                    LINKER:--gc-sections,--as-needed,-Bsymbolic)
