// Small text helpers shared by every parser.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpcast {

[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] std::string joined(std::span<const std::string> parts, std::string_view separator = ", ");

// `*` in the pattern matches anything.
[[nodiscard]] bool matches_pattern(std::string_view pattern, std::string_view text);

// A remedy for a mistyped name: "did you mean 'x'?" with the nearest valid one, and the choices where they are few.
[[nodiscard]] std::string suggest_name(std::string_view given, std::span<const std::string> valid);

// "4096", "32MiB", "1.5 MB". KB, MB and GB are powers of 1024, as NVIDIA uses them for caches.
[[nodiscard]] std::optional<std::uint64_t> parse_bytes(std::string_view text);
[[nodiscard]] std::string format_bytes(double bytes);

}  // namespace warpcast
