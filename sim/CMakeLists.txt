warpcast_library(rules HOT FOLDERS rules USES models)

warpcast_library(sim HOT FOLDERS . feed memory timing USES rules)
# GCC 12 sees overlapping copies in std::string that are not there, and stops inlining early in a file this large.
target_compile_options(warpcast_sim PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;--param=inline-unit-growth=200>")

# Both count bits and compare lanes all the time. Every x86-64 processor since 2009 has these instructions.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(hot warpcast_rules warpcast_sim)
    target_compile_options(${hot} PRIVATE -msse4.2 -mpopcnt)
  endforeach()
endif()

warpcast_library(analysis FOLDERS analysis USES sim)
