// The groups of options that several commands share, and what each means to the library.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "sim/core/request.hpp"
#include "traces/input.hpp"

namespace warpcast::cli {

// A command with INPUT takes 0 or 1 operands, as -e may stand for it, and all of these groups but perhaps the last.
[[nodiscard]] OptionGroup input_group();    // -e, --case, -D, --place
[[nodiscard]] OptionGroup launch_group();   // --kernel, --grid, --block, --shared, --arg, --symbol
[[nodiscard]] OptionGroup compile_group();  // -I, --include, --arch, --nvcc-flag
[[nodiscard]] OptionGroup limits_group();   // --max-file-size and the others

// `own`, then those four.
[[nodiscard]] std::vector<OptionGroup> with_input_groups(std::vector<OptionGroup> own);

[[nodiscard]] Input open_input(const Arguments& arguments);
[[nodiscard]] InputOptions input_options(const Arguments& arguments);
[[nodiscard]] Limits limits_of(const Arguments& arguments);

// --gpu, --set. With Repeat::many, --gpu may be repeated, a list with commas, or `all`.
[[nodiscard]] OptionGroup gpu_group(Repeat gpus = Repeat::once);
[[nodiscard]] GpuChoice gpu_choice(const Arguments& arguments);

// --cache, --exact, --threads.
[[nodiscard]] OptionGroup simulation_group();
[[nodiscard]] unsigned threads_of(const Arguments& arguments);

// From all the groups above.
[[nodiscard]] Request request_of(const Arguments& arguments, const Monitor& monitor);

inline constexpr Option json_option = {"json", "", "Print JSON instead of text"};
inline constexpr Option expect_option = {"expect", "CONDITION", "What the prediction must show: 'time_us < 50'",
                                         Repeat::many};
inline constexpr Option html_option = {"html", "FILE", "Also write the report as one HTML file that works offline",
                                       Repeat::once, Writes::file};

}  // namespace warpcast::cli
