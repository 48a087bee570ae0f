#include "sim/sweep/space.hpp"

#include <algorithm>
#include <array>

#include "models/catalog.hpp"
#include "sim/sweep/points.hpp"
#include "sim/sweep/values.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sweeps {
namespace {

constexpr std::uint64_t most_crossed_points = 20 * most_sweep_points;
constexpr std::string_view place_prefix = "place.";
// In the order of SweepSpace::Kind, from `gpu` on.
constexpr std::array<std::string_view, 8> own_axes = {"gpu",    "kernel", "grid",  "block",
                                                      "shared", "arch",   "cache", "case"};

bool has(const std::vector<std::string>& names, std::string_view name) { return std::ranges::count(names, name) != 0; }

bool is_plain_name(const std::string& name) { return is_axis_name(name) && name.find('.') == std::string::npos; }

}  // namespace

SweepSpace::SweepSpace(const Input& input, Setting base)
    : base_(std::move(base)), variables_(input.variables(base_.input)) {}

std::optional<SweepSpace::Dimension> SweepSpace::resolve(const std::string& name) const {
  const std::string lower = lower_case(name);
  const std::string array = lower.starts_with(place_prefix) ? name.substr(place_prefix.size()) : name;
  const auto own = std::ranges::find(own_axes, lower);
  if (has(variables_.parameters, name)) return Dimension{name, name, Kind::define};
  // BLOCK is a macro, and block the launch's.
  if (own != own_axes.end() && (name == lower || lower == "gpu" || !variables_.any_name))
    return Dimension{lower, lower, static_cast<Kind>(static_cast<int>(Kind::gpu) + (own - own_axes.begin()))};
  if (has(variables_.arrays, array)) return Dimension{name, array, Kind::place};
  if (is_model_key(name)) return Dimension{name, name, Kind::model};
  if (is_plain_name(name) && variables_.any_name) return Dimension{name, name, Kind::define};
  return std::nullopt;
}

