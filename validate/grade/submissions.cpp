#include "validate/grade/submissions.hpp"

#include <algorithm>
#include <map>

#include "traces/language/tokens.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::grading {
namespace {

namespace fs = std::filesystem;

bool ends_in(const fs::path& path, std::initializer_list<std::string_view> endings) {
  return std::ranges::count(endings, lower_case(path.extension().string())) != 0;
}
bool is_solution(const fs::path& path) { return ends_in(path, {".cu", ".sketch"}); }
bool is_header(const fs::path& path) { return ends_in(path, {".h", ".cuh", ".hpp"}); }
// Unpacking an archive from a Mac leaves the second kind.
bool is_hidden(const fs::path& path) {
  return path.filename().string().starts_with('.') || path.filename() == "__MACOSX";
}

fs::path source_in(const fs::path& folder, const fs::path& reference) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    if (is_solution(entry.path()) && !is_hidden(entry.path())) found.push_back(entry.path());
  const auto named = std::ranges::find(found, reference.filename(), &fs::path::filename);
  if (found.size() == 1) return found[0];
  if (std::ranges::count(found, reference.filename(), &fs::path::filename) == 1) return *named;
  throw InputError{{},
                   text_of("the folder has {} .cu or .sketch files", found.size()),
                   text_of("hand in one, or call it {}", reference.filename().string())};
}

std::string without_splices(std::string_view text) {
  std::string whole;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t next = text[at] == '\\' ? text.find_first_not_of(" \t\f\v", at + 1) : std::string_view::npos;
    if (next < text.size() && (text[next] == '\n' || text[next] == '\r')) {
      at = next;
    } else {
      whole += text[at];
    }
  }
  return whole;
}

bool names_a_near_file(std::string_view rest, const fs::path& reference) {
  const std::size_t end = rest.starts_with('"') ? rest.find('"', 1) : rest.starts_with('<') ? rest.find('>') : 0;
  if (end == 0 || end == std::string_view::npos) return false;
  const std::string_view name = rest.substr(1, end - 1);
  return !name.starts_with('/') && name.find("..") == std::string_view::npos &&
         fs::path(name).filename() != reference.filename();
}

// Comments are not told from code: the word counts wherever a directive could have put it.
void refuse_far_includes(std::string_view source, const fs::path& file, const fs::path& reference) {
  const std::string text = without_splices(source);
  constexpr std::string_view blanks(" \t\f\v\0", 5);
  for (const std::string_view word : {"include", "include_next", "import", "embed"}) {
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
      std::string_view before = std::string_view(text).substr(0, at),
                       after = std::string_view(text).substr(at + word.size());
      if (!after.empty() && launch::is_name_letter(after[0])) continue;
      before = before.substr(0, before.find_last_not_of(blanks) + 1);
      after.remove_prefix(std::min(after.find_first_not_of(blanks), after.size()));
      if ((before.ends_with('#') || before.ends_with("%:") || before.ends_with("?\?=") || before.ends_with("*/")) &&
          !names_a_near_file(after, reference))
        throw InputError{{file.filename().string(), static_cast<std::uint64_t>(std::ranges::count(before, '\n')) + 1},
                         "this could include a file from outside the submission",
                         "name a header of the toolkit, or one beside the source, with no path and no macro"};
    }
  }
}

// A launch file would take braces in a name for an expression.
std::string plain_file_name(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return !launch::is_name_letter(letter) && letter != '-' && letter != '.'; }, '_');
  if (name.empty() || name[0] == '.' || name[0] == '-') name.insert(0, "_");
  return name;
}

void copy_text(const fs::path& from, const fs::path& to, const fs::path& reference, const Limits& limits) {
  if (!fs::is_regular_file(fs::symlink_status(from)))
    throw InputError{{from.filename().string()}, "this is a link, or no ordinary file", "hand in the file itself"};
  const std::string text = read_text_file(from, limits.file_bytes);
  if (!ends_in(from, {".sketch"})) refuse_far_includes(text, from, reference);
  replace_file(to, text);
}

}  // namespace

std::vector<Submission> find_submissions(const std::vector<fs::path>& paths, const std::vector<fs::path>& teachers) {
  std::vector<fs::path> found;
  std::error_code error;
  for (const fs::path& path : paths) {
    if (!fs::exists(path, error))
      throw InputError{{path.string()}, "there is no such file or folder", "check the path"};
    if (!fs::is_directory(path, error)) found.push_back(path);
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
      const auto is_entry = [&](const fs::path& own) {
        return !entry.is_symlink(error) && fs::equivalent(own, entry, error);
      };
      if (!is_hidden(entry) && std::ranges::none_of(teachers, is_entry)) found.push_back(entry);
    }
  }
  if (found.empty()) throw InputError{{}, "there is no submission", "name .cu or .sketch files, or a folder of them"};
  const auto short_name = [](const fs::path& path) {
    return (is_solution(path) ? path.stem() : path.filename()).string();
  };
  std::map<std::string, int> uses;
  for (const fs::path& path : found) ++uses[short_name(path)];
  std::vector<Submission> submissions;
  for (const fs::path& path : found)
    submissions.push_back(
        {uses[short_name(path)] == 1 ? short_name(path) : (paths.size() == 1 ? path.filename() : path).string(), path});
  std::ranges::sort(submissions, {}, &Submission::name);
  return submissions;
}

fs::path copy_submission(const Submission& submission, const fs::path& into, const fs::path& reference,
                         const Limits& limits) {
  const bool is_folder = fs::is_directory(fs::symlink_status(submission.path));
  const fs::path source = is_folder ? source_in(submission.path, reference) : submission.path;
  if (!is_solution(source)) throw InputError{{}, "this is not a .cu or .sketch file", "hand in one of those"};
  fs::path copy = into / plain_file_name(source.filename().string());
  copy_text(source, copy, reference, limits);
  if (!is_folder) return copy;
  for (const fs::directory_entry& entry : fs::directory_iterator(source.parent_path()))
    if (is_header(entry) && !is_hidden(entry)) copy_text(entry, into / entry.path().filename(), reference, limits);
  return copy;
}

}  // namespace warpcast::grading
