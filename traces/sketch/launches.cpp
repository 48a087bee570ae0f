#include "traces/sketch/launches.hpp"

#include <algorithm>

#include "traces/launch/starter.hpp"
#include "traces/sketch/compile.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sketch {
namespace {

using launch::Given;

struct Kernel {
  CompiledSketch compiled;
  std::shared_ptr<const ptx::Module> module;
};

// Launches share their code if they differ only in whole numbers that shape no array and no block.
bool can_share(const Layout& first, const Layout& other) {
  const auto alike = [](const auto& a, const auto& b) {
    return a == b || (std::holds_alternative<std::int64_t>(a.second) && std::holds_alternative<std::int64_t>(b.second));
  };
  return first.block == other.block && first.arrays == other.arrays && first.held == other.held &&
         first.registers == other.registers && std::ranges::equal(first.values, other.values, alike);
}

void add_differences(Spread& spread, const Layout& first, const Layout& other) {
  for (const auto& [name, value] : other.values) {
    const Value& original = first.values.find(name)->second;
    if (value == original) continue;
    const std::int64_t before = std::get<std::int64_t>(original), now = std::get<std::int64_t>(value);
    Range& range = spread.try_emplace(name, Range{before, before}).first->second;
    range = range.joined({now, now});
  }
}

Kernel build(const Sketch& sketch, const Layout& layout, const Spread& spread, const launch::SourceFile& source) {
  Kernel kernel{compile(sketch, layout, spread, source.path.string())};
  auto module = std::make_shared<ptx::Module>(ptx::parse(kernel.compiled.ptx, source.path.string() + ".ptx"));
  module->files.back() = source.path.string();
  module->file_texts.assign(module->files.size(), source.text);
  module->sketched = kernel.compiled.accesses;
  kernel.module = std::move(module);
  return kernel;
}

Argument fill_slot(const Slot& slot, const Layout& layout, const std::vector<Given>& bound,
                   launch::Arguments& arguments) {
  Argument argument{std::vector<std::byte>(slot.bytes)};
  if (slot.kind == Slot::Kind::value)
    launch::store_number(slot.bytes == 4 ? ScalarType::i32 : ScalarType::i64, layout.values.find(slot.name)->second,
                         argument.bytes.data());
  if (slot.kind == Slot::Kind::zero || slot.kind == Slot::Kind::value) return argument;
  const Array& array = layout.arrays[slot.array];
  const Given& given = bound[slot.array];
  const Place& place = array.declaration->place;
  const std::uint32_t buffer = arguments.buffer_of(given, "an array");
  launch::Memory& memory = arguments.memory();
  if (slot.kind == Slot::Kind::pointer) return {argument.bytes, {memory.pointer_to(buffer, given.offset)}};
  if (given.offset != 0 || memory.shape(buffer).element != array.shape.element)
    throw InputError{place,
                     text_of("the texture '{}' of {} is given {}", array.declaration->name, array.shape.element.name(),
                             given.offset != 0 ? "a view" : memory.shape(buffer).text()),
                     "give it a whole buffer of its own type"};
  const bool surface = slot.kind == Slot::Kind::surface, filtered = array.declaration->filtered && !surface;
  launch::TextureRequest request{.dimensions = array.is_image() ? static_cast<unsigned>(array.shape.sizes.size()) : 1,
                                 .surface = surface,
                                 .filtered = filtered,
                                 .read_float = filtered && !launch::is_floating(array.shape.element.type)};
  if (filtered && request.dimensions == 1) request.memory = ImageMemory::array;
  return {argument.bytes, {memory.texture_over(buffer, request, place)}};
}

void set_constants(Launch& launch, const Layout& layout, const std::vector<Given>& bound,
                   launch::Arguments& arguments) {
  for (std::size_t index = 0; index < layout.arrays.size(); ++index) {
    const Array& array = layout.arrays[index];
    if (array.placement != Placement::constant) continue;
    const std::uint32_t buffer = arguments.buffer_of(bound[index], "an array");
    if (bound[index].offset != 0 || arguments.memory().buffer(buffer).bytes > array.bytes())
      throw InputError{array.declaration->place,
                       text_of("the constant array '{}' is given a view, or a larger buffer", array.declaration->name),
                       "give it a whole buffer that fits"};
    launch.symbols.push_back({array.declaration->name, buffer});
  }
}

// A fill counts the elements row by row, wherever they lie.
void fill_array(launch::Memory& memory, std::uint32_t buffer, const Array& array, const std::filesystem::path& folder,
                const Scope& scope) {
  const Declaration& declared = *array.declaration;
  const auto stream = launch::RandomStream::of_argument(declared.number);
  if (array.arrangement.is_rows()) return memory.fill(buffer, declared.fill, stream, folder, scope);
  const launch::Element element = array.shape.element;
  std::vector<std::string> notes;
  const launch::Generator scalars =
      make_generator(declared.fill, {element.type, array.shape.items() * element.lanes, stream, folder}, scope, notes);
  memory.buffer(buffer).fill =
      array.arrangement.rearranged(launch::contents_of(scalars, size_of(element.type)), element.bytes());
  memory.note_file(declared.fill, folder);
  for (std::string& note : notes) memory.note(std::move(note));
}

void refuse_foreign_settings(const launch::Settings& settings) {
  for (const launch::NamedText& symbol : settings.symbols)
    if (symbol.value.place.line == 0)
      throw InputError{symbol.value.place, "a sketch has no symbols", "fill a constant array where it is declared"};
}

Definitions definitions_of(const Layout& layout) {
  Definitions definitions;
  for (const auto& [name, value] : layout.values) definitions[name] = to_text(value);
  return definitions;
}

}  // namespace

