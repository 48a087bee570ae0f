// Accel-Sim's .tracez: the lines of a .traceg in a zstd frame for each stretch of a warp, with an index at the end.
#include <zstd.h>

#include <algorithm>

#include "traces/formats/io/bytes.hpp"
#include "traces/formats/text/accelsim_launch.hpp"
#include "traces/formats/text/readers.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_frame_bytes = std::size_t{64} << 20;

// Reads on through a file, a buffer at a time.
class Cursor {
 public:
  Cursor(const RawFile& file, std::uint64_t offset) : file_(file), offset_(offset) {}

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  void seek(std::uint64_t offset) {
    buffer_ = offset - offset_ <= buffer_.size() ? buffer_.substr(offset - offset_) : std::string_view();
    offset_ = offset;
  }

  std::string_view peek(std::size_t count) {
    if (count > most_frame_bytes) fail_damaged(file_.name(), offset_, "a frame is impossibly large");
    if (count > buffer_.size()) {
      const std::uint64_t left = file_.size() - std::min(offset_, file_.size());
      buffer_ = file_.view(offset_, std::max<std::uint64_t>(count, std::min<std::uint64_t>(left, 1 << 14)), scratch_);
    }
    return buffer_.substr(0, count);
  }

  std::string_view bytes(std::size_t count) {
    const std::string_view taken = peek(count);
    seek(offset_ + count);
    return taken;
  }

  std::uint64_t number(unsigned size) { return ByteReader(bytes(size), file_.name(), offset_).fixed(size); }
  std::uint32_t u32() { return static_cast<std::uint32_t>(number(4)); }

 private:
  const RawFile& file_;
  std::uint64_t offset_;
  std::string scratch_;
  std::string_view buffer_;
};

class TracezReader {
 public:
  explicit TracezReader(const RawFile& file) : file_(file), data_(file, 0), index_(file, 0) {}

  std::shared_ptr<const StagedLaunch> read(const Limits& limits) {
    try {
      AccelSimLaunch launch(read_header(), file_.name(), limits);
      open_index();
      for (std::uint32_t blocks = index_.u32(); blocks != 0; --blocks) read_block(launch);
      where_ = "at the end";
      return launch.finish();
    } catch (const BadLine& bad) {
      throw InputError{{file_.name()}, where_ + ": " + bad.cause, bad.remedy};
    }
  }

 private:
  AccelSimHeader read_header() {
    AccelSimHeader header;
    std::string_view text = data_.peek(std::min<std::uint64_t>(file_.size(), 1 << 20));
    text = text.substr(0, text.find('\0'));
    const std::size_t size = text.size();
    for (std::string_view line; !(line = take_line(text)).empty();) header.read(line);
    data_.seek(size + 1);
    const std::uint32_t dictionary_size = data_.u32();
    data_.u32();  // instructions a frame
    const std::string_view dictionary = data_.bytes(dictionary_size);
    if (ZSTD_isError(ZSTD_DCtx_loadDictionary(zstd_.get(), dictionary.data(), dictionary.size())) != 0)
      throw BadLine{"the dictionary cannot be read"};
    return header;
  }

  void open_index() {
    index_.seek(file_.size() - 8);
    const std::uint64_t offset = index_.number(8);
    if (offset < data_.offset() || offset > file_.size() - 8)
      throw InputError{{file_.name()},
                       text_of("the trace ends at byte {} without its index", file_.size()),
                       "it is cut off or damaged: copy or record it again"};
    index_.seek(offset);
  }

  void read_block(AccelSimLaunch& launch) {
    where_ = text_of("in the index at byte {}", index_.offset());
    const std::array<std::uint32_t, 3> block = {index_.u32(), index_.u32(), index_.u32()};
    index_.bytes(7 * sizeof(std::uint32_t));  // the block's place in its cluster
    launch.begin_block(block);
    const std::uint32_t warps = index_.u32();
    for (std::uint32_t warp = 0; warp < warps; ++warp) {
      const std::string own_header(index_.peek(8));
      const std::uint32_t instructions = index_.u32(), frames = index_.u32();
      data_.seek(index_.number(8));
      // The warp's data repeats its counts. A frame's size and magic number can never equal them.
      if (frames != 0 && data_.peek(8) == own_header) data_.bytes(8);
      launch.begin_warp(warp);
      std::uint64_t found = 0;
      for (std::uint32_t frame = 0; frame < frames; ++frame) {
        where_ =
            text_of("at byte {}, in warp {} of block {},{},{}", data_.offset(), warp, block[0], block[1], block[2]);
        found += read_frame(launch, index_.u32());
      }
      if (found != instructions) throw BadLine{text_of("the warp has {} of its {} instructions", found, instructions)};
      launch.end_warp();
    }
  }

  std::string_view decompress(std::string_view frame) {
    // No two frames overlap, so an index that names one again and again cannot multiply the work.
    if ((frame_bytes_ += frame.size() + 4) > file_.size()) throw BadLine{"the index names frames twice"};
    ZSTD_inBuffer in{frame.data(), frame.size(), 0};
    for (std::size_t filled = 0;;) {
      if (filled == text_.size()) text_.resize(std::max<std::size_t>(2 * filled, 1 << 16));
      ZSTD_outBuffer out{text_.data(), text_.size(), filled};
      const std::size_t status = ZSTD_decompressStream(zstd_.get(), &out, &in);
      filled = out.pos;
      if (status == 0) return {text_.data(), filled};
      if (ZSTD_isError(status) != 0 || filled < text_.size() || filled >= most_frame_bytes)
        throw BadLine{"the frame cannot be decompressed"};
    }
  }

  std::uint64_t read_frame(AccelSimLaunch& launch, std::uint32_t instructions) {
    std::string_view text = decompress(data_.bytes(data_.u32()));
    std::uint64_t found = 0;
    for (std::string_view line; !(line = take_line(text)).empty(); ++found) launch.add_line(line);
    if (found != instructions) throw BadLine{text_of("the frame has {} of its {} instructions", found, instructions)};
    return found;
  }

  const RawFile& file_;
  Cursor data_, index_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string text_, where_ = "in the header";
  std::uint64_t frame_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const StagedLaunch> read_tracez(const SharedFile& file, const Limits& limits) {
  const SharedFile whole = uncompressed(file);
  return TracezReader(*whole).read(limits);
}

}  // namespace warpcast
