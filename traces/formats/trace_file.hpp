// Recorded traces: recognising one by its content, replaying it, and recording one as .wct.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/record/trace.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

enum class TraceFormat : std::uint8_t { wct, accelsim, tracez, kernel_list, nvbit, addresses };

// `block` shapes the launch of an address list; the other formats record their own.
struct TraceOptions {
  Limits limits;
  std::optional<Dim3> block;
};

class RawFile;

// A file that may be a trace, plain or compressed with xz, gzip or zstd. Standard input ("-") and pipes are copied
// to an unnamed temporary file, because a workload is replayed more than once. Construct one only once for those.
class TraceFile {
 public:
  explicit TraceFile(const std::filesystem::path& path);
  // Bytes that are already in memory, under a name for messages.
  TraceFile(std::string name, std::string bytes);

  // Empty if the content is no trace.
  [[nodiscard]] std::optional<TraceFormat> format() const { return format_; }
  // The decompressed content, for input that turns out to be no trace, and the same as plain_text().
  [[nodiscard]] std::string bytes(std::uint64_t most_bytes = Limits{}.file_bytes) const;
  [[nodiscard]] std::string text(std::uint64_t most_bytes = Limits{}.file_bytes) const;
  // One workload, or one for each case of a .wct. They outlive this object and may be used on different threads.
  // Throws InputError if the content is no trace. Damage further in is found when that part is replayed.
  [[nodiscard]] std::vector<std::unique_ptr<Workload>> workloads(const TraceOptions& options = {}) const;

 private:
  std::shared_ptr<const RawFile> file_;
  std::optional<TraceFormat> format_;
};

struct RecordedSize {
  std::uint64_t launches = 0, warp_instructions = 0, bytes = 0;
};

// Records workloads into a .wct file, which replaces `path` only on commit().
class WctWriter {
 public:
  explicit WctWriter(const std::filesystem::path& path);
  WctWriter(const WctWriter&) = delete;
  WctWriter& operator=(const WctWriter&) = delete;
  ~WctWriter();

  // Rewinds the workload and records every block of it. If this throws, the file goes on without that case.
  // `progress` is told how much of the current launch is done.
  void add(Workload& workload, const std::function<void(double fraction)>& progress = {});
  RecordedSize commit();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Rewinds the workload and writes it as text: the first `most_blocks` blocks of each launch, warp by warp.
void dump_trace(Workload& workload, const std::function<void(std::string_view text)>& write,
                std::uint64_t most_blocks = UINT64_MAX);

}  // namespace warpcast
