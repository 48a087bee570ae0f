# Builds that find faults: with assertions, with sanitizers, and for libFuzzer.
option(WARPCAST_CHECKED "Compile in the assertions and the simulator's checks of conservation" OFF)
set(WARPCAST_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(WARPCAST_FUZZ "Build a libFuzzer program for each parser and for the executor; needs Clang" OFF)

if(WARPCAST_CHECKED OR WARPCAST_SANITIZE)
  add_compile_definitions(WARPCAST_CHECKED)
  add_compile_options(-UNDEBUG)
endif()

if(WARPCAST_SANITIZE)
  add_compile_options(-fsanitize=${WARPCAST_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WARPCAST_SANITIZE})
endif()

if(WARPCAST_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang" OR NOT WARPCAST_TESTS)
    message(FATAL_ERROR "WARPCAST_FUZZ needs -DCMAKE_CXX_COMPILER=clang++ and WARPCAST_TESTS")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
