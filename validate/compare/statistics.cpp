#include <Eigen/Core>
#include <algorithm>
#include <map>
#include <numeric>

#include "validate/compare/validation.hpp"

namespace warpcast {
namespace {

using Rows = std::vector<const CaseValidation*>;

Eigen::ArrayXd column(const Rows& rows, double CaseValidation::*field) {
  Eigen::ArrayXd values(rows.size());
  std::transform(rows.begin(), rows.end(), values.data(), [&](const CaseValidation* row) { return row->*field; });
  return values;
}

std::vector<double> sorted(const Eigen::ArrayXd& values) {
  std::vector<double> order(values.data(), values.data() + values.size());
  std::sort(order.begin(), order.end());
  return order;
}

// Ties share the mean of their places.
Eigen::ArrayXd centred_ranks(const Eigen::ArrayXd& values) {
  const std::vector<double> order = sorted(values);
  const Eigen::ArrayXd ranks = values.unaryExpr([&](double value) {
    const auto equal = std::equal_range(order.begin(), order.end(), value);
    return static_cast<double>((equal.first - order.begin()) + (equal.second - order.begin())) / 2;
  });
  return ranks - ranks.mean();
}

std::optional<double> rank_correlation(const Rows& rows) {
  const Eigen::ArrayXd predicted = centred_ranks(column(rows, &CaseValidation::predicted_us));
  const Eigen::ArrayXd measured = centred_ranks(column(rows, &CaseValidation::measured_us));
  const double scale = std::sqrt(predicted.square().sum() * measured.square().sum());
  if (scale == 0) return std::nullopt;
  return (predicted * measured).sum() / scale;
}

void add(Tally& tally, bool good) {
  ++tally.all;
  tally.good += good ? 1 : 0;
}

Tally rank_pairs(const Rows& rows) {
  std::map<std::pair<std::string, std::string>, Rows> families;
  for (const CaseValidation* row : rows)
    families[{row->source, row->name.substr(0, row->name.find_first_of("_- "))}].push_back(row);
  Tally pairs;
  for (const auto& family : families)
    for (const CaseValidation* fast : family.second)
      for (const CaseValidation* slow : family.second)
        if (slow->measured_us > 1.1 * fast->measured_us) add(pairs, slow->predicted_us > fast->predicted_us);
  return pairs;
}

std::optional<double> mean_of(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// Of the sum of some counters, over the cases where the measured sum exceeds 16 MiB.
std::optional<double> traffic_error(const Rows& rows, std::initializer_list<std::string_view> names,
                                    double bytes_each) {
  std::vector<double> errors;
  for (const CaseValidation* row : rows) {
    double predicted = 0, measured = 0;
    for (const CounterError& counter : row->counters) {
      if (std::find(names.begin(), names.end(), counter.name) == names.end()) continue;
      predicted += counter.predicted;
      measured += counter.measured;
    }
    if (measured * bytes_each > 16 << 20) errors.push_back(100 * std::abs(predicted - measured) / measured);
  }
  return mean_of(errors);
}

std::vector<CounterSummary> summarize_counters(const Rows& rows) {
  std::map<std::string, CounterSummary> by_name;
  for (const CaseValidation* row : rows) {
    for (const CounterError& counter : row->counters) {
      CounterSummary& sums = by_name[counter.name];
      const double size = std::abs(counter.error_percent);
      if (sums.cases++ == 0 || size > std::abs(sums.worst_error_percent)) {
        sums.worst_case = row->name;
        sums.worst_error_percent = counter.error_percent;
      }
      sums.within_half_percent += size <= 0.5 ? 1 : 0;
      sums.mean_error_percent += size;
      sums.bias_percent += counter.error_percent;
    }
  }
  std::vector<CounterSummary> summaries;
  for (auto& [name, sums] : by_name) {
    sums.name = name;
    sums.mean_error_percent /= static_cast<double>(sums.cases);
    sums.bias_percent /= static_cast<double>(sums.cases);
    summaries.push_back(std::move(sums));
  }
  return summaries;
}

std::vector<std::size_t> worst_of(Rows rows, const CaseValidation* first) {
  std::stable_sort(rows.begin(), rows.end(), [](const CaseValidation* a, const CaseValidation* b) {
    return std::abs(a->error_percent) > std::abs(b->error_percent);
  });
  rows.resize(std::min<std::size_t>(rows.size(), 10));
  std::vector<std::size_t> worst;
  for (const CaseValidation* row : rows) worst.push_back(static_cast<std::size_t>(row - first));
  return worst;
}

}  // namespace

bool is_exact_count(std::string_view counter) {
  if (counter == "memory_l1_wavefronts_shared") return true;
  return (counter.starts_with("l1tex__t_requests_pipe_") || counter.starts_with("l1tex__t_sectors_pipe_")) &&
         counter.find("_lookup_") == std::string_view::npos;
}

ValidationSummary summarize(const std::vector<CaseValidation>& cases) {
  ValidationSummary summary;
  Rows rows;
  std::vector<double> overlaps;
  for (const CaseValidation& row : cases) {
    if (!row.ok()) ++summary.failed;
    if (row.outputs) add(summary.outputs_agree, !row.outputs->wrong());
    if (!row.timed()) continue;
    rows.push_back(&row);
    add(summary.within_15_percent, std::abs(row.error_percent) <= 15);
    if (row.counts_exact) add(summary.counts_exact, *row.counts_exact);
    if (row.instruction_error_percent)
      add(summary.instructions_within_1_percent, std::abs(*row.instruction_error_percent) <= 1);
    if (row.stall_overlap_percent) overlaps.push_back(*row.stall_overlap_percent);
  }
  summary.compared = rows.size();
  if (rows.empty()) return summary;

  const Eigen::ArrayXd errors = column(rows, &CaseValidation::error_percent);
  const std::vector<double> sizes = sorted(errors.abs());
  summary.mean_error_percent = errors.abs().mean();
  summary.median_error_percent = (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2;
  summary.bias_percent = errors.mean();
  summary.rank_correlation = rank_correlation(rows);
  summary.pairs_ranked = rank_pairs(rows);
  summary.dram_error_percent = traffic_error(rows, {"dram__bytes_read.sum", "dram__bytes_write.sum"}, 1);
  summary.l1_fill_error_percent = traffic_error(rows, {"l1tex__m_xbar2l1tex_read_sectors.sum"}, 32);
  summary.stall_overlap_percent = mean_of(overlaps);
  summary.worst = worst_of(rows, cases.data());
  summary.counters = summarize_counters(rows);
  return summary;
}

}  // namespace warpcast
