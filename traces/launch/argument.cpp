#include "traces/launch/argument.hpp"

#include <algorithm>
#include <utility>

#include "traces/language/data_file.hpp"
#include "traces/launch/structure.hpp"
#include "traces/launch/tensor_map_request.hpp"
#include "traces/launch/texture.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

using Kind = Given::Kind;

constexpr std::string_view examples = "0.5, f32[1024]=random(8), $a+4, {i32(4), f32[16]} or tex2d(f32[64,64])";
constexpr std::uint64_t most_words_read = 1 << 24;

// {NAME} stands for a parameter's text. Other braces are structs.
Text with_parameters(Text text, const Scope& scope) {
  std::string result;
  std::string_view rest = text.text;
  for (std::size_t open; (open = rest.find('{')) != std::string_view::npos;) {
    std::size_t close = open + 1;
    while (close < rest.size() && is_name_letter(rest[close])) ++close;
    const bool closed = close < rest.size() && rest[close] == '}';
    const auto value = closed ? scope.lookup(rest.substr(open + 1, close - open - 1)) : std::nullopt;
    result += value ? std::string(rest.substr(0, open)) + to_text(*value) : std::string(rest.substr(0, open + 1));
    rest.remove_prefix(value ? close + 1 : open + 1);
  }
  text.text = result += rest;
  return text;
}

}  // namespace

class Arguments::Reader {
 public:
  Reader(Arguments& owner, const Text& text, Origin origin, const Scope& scope)
      : owner_(owner),
        memory_(owner.memory_),
        cursor_(with_parameters(text, scope), Grammar::expression),
        origin_(std::move(origin)),
        stream_(RandomStream::of_argument(origin_.number)),
        folder_(origin_.folder.value_or(owner.folder_)) {
    scope_ = {[this, &scope](std::string_view name) {
                auto value = name == "i" && item_ ? std::optional<Value>(*item_) : scope.lookup(name);
                if (value) values_seen_ += to_text(*value) + ",";
                return value;
              },
              scope.names};
  }

  Given read_whole() {
    Given given = read();
    cursor_.expect_end(examples);
    return given;
  }

 private:
  Given read() {
    const Cursor::Nesting nesting(cursor_);
    const std::string outer_name = origin_.name;
    const std::size_t outer_seen = std::exchange(seen_before_, values_seen_.size());
    if (cursor_.peek().kind == Token::Kind::name && cursor_.at(":", 1)) {
      origin_.name = cursor_.take().text;
      cursor_.take();
    }
    const Place place = cursor_.place();
    Given given = read_unlabelled(place);
    given.place = place;
    origin_.name = outer_name;
    seen_before_ = outer_seen;
    return given;
  }

  Given read_unlabelled(const Place& place) {
    if (cursor_.accept("$")) return read_view();
    if (cursor_.peek().kind == Token::Kind::path) return read_file(place);
    if (cursor_.at("{")) return read_structure(place);
    if (cursor_.at("ptr") && cursor_.at("[", 1)) return read_table(place);
    if (cursor_.peek().kind == Token::Kind::name && cursor_.at("[", 1)) return read_buffer(place);
    if (cursor_.at("(", 1)) {
      if (cursor_.at("numba")) return read_numba();
      if (cursor_.at("tensormap")) return read_tensor_map(place);
      if (const auto request = texture_named(cursor_.peek().text)) return read_texture(*request, place);
      if (const auto element = element_at_cursor()) return read_scalar(*element, place);
      if (cursor_.peek().text.starts_with("te") || cursor_.peek().text.starts_with("surf") || cursor_.at("[", 3))
        throw InputError{
            place, text_of("'{}' is not a kind of argument", cursor_.peek().text),
            suggest_name(cursor_.peek().text, std::vector<std::string>{"tex1d", "tex2d", "tex3d", "surf1d", "surf2d",
                                                                       "surf3d", "tensormap", "numba"})};
    }
    if (cursor_.accept("null") || cursor_.accept("nullptr")) return {.number = std::int64_t{0}};
    return {.number = number_of(parse_expression(cursor_), scope_)};
  }

