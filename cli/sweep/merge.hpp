// Joins the shards of a sweep into what one run gives.
#pragma once

#include <string>
#include <vector>

#include "cli/sweep/result.hpp"

namespace warpcast::cli {

// Each file holds the JSON of one shard or more. Throws InputError unless they are all the shards of one sweep.
[[nodiscard]] Sweep merge_shards(const std::vector<std::string>& files, std::uint64_t most_file_bytes);

}  // namespace warpcast::cli
