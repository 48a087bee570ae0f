// A prediction's figures by name, and the expectations that are stated in them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/core/prediction.hpp"
#include "traces/language/expectation.hpp"

namespace warpcast {

// A count of a site, under the name that JSON, `expect` and `compare` all use.
struct SiteField {
  std::string_view key;
  std::uint64_t SiteCost::*count;
};

[[nodiscard]] std::span<const SiteField> site_fields();

// What the names in an `expect` mean. Looking up a figure that no access has throws InputError at `place`.
[[nodiscard]] Scope result_scope(const Prediction& prediction, const std::string& gpu, const Place& place);

// Whether it is meant for that GPU. Throws InputError if it names one that is neither a model nor among `others`.
[[nodiscard]] bool is_for_gpu(const Expectation& expectation, const std::string& gpu,
                              std::span<const std::string> others = {});

}  // namespace warpcast
