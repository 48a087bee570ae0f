warpcast_library(models FOLDERS . USES support)
warpcast_embed(warpcast_models embedded_models *.toml)
