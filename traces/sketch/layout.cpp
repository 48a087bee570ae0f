#include "traces/sketch/layout.hpp"

#include <algorithm>
#include <cstring>

#include "traces/launch/sequence.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sketch {
namespace {

bool is_layout_name(std::string_view name) { return std::ranges::count(arrangement_names(), lower_case(name)) != 0; }

// A type and a layout stay words.
bool stays_a_word(std::string_view text, const Scope& scope) {
  return launch::element_named(text) ||
         (is_layout_name(trimmed(text.substr(0, text.find('(')))) && !scope.lookup(text));
}

Value default_of(const Node& node, const Scope& scope) {
  if (node.kind == Node::Kind::name && stays_a_word(node.name, scope)) return node.name;
  if (node.kind != Node::Kind::call || !is_layout_name(node.name)) return launch::value_of(node, scope);
  std::vector<std::string> numbers;
  for (const Node& operand : node.operands) numbers.push_back(to_text(launch::value_of(operand, scope)));
  return text_of("{}({})", node.name, joined(numbers));
}

void set_parameters(Layout& layout, const Sketch& sketch, const Definitions& names) {
  const Scope given = scope_of(names), scope = layout.scope();
  for (const auto& definition : names) layout.values[definition.first] = *given.lookup(definition.first);
  for (const Parameter& parameter : sketch.parameters) {
    const auto found = layout.values.find(parameter.name);
    if (found == layout.values.end()) {
      Value value = default_of(parameter.value, scope);
      layout.values[parameter.name] = std::move(value);
    } else if (const auto* word = std::get_if<std::string>(&found->second);
               word != nullptr && !stays_a_word(*word, scope)) {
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

// One memory or layout, such as `readonly` or `tiled(8, 8)`.
Node parse_choice(launch::Cursor& cursor) {
  Node choice{.kind = Node::Kind::call, .place = cursor.place()};
  choice.name = lower_case(cursor.expect_name("a memory or a layout", "readonly, or tiled(8, 8)").text);
  if (cursor.accept("(")) choice.operands = launch::parse_list(cursor, ")", "tiled(8, 8)");
  return choice;
}

void move_array(Array& array, const Node& choice) {
  const Declaration& declared = *array.declaration;
  std::vector<std::string> choices(placement_names().begin(),
                                   placement_names().begin() + static_cast<int>(Placement::shared));
  const auto placement = placement_named(choice.name);
  if (placement && (declared.placement >= Placement::shared || placement >= Placement::shared))
    throw InputError{
        declared.place, text_of("'{}' cannot be placed in {} memory", declared.name, choice.name),
        text_of("arrays move only among {}; a shared or local one needs statements that fill it", joined(choices))};
  choices.insert(choices.end(), arrangement_names().begin(), arrangement_names().end());
  if (!placement || !choice.operands.empty())
    throw InputError{declared.place, text_of("'{}' is not a kind of memory or a layout", choice.name),
                     suggest_name(choice.name, choices)};
  array.placement = *placement;
}

// A CUDA array has a layout of its own, so of a texture and a layout the later one counts.
void apply_places(Array& array, const std::string& places, const Scope& scope) {
  launch::Cursor cursor({places, {text_of("--place {}", array.declaration->name)}}, launch::Grammar::expression);
  do {
    const Node choice = parse_choice(cursor);
    if (is_layout_name(choice.name)) {
      array.arrangement = Arrangement(choice, array.shape.sizes, scope);
      if (array.is_image()) array.placement = Placement::global;
    } else {
      move_array(array, choice);
      if (array.is_image()) array.arrangement = {};
    }
  } while (cursor.accept("+") || !cursor.at_end());
}

// A parameter may stand for the layout.
Node declared_layout(const Node& written, const Scope& scope) {
  const auto value = written.kind == Node::Kind::name ? scope.lookup(written.name) : std::nullopt;
  if (!value || !std::holds_alternative<std::string>(*value)) return written;
  launch::Cursor cursor({to_text(*value), written.place}, launch::Grammar::expression);
  Node choice = parse_choice(cursor);
  cursor.expect_end("tiled(8, 8)");
  return choice;
}

launch::Element element_of(const Declaration& array, const Scope& scope) {
  const auto parameter = scope.lookup(array.type.text);
  const std::string name = parameter ? to_text(*parameter) : array.type.text;
  if (const auto element = launch::element_named(name)) return *element;
  throw InputError{array.type.place, text_of("'{}' is not a type", name), launch::suggest_element(name)};
}

Array array_of(const Declaration& declared, const Definitions& places, const Scope& scope) {
  Array array{&declared, declared.placement, {element_of(declared, scope), launch::sizes_of(declared.sizes, scope)}};
  const ScalarType type = array.shape.element.type;
  const bool filters =
      launch::is_floating(type) ? type == ScalarType::f32 || type == ScalarType::f16 : size_of(type) <= 2;
  if (declared.filtered && (!filters || array.shape.sizes.size() > 3))
    throw InputError{declared.place, text_of("{} cannot be filtered", array.shape.text()),
                     "use f32, f16 or integers of 8 or 16 bits, in up to three dimensions"};
  if (declared.layout)
    array.arrangement = Arrangement(declared_layout(*declared.layout, scope), array.shape.sizes, scope);
  if (array.is_image() && !array.arrangement.is_rows())
    throw InputError{declared.layout->place, "a CUDA array has a layout of its own",
                     "declare it `global` or `readonly`"};
  if (const auto wanted = places.find(declared.name); wanted != places.end())
    apply_places(array, wanted->second, scope);
  return array;
}

// A table without a type keeps its values as they are written.
ScalarType scalar_type_for(const launch::FillSyntax& fill, const Scope& scope) {
  bool real = fill.kind == launch::FillSyntax::Kind::uniform;
  const Scope first = launch::with_name(scope, "i", std::int64_t{1});
  for (const Node& operand : fill.operands) {
    for_each_node(operand, [&](const Node& node) {
      const auto value = node.kind == Node::Kind::name ? first.lookup(node.name) : std::optional(node.value);
      real = real || (value && std::holds_alternative<double>(*value)) ||
             (node.kind == Node::Kind::operation && launch::gives_real(node.op));
    });
  }
  return real ? ScalarType::f64 : ScalarType::i64;
}

Value scalar_at(ScalarType type, const std::byte* bytes) {
  if (launch::is_floating(type)) return launch::load_scalar(type, bytes);
  if (size_of(type) < 8) return launch::truncated(launch::load_scalar(type, bytes));
  std::int64_t whole = 0;
  std::memcpy(&whole, bytes, sizeof whole);
  return whole;
}

HeldArray held_array_of(const Declaration& declared, bool is_table, const Scope& scope) {
  constexpr std::uint64_t most_elements = 4096;
  const launch::Element element =
      declared.type.text.empty() ? launch::Element{scalar_type_for(declared.fill, scope)} : element_of(declared, scope);
  HeldArray array{&declared, is_table, {element, launch::sizes_of(declared.sizes, scope)}};
  if (array.shape.items() > most_elements || declared.fill.kind == launch::FillSyntax::Kind::file)
    throw InputError{declared.place,
                     text_of("'{}' has more than {} elements, or takes them from a file", declared.name, most_elements),
                     is_table ? "declare it `constant`" : "declare it `local`"};
  const std::uint64_t scalars = array.shape.items() * element.lanes;
  std::vector<std::byte> bytes(scalars * size_of(element.type));
  std::vector<std::string> notes;
  const launch::FillTarget target{element.type, scalars, launch::RandomStream::of_argument(declared.number)};
  if (const launch::Generator generate = make_generator(declared.fill, target, scope, notes))
    generate(0, scalars, bytes.data());
  array.first.resize(array.shape.items());
  for (std::uint64_t n = 0; n < scalars; ++n)
    array.first[n / element.lanes].push_back(scalar_at(element.type, &bytes[n * size_of(element.type)]));
  return array;
}

std::uint32_t stated_registers(const Node& count, const Scope& scope) {
  const std::int64_t registers = launch::integer_of(count, scope);
  if (registers < 1 || registers > most_registers)
    throw InputError{count.place, text_of("a thread cannot have {} registers", registers),
                     text_of("give it from 1 to {}", most_registers)};
  return static_cast<std::uint32_t>(registers);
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
  if (sketch.registers) layout.registers = stated_registers(*sketch.registers, scope);
  for (const Declaration& array : sketch.arrays) layout.arrays.push_back(array_of(array, settings.places, scope));
  for (const Declaration& table : sketch.tables) layout.held.push_back(held_array_of(table, true, scope));
  for (const Declaration& array : sketch.register_arrays) layout.held.push_back(held_array_of(array, false, scope));
  check_room(layout);
  return layout;
}

}  // namespace warpcast::sketch
