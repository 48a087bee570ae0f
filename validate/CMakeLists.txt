warpcast_library(validate FOLDERS compare USES analysis gpu)
target_link_libraries(warpcast_validate PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)

warpcast_library(calibrate FOLDERS calibrate USES validate)
target_link_libraries(warpcast_calibrate PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
warpcast_embed(warpcast_calibrate embedded_probes ${PROJECT_SOURCE_DIR}/gpu/probes/ptx/*.ptx)

warpcast_library(grade FOLDERS grade USES analysis traces)
target_link_libraries(warpcast_grade PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

warpcast_library(library FOLDERS report . USES calibrate grade report)
target_link_libraries(warpcast_library PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
