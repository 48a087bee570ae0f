// What can be told of a value's bits without running the kernel: constants, and alignment.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

struct KnownBits {
  std::uint64_t mask = 0, value = 0;  // `value` is zero outside `mask`

  [[nodiscard]] unsigned low_bits() const { return static_cast<unsigned>(std::countr_one(mask)); }
  [[nodiscard]] std::uint64_t zeros() const { return mask & ~value; }
  bool operator==(const KnownBits&) const = default;
};

// Of the node's one result, given those of the registers.
[[nodiscard]] KnownBits known_bits_of(const Node& node, std::span<const KnownBits> registers);
// Of every register of code in SSA form, loops included.
[[nodiscard]] std::vector<KnownBits> find_known_bits(const Code& code);

// The result of an integer or predicate node whose inputs are all immediates.
[[nodiscard]] std::optional<std::uint64_t> evaluate(const Node& node);

enum class Comparison : std::uint8_t { eq, ne, lt, ge, gt, le };

[[nodiscard]] std::optional<Comparison> comparison_of(const Node& node);
[[nodiscard]] bool holds(Comparison comparison, std::uint64_t a, std::uint64_t b, Type type);

// An integer node without modifiers that change its arithmetic, such as .sat or a packed type.
[[nodiscard]] bool is_plain_integer(const Node& node);

}  // namespace warpcast::ptx
