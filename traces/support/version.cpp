#include "traces/support/version.hpp"

namespace warpcast {

std::string_view version() { return WARPCAST_VERSION; }

}  // namespace warpcast
