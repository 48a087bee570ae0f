warpcast_library(rules HOT FOLDERS rules USES models)
# The rules count bits and compare lanes all the time. Every x86-64 processor since 2009 has these instructions.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(warpcast_rules PRIVATE -msse4.2 -mpopcnt)
endif()

warpcast_library(sim HOT FOLDERS . feed memory timing USES rules)
# GCC 12 sees overlapping copies in std::string that are not there.
target_compile_options(warpcast_sim PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

warpcast_library(analysis FOLDERS analysis USES sim)
