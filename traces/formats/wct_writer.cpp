#include <algorithm>
#include <deque>

#include "traces/formats/io/chunk_codec.hpp"
#include "traces/formats/trace_file.hpp"
#include "traces/formats/wct/layout.hpp"
#include "traces/support/files.hpp"

namespace warpcast {
namespace {

// Each open block of a replay holds one frame, and a GPU has thousands open.
constexpr std::size_t frame_bytes = std::size_t{32} << 10;

}  // namespace

class WctWriter::State {
 public:
  explicit State(const std::filesystem::path& path) : file_(path) {
    std::string header(wct::magic);
    put_fixed(header, wct::version, 4);
    write(header);
  }

  void add(Workload& workload, const std::function<void(double)>& progress) {
    workload.rewind();
    wct::CaseEntry entry{workload.name(), workload.reports_each_launch(), {}};
    RecordedSize size;
    while (std::optional<Step> step = workload.next()) {
      if (const auto* transfer = std::get_if<Transfer>(&*step)) {
        entry.steps.push_back({0, *transfer});
      } else {
        entry.steps.push_back({add_launch(*std::get<std::unique_ptr<KernelTrace>>(*step), progress, size), {}});
      }
    }
    directory_.push_back(std::move(entry));
    size_.launches += size.launches;
    size_.warp_instructions += size.warp_instructions;
  }

  RecordedSize commit() {
    std::string trailer;
    put_fixed(trailer, write_record(wct::serialise(directory_)), 8);
    write(trailer.append(wct::magic));
    file_.commit();
    return size_;
  }

 private:
  struct KnownProgram {
    std::shared_ptr<const Program> program;
    std::size_t segments = 0, sites = 0;
    std::uint64_t offset = 0;
  };

  // After a failed write the offsets of later records would be wrong, so nothing more may be written.
  void write(std::string_view bytes) {
    if (failure_) std::rethrow_exception(failure_);
    try {
      file_.write(bytes);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
    size_.bytes += bytes.size();
  }

  std::uint64_t write_record(std::string_view plain) {
    const std::uint64_t offset = size_.bytes;
    write(wct::pack_record(plain));
    return offset;
  }

  std::uint64_t write_program(const std::shared_ptr<const Program>& program) {
    for (const KnownProgram& known : programs_)
      if (known.program == program && known.segments == program->segments.size() &&
          known.sites == program->sites.size())
        return known.offset;
    if (programs_.size() == wct::remembered_programs) programs_.pop_front();
    programs_.push_back(
        {program, program->segments.size(), program->sites.size(), write_record(wct::serialise(*program))});
    return programs_.back().offset;
  }

  void add_round(const std::vector<WarpTrace>& warps, std::uint64_t block, bool last, wct::LaunchRecord& launch) {
    ChunkCodec codec;
    round_.clear();
    for (const WarpTrace& warp : warps) {
      codec.write(warp, round_);
      for (const SegmentId segment : warp.segments) {
        if (segment >= runs_.size()) runs_.resize(segment + 1);
        ++runs_[segment];
      }
    }
    if (frame_.empty()) launch.frames.push_back({0, block, block});
    launch.frames.back().last_block = block;
    put_varint(frame_, round_.size() * 2 + (last ? 1 : 0));
    frame_ += round_;
    if (frame_.size() < frame_bytes && !(last && block + 1 == launch.info.grid.count())) return;
    launch.frames.back().offset = write_record(frame_);
    frame_.clear();
  }

  std::uint64_t add_launch(KernelTrace& trace, const std::function<void(double)>& progress, RecordedSize& size) {
    wct::LaunchRecord launch{.info = trace.info()};
    const std::uint64_t blocks = launch.info.grid.count();
    std::vector<WarpTrace> warps(launch.info.warps_per_block());
    frame_.clear();
    runs_.clear();
    for (std::uint64_t block = 0; block < blocks; ++block) {
      const std::size_t frames = launch.frames.size();
      const std::unique_ptr<BlockStream> stream = trace.open(block);
      for (bool more = true; more;) {
        more = stream->next(warps);
        add_round(warps, block, !more, launch);
      }
      if (progress && launch.frames.size() != frames)
        progress(static_cast<double>(block) / static_cast<double>(blocks));
    }
    // A program only grows, so its last state serves every block.
    const std::shared_ptr<const Program> program = trace.program();
    launch.program_offset = write_program(program);
    launch.notes = trace.finish();
    ++size.launches;
    for (std::size_t n = 0; n < runs_.size(); ++n)
      size.warp_instructions += runs_[n] * program->segments[n].input_instructions;
    return write_record(wct::serialise(launch));
  }

  OutputFile file_;
  std::exception_ptr failure_;
  RecordedSize size_;
  wct::Directory directory_;
  std::deque<KnownProgram> programs_;
  std::string frame_, round_;
  std::vector<std::uint64_t> runs_;  // of each segment of the launch
};

WctWriter::WctWriter(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {}

WctWriter::~WctWriter() = default;

void WctWriter::add(Workload& workload, const std::function<void(double)>& progress) {
  state_->add(workload, progress);
}

RecordedSize WctWriter::commit() { return state_->commit(); }

}  // namespace warpcast
