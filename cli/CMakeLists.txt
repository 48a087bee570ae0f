warpcast_library(cli FOLDERS . commands report html sweep USES calibrate)
