warpcast_library(validate FOLDERS . USES analysis gpu)

warpcast_library(calibrate FOLDERS calibrate USES validate)
