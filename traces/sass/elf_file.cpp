#include "traces/sass/elf_file.hpp"

#include <algorithm>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sass {

ElfFile::ElfFile(std::string_view bytes, std::string origin)
    : origin_(std::move(origin)), header_(read<Elf64_Ehdr>(bytes)) {
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_shentsize != sizeof(Elf64_Shdr))
    damaged("it is no 64-bit ELF file");
  const std::string_view table = slice(bytes, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
  for (std::size_t at = 0; at < table.size(); at += sizeof(Elf64_Shdr)) {
    Section& next = sections_.emplace_back(Section{read<Elf64_Shdr>(table, at)});
    // Types of the processor's own may or may not have bytes in the file.
    const bool stored = next.sh_type < SHT_LOPROC || (next.sh_flags & SHF_WRITE) == 0;
    if (next.sh_type != SHT_NOBITS && stored) next.bytes = slice(bytes, next.sh_offset, next.sh_size);
  }
  for (Section& each : sections_) each.name = name_at(header_.e_shstrndx, each.sh_name);
  const Section* list = find(".symtab");
  if (list == nullptr && header_.e_machine != EM_CUDA) return;  // a stripped program
  if (list == nullptr) damaged("it has no symbols");
  for (std::size_t at = 0; at < list->bytes.size(); at += sizeof(Elf64_Sym)) {
    const auto entry = read<Elf64_Sym>(list->bytes, at);
    symbols_.push_back({entry, name_at(list->sh_link, entry.st_name)});
  }
}

const ElfFile::Section& ElfFile::section(std::uint64_t index) const {
  if (index >= sections_.size()) damaged("it names a section that it lacks");
  return sections_[index];
}

const ElfFile::Symbol& ElfFile::symbol(std::uint64_t index) const {
  if (index >= symbols_.size()) damaged("it names a symbol that it lacks");
  return symbols_[index];
}

const ElfFile::Section* ElfFile::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::vector<Elf64_Rela> ElfFile::relocations_of(const Section& target) const {
  std::vector<Elf64_Rela> entries;
  for (const Section& list : sections_) {
    if ((list.sh_type != SHT_REL && list.sh_type != SHT_RELA) || &section(list.sh_info) != &target) continue;
    const bool in_place = list.sh_type == SHT_REL;
    for (std::size_t at = 0; at < list.bytes.size(); at += in_place ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela)) {
      const auto entry = read<Elf64_Rel>(list.bytes, at);
      const auto held = read<Elf64_Sxword>(target.bytes, entry.r_offset);
      entries.push_back({entry.r_offset, entry.r_info, in_place ? held : read<Elf64_Rela>(list.bytes, at).r_addend});
    }
  }
  return entries;
}

std::string_view ElfFile::slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) const {
  if (offset > bytes.size() || size > bytes.size() - offset) damaged("a part of it is cut short");
  return bytes.substr(offset, size);
}

void ElfFile::damaged(std::string_view cause) const {
  throw InputError{{origin_}, text_of("the cubin is damaged: {}", cause), "make it again with nvcc -cubin"};
}

std::string_view ElfFile::name_at(std::uint64_t table, std::uint64_t offset) const {
  const std::string_view names = section(table).bytes;
  const std::size_t end = names.find('\0', offset);
  if (end == std::string_view::npos) damaged("a name has no end");
  return names.substr(offset, end - offset);
}

}  // namespace warpcast::sass