  // A type, or a parameter whose value is one.
  [[nodiscard]] std::optional<Element> element_at_cursor() const {
    if (cursor_.peek().kind != Token::Kind::name) return std::nullopt;
    if (const auto element = element_named(cursor_.peek().text)) return element;
    const auto value = scope_.lookup(cursor_.peek().text);
    return value ? element_named(to_text(*value)) : std::nullopt;
  }

  std::vector<std::uint64_t> read_sizes() {
    std::vector<Node> sizes;
    while (cursor_.accept("[")) {
      if (cursor_.at("]")) cursor_.unexpected("a size", "f32[1024]");
      for (Node& size : parse_list(cursor_, "]", "f32[H,W]")) sizes.push_back(std::move(size));
    }
    return sizes_of(sizes, scope_);
  }

  // `complete` gives the buffer its contents. It is left out if an earlier turn of a loop made the same buffer.
  template <class Complete>
  Given make_buffer(const Shape& shape, const Place& place, Complete complete) {
    std::string key =
        text_of("{} {} {} {}", origin_.identity, buffers_made_++, shape.text(), values_seen_.substr(seen_before_));
    const auto earlier = owner_.made_.find(key);
    if (earlier != owner_.made_.end()) return {.kind = Kind::buffer, .buffer = earlier->second};
    const bool named = origin_.identity.starts_with('$') && !in_texture_;
    const std::uint32_t buffer = memory_.add_buffer(origin_.name, shape, place, named);
    // Later turns skip this, so the names that it looks up must not reach the key of a table around it.
    const std::size_t seen = values_seen_.size();
    complete(buffer);
    values_seen_.resize(seen);
    owner_.made_.emplace(std::move(key), buffer);
    return {.kind = Kind::buffer, .buffer = buffer};
  }

  Given make_filled(const Shape& shape, const FillSyntax& fill, const Place& place) {
    for (const Node& operand : fill.operands) look_up_names(operand, fill.kind == FillSyntax::Kind::expr);
    values_seen_ += fill.path;
    const RandomStream stream = stream_;
    // The scalars of an argument's several buffers are numbered on, so that their random numbers differ.
    stream_.first += shape.items() * shape.element.lanes;
    return make_buffer(shape, place,
                       [&](std::uint32_t buffer) { memory_.fill(buffer, fill, stream, folder_, scope_); });
  }

  void look_up_names(const Node& node, bool has_index) {
    if (node.kind == Node::Kind::name && !(has_index && node.name == "i")) scope_.lookup(node.name);
    for (const Node& operand : node.operands) look_up_names(operand, has_index);
  }

  Given read_buffer(const Place& place) {
    const auto element = element_at_cursor();
    const std::string name = cursor_.take().text;
    if (!element) throw InputError{place, text_of("'{}' is not a type", name), suggest_element(name)};
    const Shape shape{*element, read_sizes()};
    return make_filled(shape, cursor_.accept("=") ? parse_fill(cursor_) : FillSyntax{}, place);
  }

  Given read_file(const Place& place) {
    const FillSyntax fill = parse_fill(cursor_);
    const DataFile file = map_data_file(folder_ / fill.path, place);
    if (file.bytes == 0) throw InputError{place, fill.path + " holds an empty array", "pass 0 for a null pointer"};
    return make_filled(file.element ? Shape{*file.element, file.shape} : Shape{{}, {file.bytes}}, fill, place);
  }

