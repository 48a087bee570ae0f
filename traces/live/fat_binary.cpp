#include "traces/live/fat_binary.hpp"

#include <zstd.h>

#include <cstring>

#include "traces/support/error.hpp"

namespace warpcast::live {
namespace {

struct FatHeader {
  static constexpr std::uint32_t right_magic = 0xBA55ED50;

  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t bytes;
};

struct ImageHeader {
  enum Kind : std::uint16_t { ptx = 1, cubin = 2 };
  enum Flag : std::uint32_t { lz4 = 0x2000, zstd = 0x8000, one_gpu = 0x100000, one_family = 0x200000 };

  std::uint16_t kind, version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t packed_bytes, options, code_version, architecture, name_offset, name_bytes;
  std::uint64_t flags, reserved, unpacked_bytes;
};

[[noreturn]] void refuse_damaged(const std::string& origin) {
  throw InputError({origin}, "its device code is damaged, or in a form that CUDA 13 does not write",
                   "compile it again");
}

std::string_view part_of(std::string_view whole, std::uint64_t offset, std::uint64_t bytes, const std::string& origin) {
  if (offset > whole.size() || bytes > whole.size() - offset) refuse_damaged(origin);
  return whole.substr(offset, bytes);
}

template <class Header>
Header header_of(std::string_view bytes, const std::string& origin) {
  Header header;
  std::memcpy(&header, part_of(bytes, 0, sizeof header, origin).data(), sizeof header);
  return header;
}

CodeImage image_of(const ImageHeader& header, std::string_view entry, const std::string& origin) {
  const auto has = [&](ImageHeader::Flag flag) { return (header.flags & flag) != 0; };
  CodeImage image{.is_ptx = header.kind == ImageHeader::ptx,
                  .target = {header.architecture},
                  .source = part_of(entry, header.name_offset, header.name_bytes, origin),
                  .bytes = header.padded_bytes};
  if (has(ImageHeader::one_gpu)) image.target.variant = 'a';
  if (has(ImageHeader::one_family)) image.target.variant = 'f';
  if (has(ImageHeader::zstd)) image.packing = CodeImage::Packing::zstd;
  if (has(ImageHeader::lz4)) image.packing = CodeImage::Packing::lz4;
  const bool packed = image.packing != CodeImage::Packing::none;
  if (packed) image.bytes = header.unpacked_bytes;
  image.stored = part_of(entry, header.header_bytes, packed ? header.packed_bytes : header.padded_bytes, origin);
  return image;
}

}  // namespace

std::string CodeImage::unpacked(const std::string& origin) const {
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 31;
  if (packing == Packing::lz4)
    throw InputError({origin}, "its device code is compressed with LZ4", "compile it without --compress-mode=speed");
  if (bytes > most_bytes) refuse_damaged(origin);
  std::string result(stored);
  if (packing == Packing::zstd) {
    result.resize(bytes);
    if (ZSTD_decompress(result.data(), bytes, stored.data(), stored.size()) != bytes) refuse_damaged(origin);
  }
  if (is_ptx) result.resize(std::strlen(result.c_str()));
  return result;
}

std::string_view fat_binary_at(const void* start) {
  FatHeader header;
  std::memcpy(&header, start, sizeof header);
  return {static_cast<const char*>(start),
          header.magic == FatHeader::right_magic ? header.header_bytes + header.bytes : 0};
}

std::vector<CodeImage> images_in(std::string_view fat_binary, const std::string& origin) {
  const auto whole = header_of<FatHeader>(fat_binary, origin);
  if (whole.magic != FatHeader::right_magic) refuse_damaged(origin);
  std::vector<CodeImage> images;
  for (std::string_view rest = part_of(fat_binary, whole.header_bytes, whole.bytes, origin); !rest.empty();) {
    const auto header = header_of<ImageHeader>(rest, origin);
    if (header.header_bytes < sizeof header) refuse_damaged(origin);
    const std::size_t size =
        header.header_bytes + part_of(rest, header.header_bytes, header.padded_bytes, origin).size();
    if (header.kind == ImageHeader::ptx || header.kind == ImageHeader::cubin)
      images.push_back(image_of(header, rest.substr(0, size), origin));
    rest.remove_prefix(size);
  }
  return images;
}

}  // namespace warpcast::live
