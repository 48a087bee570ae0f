// The readers of other tools' formats. Each test looks at the start of the content, as plain_text().
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "traces/formats/io/raw_file.hpp"
#include "traces/formats/text/staged.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

using SharedFile = std::shared_ptr<const RawFile>;

// The two start alike.
enum class AccelSimFormat : std::uint8_t { text, tracez };
[[nodiscard]] std::optional<AccelSimFormat> accelsim_format(std::string_view head);
[[nodiscard]] std::shared_ptr<const StagedLaunch> read_traceg(const SharedFile& file, const Limits& limits);
[[nodiscard]] std::shared_ptr<const StagedLaunch> read_tracez(const SharedFile& file, const Limits& limits);

[[nodiscard]] bool looks_like_kernel_list(std::string_view head);
[[nodiscard]] std::vector<StagedStep> read_kernel_list(const SharedFile& file, const Limits& limits);

[[nodiscard]] bool looks_like_nvbit(std::string_view head);
[[nodiscard]] std::vector<StagedStep> read_nvbit(const SharedFile& file, const Limits& limits);

[[nodiscard]] bool looks_like_addresses(std::string_view head);
[[nodiscard]] std::shared_ptr<const StagedLaunch> read_addresses(const SharedFile& file, const std::string& name,
                                                                 const Limits& limits, std::optional<Dim3> block);

// As much of the content as the tests need.
[[nodiscard]] std::string head_of(const SharedFile& file);

// Takes the first line that is not blank off `text`, trimmed. Empty at the end.
std::string_view take_line(std::string_view& text);

}  // namespace warpcast
