#include "traces/launch/host_arrays.hpp"

#include <algorithm>

#include "traces/support/format.hpp"

namespace warpcast::launch {
namespace {

Place place_of_array(const HostArray& array) { return {text_of("the array '{}'", array.name)}; }

Contents contents_in(std::span<const std::byte> data) {
  return [data](std::uint64_t offset, std::span<std::byte> out) {
    const auto rest = data.subspan(std::min<std::uint64_t>(offset, data.size()));
    const auto end = std::ranges::copy(rest.first(std::min(rest.size(), out.size())), out.begin()).out;
    std::fill(end, out.end(), std::byte{0});
  };
}

}  // namespace

std::vector<NamedText> with_host_arrays(std::vector<NamedText> named, const std::vector<HostArray>& arrays) {
  for (const HostArray& array : arrays) named.push_back({array.name, {array.shape, place_of_array(array)}});
  return named;
}

void add_host_arrays(const std::vector<HostArray>& arrays, Arguments& arguments) {
  for (std::uint32_t n = 0; n < arrays.size(); ++n) {
    const HostArray& array = arrays[n];
    const Place place = place_of_array(array);
    const Given& given = arguments.named(array.name, place);
    if (given.kind != Given::Kind::buffer || given.buffer != n)
      throw InputError{place, "this is no buffer of its own", "give each a name, and a shape such as f32[1024]"};
    Buffer& buffer = arguments.memory().buffer(n);
    if (array.name.starts_with('_')) buffer.name.clear();
    if (array.data.empty()) continue;
    if (array.data.size() != buffer.bytes)
      throw InputError{place,
                       text_of("it has {} bytes of data, but {} has {}", array.data.size(), array.shape, buffer.bytes),
                       "make the two sizes equal"};
    buffer.fill = contents_in(array.data);
  }
}

}  // namespace warpcast::launch
