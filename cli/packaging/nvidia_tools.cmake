# Machine code needs NVIDIA's ptxas and nvdisasm. Whichever this machine lacks is taken from NVIDIA's wheel and put
# beside the program, which looks there. They are never installed or packaged. Without them, PTX is timed instead.

# The recorded measurements match this ptxas.
set(WARPCAST_ptxas_WHEEL nvidia-cuda-nvcc==13.0.88)
set(WARPCAST_nvdisasm_WHEEL nvidia-cuda-nvdisasm==13.5.76)
set(WARPCAST_TOOLS ${PROJECT_BINARY_DIR}/warpcast-tools)

function(warpcast_fetch_tool name)
  find_program(found ${name} NO_CACHE NO_DEFAULT_PATH PATH_SUFFIXES bin
               PATHS ${WARPCAST_TOOLS} ENV PATH ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
  if(found)
    return()
  endif()
  # The Makefile's log level would hide a message().
  execute_process(COMMAND ${CMAKE_COMMAND} -E echo
                  "Fetching ${WARPCAST_${name}_WHEEL}, under NVIDIA's licence (-DWARPCAST_FETCH_TOOLS=OFF does not)")
  set(wheel ${WARPCAST_TOOLS}/wheel)
  execute_process(COMMAND python3 -m pip install --quiet --disable-pip-version-check --no-input --retries 0 --timeout 10
                          --no-deps --only-binary :all: --target ${wheel} ${WARPCAST_${name}_WHEEL}
                  RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(failed)
    message(WARNING "${output}pip could not fetch ${name}, so warpcast will time PTX instead of machine code")
  else()
    file(RENAME ${wheel}/nvidia/cu13/bin/${name} ${WARPCAST_TOOLS}/${name})
  endif()
  file(REMOVE_RECURSE ${wheel})
endfunction()

if(WARPCAST_FETCH_TOOLS)
  warpcast_fetch_tool(ptxas)
  warpcast_fetch_tool(nvdisasm)
endif()