  Given read_view() {
    const Place place = cursor_.place();
    Given view = owner_.named(cursor_.expect_name("a buffer's name", "$a").text, place);
    if (view.kind == Kind::buffer && memory_.buffer(view.buffer).name.empty())
      memory_.buffer(view.buffer).name = origin_.name;
    if (!cursor_.at("+")) return view;
    const std::int64_t offset = integer_of(parse_expression(cursor_), scope_);
    const Buffer& buffer = memory_.buffer(owner_.buffer_of(view, "an offset"));
    if (offset < 0 || view.offset + static_cast<std::uint64_t>(offset) > buffer.bytes)
      throw InputError{place,
                       text_of("the offset {} is outside '{}', which has {} bytes", offset, buffer.name, buffer.bytes),
                       "offsets count bytes, not elements"};
    return {.kind = Kind::buffer,
            .buffer = owner_.buffer_of(view, "an offset"),
            .offset = view.offset + static_cast<std::uint64_t>(offset)};
  }

  Given read_scalar(Element element, const Place& place) {
    cursor_.take();
    cursor_.take();
    const std::vector<Node> values = parse_list(cursor_, ")", "f16(0.5)");
    if (values.size() != 1 && values.size() != element.lanes)
      throw InputError{place, text_of("{} is given {} values", element.name(), values.size()),
                       text_of("give it {}", element.lanes)};
    Given given{.kind = element.lanes == 1 ? Kind::scalar : Kind::structure,
                .type = element.type,
                .alignment = element.alignment()};
    given.packed.bytes.resize(element.bytes());
    for (std::size_t lane = 0; lane < element.lanes; ++lane) {
      given.number = number_of(values[lane % values.size()], scope_);
      if (!is_floating(element.type)) given.number = fitted_integer(given.number, size_of(element.type), place);
      store_number(element.type, given.number, &given.packed.bytes[lane * size_of(element.type)]);
    }
    return given;
  }

  Given read_texture(TextureRequest request, const Place& place) {
    cursor_.take();
    cursor_.take();
    const bool outer = std::exchange(in_texture_, true);
    const Given texels = read();
    in_texture_ = outer;
    while (cursor_.accept(",")) parse_texture_option(cursor_, request);
    cursor_.expect(")", "tex2d(f32[H,W], linear)");
    if (texels.offset != 0) throw InputError{place, "a texture starts where its buffer does", "leave out the offset"};
    const Reference handle = memory_.texture_over(owner_.buffer_of(texels, "a texture"), request, place);
    return {
        .kind = Kind::texture, .packed = {std::vector<std::byte>(pointer_bytes), {handle}}, .alignment = pointer_bytes};
  }

  Given read_tensor_map(const Place& place) {
    cursor_.take();
    cursor_.take();
    const Given array = read();
    MapRequest request;
    while (cursor_.accept(",")) parse_map_option(cursor_, scope_, request);
    cursor_.expect(")", "tensormap(f16[M,K], box=[128, 64])");
    const std::uint32_t buffer = owner_.buffer_of(array, "a tensor map");
    const TensorMap::Bytes bytes = describe_map(memory_.shape(buffer), array.offset, request, place).encoded();
    Reference pointer = memory_.pointer_to(buffer, array.offset);
    pointer.starts_tensor_map = true;
    return {.kind = Kind::structure,
            .packed = {{bytes.begin(), bytes.end()}, {pointer}},
            .alignment = TensorMap::alignment};
  }

  Given read_numba() {
    cursor_.take();
    cursor_.take();
    const Given array = read();
    cursor_.expect(")", "numba(f32[1024])");
    if (array.offset != 0) throw InputError{array.place, "numba() takes a whole buffer", "leave out the offset"};
    return {.kind = Kind::numba, .buffer = owner_.buffer_of(array, "numba()")};
  }

  void read_field(Given& structure) {
    const auto element = element_at_cursor();
    if (element && (cursor_.at("=", 1) || cursor_.at(",", 1) || cursor_.at("}", 1))) {
      cursor_.take();
      const std::uint64_t offset =
          append_field(structure, {std::vector<std::byte>(element->bytes())}, element->alignment());
      structure.columns.push_back({offset, *element, cursor_.accept("=") ? parse_fill(cursor_) : FillSyntax{}});
      return;
    }
    Given field = read();
    const Argument packed = owner_.packed(field);
    const bool has_own = field.kind == Kind::scalar || field.kind == Kind::structure;
    const std::uint64_t offset = append_field(structure, packed,
                                              has_own                      ? field.alignment
                                              : field.kind == Kind::number ? 4
                                                                           : pointer_bytes);
    for (Given::Column& column : field.columns)
      structure.columns.push_back({column.offset + offset, column.element, std::move(column.fill)});
  }

