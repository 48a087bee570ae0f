#include "sim/sweep/space.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "models/catalog.hpp"
#include "sim/sweep/rows.hpp"
#include "sim/sweep/values.hpp"
#include "traces/formats/io/csv.hpp"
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

bool is_name(std::string_view text) {
  const auto fits = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 && std::ranges::all_of(text, fits);
}

std::size_t filled_cells(std::span<const std::string> cells) {
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells.size();
}

// A title may be a single word, but then the rows are wider than it.
CsvTable points_table(std::string_view text, const std::string& origin) {
  const std::string_view last_line = trimmed(text).substr(trimmed(text).rfind('\n') + 1);
  std::vector<std::string> cells;
  split_csv_record(last_line, csv_separator(last_line), cells);
  for (const std::size_t width : {std::max<std::size_t>(filled_cells(cells), 1), std::size_t{1}}) {
    const std::optional<CsvTable> table = read_csv(text, origin, [&](std::span<const std::string> names) {
      return filled_cells(names) >= width && std::ranges::all_of(names.first(filled_cells(names)), is_name);
    });
    if (table && !table->rows.empty()) return *table;
  }
  throw InputError({origin}, "the file lists no points",
                   "write a header with the axes' names, and a row for each point");
}

// Text that is no number, such as 32,8 for a block, stays as it is.
std::string point_value(std::string_view cell, const CsvTable& table, bool is_shape) {
  if (is_shape || cell.find_first_not_of("-0123456789") == std::string_view::npos) return std::string(cell);
  const std::optional<double> number = parse_csv_number(cell, table.decimal_mark);
  const bool is_plain = table.decimal_mark == DecimalMark::point && axis_number(std::string(cell));
  return number && !is_plain ? text_of("{}", *number) : std::string(cell);
}

}  // namespace

SweepSpace::SweepSpace(const Input& input, Setting base)
    : base_(std::move(base)), variables_(input.variables(base_.input)) {}

SweepSpace::Dimension SweepSpace::resolve(const std::string& name, const Place& place) const {
  const std::string lower = lower_case(name);
  const std::string array = lower.starts_with(place_prefix) ? name.substr(place_prefix.size()) : name;
  const auto own = std::ranges::find(own_axes, lower);
  if (has(variables_.parameters, name)) return {name, name, Kind::define};
  // BLOCK is a macro, and block the launch's.
  if (own != own_axes.end() && (name == lower || lower == "gpu" || !variables_.any_name))
    return {lower, lower, static_cast<Kind>(static_cast<int>(Kind::gpu) + (own - own_axes.begin()))};
  if (has(variables_.arrays, array)) return {name, array, Kind::place};
  if (is_model_key(name)) return {name, name, Kind::model};
  const bool is_plain = is_name(name) && name.find('.') == std::string::npos;
  if (is_plain && variables_.any_name) return {name, name, Kind::define};
  for (const std::string& parameter : variables_.parameters)
    if (!place.file.starts_with("--") && lower_case(parameter) == lower) return {parameter, parameter, Kind::define};

  std::vector<std::string> valid = is_plain ? variables_.parameters : model_keys();
  for (const std::string& each : variables_.arrays) valid.push_back(std::string(place_prefix) + each);
  valid.insert(valid.end(), own_axes.begin(), own_axes.end());
  throw InputError(place, text_of("'{}' is no parameter, array, model value or part of the launch", name),
                   suggest_name(name, valid));
}

void SweepSpace::add_dimension(const std::string& name, const Place& place) {
  const Dimension added = resolve(name, place);
  for (const Dimension& known : dimensions_)
    if (known.kind == added.kind && known.target == added.target)
      throw InputError(place, text_of("'{}' is swept twice", name), "give all its values in one place");
  dimensions_.push_back(added);
}

void SweepSpace::add_group(Group rows) {
  if ((crossed_ *= rows.size()) > most_crossed_points)
    throw InputError({}, text_of("the axes cross to more than {} points", most_crossed_points),
                     "take fewer values, or list the points with --points");
  groups_.push_back(std::move(rows));
}

void SweepSpace::add_listed_points(std::string_view csv_text, const std::string& origin) {
  const CsvTable table = points_table(csv_text, origin);
  const std::size_t width = filled_cells(table.header.cells);
  // A sweep's own CSV can be given back, to measure its best points.
  const bool is_result = table.column("status") && table.column("time_us");
  std::vector<std::size_t> columns;
  for (std::size_t n = 0; n < width; ++n) {
    if (is_result && is_result_column(table.header.cells[n])) continue;
    add_dimension(table.header.cells[n], {origin, table.header.line});
    columns.push_back(n);
  }
  Group rows;
  std::set<std::vector<std::string>> seen;
  for (const CsvRow& row : table.rows) {
    if (filled_cells(row.cells) > width)
      throw InputError({origin, row.line}, "the row has more cells than the header", "quote a value that has a comma");
    std::vector<std::string> values;
    for (const std::size_t n : columns) {
      if (row.cell(n).empty())
        throw InputError({origin, row.line}, text_of("the row has no {}", table.header.cells[n]), "fill it in");
      const Kind kind = dimensions_[values.size()].kind;
      values.push_back(point_value(row.cell(n), table, kind == Kind::grid || kind == Kind::block));
    }
    if (seen.insert(values).second) rows.push_back(std::move(values));
  }
  add_group(std::move(rows));
}

void SweepSpace::add_axis(std::string_view name_and_values) {
  const std::size_t equals = name_and_values.find('=');
  if (equals == std::string_view::npos || equals == 0)
    throw InputError({}, text_of("'{}' is no value for --axis", name_and_values), "write NAME=1,2,4 or NAME=1..9:2");
  const std::string name(trimmed(name_and_values.substr(0, equals)));
  const std::vector<std::string> values = axis_values(name, name_and_values.substr(equals + 1));
  const bool all_gpus = lower_case(name) == "gpu" && values.size() == 1 && lower_case(values[0]) == "all";
  add_axis(name, all_gpus ? builtin_model_names() : values);
}

void SweepSpace::add_axis(const std::string& name, const std::vector<std::string>& values) {
  add_dimension(name, {"--axis " + name});
  Group rows;
  for (const std::string& value : values) rows.push_back({value});
  add_group(std::move(rows));
}

void SweepSpace::restrict_to(const std::vector<std::string>& conditions) {
  if (dimensions_.empty()) throw InputError({}, "the sweep has no axis", "add --axis NAME=1,2,4 or --points FILE.csv");
  Definitions names = base_.input.defines;
  names.try_emplace("gpu", base_.gpu);
  for (std::uint64_t index = 0; index < crossed_; ++index) {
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
    case Kind::place: input.places[dimension.target] = value; break;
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
