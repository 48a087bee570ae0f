#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <numeric>

#include "traces/formats/io/csv.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/compare/recording.hpp"

namespace warpcast {
namespace {

constexpr std::string_view duration = "gpu__time_duration.sum";

// The details page shows labels in place of names, and GPUs before Volta have no suffix.
std::string metric_name(std::string_view given) {
  static const std::map<std::string, std::string_view> labels = {
      {"duration", duration},
      {"gpu__time_duration", duration},
      {"executed instructions", "smsp__inst_executed.sum"},
      {"registers per thread", "launch__registers_per_thread"},
      {"shared memory configuration size", "launch__shared_mem_config_size"},
      {"grid size", "launch__grid_size"},
      {"block size", "launch__block_size"}};
  std::string name = lower_case(given);
  const auto label = labels.find(name);
  return label == labels.end() ? name : std::string(label->second);
}

bool is_count(std::string_view name) {
  return name.ends_with(".sum") || name.starts_with("memory_l1_") || name.starts_with("launch__");
}

bool is_stall_or_pipe(std::string_view name) {
  return matches_pattern("smsp__average_warps_issue_stalled_*_per_issue_active.ratio", name) ||
         matches_pattern("sm__*pipe_*.avg.pct_of_peak_sustained_elapsed", name);
}

std::optional<double> nanoseconds_in(const std::string& unit) {
  static const std::map<std::string, double> units = {{"ns", 1},        {"nsecond", 1}, {"us", 1e3},
                                                      {"usecond", 1e3}, {"µs", 1e3},    {"ms", 1e6},
                                                      {"msecond", 1e6}, {"s", 1e9},     {"second", 1e9}};
  const auto found = units.find(unit);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

// Nsight Compute scales bytes by powers of 1000, and other counts never.
double count_scale(std::string_view unit) {
  if (unit.size() < 5 || unit.substr(1, 4) != "byte") return 1;
  constexpr double scales[] = {1e3, 1e6, 1e9, 1e12};
  const std::size_t prefix = std::string_view("kmgt").find(unit[0]);
  return prefix == std::string_view::npos ? 1 : scales[prefix];
}

// "(256, 1, 1)" gives three.
std::vector<std::uint32_t> whole_numbers_in(std::string_view text) {
  std::vector<std::uint32_t> numbers;
  for (std::size_t at = 0; (at = text.find_first_of("0123456789", at)) != text.npos;)
    at = static_cast<std::size_t>(
        std::from_chars(text.data() + at, text.data() + text.size(), numbers.emplace_back()).ptr - text.data());
  return numbers;
}

LaunchShape shape_in(const std::string& kernel, std::string_view grid_text, std::string_view block_text) {
  const std::vector<std::uint32_t> grid = whole_numbers_in(grid_text), block = whole_numbers_in(block_text);
  if (grid.size() == 3 && block.size() == 3)
    return shape_of(kernel, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]});
  const auto product = [](const std::vector<std::uint32_t>& sides) {
    return std::accumulate(sides.begin(), sides.end(), std::uint64_t{sides.empty() ? 0U : 1U}, std::multiplies());
  };
  return {kernel, product(grid), product(block)};
}

bool names_a_unit(const CsvRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    return nanoseconds_in(lower_case(cell)) || lower_case(cell).ends_with("byte");
  });
}

// Adds one export to the recording.
class ProfileReader {
 public:
  ProfileReader(const CsvTable& table, Recording& recording) : table_(table), recording_(recording) {
    for (std::size_t n = 0; n < table.header.cells.size(); ++n) columns_.emplace(lower_case(table.header.cells[n]), n);
  }

  void read() { columns_.contains("metric name") ? read_long() : read_wide(); }

 private:
  [[nodiscard]] std::string_view cell(const CsvRow& row, const std::string& column) const {
    const auto found = columns_.find(column);
    return found == columns_.end() ? std::string_view() : row.cell(found->second);
  }

  // The profiled program's own output may stand between the rows.
  [[nodiscard]] bool is_launch(const CsvRow& row) const {
    const std::string_view id = cell(row, "id");
    const bool numbered = !id.empty() && std::isdigit(static_cast<unsigned char>(id[0])) != 0;
    return !cell(row, "kernel name").empty() && (numbered || !columns_.contains("id"));
  }

  void start_launch(const CsvRow& row) {
    recording_.launches.push_back(
        {shape_in(std::string(cell(row, "kernel name")), cell(row, "grid size"), cell(row, "block size")), {}});
    Device& device = recording_.measurement.device;
    for (const char* column : {"device", "device__attribute_display_name"})
      if (const std::string_view name = cell(row, column); name.find_first_not_of("0123456789") != name.npos)
        device.name = name;
    std::vector<std::uint32_t> capability = whole_numbers_in(cell(row, "cc"));
    if (capability.empty()) return;
    capability.resize(2);
    device.major = capability[0] % 100;
    device.minor = capability[1] % 100;
  }