  Given read_fields() {
    Given structure{.kind = Kind::structure};
    cursor_.take();
    while (!cursor_.accept("}")) {
      if (cursor_.peek().kind == Token::Kind::name && cursor_.at(":", 1) && !cursor_.at("[", 3) &&
          element_named(cursor_.peek(2).text))
        cursor_.rewind(cursor_.position() + 2);
      read_field(structure);
      if (!cursor_.accept(",") && !cursor_.at("}")) cursor_.unexpected("',' or '}'", "{i32(4), f32[1024]}");
    }
    close_structure(structure);
    return structure;
  }

  Given read_structure(const Place& place) {
    const std::size_t start = cursor_.position();
    Given structure = read_fields();
    const FillTarget target{.stream = stream_, .folder = folder_};
    if (!cursor_.at("[")) {
      structure_generator(structure, 1, target, scope_, memory_)(0, 1, structure.packed.bytes.data());
      return structure;
    }
    const Shape shape{.sizes = read_sizes(), .struct_bytes = static_cast<unsigned>(structure.packed.bytes.size())};
    const std::size_t end = cursor_.position();
    // Each struct of an array points at buffers of its own.
    std::vector<Reference> references = structure.packed.references;
    for (std::uint64_t item = 1; !structure.packed.references.empty() && item < shape.items(); ++item) {
      count_words(end - start, place);
      cursor_.rewind(start);
      const Given next = read_fields();
      for (const Reference& reference : next.packed.references)
        references.emplace_back(reference).offset += item * shape.struct_bytes;
    }
    cursor_.rewind(end);
    const FillSyntax file = cursor_.accept("=") ? parse_fill(cursor_) : FillSyntax{};
    if (file.kind != FillSyntax::Kind::none && file.kind != FillSyntax::Kind::file)
      throw InputError{file.place, "an array of structs is filled field by field",
                       "write it like {u32=iota, f32=fill(1)}[256]"};
    for (const Given::Column& column : structure.columns) {
      memory_.note_file(column.fill, folder_);
      for (const Node& operand : column.fill.operands)
        look_up_names(operand, column.fill.kind == FillSyntax::Kind::expr);
    }
    return make_buffer(shape, place, [&](std::uint32_t index) {
      memory_.buffer(index).references = std::move(references);
      if (file.kind == FillSyntax::Kind::file) return memory_.fill(index, file, stream_, folder_, scope_);
      memory_.buffer(index).fill =
          contents_of(structure_generator(structure, shape.items(), target, scope_, memory_), shape.struct_bytes);
    });
  }

  // An entry's text is read again for each entry.
  void count_words(std::size_t words, const Place& place) {
    if ((owner_.words_read_ += words) > most_words_read)
      throw InputError{place, "the case's tables hold millions of pointers", "use offsets into one buffer"};
  }

  void read_entry(Given& table, std::uint64_t item, const Place& place) {
    const std::size_t start = cursor_.position();
    const auto outer_item = std::exchange(item_, static_cast<std::int64_t>(item));
    const std::string outer_name = std::exchange(origin_.name, text_of("{}[{}]", origin_.name, item));
    const Given entry = read();
    count_words(cursor_.position() - start, place);
    const bool null = entry.kind == Kind::number && as_real(entry.number) == 0;
    if (!null && entry.kind != Kind::buffer && entry.kind != Kind::texture)
      throw InputError{entry.place, "a table holds buffers and textures", "write it like ptr[64]=each(u32[4096])"};
    append_field(table, null ? Argument{std::vector<std::byte>(pointer_bytes)} : owner_.packed(entry), pointer_bytes);
    item_ = outer_item;
    origin_.name = outer_name;
  }

