warpcast_library(rules HOT FOLDERS rules USES models)

warpcast_library(sim HOT FOLDERS . feed memory timing USES rules)

warpcast_library(analysis FOLDERS analysis USES sim)
