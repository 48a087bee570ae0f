#include "validate/compare/recording.hpp"

#include <map>

#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "validate/compare/pairing.hpp"

namespace warpcast {
namespace {

void find_named(const Recording& recording, std::vector<CaseMeasurement>& found) {
  std::map<std::string_view, const CaseMeasurement*> by_name;
  for (const CaseMeasurement& one : recording.measurement.cases) by_name.emplace(one.name, &one);
  for (CaseMeasurement& row : found) {
    if (const auto known = by_name.find(row.name); known != by_name.end())
      row = *known->second;
    else
      row.error = text_of("{} has no case of this name; leave it out with --case, or measure it", recording.origin);
  }
}

}  // namespace

LaunchShape shape_of(const std::string& kernel, Dim3 grid, Dim3 block) {
  return {kernel, grid.count(), block.count(),
          text_of("{}x{}x{}, {}x{}x{}", grid.x, grid.y, grid.z, block.x, block.y, block.z)};
}

Recording parse_recording(std::string_view text, const std::string& origin) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first != std::string_view::npos && text[first] == '{') return {origin, parse_measurement(text, origin), {}};
  if (std::optional<Recording> profile = parse_ncu_csv(text, origin)) return std::move(*profile);
  throw InputError({origin}, "this is neither JSON nor a table with a \"Kernel Name\" column",
                   "give a file from warpcast measure, or the output of ncu --csv");
}

Recording read_recording(const std::filesystem::path& path, const Limits& limits) {
  return parse_recording(read_text_file(path, limits.file_bytes), path.string());
}

std::vector<CaseMeasurement> find_cases(const Recording& recording, const std::vector<WantedCase>& wanted) {
  std::vector<CaseMeasurement> found;
  found.reserve(wanted.size());
  for (const WantedCase& one : wanted) found.push_back({.name = one.name});
  if (recording.launches.empty())
    find_named(recording, found);
  else
    find_profiled(recording, wanted, found);
  return found;
}

}  // namespace warpcast
