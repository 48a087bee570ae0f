// The rows of a sweep so far, each on disk as soon as it is known, so that an interrupted sweep can go on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/sweep/rows.hpp"
#include "traces/support/monitor.hpp"

namespace warpcast::sweeps {

class Journal {
 public:
  // Whether a row that names no request can be this sweep's.
  using RowTest = std::function<bool(const SweepRow&)>;

  // With no path it is a file in the cache folder, which goes when the sweep is done; if that cannot be had, nothing
  // is kept. With a path, throws InputError unless the file is new or was written for the same `request`.
  Journal(const Sweep& sweep, std::string request, const std::optional<std::string>& path, const RowTest& fits);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // Gives the row what an earlier run found for the same code, launch and data, and says whether that includes a
  // prediction. A measurement outlasts a change of model or version. Any thread may call this and add().
  [[nodiscard]] bool recall(SavedRow& saved) const;
  [[nodiscard]] std::size_t earlier_rows() const { return earlier_.size(); }
  [[nodiscard]] bool is_outdated() const;  // another model or version made all the earlier rows
  // A row that cannot be written is a warning, and ends the journal.
  void add(SavedRow saved, Activity& activity);
  // Once the results are safely out.
  void finish();

 private:
  void open(const RowTest& fits);
  void close();
  void write(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  bool named_;
  std::string sweep_, request_;
  std::vector<std::string> axes_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, SavedRow> earlier_;
  std::mutex mutex_;
  int descriptor_ = -1;
};

}  // namespace warpcast::sweeps
