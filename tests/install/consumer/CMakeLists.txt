# Another project that uses the library: installed, or fetched if WARPCAST_URL is given.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(WARPCAST_URL)
  include(FetchContent)
  FetchContent_Declare(warpcast GIT_REPOSITORY ${WARPCAST_URL} GIT_TAG ${WARPCAST_TAG})
  FetchContent_MakeAvailable(warpcast)
else()
  find_package(warpcast 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
add_executable(sweeper sweep.cpp)
add_library(whole MODULE whole.cpp)
target_link_options(whole PRIVATE LINKER:-z,defs)
foreach(target IN ITEMS consumer sweeper whole)
  target_link_libraries(${target} PRIVATE warpcast::warpcast)
endforeach()
