// The sections, symbols and relocations of a 64-bit ELF file, with every offset checked.
#pragma once

#include <elf.h>

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast::sass {

// It points into the bytes that it was read from. Throws InputError if they are damaged.
class ElfFile {
 public:
  struct Section : Elf64_Shdr {
    std::string_view name, bytes;
  };
  struct Symbol : Elf64_Sym {
    std::string_view name;
  };

  ElfFile(std::string_view bytes, std::string origin);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<Symbol>& symbols() const { return symbols_; }
  [[nodiscard]] const Section& section(std::uint64_t index) const;
  [[nodiscard]] const Symbol& symbol(std::uint64_t index) const;
  [[nodiscard]] const Section* find(std::string_view name) const;
  // Those that patch the section. Where the addend is kept in place, it is read as eight bytes.
  [[nodiscard]] std::vector<Elf64_Rela> relocations_of(const Section& target) const;

  [[nodiscard]] std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) const;
  template <class T>
  [[nodiscard]] T read(std::string_view bytes, std::uint64_t offset = 0) const {
    T value;
    std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
    return value;
  }
  [[noreturn]] void damaged(std::string_view cause) const;

 private:
  [[nodiscard]] std::string_view name_at(std::uint64_t table, std::uint64_t offset) const;

  std::string origin_;
  Elf64_Ehdr header_;
  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
};

}  // namespace warpcast::sass
