// Searching for the padding or the XOR swizzle that ends an array's bank conflicts.
#pragma once

#include <span>
#include <string>

#include "sim/analysis/explain.hpp"

namespace warpcast {

// Advice in a sentence. `samples` are accesses of every site of one shared array: a remedy must harm none of them.
[[nodiscard]] std::string bank_conflict_advice(std::span<const CapturedAccess* const> samples, const BankSpec& banks);

}  // namespace warpcast
