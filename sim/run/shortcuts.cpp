#include "sim/run/shortcuts.hpp"

#include "sim/sampling/scouts.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

// Among other steps, a launch must take so many times as long as filling L2, whose contents then hardly matter.
constexpr double fewest_l2_fills = 30;
// A launch whose blocks steer each other cannot be looked at without being used up.
constexpr std::uint64_t fewest_waves_in_order = 16;

}  // namespace

bool Shortcuts::are_all_equal(const StepKinds& step) {
  if (!all_equal_) all_equal_ = !step.kinds.empty() && std::ranges::count(step.kinds, 0) == std::ssize(step.kinds);
  return *all_equal_;
}

const ShortPlan* Shortcuts::plan_for(std::size_t step) const {
  if (!follows_plans()) return nullptr;
  const auto found = options_.plans->by_step.find(step);
  return found != options_.plans->by_step.end() ? &found->second : nullptr;
}

ShortAttempt::ShortAttempt(Shortcuts& owner, const Setting& setting)
    : owner_(owner),
      step_(setting.step),
      plan_(owner.plan_for(step_.own)),
      all_equal_(owner.are_all_equal(step_)),
      cache_(!all_equal_      ? CacheState::cold
             : step_.own == 0 ? owner.options_.cache
                              : CacheState::warm),
      open_(may_try(setting)),
      study_(setting.trace, setting.occupancy, owner.gpu_, setting.options,
             open_ && (plan_ != nullptr ? plan_->in_order : !setting.trace.concurrent())) {
  owner.started_ = true;
}

bool ShortAttempt::may_try(const Setting& setting) const {
  if (all_equal_ && owner_.started_) return owner_.takes_every_step_;
  if (owner_.follows_plans()) return plan_ != nullptr;
  if (step_.kinds.empty() || !setting.trace.worth_sampling()) return false;
  const std::uint64_t wave = std::uint64_t{owner_.gpu_.sm.count} * setting.occupancy.blocks_per_sm;
  return setting.trace.concurrent() ||
         (all_equal_ && setting.trace.info().grid.count() >= fewest_waves_in_order * wave);
}

const BlockNeeds* ShortAttempt::scouted() {
  if (block_) return &*block_;
  open_ = open_ && study_.trace().worth_sampling() && !study_.is_small();
  if (!open_) return nullptr;
  // A census finds the first faulty block, but a proof may be all that there is time for.
  static_cast<void>(study_.proof());
  try {
    block_ = scout_blocks(study_);
  } catch (const NotShortened&) {
    open_ = false;
  } catch (const InputError&) {
    open_ = false;
  }
  if (!open_) return nullptr;
  const double cycles = least_cycles(block_->with(block_->turns) * static_cast<double>(study_.grid()), study_.gpu);
  open_ = all_equal_ ||
          cycles >= fewest_l2_fills * dram_cycles(static_cast<double>(study_.gpu.l2.size) / sector_bytes, study_.gpu);
  return &*block_;
}

std::optional<Totals> ShortAttempt::time() {
  if (!open_) return std::nullopt;
  std::optional<Totals> totals = owner_.warm_;
  if (!totals && plan_ != nullptr) totals = follow_plan(study_, *plan_, cache_);
  if (!totals) totals = time_afresh();
  open_ = false;
  if (!totals || !all_equal_) return totals;
  owner_.takes_every_step_ = true;
  if (cache_ == CacheState::warm) owner_.warm_ = totals;
  return totals;
}

std::optional<Totals> ShortAttempt::time_afresh() try {
  const BlockNeeds* block = scouted();
  if (!open_) return std::nullopt;
  std::variant<ShortOutcome, Otherwise> result = time_short_versions(study_, *block, cache_);
  ShortPlans* const plans = owner_.follows_plans() ? nullptr : owner_.options_.plans.get();
  auto* const outcome = std::get_if<ShortOutcome>(&result);
  if (outcome == nullptr) {
    needs_whole_ = std::get<Otherwise>(result) == Otherwise::whole;
    if (needs_whole_ && plans != nullptr) plans->timed_whole.insert(step_.own);
    return std::nullopt;
  }
  const std::uint32_t sms = outcome->plan.sizes.sms;
  if (plans != nullptr) plans->by_step[step_.own] = std::move(outcome->plan);
  outcome->totals.notes.push_back(
      std::string(study_.proof() != nullptr ? "sampled: its blocks were proved to be alike and within bounds"
                                            : "sampled: every block was run and checked") +
      ", and short versions of the launch that add up to it were timed" +
      (sms == study_.gpu.sm.count ? "" : " on " + std::to_string(sms) + " of the GPU's SMs") +
      "; --exact times it all");
  if (!all_equal_)
    outcome->totals.notes.emplace_back("a long launch of the sequence was timed as if L2 held none of its data");
  return std::move(outcome->totals);
} catch (const NotShortened&) {
  return std::nullopt;
}

bool ShortAttempt::needs_whole() const {
  return needs_whole_ || (owner_.follows_plans() && owner_.options_.plans->timed_whole.contains(step_.own));
}

bool ShortAttempt::has_spoilt_the_run() {
  return owner_.takes_every_step_ || (study_.in_order() != nullptr && study_.in_order()->has_run());
}

}  // namespace warpcast
