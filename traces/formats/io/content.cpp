#include "traces/formats/io/content.hpp"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <span>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {

// Each decoder reads streams that follow one another as one, as the command-line tools do.
class Decoder {
 public:
  enum class State : std::uint8_t { inside, at_end, damaged };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;
  // Shortens both by what it takes and gives. `input` is empty only at the end of the file.
  virtual State step(std::string_view& input, std::span<char>& output) = 0;
};

namespace {

constexpr std::size_t input_bytes = std::size_t{1} << 16;

// zlib and liblzma name their buffers alike.
template <class Stream, class Run>
auto run_on(Stream& stream, std::string_view& input, std::span<char>& output, const Run& run) {
  const auto room = static_cast<unsigned>(std::min<std::size_t>(output.size(), 1U << 30));
  stream.next_in = reinterpret_cast<const unsigned char*>(input.data());
  stream.avail_in = static_cast<unsigned>(input.size());
  stream.next_out = reinterpret_cast<unsigned char*>(output.data());
  stream.avail_out = room;
  const auto status = run();
  input.remove_prefix(input.size() - stream.avail_in);
  output = output.subspan(room - stream.avail_out);
  return status;
}

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  State step(std::string_view& input, std::span<char>& output) override {
    if (ended_ && input.empty()) return State::at_end;
    if (ended_) inflateReset(&stream_);
    const int status = run_on(stream_, input, output, [this] { return inflate(&stream_, Z_NO_FLUSH); });
    ended_ = status == Z_STREAM_END;
    if (ended_) return State::at_end;
    return status == Z_OK || status == Z_BUF_ERROR ? State::inside : State::damaged;
  }

 private:
  z_stream stream_{};
  bool ended_ = false;
};

class XzDecoder final : public Decoder {
 public:
  XzDecoder() {
    constexpr std::uint64_t most_memory = std::uint64_t{1} << 28;  // four times what xz -9 needs
    if (lzma_stream_decoder(&stream_, most_memory, LZMA_CONCATENATED) != LZMA_OK) throw std::bad_alloc();
  }
  ~XzDecoder() override { lzma_end(&stream_); }

  State step(std::string_view& input, std::span<char>& output) override {
    const lzma_action action = input.empty() ? LZMA_FINISH : LZMA_RUN;
    const lzma_ret status = run_on(stream_, input, output, [&] { return lzma_code(&stream_, action); });
    if (status == LZMA_STREAM_END) return State::at_end;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? State::inside : State::damaged;
  }

 private:
  lzma_stream stream_{};
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() : stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdDecoder() override { ZSTD_freeDStream(stream_); }

  State step(std::string_view& input, std::span<char>& output) override {
    if (ended_ && input.empty()) return State::at_end;
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &out, &in);
    input.remove_prefix(in.pos);
    output = output.subspan(out.pos);
    if (ZSTD_isError(status) != 0) return State::damaged;
    ended_ = status == 0;
    return ended_ ? State::at_end : State::inside;
  }

 private:
  ZSTD_DStream* stream_;
  bool ended_ = false;
};

std::unique_ptr<Decoder> decoder_for(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return std::make_unique<GzipDecoder>();
  if (head.starts_with("\3757zXZ")) return std::make_unique<XzDecoder>();
  // pzstd starts with a skippable frame.
  if (head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18"))
    return std::make_unique<ZstdDecoder>();
  return nullptr;
}

}  // namespace

Content::Content(std::shared_ptr<const RawFile> file) : file_(std::move(file)) {
  decoder_ = decoder_for(file_->view(0, std::min<std::uint64_t>(file_->size(), 8), scratch_));
}

Content::~Content() = default;

std::size_t Content::read(char* out, std::size_t count) {
  if (!decoder_) {
    count = std::min<std::uint64_t>(count, file_->size() - offset_);
    file_->read(offset_, out, count);
    offset_ += count;
    return count;
  }
  std::span<char> room(out, count);
  while (!room.empty()) {
    if (input_.empty()) {
      input_ = file_->view(offset_, std::min<std::uint64_t>(input_bytes, file_->size() - offset_), scratch_);
      offset_ += input_.size();
    }
    const bool drained = input_.empty();
    const std::size_t before = room.size();
    const Decoder::State state = decoder_->step(input_, room);
    if (state == Decoder::State::damaged) fail("damaged");
    if (drained && state == Decoder::State::at_end) break;
    if (drained && room.size() == before) fail("cut off");
  }
  return count - room.size();
}

std::string Content::read(std::size_t count) {
  std::string bytes(decoder_ ? count : std::min<std::uint64_t>(count, file_->size() - offset_), '\0');
  bytes.resize(read(bytes.data(), bytes.size()));
  return bytes;
}

void Content::fail(std::string_view state) const {
  throw InputError{{file_->name()},
                   text_of("the compressed data is {} at byte {}", state, offset_ - input_.size()),
                   "copy or compress the file again"};
}

std::shared_ptr<const RawFile> uncompressed(std::shared_ptr<const RawFile> file) {
  Content content(file);
  if (!content.compressed()) return file;
  const auto copy = std::make_shared<RawFile>(file->name());
  for (std::string bytes; !(bytes = content.read(input_bytes)).empty();) copy->append(bytes);
  return copy;
}

}  // namespace warpcast