// Spreadsheets invite capitals and spaces: "Block Rows" is block_rows.
std::optional<SweepSpace::Dimension> SweepSpace::resolve_title(const std::string& title) const {
  std::string joined_up = lower_case(title);
  std::ranges::replace_if(
      joined_up, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  if (auto exact = resolve(title)) return exact;
  for (const std::string& parameter : variables_.parameters)
    if (lower_case(parameter) == joined_up) return resolve(parameter);
  return is_model_key(joined_up) ? resolve(joined_up) : std::nullopt;
}

void SweepSpace::refuse_name(const std::string& name, const Place& place, const std::string& or_else) const {
  std::vector<std::string> valid = name.find('.') == std::string::npos ? variables_.parameters : model_keys();
  for (const std::string& each : variables_.arrays) valid.push_back(std::string(place_prefix) + each);
  valid.insert(valid.end(), own_axes.begin(), own_axes.end());
  throw InputError(place, text_of("'{}' is no parameter, array, model value or part of the launch", name),
                   suggest_name(name, valid) + or_else);
}

void SweepSpace::add_dimension(const Dimension& added, const Place& place) {
  for (const Dimension& known : dimensions_)
    if (known.kind == added.kind && known.target == added.target)
      throw InputError(place, text_of("'{}' is swept twice", added.name), "give all its values in one place");
  dimensions_.push_back(added);
}

void SweepSpace::add_group(Group rows) {
  if ((crossed_ *= rows.size()) > most_crossed_points)
    throw InputError({}, text_of("the axes cross to more than {} points", most_crossed_points),
                     "take fewer values, or list the points with --points");
  groups_.push_back(std::move(rows));
}

std::vector<std::string> SweepSpace::add_listed_points(const ListedPoints& listed) {
  const auto holds = [&](const std::string& title) {
    const std::optional<Dimension> found = resolve_title(title);
    if (!found) return Holds::unknown;
    if (found->kind == Kind::grid || found->kind == Kind::block) return Holds::shapes;
    if (found->kind == Kind::define && !has(variables_.parameters, found->name)) return Holds::macros;
    return found->kind == Kind::define || found->kind == Kind::model || found->kind == Kind::shared ? Holds::numbers
                                                                                                    : Holds::words;
  };
  PointsTable table = read_points(listed, holds);
  for (const std::string& title : table.titles) {
    const std::optional<Dimension> dimension = resolve_title(title);
    if (!dimension) refuse_name(title, table.header, " (a column whose title starts with # is left out)");
    add_dimension(*dimension, table.header);
  }
  add_group(std::move(table.rows));
  return table.notes;
}

void SweepSpace::add_axis(const std::string& name, const std::vector<std::string>& values) {
  const std::optional<Dimension> dimension = resolve(name);
  if (!dimension) refuse_name(name, {"--axis " + name});
  add_dimension(*dimension, {"--axis " + name});
  if (values.empty()) throw InputError({"--axis " + name}, "the axis has no value", "give at least one");
  const bool all_gpus = lower_case(name) == "gpu" && values.size() == 1 && lower_case(values[0]) == "all";
  Group rows;
  for (const std::string& value : all_gpus ? builtin_model_names() : values) rows.push_back({value});
  add_group(std::move(rows));
}

void SweepSpace::restrict_to(const std::vector<std::string>& conditions, Activity& activity) {
  constexpr std::uint64_t points_a_report = 4096;
  if (dimensions_.empty()) throw InputError({}, "the sweep has no axis", "add --axis NAME=1,2,4 or --points FILE.csv");
  Definitions names = base_.input.defines;
  names.try_emplace("gpu", base_.gpu);
  for (std::uint64_t index = 0; index < crossed_; ++index) {
    if (index % points_a_report == 0) activity.update(index, crossed_);
    const std::vector<std::string> values = conditions.empty() ? std::vector<std::string>() : values_at(index);
    for (std::size_t n = 0; n < values.size(); ++n) {
      const std::optional<double> size = lower_case(values[n]).ends_with('b') ? axis_number(values[n]) : std::nullopt;
      names[dimensions_[n].name] = size ? text_of("{:.0f}", *size) : values[n];
    }
    const Scope scope = conditions.empty() ? Scope() : scope_of(names);
    const auto holds = [&](const std::string& condition) { return evaluate_condition(condition, scope, {"--where"}); };
    if (std::ranges::all_of(conditions, holds)) kept_.push_back(index);
    if (kept_.size() > most_sweep_points)
      throw InputError({}, text_of("the sweep has more than {} points", most_sweep_points), "restrict it with --where");
  }
  if (kept_.empty()) throw InputError({"--where"}, text_of("none of the {} points is left", crossed_), "loosen it");
}

std::vector<std::string> SweepSpace::axes() const {
  std::vector<std::string> names;
  for (const Dimension& dimension : dimensions_) names.push_back(dimension.name);
  return names;
}

bool SweepSpace::chooses_gpu() const { return std::ranges::count(dimensions_, Kind::gpu, &Dimension::kind) != 0; }

std::vector<std::string> SweepSpace::values_at(std::uint64_t index) const {
  std::vector<std::string> values;
  std::uint64_t below = crossed_;
  for (const Group& group : groups_) {
    below /= group.size();
    const std::vector<std::string>& row = group[index / below % group.size()];
    values.insert(values.end(), row.begin(), row.end());
  }
  return values;
}

void SweepSpace::apply(const Dimension& dimension, const std::string& value, Setting& setting) {
  InputOptions& input = setting.input;
  const bool bracketed = value.size() > 2 && value.starts_with('[') && value.ends_with(']');
  const std::string shape = bracketed ? value.substr(1, value.size() - 2) : value;
  switch (dimension.kind) {
    case Kind::define: input.defines[dimension.target] = value; break;
    case Kind::place: add_place(input.places, dimension.target, value); break;
    case Kind::model: setting.overrides.push_back(dimension.target + "=" + value); break;
    case Kind::gpu: setting.gpu = value; break;
    case Kind::kernel: input.kernel = value; break;
    case Kind::grid: input.grid = shape; break;
    case Kind::block: input.block = shape; break;
    case Kind::shared: input.shared = value; break;
    case Kind::arch: input.arch = value; break;
    case Kind::case_name: input.cases = {value}; break;
    case Kind::cache:
      if (lower_case(value) != "cold" && lower_case(value) != "warm")
        throw InputError({}, text_of("'{}' is no state of the cache", value), "write cold or warm");
      setting.cache = lower_case(value) == "warm" ? CacheState::warm : CacheState::cold;
  }
}

Setting SweepSpace::setting(std::uint64_t point) const {
  Setting setting = base_;
  const std::vector<std::string> chosen = values(point);
  for (std::size_t n = 0; n < chosen.size(); ++n) apply(dimensions_[n], chosen[n], setting);
  return setting;
}

}  // namespace warpcast::sweeps
