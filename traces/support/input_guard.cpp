#include "traces/support/input_guard.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <set>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

std::atomic<InputGuard*> active_guard = nullptr;

// None for a pipe or a terminal, which can be read and written without loss.
std::optional<std::pair<std::uint64_t, std::uint64_t>> file_identity(const std::filesystem::path& path) {
  struct stat status {};
  const int failed = path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status);
  if (failed != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

// A case that fails, or is not chosen, may never read its own files.
bool is_never_an_output(const std::filesystem::path& path) {
  constexpr std::string_view endings[] = {".cu", ".cuh", ".h", ".hpp", ".ptx", ".cubin", ".sketch", ".npy", ".traceg"};
  return std::ranges::find(endings, lower_case(path.extension().string())) != std::end(endings);
}

void require_distinct(const std::filesystem::path& output, std::set<std::filesystem::path>& targets) {
  std::error_code error;
  if (output == "-" || (exists(output, error) && !is_regular_file(output, error))) return;
  const std::filesystem::path target = weakly_canonical(absolute(output, error), error);
  if (!error && !targets.insert(target).second)
    throw InputError({output.string()}, "two outputs would go to this file", "give each a name of its own");
}

}  // namespace

InputGuard::InputGuard(const std::vector<std::filesystem::path>& replaced,
                       const std::vector<std::filesystem::path>& updated) {
  std::set<std::filesystem::path> targets;
  for (const std::filesystem::path& output : updated) require_distinct(output, targets);
  for (const std::filesystem::path& output : replaced) {
    require_distinct(output, targets);
    const auto identity = output == "-" ? std::nullopt : file_identity(output);
    if (!identity) continue;
    if (is_never_an_output(canonical(output)))
      throw InputError({output.string()}, "the output would replace an input: source code or data",
                       "name another file");
    replaced_.emplace(*identity, output);
  }
  if (!replaced_.empty()) active_guard = this;
}

InputGuard::~InputGuard() { active_guard = nullptr; }

void InputGuard::note_read(const std::filesystem::path& path) {
  InputGuard* const guard = active_guard;
  const auto identity = guard != nullptr ? file_identity(path) : std::nullopt;
  if (!identity) return;
  if (const auto found = guard->replaced_.find(*identity); found != guard->replaced_.end())
    guard->read_ = &found->second;
}

void InputGuard::check() {
  const InputGuard* const guard = active_guard;
  if (const std::filesystem::path* output = guard != nullptr ? guard->read_.load() : nullptr)
    throw InputError({output->string()}, "the output would replace its own input", "name another file");
}

}  // namespace warpcast
