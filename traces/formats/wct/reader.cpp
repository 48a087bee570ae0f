#include "traces/formats/wct/reader.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "traces/formats/io/chunk_codec.hpp"
#include "traces/formats/wct/checks.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::wct {
namespace {

struct LoadedFrame {
  std::string bytes;
  std::vector<std::uint32_t> starts;  // of each block's first round in it
};

class RecordedLaunch final : public KernelTrace {
 public:
  RecordedLaunch(std::shared_ptr<const RawFile> file, LaunchRecord record, std::shared_ptr<const CheckedProgram> code)
      : file_(std::move(file)), record_(std::move(record)), code_(std::move(code)) {}

  [[nodiscard]] const LaunchInfo& info() const override { return record_.info; }
  [[nodiscard]] std::shared_ptr<const Program> program() const override { return {code_, &code_->program()}; }
  [[nodiscard]] bool concurrent() const override { return true; }
  [[nodiscard]] bool worth_sampling() const override { return false; }
  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) override {
    return std::make_unique<Block>(*this, block);
  }
  std::vector<std::string> finish() override { return record_.notes; }

 private:
  class Block final : public BlockStream {
   public:
    Block(RecordedLaunch& launch, std::uint64_t block) : launch_(launch), block_(block) {
      const std::vector<Frame>& frames = launch.record_.frames;
      const auto before = [&](const Frame& frame) { return frame.last_block < block; };
      index_ = static_cast<std::size_t>(std::partition_point(frames.begin(), frames.end(), before) - frames.begin());
    }

    bool next(std::vector<WarpTrace>& warps) override {
      warps.resize(launch_.info().warps_per_block());
      if (ended_) {
        for (WarpTrace& warp : warps) warp = {.finished = true};
        return false;
      }
      const Frame& entry = launch_.record_.frames.at(index_);
      if (!frame_) {
        frame_ = launch_.load(index_);
        rest_ = std::string_view(frame_->bytes).substr(frame_->starts[block_ - entry.first_block]);
      }
      ByteReader in(rest_, launch_.file_->name(), entry.offset);
      const std::uint64_t header = in.varint();
      ended_ = (header & 1) != 0;
      read_round(ByteReader(in.bytes(header / 2), launch_.file_->name(), entry.offset), warps);
      rest_.remove_prefix(rest_.size() - in.left());
      if (ended_ || rest_.empty()) {
        frame_.reset();
        ++index_;
      }
      return !ended_;
    }

   private:
    void read_round(ByteReader in, std::vector<WarpTrace>& warps) const {
      ChunkCodec codec;
      for (WarpTrace& warp : warps) {
        codec.read(in, warp);
        launch_.code_->check(warp, launch_.info(), in);
      }
      in.require(in.left() == 0, "a block has more warps than its launch");
    }

    RecordedLaunch& launch_;
    std::uint64_t block_;
    std::size_t index_ = 0;
    std::shared_ptr<const LoadedFrame> frame_;
    std::string_view rest_;
    bool ended_ = false;
  };

  // Short blocks share a frame, and are opened at about the same time.
  std::shared_ptr<const LoadedFrame> load(std::size_t index) {
    std::pair<std::size_t, std::shared_ptr<const LoadedFrame>>& slot = recent_[index % recent_.size()];
    if (const std::lock_guard lock(mutex_); slot.second && slot.first == index) return slot.second;
    const Frame& entry = record_.frames[index];
    const auto frame = std::make_shared<LoadedFrame>();
    frame->bytes = read_record(*file_, entry.offset);
    ByteReader in(frame->bytes, file_->name(), entry.offset);
    bool ended = true;
    while (in.left() != 0) {
      if (ended) frame->starts.push_back(static_cast<std::uint32_t>(frame->bytes.size() - in.left()));
      const std::uint64_t header = in.varint();
      in.bytes(header / 2);
      ended = (header & 1) != 0;
    }
    const bool goes_on = index + 1 < record_.frames.size() && record_.frames[index + 1].first_block == entry.last_block;
    in.require(frame->starts.size() == entry.last_block - entry.first_block + 1 && ended != goes_on,
               "a frame does not hold the blocks that it should");
    const std::lock_guard lock(mutex_);
    slot = {index, frame};
    return frame;
  }

