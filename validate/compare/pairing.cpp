#include "validate/compare/pairing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"
#include "validate/compare/kernel_name.hpp"

namespace warpcast {
namespace {

double instructions_of(const CaseMeasurement& one) {
  const auto found = one.counters.find("smsp__inst_executed.sum");
  return found == one.counters.end() ? 0 : found->second;
}

void accumulate(CaseMeasurement& total, const CaseMeasurement& part, double weight) {
  if (!part.time_us) total.error = "the profile has no gpu__time_duration.sum; add it to --metrics";
  total.time_us = total.warm_time_us = total.time_us.value_or(0) + weight * part.time_us.value_or(0);
  const auto share = [&](double own, double all) { return all == 0 ? 1 : weight * own / all; };
  // A percentage is a mean over time, and stalls for each instruction are one over instructions.
  const double of_time = share(part.time_us.value_or(0), *total.time_us), issued = instructions_of(part);
  const double of_issue = issued == 0 ? of_time : share(issued, instructions_of(total) + weight * issued);
  for (const auto& [name, value] : part.counters) {
    double& sum = total.counters[name];
    if (name.starts_with("launch__"))
      sum = std::max(sum, value);
    else if (name.ends_with(".ratio") || name.find(".pct") != std::string::npos)
      sum += (value - sum) * (name.ends_with("_per_issue_active.ratio") ? of_issue : of_time);
    else
      sum += weight * value;
  }
}

// The launches of one kernel and shape, and their rows.
struct Pairing {
  std::string kernel;
  NameTerm name;
  std::vector<std::size_t> cases;  // one entry for each launch
  std::set<std::string> row_names;
  std::vector<const CaseMeasurement*> rows;
};

struct SameShape {
  std::vector<Pairing> kernels;
  std::vector<const ProfiledLaunch*> rows;
  std::map<std::string, NameTerm> row_names;
};

void fail_pairing(const Pairing& group, std::vector<CaseMeasurement>& found, const std::string& error) {
  for (const std::size_t index : group.cases) found[index].error = error;
}

void share_out(const std::string& what, Pairing& group, std::vector<CaseMeasurement>& found) {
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
    fail_pairing(group, found,
                 rows == 0 ? text_of("the profile has no launch of {}", what)
                           : text_of("the profile has {} of {} and the cases have {}, so they cannot be "
                                     "paired; choose with --case",
                                     rows == 1 ? "1 launch" : text_of("{} launches", rows), what, launches));
  }
}

bool are_one_kernel(const NameTerm& a, const NameTerm& b) { return omissions(a, b) == 0U; }

void add_launch(SameShape& shape, const std::string& kernel, std::size_t index) {
  auto group = std::ranges::find(shape.kernels, kernel, &Pairing::kernel);
  if (group == shape.kernels.end()) {
    NameTerm name = parse_kernel_name(kernel);
    group = std::ranges::find_if(shape.kernels, [&](const Pairing& other) { return are_one_kernel(other.name, name); });
    if (group == shape.kernels.end()) group = shape.kernels.insert(group, {kernel, std::move(name)});
  }
  group->cases.push_back(index);
}

// A row that spells a name out is preferred to one that leaves parts out.
void choose_rows(const SameShape& shape, Pairing& group) {
  unsigned fewest = UINT32_MAX;
  for (const auto& [text, name] : shape.row_names) {
    const std::optional<unsigned> omitted = omissions(group.name, name);
    if (!omitted || *omitted > fewest) continue;
    if (*omitted < fewest) group.row_names.clear();
    fewest = *omitted;
    group.row_names.insert(text);
  }
  for (const ProfiledLaunch* row : shape.rows)
    if (group.row_names.contains(row->shape.kernel)) group.rows.push_back(&row->values);
}

std::optional<std::string> ambiguity(const SameShape& shape, const Pairing& group) {
  for (const std::string& text : group.row_names) {
    const std::string& first = *group.row_names.begin();
    if (!are_one_kernel(shape.row_names.at(first), shape.row_names.at(text)))
      return text_of("{} could be the profile's '{}' or its '{}'; profile only the one that is meant",
                     demangled(group.kernel), first, text);
    for (const Pairing& other : shape.kernels)
      if (&other != &group && other.row_names.contains(text))
        return text_of("the profile's '{}' could be {} or {}; export it with --print-kernel-base mangled", text,
                       demangled(group.kernel), demangled(other.kernel));
  }
  return std::nullopt;
}

// Launches of one size are told apart by their axes, if the profile has launches with the axes of each.
std::set<std::pair<std::uint64_t, std::uint64_t>> sizes_without_axes(const Recording& recording,
                                                                     const std::vector<WantedCase>& wanted) {
  std::set<std::string> profiled;
  std::set<std::pair<std::uint64_t, std::uint64_t>> sizes;
  for (const ProfiledLaunch& row : recording.launches) {
    profiled.insert(row.shape.axes);
    if (row.shape.axes.empty()) sizes.emplace(row.shape.blocks, row.shape.threads);
  }
  for (const WantedCase& one : wanted)
    for (const LaunchShape& shape : one.launches)
      if (!profiled.contains(shape.axes)) sizes.emplace(shape.blocks, shape.threads);
  return sizes;
}

}  // namespace

void find_profiled(const Recording& recording, const std::vector<WantedCase>& wanted,
                   std::vector<CaseMeasurement>& found) {
  const bool sized = std::ranges::all_of(
      recording.launches, [](const ProfiledLaunch& row) { return row.shape.blocks != 0 && row.shape.threads != 0; });
  const auto without_axes = sizes_without_axes(recording, wanted);
  const auto words_for = [&](const LaunchShape& shape) -> std::string {
    if (!sized) return "";
    const bool has_axes = !without_axes.contains({shape.blocks, shape.threads});
    return text_of(" in {} blocks of {} threads{}", shape.blocks, shape.threads,
                   has_axes ? " (" + shape.axes + ")" : "");
  };
  std::map<std::string, SameShape> shapes;
  for (std::size_t n = 0; n < wanted.size(); ++n)
    for (const LaunchShape& shape : wanted[n].launches) add_launch(shapes[words_for(shape)], shape.kernel, n);
  for (const ProfiledLaunch& row : recording.launches) {
    const auto shape = shapes.find(words_for(row.shape));
    if (shape == shapes.end()) continue;
    shape->second.rows.push_back(&row);
    const auto [name, added] = shape->second.row_names.try_emplace(row.shape.kernel);
    if (added) name->second = parse_kernel_name(row.shape.kernel);
  }
  for (auto& [words, shape] : shapes) {
    for (Pairing& group : shape.kernels) choose_rows(shape, group);
    for (Pairing& group : shape.kernels) {
      if (const std::optional<std::string> error = ambiguity(shape, group))
        fail_pairing(group, found, *error);
      else
        share_out(demangled(group.kernel) + words, group, found);
    }
  }
}

}  // namespace warpcast
