// The rows of a sweep so far, each on disk as soon as it is known, so that an interrupted sweep can go on.
#pragma once

#include <cstdint>
#include <filesystem>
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
  // With no path it is a file in the cache folder, which goes when the sweep is done; if that cannot be had, nothing
  // is kept. With a path, throws InputError unless the file is new or this sweep's.
  Journal(const Sweep& sweep, const std::optional<std::string>& path);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // What an earlier run found for the same code and launch. Any thread may call this and add().
  [[nodiscard]] std::optional<SweepRow> find(std::uint64_t point, std::uint32_t case_index,
                                             const std::string& digest) const;
  [[nodiscard]] std::size_t earlier_rows() const { return earlier_.size(); }
  // A row that cannot be written is a warning, and ends the journal.
  void add(const SavedRow& saved, Activity& activity);
  // Once the results are safely out.
  void finish();

 private:
  void open(const std::string& id);
  void close();
  void write(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  bool named_;
  std::vector<std::string> axes_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, SavedRow> earlier_;
  std::mutex mutex_;
  int descriptor_ = -1;
};

}  // namespace warpcast::sweeps
