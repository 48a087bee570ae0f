// Marks as a table, a gradebook, JSON, and a page of feedback for each submission.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sim/render.hpp"
#include "validate/grade/grade.hpp"

namespace warpcast {

[[nodiscard]] std::string to_text(const Grading& grading, const TextOptions& options = {});
[[nodiscard]] std::string to_json(const Grading& grading);
[[nodiscard]] std::string to_csv(const Grading& grading);

// File names and their HTML: one for each mark, which tells nothing of the others.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> feedback_pages(const Grading& grading);

}  // namespace warpcast
