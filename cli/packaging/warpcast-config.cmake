# Read by find_package(warpcast). Defines the target warpcast::warpcast.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

foreach(warpcast_needs IN ITEMS zstd lzma z)
  find_library(WARPCAST_${warpcast_needs}_LIBRARY ${warpcast_needs})
  if(NOT WARPCAST_${warpcast_needs}_LIBRARY)
    set(warpcast_FOUND FALSE)
    set(warpcast_NOT_FOUND_MESSAGE "lib${warpcast_needs} is missing; install libzstd-dev, liblzma-dev and zlib1g-dev")
    return()
  endif()
  if(NOT TARGET warpcast::${warpcast_needs})
    add_library(warpcast::${warpcast_needs} UNKNOWN IMPORTED)
    set_target_properties(warpcast::${warpcast_needs} PROPERTIES IMPORTED_LOCATION ${WARPCAST_${warpcast_needs}_LIBRARY})
  endif()
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/warpcast-targets.cmake)
