warpcast_library(models FOLDERS . USES support)