  std::shared_ptr<const RawFile> file_;
  LaunchRecord record_;
  std::shared_ptr<const CheckedProgram> code_;
  std::mutex mutex_;
  std::array<std::pair<std::size_t, std::shared_ptr<const LoadedFrame>>, 16> recent_;
};

template <class Record>
Record read_as(const RawFile& file, std::uint64_t offset, std::uint32_t file_version) {
  const std::string bytes = read_record(file, offset);
  return deserialise<Record>(ByteReader(bytes, file.name(), offset), file_version);
}

class RecordedCase final : public Workload {
 public:
  RecordedCase(std::shared_ptr<const RawFile> file, std::uint32_t file_version, CaseEntry entry)
      : file_(std::move(file)), version_(file_version), entry_(std::move(entry)) {}

  [[nodiscard]] std::string name() const override { return entry_.name; }
  [[nodiscard]] bool reports_each_launch() const override { return entry_.reports_each_launch; }
  void rewind() override { next_ = 0; }

  [[nodiscard]] std::optional<Step> next() override {
    if (next_ == entry_.steps.size()) return std::nullopt;
    const StepEntry& step = entry_.steps[next_++];
    if (step.launch_offset == 0) return Step(step.transfer);
    auto record = read_as<LaunchRecord>(*file_, step.launch_offset, version_);
    check_launch(record, ByteReader({}, file_->name(), step.launch_offset));
    std::shared_ptr<const CheckedProgram> code = program_at(record.program_offset);
    return Step(std::make_unique<RecordedLaunch>(file_, std::move(record), std::move(code)));
  }

 private:
  std::shared_ptr<const CheckedProgram> program_at(std::uint64_t offset) {
    if (const auto known = programs_.find(offset); known != programs_.end()) return known->second;
    if (programs_.size() == remembered_programs) programs_.erase(programs_.begin());
    return programs_[offset] = std::make_shared<CheckedProgram>(read_as<Program>(*file_, offset, version_),
                                                                ByteReader({}, file_->name(), offset));
  }

  std::shared_ptr<const RawFile> file_;
  std::uint32_t version_;
  CaseEntry entry_;
  std::size_t next_ = 0;
  std::map<std::uint64_t, std::shared_ptr<const CheckedProgram>> programs_;
};

std::uint32_t version_of(const RawFile& file) {
  std::string scratch;
  ByteReader header(file.view(0, header_bytes, scratch), file.name(), 0);
  header.require(header.bytes(magic.size()) == magic, "its first bytes are wrong");
  const std::uint64_t found = header.fixed(4);
  header.require(found != 0, "it has no version");
  if (found > version)
    throw InputError{{file.name()},
                     text_of("the trace has version {}, and this warpcast reads up to {}", found, version),
                     "use a newer warpcast, or record the trace again"};
  return static_cast<std::uint32_t>(found);
}

std::uint64_t find_directory(const RawFile& file) {
  std::string scratch;
  if (file.size() >= header_bytes + trailer_bytes) {
    const std::uint64_t start = file.size() - trailer_bytes;
    ByteReader trailer(file.view(start, trailer_bytes, scratch), file.name(), start);
    const std::uint64_t offset = trailer.fixed(8);
    if (trailer.bytes(magic.size()) == magic) {
      trailer.require(offset >= header_bytes && offset < start, "the directory lies outside the file");
      return offset;
    }
  }
  throw InputError{{file.name()}, text_of("the trace is cut off at byte {}", file.size()), "copy or record it again"};
}

}  // namespace

std::vector<std::unique_ptr<Workload>> open(const std::shared_ptr<const RawFile>& file) {
  std::vector<std::unique_ptr<Workload>> cases;
  const std::uint32_t file_version = version_of(*file);
  for (CaseEntry& entry : read_as<Directory>(*file, find_directory(*file), file_version))
    cases.push_back(std::make_unique<RecordedCase>(file, file_version, std::move(entry)));
  if (cases.empty()) throw InputError{{file->name()}, "the trace holds no case", "record it again"};
  return cases;
}

}  // namespace warpcast::wct
