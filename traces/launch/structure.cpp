#include "traces/launch/structure.hpp"

#include <algorithm>
#include <cstring>

namespace warpcast::launch {
namespace {

void pad(std::vector<std::byte>& bytes, unsigned alignment) {
  bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
}

struct FilledField {
  std::uint64_t offset;
  Element element;
  Generator generator;
};

}  // namespace

std::uint64_t append_field(Given& structure, const Argument& field, unsigned alignment) {
  std::vector<std::byte>& bytes = structure.packed.bytes;
  pad(bytes, alignment);
  const std::uint64_t offset = bytes.size();
  bytes.insert(bytes.end(), field.bytes.begin(), field.bytes.end());
  for (Reference reference : field.references) {
    reference.offset += offset;
    structure.packed.references.push_back(reference);
  }
  structure.alignment = std::max(structure.alignment, alignment);
  return offset;
}

void close_structure(Given& structure) {
  if (structure.packed.bytes.empty()) structure.packed.bytes.resize(1);
  pad(structure.packed.bytes, structure.alignment);
}

Generator structure_generator(const Given& structure, std::uint64_t count, const FillTarget& target, const Scope& scope,
                              Memory& memory) {
  std::vector<FilledField> fields;
  std::vector<std::string> notes;
  for (std::size_t index = 0; index < structure.columns.size(); ++index) {
    const Given::Column& column = structure.columns[index];
    const RandomStream stream{target.stream.first + index, structure.columns.size()};
    const FillTarget own{column.element.type, count * column.element.lanes, stream, target.folder};
    if (Generator generator = make_generator(column.fill, own, scope, notes))
      fields.push_back({column.offset, column.element, std::move(generator)});
  }
  for (std::string& note : notes) memory.note(std::move(note));
  return [fields, model = structure.packed.bytes](std::uint64_t first, std::size_t items, std::byte* out) {
    for (std::size_t i = 0; i < items; ++i) std::memcpy(out + i * model.size(), model.data(), model.size());
    std::vector<std::byte> values;
    for (const FilledField& field : fields) {
      const std::size_t size = field.element.bytes();
      values.resize(items * size);
      field.generator(first * field.element.lanes, items * field.element.lanes, values.data());
      for (std::size_t i = 0; i < items; ++i)
        std::memcpy(out + i * model.size() + field.offset, &values[i * size], size);
    }
  };
}

Argument numba_fields(std::uint32_t buffer, Memory& memory) {
  constexpr std::size_t data_field = 4;
  const Shape& shape = memory.shape(buffer);
  std::vector<std::uint64_t> fields = {0, 0, shape.items(), shape.item_bytes(), 0};
  fields.insert(fields.end(), shape.sizes.begin(), shape.sizes.end());
  std::uint64_t stride = shape.items() * shape.item_bytes();
  for (const std::uint64_t size : shape.sizes) fields.push_back(stride /= size);
  const auto bytes = std::as_bytes(std::span(fields));
  Argument record{{bytes.begin(), bytes.end()}, {memory.pointer_to(buffer, 0)}};
  record.references[0].offset = data_field * sizeof fields[0];
  return record;
}

}  // namespace warpcast::launch
