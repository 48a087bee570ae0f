#include "validate/compare/recording.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

// "void ns::scale<4>(float*)" and its mangled form both give "scale". Profilers differ in how much of it they print.
std::string base_name(std::string name) {
  if (name.starts_with("_Z") && name.size() < 4096) {
    const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                       std::free);
    if (plain) name = plain.get();
  }
  std::string word;
  int depth = 0;
  for (const char c : name) {
    if (c == '(' && depth == 0 && !word.empty()) break;
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) c == ' ' || c == ':' ? word.clear() : word.push_back(c);
    if ((c == '>' || c == ')') && depth > 0) --depth;
  }
  return word;
}

void accumulate(CaseMeasurement& total, const CaseMeasurement& part, double weight) {
  if (!part.time_us) total.error = "the profile has no gpu__time_duration.sum; add it to --metrics";
  total.time_us = total.warm_time_us = total.time_us.value_or(0) + weight * part.time_us.value_or(0);
  for (const auto& [name, value] : part.counters) {
    double& sum = total.counters[name];
    sum = name.starts_with("launch__") ? std::max(sum, value) : sum + weight * value;
  }
}

// The launches and the profiler's rows that share one kernel and shape.
struct Group {
  std::vector<std::size_t> cases;  // one entry for each launch
  std::vector<const CaseMeasurement*> rows;
};

void share_out(const std::string& what, Group& group, std::vector<CaseMeasurement>& found) {
  const std::size_t launches = group.cases.size(), rows = group.rows.size();
  if (launches == 1 && rows > 1) {
    std::sort(group.rows.begin(), group.rows.end(), [](auto* a, auto* b) { return a->time_us < b->time_us; });
    const CaseMeasurement& middle = *group.rows[rows / 2];
    CaseMeasurement& total = found[group.cases[0]];
    accumulate(total, middle, 1);
    total.spread =
        (group.rows.back()->time_us.value_or(0) - group.rows[0]->time_us.value_or(0)) / middle.time_us.value_or(1);
  } else if (rows == launches) {
    for (std::size_t n = 0; n < rows; ++n) accumulate(found[group.cases[n]], *group.rows[n], 1);
  } else if (rows > 0 && rows % launches == 0 && group.cases.front() == group.cases.back()) {
    const double weight = static_cast<double>(launches) / static_cast<double>(rows);
    for (const CaseMeasurement* row : group.rows) accumulate(found[group.cases[0]], *row, weight);
  } else {
    for (const std::size_t index : group.cases)
      found[index].error = rows == 0 ? text_of("the profile has no launch of {}", what)
                                     : text_of(
                                           "the profile has {} of {} and the cases have {}, so they cannot be "
                                           "paired; choose with --case",
                                           rows == 1 ? "1 launch" : text_of("{} launches", rows), what, launches);
  }
}

void find_profiled(const Recording& recording, const std::vector<WantedCase>& wanted,
                   std::vector<CaseMeasurement>& found) {
  const bool sized = std::all_of(recording.launches.begin(), recording.launches.end(), [](const ProfiledLaunch& row) {
    return row.shape.blocks != 0 && row.shape.threads != 0;
  });
  const auto key = [&](const LaunchShape& shape) {
    const std::string name = base_name(shape.kernel);
    return sized ? text_of("{} in {} blocks of {} threads", name, shape.blocks, shape.threads) : name;
  };
  std::map<std::string, Group> groups;
  for (std::size_t n = 0; n < wanted.size(); ++n)
    for (const LaunchShape& shape : wanted[n].launches) groups[key(shape)].cases.push_back(n);
  for (const ProfiledLaunch& row : recording.launches)
    if (const auto group = groups.find(key(row.shape)); group != groups.end())
      group->second.rows.push_back(&row.values);
  for (auto& [what, group] : groups) share_out(what, group, found);
}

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
