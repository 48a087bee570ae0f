#include "traces/ptx/parse/types.hpp"

#include <utility>

namespace warpcast::ptx {

std::optional<Type> type_named(std::string_view name) {
  if (name.size() < 2) return std::nullopt;
  constexpr std::pair<std::string_view, std::uint8_t> widths[] = {{"32", 4}, {"64", 8},   {"16", 2},
                                                                  {"8", 1},  {"16x2", 4}, {"128", 16}};
  constexpr Kind kinds[] = {Kind::bits, Kind::unsigned_integer, Kind::signed_integer, Kind::floating};
  if (const std::size_t kind = std::string_view("busf").find(name[0]); kind != std::string_view::npos)
    for (const auto& [digits, bytes] : widths)
      if (name.substr(1) == digits) return Type{kinds[kind], bytes};
  if (name == "pred") return Type{Kind::predicate, 1};
  if (name == "bf16" || name == "e4m3x2" || name == "e5m2x2") return Type{Kind::floating, 2};
  if (name == "bf16x2" || name == "tf32") return Type{Kind::floating, 4};
  if (name == "e4m3" || name == "e5m2") return Type{Kind::floating, 1};
  return std::nullopt;
}

std::string_view name_of(StateSpace space) {
  constexpr std::string_view names[] = {"", "global", "shared", "local", "const", "param"};
  return names[static_cast<int>(space)];
}

std::optional<StateSpace> space_named(std::string_view name) {
  name = name.substr(0, name.find(':'));
  using enum StateSpace;
  for (const StateSpace space : {global, shared, local, constant, param})
    if (name == name_of(space)) return space;
  return std::nullopt;
}

}  // namespace warpcast::ptx
