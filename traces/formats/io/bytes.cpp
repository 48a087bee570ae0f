#include "traces/formats/io/bytes.hpp"

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {

void fail_damaged(const std::string& file, std::uint64_t offset, std::string_view why) {
  throw InputError{{file}, text_of("the trace is damaged at byte {}: {}", offset, why), "copy or record it again"};
}

}  // namespace warpcast
