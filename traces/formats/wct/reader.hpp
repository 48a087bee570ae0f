// Replays a .wct file in place, holding one frame for each open block.
#pragma once

#include <memory>
#include <vector>

#include "traces/formats/io/raw_file.hpp"
#include "traces/record/trace.hpp"

namespace warpcast::wct {

[[nodiscard]] std::vector<std::unique_ptr<Workload>> open(const std::shared_ptr<const RawFile>& file);

}  // namespace warpcast::wct
