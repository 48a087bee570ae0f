// One warp's lanes against the sectors, banks or texel blocks that serve them.
#pragma once

#include <string>

#include "cli/report/warp_report.hpp"

namespace warpcast::cli {

// The site's code, and for each panel its figures, picture and rule.
[[nodiscard]] std::string site_pictures(const SiteExplanation& site);

}  // namespace warpcast::cli
