// Texture and surface objects: their options, and what CUDA allows of them.
#pragma once

#include <optional>
#include <string_view>

#include "traces/launch/memory.hpp"

namespace warpcast::launch {

// "tex1d" to "surf3d".
[[nodiscard]] std::optional<TextureRequest> texture_named(std::string_view name);
// Takes one option, such as `linear`, from the cursor.
void parse_texture_option(Cursor& cursor, TextureRequest& request);

// All but its buffer, address and pitch. Throws InputError for what CUDA would refuse.
[[nodiscard]] Texture describe_texture(Shape shape, const TextureRequest& request, const Place& place);

}  // namespace warpcast::launch
