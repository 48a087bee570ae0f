#include "traces/toolkit/dependencies.hpp"

#include <algorithm>
#include <set>

#include "traces/support/files.hpp"
#include "traces/toolkit/flags.hpp"

namespace warpcast::toolkit {
namespace {

namespace fs = std::filesystem;

// The paths at which no file may appear. Each ends with its first part that is missing, which keeps them few.
class Vacancies {
 public:
  void add(fs::path folder, const fs::path& name) {
    for (const fs::path& part : name) {
      folder /= part;
      std::error_code unreadable;
      if (vacant_.contains(folder)) return;
      if (fs::exists(folder, unreadable)) continue;
      vacant_.insert(folder);
      return;
    }
  }

  // The header was included by some end of its path, which the compiler does not tell.
  void add_shadows(const fs::path& folder, const fs::path& header) {
    fs::path name;
    for (auto part = header.end(); --part != header.begin();) add(folder, name = name.empty() ? *part : *part / name);
  }

  // What a text names is looked for beside it too, and may be nowhere so far: __has_include.
  void add_named(std::string_view text, std::vector<fs::path> folders, const fs::path& own_folder) {
    folders.push_back(own_folder);
    for (std::size_t at = text.find("include"); at != std::string::npos; at = text.find("include", at + 1)) {
      const std::size_t open = text.find_first_not_of(" \t(", at + 7), close = text.find_first_of("\">\n", open + 1);
      if (open == std::string::npos || (text[open] != '"' && text[open] != '<') || close == std::string::npos) continue;
      for (const fs::path& folder : folders) add(folder, text.substr(open + 1, close - open - 1));
    }
  }

  void append_to(std::vector<Dependency>& dependencies) const {
    for (const fs::path& path : vacant_) dependencies.push_back({path, Dependency::Check::presence});
  }

 private:
  std::set<fs::path> vacant_;
};

bool is_installed(const std::string& header, const fs::path& toolkit) {
  return header.starts_with(toolkit.string() + "/") || header.starts_with("/usr/include/") ||
         header.starts_with("/usr/lib/");
}

std::vector<fs::path> searched_folders(const Compilation& compilation) {
  std::vector<fs::path> folders = compilation.folders;
  for (const std::string& folder : split_at(environment("CPATH") + ":" + environment("CPLUS_INCLUDE_PATH"), ":"))
    folders.emplace_back(folder);
  folders.emplace_back("/usr/local/include");
  for (fs::path& folder : folders) folder = fs::absolute(folder);
  return folders;
}

}  // namespace

std::optional<std::vector<Dependency>> dependencies_of(const Compilation& compilation) {
  const std::vector<fs::path> folders = searched_folders(compilation);
  std::vector<Dependency> dependencies;
  Vacancies vacancies;
  vacancies.add_named(compilation.text, folders, folders.front());
  for (const fs::path& name : compilation.headers) {
    std::error_code error;
    const fs::file_time_type changed = fs::last_write_time(name, error);
    if (error) continue;  // a name from #line
    if (changed > compilation.started && changed <= fs::file_time_type::clock::now()) return std::nullopt;
    const fs::path header = fs::absolute(name);
    const bool installed = is_installed(header.string(), compilation.toolkit);
    dependencies.push_back({header, installed ? Dependency::Check::size_and_time : Dependency::Check::content});
    for (const fs::path& folder : folders) vacancies.add_shadows(folder, header);
    if (!installed && stamp_of(header)) vacancies.add_named(read_text_file(header), folders, header.parent_path());
  }
  vacancies.append_to(dependencies);
  return dependencies;
}

// The first one found may be a wrapper, such as ccache, that runs the next. So all of them count.
std::string host_compiler_identity(const Tool& nvcc, const std::string& chosen) {
  std::vector<std::string> folders = split_at(environment("PATH"), ":");
  folders.insert(folders.begin(), {chosen, nvcc.path.parent_path().string()});
  std::vector<fs::path> candidates = {chosen};
  for (const fs::path folder : folders)
    for (const fs::path& name : {fs::path(chosen).filename(), fs::path("gcc"), fs::path("g++")})
      if (!folder.empty()) candidates.push_back(folder / name);
  std::string identity;
  for (const fs::path& path : candidates) {
    std::error_code gone;
    if (const auto stamp = stamp_of(path)) identity += fs::canonical(path, gone).string() + " " + *stamp + "\n";
  }
  return identity;
}

}  // namespace warpcast::toolkit