  Given read_table(const Place& place) {
    constexpr std::string_view example = "ptr[64]=each(u32[4096]), or ptr[2]=[$a, $b]";
    cursor_.take();
    const Shape shape{.sizes = read_sizes(), .struct_bytes = pointer_bytes};
    cursor_.expect("=", example);
    const bool listed = cursor_.accept("[");
    if (!listed) {
      cursor_.expect("each", example);
      cursor_.expect("(", example);
    }
    const std::size_t start = cursor_.position();
    Given table;
    for (std::uint64_t item = 0; item < shape.items(); ++item) {
      if (!listed) cursor_.rewind(start);
      if (listed && item > 0) cursor_.expect(",", example);
      read_entry(table, item, place);
    }
    cursor_.expect(listed ? "]" : ")", example);
    return make_buffer(shape, place, [&](std::uint32_t index) {
      memory_.buffer(index).references = std::move(table.packed.references);
      memory_.buffer(index).fill = contents_of({});
    });
  }

  Arguments& owner_;
  Memory& memory_;
  Cursor cursor_;
  Origin origin_;
  RandomStream stream_;
  std::filesystem::path folder_;
  Scope scope_;
  std::string values_seen_;           // of each name that was looked up
  std::size_t seen_before_ = 0;       // the value now being read began
  std::optional<std::int64_t> item_;  // `i` within each()
  std::size_t buffers_made_ = 0;
  bool in_texture_ = false;
};

Arguments::Arguments(Memory& memory, std::vector<NamedText> named, Scope scope, std::filesystem::path folder)
    : memory_(memory), scope_(std::move(scope)), folder_(std::move(folder)) {
  for (NamedText& entry : named) {
    const auto [place, added] = named_.try_emplace(entry.name, Named{.number = named_.size()});
    place->second.text = std::move(entry.value);
  }
}

Given Arguments::read(const Text& text, const Origin& origin, const Scope& scope) {
  return Reader(*this, text, origin, scope).read_whole();
}

const Given& Arguments::named(const std::string& name, const Place& place) {
  constexpr int longest_chain = 8;
  const auto found = named_.find(name);
  if (found == named_.end()) {
    std::vector<std::string> names;
    for (const auto& entry : named_) names.push_back(entry.first);
    throw InputError{
        place, text_of("no buffer is named '{}'", name),
        names.empty() ? "name it in a launch file: buffers = { a = \"f32[1024]\" }" : suggest_name(name, names)};
  }
  Named& entry = found->second;
  if (entry.given) return *entry.given;
  if (std::exchange(entry.open, true) || ++open_names_ > longest_chain)
    throw InputError{place, text_of("the buffer '{}' is defined by itself, or by too long a chain of others", name),
                     "give it a type and a size"};
  entry.given = read(entry.text, {name, entry.number, "$" + name}, scope_);
  --open_names_;
  return *entry.given;
}

std::uint32_t Arguments::buffer_of(const Given& given, std::string_view use) const {
  if (given.kind == Kind::buffer || given.kind == Kind::numba) return given.buffer;
  if (given.kind == Kind::texture) return memory_.buffer_under(given.packed.references[0]);
  throw InputError{given.place, text_of("{} needs a buffer", use), "write one like f32[1024], or $NAME"};
}

Argument Arguments::packed(const Given& given) {
  if (given.kind == Kind::buffer)
    return {std::vector<std::byte>(pointer_bytes), {memory_.pointer_to(given.buffer, given.offset)}};
  if (given.kind == Kind::numba) return numba_fields(given.buffer, memory_);
  if (given.kind != Kind::number) return given.packed;
  Argument number{std::vector<std::byte>(4)};
  const bool real = std::holds_alternative<double>(given.number);
  store_number(real ? ScalarType::f32 : ScalarType::i32,
               real ? given.number : fitted_integer(given.number, 4, given.place), number.bytes.data());
  return number;
}

}  // namespace warpcast::launch
