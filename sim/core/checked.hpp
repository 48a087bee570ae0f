// Builds for tests also check that nothing is lost or made up between the units.
#pragma once

namespace warpcast {

#ifdef WARPCAST_CHECKED
inline constexpr bool checked_build = true;
#else
inline constexpr bool checked_build = false;
#endif

}  // namespace warpcast
