warpcast_library(gpu FOLDERS . USES traces)
target_link_libraries(warpcast_gpu PUBLIC ${CMAKE_DL_LIBS})
