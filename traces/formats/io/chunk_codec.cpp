#include "traces/formats/io/chunk_codec.hpp"

namespace warpcast {
namespace {

// An access starts with its form and a bit for each field that follows.
enum Tag : unsigned { form_bits = 3, has_flags = 4, has_stride = 8, has_active = 16, has_reach = 32 };

// A chunk starts with the same for its parts, so that a warp with nothing to say takes one byte.
enum Part : unsigned { is_last = 1, has_segments = 2, has_accesses = 4, has_words = 8, has_waits = 16 };

constexpr unsigned bit_if(bool condition, unsigned bit) { return condition ? bit : 0; }

void write_differences(const std::vector<std::uint32_t>& values, char*& out) {
  if (values.empty()) return;
  put_varint(out, values.size());
  std::uint32_t last = 0;
  for (const std::uint32_t value : values) {
    put_varint(out, zigzag(value - last));
    last = value;
  }
}

void read_differences(ByteReader& in, std::vector<std::uint32_t>& values) {
  values.resize(in.count());
  std::uint32_t last = 0;
  for (std::uint32_t& value : values) value = last += unzigzag(in.varint32());
}

}  // namespace

void ChunkCodec::write_access(const Access& access, std::uint32_t& first_word, char*& out) {
  Previous& previous = previous_[access.site % previous_.size()];
  const unsigned tag = static_cast<unsigned>(access.form) | bit_if(access.flags != 0, has_flags) |
                       bit_if(access.stride != previous.stride, has_stride) |
                       bit_if(access.active != previous.active, has_active) |
                       bit_if(access.ranks != 0 || access.run != 0, has_reach);
  put_varint(out, tag);
  put_varint(out, access.site);
  put_varint(out, zigzag(access.base - previous.base));
  if ((tag & has_flags) != 0) put_varint(out, access.flags);
  if ((tag & has_stride) != 0) put_varint(out, zigzag(static_cast<std::uint32_t>(access.stride)));
  if ((tag & has_active) != 0) put_varint(out, access.active);
  if ((tag & has_reach) != 0) put_varint(out, std::uint64_t{access.run} << 16 | access.ranks);
  if (access.form != Access::Form::strided) {
    put_varint(out, zigzag(access.first_word - first_word));
    first_word = access.first_word;
  }
  previous = {access.base, access.stride, access.active};
}

void ChunkCodec::read_access(ByteReader& in, std::uint32_t& first_word, Access& access) {
  const std::uint32_t tag = in.varint32();
  access.form = static_cast<Access::Form>(tag & form_bits);
  access.site = in.varint32();
  Previous& previous = previous_[access.site % previous_.size()];
  access.base = previous.base += unzigzag(in.varint());
  if ((tag & has_flags) != 0) access.flags = static_cast<std::uint8_t>(in.varint());
  if ((tag & has_stride) != 0) previous.stride = static_cast<std::int32_t>(unzigzag(in.varint32()));
  if ((tag & has_active) != 0) previous.active = in.varint32();
  const std::uint64_t reach = (tag & has_reach) != 0 ? in.varint() : 0;
  access.ranks = static_cast<std::uint16_t>(reach);
  access.run = static_cast<std::uint32_t>(reach >> 16);
  if (access.form != Access::Form::strided) access.first_word = first_word += unzigzag(in.varint32());
  access.stride = previous.stride;
  access.active = previous.active;
}

void ChunkCodec::write(const WarpTrace& chunk, std::string& out) {
  const std::size_t start = out.size();
  out.resize(start + 48 + 5 * (chunk.segments.size() + chunk.words.size()) +
             44 * (chunk.accesses.size() + chunk.waits.size()));
  char* at = out.data() + start;
  put_varint(at, bit_if(chunk.finished, is_last) | bit_if(!chunk.segments.empty(), has_segments) |
                     bit_if(!chunk.accesses.empty(), has_accesses) | bit_if(!chunk.words.empty(), has_words) |
                     bit_if(!chunk.waits.empty(), has_waits));
  write_differences(chunk.segments, at);
  if (!chunk.accesses.empty()) put_varint(at, chunk.accesses.size());
  std::uint32_t first_word = 0;
  for (const Access& access : chunk.accesses) write_access(access, first_word, at);
  write_differences(chunk.words, at);
  if (!chunk.waits.empty()) put_varint(at, chunk.waits.size());
  for (const Wait& wait : chunk.waits) {
    put_varint(at, wait.block);
    for (const std::uint32_t field : {wait.warp, wait.signal, wait.writer}) put_varint(at, field);
  }
  out.resize(static_cast<std::size_t>(at - out.data()));
}

void ChunkCodec::read(ByteReader& in, WarpTrace& chunk) {
  chunk.clear();
  const std::uint32_t parts = in.varint32();
  chunk.finished = (parts & is_last) != 0;
  if ((parts & has_segments) != 0) read_differences(in, chunk.segments);
  if ((parts & has_accesses) != 0) chunk.accesses.resize(in.count());
  std::uint32_t first_word = 0;
  for (Access& access : chunk.accesses) read_access(in, first_word, access);
  if ((parts & has_words) != 0) read_differences(in, chunk.words);
  if ((parts & has_waits) != 0) chunk.waits.resize(in.count());
  for (Wait& wait : chunk.waits) wait = {in.varint(), in.varint32(), in.varint32(), in.varint32()};
}

}  // namespace warpcast
