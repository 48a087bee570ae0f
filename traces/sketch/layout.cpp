#include "traces/sketch/layout.hpp"

#include "traces/launch/sequence.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sketch {
namespace {

void set_parameters(Layout& layout, const Sketch& sketch, const Definitions& names) {
  const Scope given = scope_of(names), scope = layout.scope();
  for (const auto& definition : names) layout.values[definition.first] = *given.lookup(definition.first);
  for (const Parameter& parameter : sketch.parameters) {
    const Node& node = parameter.value;
    const bool is_type = node.kind == Node::Kind::name && launch::element_named(node.name);
    const auto found = layout.values.find(parameter.name);
    if (found == layout.values.end()) {
      Value value = is_type ? Value(node.name) : launch::value_of(node, scope);
      layout.values[parameter.name] = std::move(value);
    } else if (const auto* word = std::get_if<std::string>(&found->second);
               word != nullptr && !launch::element_named(*word)) {
      // It may be an expression over the sketch's earlier parameters.
      found->second = evaluate(*word, scope, {text_of("{}={}", parameter.name, *word)});
    }
  }
}

void set_sizes(Layout& layout, const std::string& name, const Dim3& size) {
  layout.values[name + ".x"] = std::int64_t{size.x};
  layout.values[name + ".y"] = std::int64_t{size.y};
  layout.values[name + ".z"] = std::int64_t{size.z};
}

Placement placement_of(const Declaration& array, const Definitions& places) {
  const auto wanted = places.find(array.name);
  if (wanted == places.end()) return array.placement;
  const std::vector<std::string> choices(placement_names().begin(),
                                         placement_names().begin() + static_cast<int>(Placement::shared));
  const auto placement = placement_named(lower_case(wanted->second));
  if (array.placement >= Placement::shared || placement >= Placement::shared)
    throw InputError{
        array.place, text_of("'{}' cannot be placed in {} memory", array.name, wanted->second),
        text_of("arrays move only among {}; a shared or local one needs statements that fill it", joined(choices))};
  if (!placement)
    throw InputError{array.place, text_of("'{}' is not a kind of memory", wanted->second),
                     suggest_name(wanted->second, choices)};
  return *placement;
}

launch::Element element_of(const Declaration& array, const Scope& scope) {
  const auto parameter = scope.lookup(array.type.text);
  const std::string name = parameter ? to_text(*parameter) : array.type.text;
  if (const auto element = launch::element_named(name)) return *element;
  throw InputError{array.type.place, text_of("'{}' is not a type", name), launch::suggest_element(name)};
}

void check_room(const Layout& layout) {
  struct Room {
    Placement placement;
    std::uint64_t bytes;
  };
  for (const Room room :
       {Room{Placement::constant, 64 << 10}, Room{Placement::local, 512 << 10}, Room{Placement::shared, 16 << 20}}) {
    std::uint64_t used = 0;
    for (const Array& array : layout.arrays)
      if (array.placement == room.placement && (used += array.bytes()) > room.bytes)
        throw InputError{
            array.declaration->place,
            text_of("'{}' brings {} memory to {}, and no GPU has more than {}", array.declaration->name,
                    placement_names()[static_cast<std::size_t>(room.placement)],
                    format_bytes(static_cast<double>(used)), format_bytes(static_cast<double>(room.bytes))),
            "make it smaller, or keep it in global memory"};
  }
}

}  // namespace

Scope Layout::scope() const {
  return {[this](std::string_view name) {
            const auto found = values.find(name);
            return found == values.end() ? std::nullopt : std::optional(found->second);
          },
          [this] {
            std::vector<std::string> names;
            for (const auto& entry : values) names.push_back(entry.first);
            return names;
          }};
}

Layout lay_out(const Sketch& sketch, const Definitions& names, const launch::Settings& settings) {
  Layout layout;
  const Scope scope = layout.scope();
  set_parameters(layout, sketch, names);
  const auto size_from = [&](const std::optional<std::vector<launch::Text>>& given, const std::vector<Node>& own,
                             Dim3 otherwise) {
    return given         ? launch::evaluate_dim3(*given, scope)
           : own.empty() ? otherwise
                         : launch::evaluate_dim3(own, scope, own[0].place);
  };
  layout.block = size_from(settings.block, sketch.block, layout.block);
  set_sizes(layout, "blockDim", layout.block);
  layout.grid = size_from(settings.grid, sketch.grid, layout.grid);
  set_sizes(layout, "gridDim", layout.grid);
  for (const Declaration& array : sketch.arrays)
    layout.arrays.push_back({&array,
                             placement_of(array, settings.places),
                             {element_of(array, scope), launch::sizes_of(array.sizes, scope)}});
  check_room(layout);
  return layout;
}

}  // namespace warpcast::sketch