  void read_long() {
    if (!columns_.contains("metric value"))
      throw InputError({recording_.origin, table_.header.line},
                       "there is a \"Metric Name\" column but no \"Metric Value\"", "run ncu without --print-summary");
    std::map<std::string, std::size_t> known;
    for (const CsvRow& row : table_.rows) {
      if (!is_launch(row)) continue;
      const std::string key = text_of("{} {} {}", cell(row, "process id"), cell(row, "id"), cell(row, "kernel name"));
      const auto entry = known.emplace(key, recording_.launches.size());
      if (entry.second) start_launch(row);
      store(recording_.launches[entry.first->second], metric_name(cell(row, "metric name")), cell(row, "metric unit"),
            cell(row, "metric value"), row.line);
    }
  }

  void read_wide() {
    const CsvRow none;
    const CsvRow* units = &none;
    for (const CsvRow& row : table_.rows) {
      if (row.cells.size() > 1 && cell(row, "id").empty() && cell(row, "kernel name").empty() && names_a_unit(row))
        units = &row;
      if (!is_launch(row)) continue;
      if (row.cells.size() < table_.header.cells.size())
        throw InputError({recording_.origin, row.line}, "this row is shorter than the header", "the file is cut off");
      start_launch(row);
      for (const auto& [name, column] : columns_)
        store(recording_.launches.back(), metric_name(name), units->cell(column), row.cell(column), row.line);
    }
  }

  void store(ProfiledLaunch& launch, const std::string& name, std::string_view unit, std::string_view text,
             std::uint64_t line) const {
    if (!is_count(name) && !is_stall_or_pipe(name)) return;
    const std::optional<double> scale =
        name == duration ? nanoseconds_in(lower_case(unit)) : count_scale(lower_case(unit));
    if (!scale)
      throw InputError({recording_.origin, line}, text_of("the unit of {} is '{}'", duration, unit),
                       "keep the units that ncu wrote: ns, us, ms or s");
    const std::optional<double> number = number_of(text, *scale == 1 && is_count(name));
    if (name == duration && !(number && *number > 0))
      throw InputError({recording_.origin, line}, text_of("'{}' is no duration", text), "");
    if (!number) return;  // "n/a", or a metric that is text
    const double value = *number * *scale;
    if (name == duration)
      launch.values.time_us = value / 1e3;
    else
      launch.values.counters[name] = value;
    if (name == "launch__grid_size") launch.shape.blocks = static_cast<std::uint64_t>(*number);
    if (name == "launch__block_size") launch.shape.threads = static_cast<std::uint64_t>(*number);
  }

  // Unscaled counts are whole, which settles what "50,720" or "50.720" means.
  [[nodiscard]] std::optional<double> number_of(std::string_view text, bool whole) const {
    DecimalMark mark = table_.decimal_mark;
    if (const std::size_t last = text.find_last_of(".,"); whole && last != text.npos && last + 4 == text.size())
      mark = text[last] == ',' ? DecimalMark::point : DecimalMark::comma;
    std::optional<double> number = parse_csv_number(text, mark);
    if (!number) number = parse_csv_number(text, mark == DecimalMark::point ? DecimalMark::comma : DecimalMark::point);
    return number && *number >= 0 && *number < 1e18 ? number : std::nullopt;
  }

  const CsvTable& table_;
  std::map<std::string, std::size_t> columns_;  // in lower case
  Recording& recording_;
};

bool is_profile_header(std::span<const std::string> cells) {
  return cells.size() > 1 &&
         std::ranges::any_of(cells, [](const std::string& one) { return lower_case(one) == "kernel name"; });
}

struct Export {
  std::uint64_t line = 0;
  std::string_view text;  // from its header on
};

// Exports that were joined each have their own columns, units and way of writing numbers.
std::vector<Export> exports_in(std::string_view text, const std::string& origin) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::vector<Export> exports;
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    const std::size_t rest = text.size();
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const std::string_view line = text.substr(0, text.find('\n'));
    if (lower_case(line).find("kernel name") != std::string::npos && read_csv(line, origin, is_profile_header)) {
      if (!exports.empty()) exports.back().text.remove_suffix(rest);
      exports.push_back({number, text});
    }
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return exports;
}

}  // namespace

std::optional<Recording> parse_ncu_csv(std::string_view text, const std::string& origin) {
  const std::vector<Export> exports = exports_in(text, origin);
  if (exports.empty()) return std::nullopt;
  Recording recording{.origin = origin};
  for (const Export& one : exports)
    if (const std::optional<CsvTable> table = read_csv(one.text, origin, is_profile_header, one.line))
      ProfileReader(*table, recording).read();
  if (recording.launches.empty())
    throw InputError({origin, exports[0].line}, "no launch follows this header", "check that ncu profiled a kernel");
  return recording;
}

}  // namespace warpcast