std::vector<Given> Launcher::bind_arrays(const launch::PlannedStep& step, const Layout& layout,
                                         const launch::SourceFile& source) {
  launch::Arguments& arguments = context_.arguments;
  const Scope scope = layout.scope();
  std::vector<std::string> names;
  for (const Array& array : layout.arrays)
    if (array.placement < Placement::shared) names.push_back(array.declaration->name);
  const std::vector<Given> given = launch::read_arguments(step, names, scope, context_);
  if (given.size() > names.size())
    throw InputError{given[names.size()].place,
                     text_of("{} arguments are given for {} arrays ({})", given.size(), names.size(), joined(names)),
                     "arguments stand for a sketch's arrays, in order; give its parameters with -D or params"};
  std::vector<Given> bound;
  std::size_t taken = 0;
  for (const Array& array : layout.arrays) {
    const Declaration& declared = *array.declaration;
    if (array.placement >= Placement::shared) {
      bound.emplace_back();
    } else if (taken < given.size()) {
      (void)arguments.buffer_of(bound.emplace_back(given[taken++]), text_of("the array '{}'", declared.name));
    } else if (arguments.has_named(declared.name)) {
      bound.push_back(arguments.named(declared.name, declared.place));
    } else {
      launch::Memory& memory = arguments.memory();
      const auto [entry, added] = buffers_.try_emplace(declared.name + array.stored().text());
      if (added) entry->second = memory.add_buffer(declared.name, array.stored(), declared.place, true);
      if (!memory.buffer(entry->second).fill)
        fill_array(memory, entry->second, array, source.path.parent_path(), scope);
      bound.push_back({.kind = Given::Kind::buffer, .buffer = entry->second});
    }
  }
  return bound;
}

std::vector<Launch> Launcher::launches(const launch::PlannedStep& step, const launch::SourceFile& source) {
  refuse_foreign_settings(step.settings);
  const Sketch sketch = parse(source.text, source.path.string());
  const auto layout_in = [&](std::size_t turn) { return lay_out(sketch, step.names_in_turn(turn), step.settings); };
  std::vector<Launch> result;
  while (result.size() < step.turns) {
    const Layout first = layout_in(result.size());
    Spread spread;
    std::size_t end = result.size() + 1;
    for (Layout next; end < step.turns && can_share(first, next = layout_in(end)); ++end)
      add_differences(spread, first, next);
    std::optional<Kernel> kernel;
    while (result.size() < end) {
      const Layout layout = layout_in(result.size());
      Launch launch{.place = step.spec->place, .grid = layout.grid, .block = layout.block, .as_written = true};
      if (layout.registers) launch.resources = KernelResources{*layout.registers};
      launch::complete_launch(launch, step.settings, layout.scope());
      const std::vector<Given> bound = bind_arrays(step, layout, source);
      if (!kernel) kernel = build(sketch, first, spread, source);
      launch.module = kernel->module;
      launch.kernel = kernel->compiled.kernel;
      launch.shared_bytes += kernel->compiled.dynamic_shared_bytes;
      for (const Slot& slot : kernel->compiled.slots)
        launch.arguments.push_back(fill_slot(slot, layout, bound, context_.arguments));
      set_constants(launch, layout, bound, context_.arguments);
      result.push_back(std::move(launch));
    }
  }
  if (sources_seen_.empty()) parameters_ = definitions_of(layout_in(0));
  if (sources_seen_.insert(source.path.string()).second)
    for (const Expectation& expectation : sketch.expectations)
      expectations_.emplace_back(expectation).parameters = definitions_of(layout_in(0));
  return result;
}

std::vector<Expectation> Launcher::expectations(std::vector<Expectation> others, Definitions names) && {
  parameters_.merge(names);
  for (Expectation& other : others) expectations_.emplace_back(std::move(other)).parameters = parameters_;
  return std::move(expectations_);
}

std::string starter_case(const launch::SourceFile& source, const InputOptions& options) {
  const Sketch sketch = parse(source.text, source.path.string());
  const Layout layout = lay_out(sketch, options.defines, launch::settings_of(options));
  std::string text = text_of("\n[[case]]\nname = {}\n", launch::toml_string(source.path.stem().string()));
  for (const Parameter& parameter : sketch.parameters) {
    const Value& value = layout.values.find(parameter.name)->second;
    text += text_of("{}params.{} = {}\n", options.defines.contains(parameter.name) ? "" : "# ", parameter.name,
                    std::holds_alternative<std::string>(value) ? launch::toml_string(to_text(value)) : to_text(value));
  }
  for (const Array& array : layout.arrays)
    if (const std::string& name = array.declaration->name;
        array.placement < Placement::shared && launch::is_identifier(name))
      text += text_of("{}place.{} = {}  # {}\n", options.places.contains(name) ? "" : "# ", name,
                      launch::toml_string(options.places.contains(name)
                                              ? options.places.at(name)
                                              : placement_names()[static_cast<std::size_t>(array.placement)]),
                      array.shape.text());
  return text;
}

}  // namespace warpcast::sketch
