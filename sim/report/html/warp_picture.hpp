// One warp's lanes against the sectors, banks or texel blocks that serve them.
#pragma once

#include <string>

#include "sim/report/warp_report.hpp"

namespace warpcast::report {

// The site's code, and for each panel its figures, picture and rule.
[[nodiscard]] std::string site_pictures(const SiteExplanation& site);

}  // namespace warpcast::report
