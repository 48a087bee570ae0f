#include "sim/sweep/journal.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "traces/formats/io/lines.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/cache.hpp"

namespace warpcast::sweeps {
namespace {

// The first line is this, the version and the id of the first sweep that used the file. Each other is a row; a later
// one replaces an earlier.
constexpr std::string_view state_heading = "warpcast sweep state ";
constexpr int journal_version = 1;

// When the program, or the shared object that holds this library, was built.
std::uint64_t build_time() {
  Dl_info info{};
  link_map* object = nullptr;
  ::dladdr1(&journal_version, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const char* path = object != nullptr && *object->l_name != '\0' ? object->l_name : "/proc/self/exe";
  std::error_code ignored;
  return static_cast<std::uint64_t>(std::filesystem::last_write_time(path, ignored).time_since_epoch().count());
}

// Another build of the same version may predict otherwise.
std::filesystem::path automatic_path(const Sweep& sweep) {
  const std::filesystem::path folder = toolkit::cache_folder();
  if (folder.empty()) return {};
  std::error_code ignored;
  std::filesystem::create_directories(folder / "sweeps", ignored);
  return folder / "sweeps" /
         text_of("{}-{:x}-{}-of-{}.state", sweep.id, build_time(), sweep.shard.index, sweep.shard.count);
}

void check_heading(std::string_view found, const std::string& file) {
  if (!found.starts_with(state_heading))
    throw InputError({file}, "this file is no state of a sweep", "name a new file");
  if (!found.starts_with(text_of("{}{} ", state_heading, journal_version)))
    throw InputError({file}, "a newer warpcast wrote this state", "use that, or name a new file");
}

}  // namespace

Journal::Journal(const Sweep& sweep, std::string request, const std::optional<std::string>& path, const RowTest& fits)
    : path_(path ? std::filesystem::path(*path) : automatic_path(sweep)),
      named_(path.has_value()),
      sweep_(sweep.id),
      request_(std::move(request)),
      axes_(sweep.axes) {
  try {
    open(fits);
  } catch (const InputError&) {
    close();
    earlier_.clear();
    if (named_) throw;
  }
}

Journal::~Journal() { close(); }

void Journal::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

void Journal::open(const RowTest& fits) {
  std::error_code ignored;
  if (std::filesystem::exists(path_, ignored) && !std::filesystem::is_regular_file(path_, ignored))
    throw InputError({path_.string()}, "is no regular file", "name a file for the sweep's state");
  descriptor_ = ::open(path_.c_str(), O_CREAT | O_WRONLY | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
  // Some network file systems have no locks at all.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError({path_.string()}, "another sweep is using this state", "give each its own file");
  const std::string first_line = text_of("{}{} {}", state_heading, journal_version, sweep_);
  LineReader lines(RawFile::open(std::filesystem::absolute(path_)));
  std::string_view line;
  if (!lines.next(line)) return write(first_line + "\n");
  check_heading(trimmed(line), path_.string());
  const bool same_sweep = trimmed(line) == first_line;
  while (lines.next(line))
    if (std::optional<SavedRow> saved = parse_saved_row(line, axes_)) {
      earlier_.insert_or_assign({saved->row.point, saved->row.case_index}, *saved);
    }
  const auto belongs = [&](const auto& entry) {
    return entry.second.request.empty() ? fits(entry.second.row) : entry.second.request == request_;
  };
  if (!same_sweep && (earlier_.empty() || !std::ranges::all_of(earlier_, belongs)))
    throw InputError({path_.string()}, "this is the state of another sweep",
                     "give the same input and options, or name a new file");
  if (lines.line_is_open()) write("\n");
}

bool Journal::recall(SavedRow& saved) const {
  const auto found = earlier_.find({saved.row.point, saved.row.case_index});
  if (found == earlier_.end() || saved.digest.empty()) return false;
  const SavedRow& earlier = found->second;
  if (earlier.digest != saved.digest || earlier.request != request_) return false;
  if (earlier.sweep == sweep_) saved.row = earlier.row;
  saved.row.measured_us = earlier.row.measured_us;
  return earlier.sweep == sweep_;
}

bool Journal::is_outdated() const {
  return std::ranges::none_of(earlier_, [&](const auto& entry) { return entry.second.sweep == sweep_; });
}

void Journal::add(SavedRow saved, Activity& activity) {
  saved.request = request_;
  saved.sweep = sweep_;
  const std::lock_guard lock(mutex_);
  try {
    if (descriptor_ >= 0) write(saved_row_line(saved, axes_));
  } catch (const InputError& error) {
    // The results are worth more than the chance to resume.
    close();
    activity.warn(text_of("{}; the sweep goes on, but cannot resume past here", error.what()));
  }
}

void Journal::finish() {
  if (!named_ && descriptor_ >= 0) ::unlink(path_.c_str());
  close();
}

void Journal::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void Journal::fail() const {
  throw InputError({path_.string()}, "cannot be written: " + std::generic_category().message(errno),
                   "check the folder and its free space");
}

}  // namespace warpcast::sweeps
