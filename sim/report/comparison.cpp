#include "sim/report/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <span>

#include "sim/report/figures.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

using report::access_name;
using report::ratio;
using report::work_of;

template <class Item>
struct Pair {
  const Item* before = nullptr;
  const Item* after = nullptr;
};

// Items with equal keys pair up in order; an empty key pairs with nothing.
template <class Item>
using Key = std::string (*)(const Item&);

// Tries each key in turn on what is still single. Gives `before` in its order, then what only `after` has.
template <class Item>
std::vector<Pair<Item>> paired(const std::vector<Item>& before, const std::vector<Item>& after,
                               const std::vector<Key<Item>>& keys) {
  std::vector<Pair<Item>> pairs;
  for (const Item& item : before) pairs.push_back({&item});
  std::vector<bool> taken(after.size());
  for (const Key<Item> key : keys) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (std::size_t i = 0; i < after.size(); ++i)
      if (!taken[i]) waiting[key(after[i])].push_back(i);
    waiting.erase("");
    for (Pair<Item>& pair : pairs) {
      const auto found = pair.after != nullptr ? waiting.end() : waiting.find(key(*pair.before));
      if (found == waiting.end() || found->second.empty()) continue;
      pair.after = &after[found->second.front()];
      taken[found->second.front()] = true;
      found->second.pop_front();
    }
  }
  for (std::size_t i = 0; i < after.size(); ++i)
    if (!taken[i]) pairs.push_back({nullptr, &after[i]});
  return pairs;
}

std::string kind_key(const SiteCost& cost) {
  return std::string(name_of(cost.site.space)).append(name_of(cost.site.op));
}

// The same wherever the array is placed.
std::string array_key(const SiteCost& cost) {
  return cost.array.empty() ? "" : cost.array + ' ' + std::string(name_of(cost.site.op));
}

// An edit moves lines, so what a site does says more about which it is than where it stands.
std::vector<SiteChange> site_changes(const Prediction& before, const Prediction& after) {
  const std::vector<Key<SiteCost>> keys = {
      [](const SiteCost& cost) {
        return cost.site.text.empty() ? ""
                                      : access_name(cost).append(trimmed(cost.site.text)) + joined(cost.site.callers);
      },
      [](const SiteCost& cost) {
        return cost.site.text.empty() ? "" : access_name(cost).append(trimmed(cost.site.text));
      },
      [](const SiteCost& cost) { return cost.array.empty() ? "" : array_key(cost).append(trimmed(cost.site.text)); },
      [](const SiteCost& cost) { return cost.array.empty() ? "" : access_name(cost); },
      array_key,
      [](const SiteCost& cost) { return kind_key(cost) + cost.site.source(); },
      kind_key};
  std::vector<SiteChange> changes;
  for (const Pair<SiteCost>& pair : paired(before.sites, after.sites, keys)) {
    SiteChange change{pair.before, pair.after, work_of(pair.before != nullptr ? *pair.before : *pair.after).unit};
    if (pair.before != nullptr) change.work.before = static_cast<double>(work_of(*pair.before).actual);
    if (pair.after != nullptr) change.work.after = static_cast<double>(work_of(*pair.after).actual);
    if (pair.before != nullptr && pair.after != nullptr && work_of(*pair.after).unit != change.unit) {
      change.work.same_unit = report::is_banked(pair.before->site.space) == report::is_banked(pair.after->site.space);
      if (change.work.same_unit) change.unit = "transaction";
    }
    changes.push_back(change);
  }
  return changes;
}

double busy_us(const Prediction& prediction, Limiter resource) {
  return report::share_of(prediction, resource) * prediction.time_us;
}

// The part of the time that falls to a reason, as it does of the warps' cycles.
double stalled_us(const Prediction& prediction, Stall reason) {
  double all = 0;
  for (const auto& stall : prediction.stalls) all += stall.second;
  const auto own = prediction.stalls.find(reason);
  return own == prediction.stalls.end() ? 0 : prediction.time_us * ratio(own->second, all).value_or(0);
}

