// Where in an image the look-ups hit and missed.
#pragma once

#include <string>

#include "sim/analysis/cache_report.hpp"

namespace warpcast::report {

[[nodiscard]] std::string texture_map_html(const TextureMap& map);

}  // namespace warpcast::report
