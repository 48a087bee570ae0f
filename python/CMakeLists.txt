find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
warpcast_options(_core)
target_link_libraries(_core PRIVATE warpcast::warpcast)
# An interpreter may bring a C++ library that is older than the compiler's, so the module keeps one of its own.
target_link_options(_core PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
add_dependencies(_core warpcast)

if(SKBUILD)
  install(TARGETS _core warpcast warpcast_cudart DESTINATION warpcast)
  return()
endif()

# With this folder on PYTHONPATH, the package runs from the build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/warpcast)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS warpcast/*.py)
foreach(path IN LISTS files ITEMS ${PROJECT_BINARY_DIR}/warpcast)
  get_filename_component(name ${path} NAME)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

# A sanitizer's runtime would have to be loaded ahead of the interpreter.
if(WARPCAST_TESTS AND NOT WARPCAST_SANITIZE)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  get_filename_component(programs ${Python_EXECUTABLE} DIRECTORY) # the library asks `python3` where wheels lie
  set_tests_properties(python PROPERTIES ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${programs}
                       ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};WARPCAST_BUILD=${PROJECT_BINARY_DIR}")
endif()