std::string explanation_of(const Prediction& before, const Prediction& after) {
  const bool gains = after.time_us < before.time_us;
  const Prediction &slower = gains ? before : after, &faster = gains ? after : before;
  const double enough = (slower.time_us - faster.time_us) / 4;
  const auto going = [](std::string_view what, double from, double to) {
    return text_of("{} goes from {} to {}", what, report::format_time(from), report::format_time(to));
  };
  std::vector<std::string> parts;
  if (const Limiter limiter = slower.limiter;
      !faster.resources.empty() && busy_us(slower, limiter) - busy_us(faster, limiter) > enough)
    parts.push_back(
        going(text_of("the load on {}", report::label_of(limiter)), busy_us(before, limiter), busy_us(after, limiter)));
  const auto growth = [&](const auto& stall) {
    return stalled_us(slower, stall.first) - stalled_us(faster, stall.first);
  };
  if (const auto top = std::ranges::max_element(slower.stalls, {}, growth);
      top != slower.stalls.end() && !faster.stalls.empty() && growth(*top) > enough)
    parts.push_back(
        going(text_of("{} ({})", name_of(top->first), stall_infos[static_cast<std::size_t>(top->first)].meaning),
              stalled_us(before, top->first), stalled_us(after, top->first)));
  return joined(parts, "; ");
}

void add_details(CaseChange& change, const Prediction& before, const Prediction& after) {
  for (const auto& [name, value] : before.counters)
    if (const auto other = after.counters.find(name); other != after.counters.end() && other->second != value)
      change.counters.push_back({name, {value, other->second}});
  if (change.before->measured || change.after->measured) return;
  if (change.verdict == "faster" || change.verdict == "slower") change.explanation = explanation_of(before, after);
  change.sites = site_changes(before, after);
  const std::vector<Key<Finding>> keys = {[](const Finding& finding) { return finding.kind + finding.source; },
                                          [](const Finding& finding) { return finding.kind; }};
  for (const Pair<Finding>& pair : paired(before.findings, after.findings, keys)) {
    if (pair.after == nullptr) change.findings_gone.push_back(pair.before);
    if (pair.before == nullptr) change.findings_new.push_back(pair.after);
  }
}

std::string_view verdict_of(const Change& time, double threshold_percent) {
  if (time.before == time.after) return "same";
  if (const auto percent = time.percent(); percent && std::abs(*percent) < threshold_percent) return "inconclusive";
  return time.after < time.before ? "faster" : "slower";
}

CaseChange case_change(const Pair<CaseReport>& pair, double threshold_percent) {
  CaseChange change{pair.before, pair.after, (pair.before != nullptr ? pair.before : pair.after)->prediction.name};
  if (pair.before != nullptr && !pair.before->failure) change.time_us.before = pair.before->prediction.time_us;
  if (pair.after != nullptr && !pair.after->failure) change.time_us.after = pair.after->prediction.time_us;
  if (pair.before == nullptr || pair.after == nullptr) {
    change.verdict = pair.before == nullptr ? "added" : "removed";
    return change;
  }
  if (pair.after->prediction.name != change.name) change.name += " → " + pair.after->prediction.name;
  if (!change.time_us.before || !change.time_us.after) {
    change.verdict = "failed";
    return change;
  }
  change.verdict = verdict_of(change.time_us, threshold_percent);
  change.speedup = ratio(*change.time_us.before, *change.time_us.after);
  add_details(change, pair.before->prediction, pair.after->prediction);
  return change;
}

}  // namespace

std::optional<double> Change::percent() const {
  if (!before || !after || !same_unit) return std::nullopt;
  return before == after ? 0 : ratio(100 * (*after - *before), *before);
}

Comparison compare(Report before, Report after, double threshold_percent) {
  Comparison result{std::make_shared<const Report>(std::move(before)),
                    std::make_shared<const Report>(std::move(after))};
  const std::vector<CaseReport>&first = result.before->cases, &second = result.after->cases;
  std::vector<Key<CaseReport>> keys = {[](const CaseReport& one) { return one.gpu.name + ' ' + one.prediction.name; },
                                       [](const CaseReport& one) { return one.prediction.name; }};
  std::vector<Pair<CaseReport>> pairs = paired(first, second, keys);
  // With no name in common, equally many cases can only be meant to pair in order.
  if (first.size() == second.size() && pairs.size() == 2 * first.size())
    pairs = paired<CaseReport>(first, second, {[](const CaseReport&) { return std::string("any"); }});
  for (const Pair<CaseReport>& pair : pairs) result.cases.push_back(case_change(pair, threshold_percent));
  return result;
}

}  // namespace warpcast
