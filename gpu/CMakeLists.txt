warpcast_library(gpu FOLDERS . runtime USES traces)
target_link_libraries(warpcast_gpu PUBLIC ${CMAKE_DL_LIBS})
