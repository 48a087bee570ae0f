#include "sim/core/weighing.hpp"

#include <algorithm>
#include <functional>

namespace warpcast {
namespace {

// Working from the first part keeps an amount that all have the same exactly as it is.
template <class Amount>
double blended(std::span<const Weighed> parts, const Amount& amount_in) {
  const double first = amount_in(*parts[0].totals);
  double sum = first;
  for (const auto& [totals, weight] : parts) sum += (amount_in(*totals) - first) * weight;
  return std::max(sum, 0.0);
}

template <class Key, class Part>
void blend_into(Amounts<Key>& sum, std::span<const Weighed> parts, const Part& part_of) {
  for (int i = 0; i < static_cast<int>(Key::count); ++i) {
    const auto key = static_cast<Key>(i);
    sum[key] = blended(parts, [&](const Totals& own) { return part_of(own)[key]; });
  }
}

void blend_code(CodeProfile& sum, std::span<const Weighed> parts) {
  const auto alike = [&](const Weighed& part) {
    return part.totals->code.instructions.size() == sum.instructions.size();
  };
  if (!std::ranges::all_of(parts, alike)) return sum.instructions.clear();
  for (std::size_t i = 0; i < sum.instructions.size(); ++i) {
    InstructionTime& time = sum.instructions[i];
    time.runs = blended(parts, [i](const Totals& own) { return own.code.instructions[i].runs; });
    for (std::size_t reason = 0; reason < time.stalls.size(); ++reason)
      time.stalls[reason] = static_cast<float>(
          blended(parts, [=](const Totals& own) -> double { return own.code.instructions[i].stalls[reason]; }));
  }
}

}  // namespace

Totals blend(std::span<const Weighed> parts) {
  Totals sum = *parts[0].totals;
  blend_into(sum.busy, parts, std::mem_fn(&Totals::busy));
  blend_into(sum.flows, parts, std::mem_fn(&Totals::flows));
  blend_into(sum.stalls, parts, std::mem_fn(&Totals::stalls));
  blend_into(sum.pipes, parts, std::mem_fn(&Totals::pipes));
  for (std::size_t i = 0; i < sum.sites.size(); ++i)
    blend_into(
        sum.sites[i].counts, parts, [i](const Totals& own) -> auto& { return own.sites.at(i).counts; });
  for (std::size_t i = 0; i < sum.lines.size(); ++i) {
    sum.lines[i].instructions = blended(parts, [i](const Totals& own) { return own.lines.at(i).instructions; });
    blend_into(
        sum.lines[i].stalls, parts, [i](const Totals& own) -> auto& { return own.lines.at(i).stalls; });
  }
  blend_code(sum.code, parts);
  return sum;
}

void scale_up(Totals& totals, double times) {
  const auto scale = [times](auto& amounts) { amounts.add(amounts, times - 1); };
  scale(totals.flows);
  scale(totals.stalls);
  for (SiteTotals& site : totals.sites) scale(site.counts);
  for (LineTotals& line : totals.lines) {
    line.instructions *= times;
    scale(line.stalls);
  }
  for (InstructionTime& time : totals.code.instructions) {
    time.runs *= times;
    for (float& stall : time.stalls) stall *= static_cast<float>(times);
  }
}

}  // namespace warpcast
