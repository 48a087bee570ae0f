// A mark as JSON: what `grade --json` prints, and what the process that marked it hands back.
#pragma once

#include "traces/support/json.hpp"
#include "validate/grade/grade.hpp"

namespace warpcast::grading {

[[nodiscard]] Json mark_json(const Mark& mark);
[[nodiscard]] Mark mark_from_json(const Json& json);

}  // namespace warpcast::grading
