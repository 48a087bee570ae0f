warpcast_library(gpu FOLDERS . USES traces)
