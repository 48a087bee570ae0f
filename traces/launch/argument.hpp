// Reads the argument language: scalars, buffers, views, structs, pointer tables, textures, tensor maps and Numba's
// arrays.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "traces/launch/memory.hpp"

namespace warpcast::launch {

inline constexpr unsigned pointer_bytes = 8;

// What an argument gives, before it meets a parameter.
struct Given {
  enum class Kind : std::uint8_t { number, scalar, buffer, texture, structure, numba };

  Kind kind = Kind::number;
  Place place;
  Value number;                      // number, scalar
  ScalarType type = ScalarType::u8;  // scalar
  std::uint32_t buffer = 0;          // buffer, numba
  std::uint64_t offset = 0;          // buffer, numba
  Argument packed;                   // scalar, texture, structure
  unsigned alignment = 1;

  // The fields of a struct that have a fill, and so differ along an array of it.
  struct Column {
    std::uint64_t offset = 0;
    Element element;
    FillSyntax fill;
  };
  std::vector<Column> columns;
};

struct NamedText {
  std::string name;
  Text value;
};

// Makes the buffers that a case's arguments ask for.
class Arguments {
 public:
  // Paths are relative to `folder`. `scope` is the case's own, for the named buffers.
  Arguments(Memory& memory, std::vector<NamedText> named, Scope scope, std::filesystem::path folder);

  struct Origin {
    std::string name;          // for its buffers, unless it has a label
    std::uint64_t number = 0;  // for random fills
    // Read again with the same identity, an argument gives the same buffers, unless their sizes or fills differ.
    std::string identity;
    std::optional<std::filesystem::path> folder;  // for one given outside the launch file
  };
  [[nodiscard]] Given read(const Text& text, const Origin& origin, const Scope& scope);

  [[nodiscard]] bool has_named(std::string_view name) const { return named_.contains(name); }
  // A named buffer is made when it is first used.
  [[nodiscard]] const Given& named(const std::string& name, const Place& place);
  // The buffer that `given` is, or lies over. Throws InputError, saying that `use` needs one.
  [[nodiscard]] std::uint32_t buffer_of(const Given& given, std::string_view use) const;
  // A buffer becomes a pointer to it, and a bare number an i32 or an f32.
  [[nodiscard]] Argument packed(const Given& given);

  [[nodiscard]] Memory& memory() { return memory_; }

 private:
  class Reader;
  struct Named {
    Text text;
    std::uint64_t number = 0;
    std::optional<Given> given;
    bool open = false;
  };

  Memory& memory_;
  Scope scope_;
  std::filesystem::path folder_;
  std::map<std::string, Named, std::less<>> named_;
  std::map<std::string, std::uint32_t> made_;
  int open_names_ = 0;
  std::uint64_t words_read_ = 0;  // for the entries of tables and arrays of structs
};

}  // namespace warpcast::launch
