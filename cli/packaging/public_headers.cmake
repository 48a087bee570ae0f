# The headers that are installed, as WARPCAST_PUBLIC_HEADERS. `cmake -P` on this file prints them.
# These are the ones that docs/library.md describes; the rest is what they include.
set(waiting
    gpu/measure.hpp models/catalog.hpp sim/analysis/predict.hpp sim/forecast.hpp sim/render.hpp sim/simulate.hpp
    sim/sweep.hpp traces/formats/trace_file.hpp traces/input.hpp traces/support/version.hpp
    validate/calibrate/calibrate.hpp validate/render.hpp validate/validate.hpp)

set(WARPCAST_PUBLIC_HEADERS "")
while(waiting)
  list(POP_FRONT waiting header)
  list(APPEND WARPCAST_PUBLIC_HEADERS ${header})
  file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/../../${header} included REGEX "^#include \"")
  list(TRANSFORM included REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND waiting ${included})
  list(REMOVE_DUPLICATES waiting)
  list(REMOVE_ITEM waiting ${WARPCAST_PUBLIC_HEADERS})
endwhile()

if(CMAKE_SCRIPT_MODE_FILE)
  execute_process(COMMAND ${CMAKE_COMMAND} -E echo ${WARPCAST_PUBLIC_HEADERS})
endif()
