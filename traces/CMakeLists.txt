warpcast_library(support FOLDERS support)
target_link_libraries(warpcast_support PUBLIC Threads::Threads)

warpcast_library(ptx FOLDERS ptx ptx/lower USES support)
target_link_libraries(warpcast_ptx PRIVATE $<BUILD_INTERFACE:Boost::headers>)

warpcast_library(exec HOT FOLDERS exec USES ptx)

warpcast_library(launch FOLDERS launch toolkit USES ptx)

warpcast_library(sketch FOLDERS sketch USES launch)

warpcast_library(formats HOT FOLDERS formats USES support)

warpcast_library(traces FOLDERS . USES exec sketch formats)
