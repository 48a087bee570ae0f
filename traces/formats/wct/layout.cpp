#include "traces/formats/wct/layout.hpp"

#include <zlib.h>
#include <zstd.h>

#include <limits>
#include <new>
#include <type_traits>

#include "traces/support/error.hpp"

namespace warpcast::wct {
namespace {

// Writing and reading share these lists. Each names every field of its struct, so a field that is added there stops
// the build here: add it, raise `version`, and keep reading the older files.
template <class Archive, class T>
void each_field(Archive& archive, T& value) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, Site>) {
    auto& [file, line, column, space, op, text, callers] = value;
    archive(file, line, column, space, op, text);
    if (archive.version >= 2) archive(callers);
  } else if constexpr (std::is_same_v<Plain, Instruction>) {
    auto& [unit, reads, writes, width, hint, coherent, atomic, async, matrix, prefetch, unused, retention, fetch, input,
           sum, arrive, amount, queue, commits, shared, cluster, encoding, line] = value;
    archive(unit, reads, writes, width, hint, coherent, atomic, async, matrix, prefetch, arrive, amount);
    if (archive.version >= 2)
      archive(unused, retention, fetch, input, sum, queue, commits, shared, cluster, encoding, line);
  } else if constexpr (std::is_same_v<Plain, Encoding>) {
    auto& [address, constant, stall, yields, waits, written, read, awaited, sources, pairs, reuse] = value;
    archive(address, constant, stall, yields, waits, written, read, awaited, sources[0], sources[1], sources[2], pairs,
            reuse);
  } else if constexpr (std::is_same_v<Plain, Program>) {
    auto& [segments, sites, lines, architecture, listing] = value;
    archive(segments, sites);
    if (archive.version >= 2) archive(lines, architecture, listing);
  } else if constexpr (std::is_same_v<Plain, Image>) {
    auto& [memory, dimensions, texel_bytes, filtered, layered, mode, width, height, depth, pitch, base] = value;
    archive(memory, dimensions, texel_bytes, filtered, layered, mode, width, height, depth, pitch, base);
  } else if constexpr (std::is_same_v<Plain, LaunchInfo>) {
    auto& [name, grid, block, registers, guessed, fixed, dynamic, local, barriers, carveout, together, images, regions,
           cluster] = value;
    archive(name, grid, block, registers, guessed, fixed, dynamic, local, carveout, together, images, regions);
    if (archive.version >= 2) archive(barriers, cluster);
  } else if constexpr (std::is_same_v<Plain, Region> || std::is_same_v<Plain, LaunchRecord>) {
    auto& [first, second, third, fourth] = value;
    archive(first, second, third, fourth);
  } else if constexpr (std::is_same_v<Plain, Segment> || std::is_same_v<Plain, StepEntry>) {
    auto& [first, second] = value;
    archive(first, second);
  } else {
    auto& [first, second, third] = value;  // Dim3, Transfer, Frame, CaseEntry, ProgramLine
    archive(first, second, third);
  }
}

constexpr Space last_of(Space) { return Space::surface; }
constexpr Op last_of(Op) { return Op::atomic; }
constexpr Unit last_of(Unit) { return Unit::none; }
constexpr CacheHint last_of(CacheHint) { return CacheHint::keep; }
constexpr AtomicKind last_of(AtomicKind) { return AtomicKind::compare_swap; }
constexpr Retention last_of(Retention) { return Retention::evict_last; }
constexpr TensorType last_of(TensorType) { return TensorType::i32; }
constexpr Queue last_of(Queue) { return Queue::products; }
constexpr ImageMemory last_of(ImageMemory) { return ImageMemory::array; }
constexpr AddressMode last_of(AddressMode) { return AddressMode::border; }
template <std::integral T>
constexpr T last_of(T) {
  return std::numeric_limits<T>::max();
}

struct Writer {
  static constexpr std::uint32_t version = wct::version;
  std::string out;

  template <class... T>
  void operator()(const T&... values) {
    (write(values), ...);
  }

  void write(const std::string& text) {
    put_varint(out, text.size());
    out += text;
  }

  template <class T>
  void write(const std::vector<T>& items) {
    put_varint(out, items.size());
    for (const T& item : items) write(item);
  }

  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_class_v<T>) {
      each_field(*this, value);
    } else {
      put_varint(out, static_cast<std::uint64_t>(value));
    }
  }
};

struct Reader {
  ByteReader in;
  std::uint32_t version;

  template <class... T>
  void operator()(T&... values) {
    (read(values), ...);
  }

  void read(std::string& text) { text = in.bytes(in.varint()); }

  template <class T>
  void read(std::vector<T>& items) {
    for (std::size_t count = in.count(); count != 0; --count) read(items.emplace_back());
  }

  template <class T>
  void read(std::optional<T>& value) {
    if (in.varint() != 0) read(value.emplace());
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_class_v<T>) {
      each_field(*this, value);
    } else {
      const std::uint64_t number = in.varint();
      in.require(number <= static_cast<std::uint64_t>(last_of(T{})), "a value is out of range");
      value = static_cast<T>(number);
    }
  }
};

std::uint64_t checksum(std::string_view sizes, std::string_view stored) {
  const auto add = [](uLong sum, std::string_view bytes) {
    return crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  return add(add(0, sizes), stored);
}

}  // namespace

template <class Record>
std::string serialise(const Record& record) {
  Writer writer;
  writer.write(record);
  return std::move(writer.out);
}

template <class Record>
Record deserialise(ByteReader in, std::uint32_t file_version) {
  Reader reader{in, file_version};
  Record record;
  reader.read(record);
  reader.in.require(reader.in.left() == 0, "a record is longer than its contents");
  return record;
}

template std::string serialise(const Program&);
template std::string serialise(const LaunchRecord&);
template std::string serialise(const Directory&);
template Program deserialise(ByteReader, std::uint32_t);
template LaunchRecord deserialise(ByteReader, std::uint32_t);
template Directory deserialise(ByteReader, std::uint32_t);

std::string pack_record(std::string_view plain) {
  if (plain.size() > most_record_bytes)
    throw InputError{{}, "the trace is too large for a .wct file", "record a smaller launch"};
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string stored(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), stored.data(), stored.size(), plain.data(), plain.size(), 3);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  stored.resize(size);
  std::string record;
  put_fixed(record, size, 4);
  put_fixed(record, plain.size(), 4);
  put_fixed(record, checksum(record, stored), 4);
  return record + stored;
}

std::string read_record(const RawFile& file, std::uint64_t offset) {
  std::string header_scratch, scratch;
  const std::string_view header = file.view(offset, record_header_bytes, header_scratch);
  ByteReader in(header, file.name(), offset);
  const std::uint64_t stored_size = in.fixed(4), plain_size = in.fixed(4), sum = in.fixed(4);
  in.require(plain_size <= most_record_bytes && stored_size <= ZSTD_compressBound(plain_size) &&
                 stored_size <= file.size() - offset - record_header_bytes,
             "a record has an impossible size");
  const std::string_view stored = file.view(offset + record_header_bytes, stored_size, scratch);
  in.require(sum == checksum(header.substr(0, 8), stored), "the record that starts there fails its checksum");
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string plain(plain_size, '\0');
  in.require(ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), stored.data(), stored.size()) == plain_size,
             "a record cannot be decompressed");
  return plain;
}

}  // namespace warpcast::wct
