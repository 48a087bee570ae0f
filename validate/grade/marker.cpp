#include "validate/grade/marker.hpp"

#include <algorithm>

#include "sim/analysis/expectations.hpp"
#include "sim/analysis/predict.hpp"
#include "sim/core/hashing.hpp"
#include "traces/exec/executor.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"
#include "traces/support/text.hpp"

namespace warpcast::grading {
namespace {

std::optional<std::string> hazard_in(const Prediction& prediction) {
  const auto hazard = std::ranges::find_if(prediction.findings, spoils_results);
  if (hazard == prediction.findings.end()) return std::nullopt;
  return text_of("{} at {}: {}", hazard->kind, hazard->source, hazard->message);
}

}  // namespace

Marker::Marker(const Assignment& assignment, GpuModel gpu, const Request& request, Activity& activity)
    : assignment_(assignment), gpu_(std::move(gpu)), request_(request) {
  for (const Requirement& requirement : assignment.requirements)
    if (is_for_gpu(requirement.expectation, gpu_.name)) requirements_.push_back(requirement);
  // Students have not seen the reference, so they cannot foresee the data; and marks can be repeated.
  std::uint64_t seed = 0;
  for (const char letter : assignment.reference_text()) seed = mixed(seed, static_cast<unsigned char>(letter));
  std::vector<std::string> names;
  for (std::size_t number = 0; number < assignment.case_count(); ++number) {
    activity.update(0.0, names.emplace_back(assignment.case_name(number)));
    const Case reference = assignment.load(number, assignment.reference, gpu_.compute_capability);
    Answer answer(assignment, reference, seed, request.input.limits);
    Prediction prediction = predicted(answer.with_hidden_data(reference), false);
    if (const auto hazard = hazard_in(prediction))
      throw InputError{assignment.place, "the reference has a " + *hazard, "mend it: a submission would fail for that"};
    standards_.push_back({std::move(answer), std::move(prediction)});
  }
  for (const Requirement& requirement : requirements_) {
    const auto applies = [&](const std::string& name) { return matches_pattern(requirement.cases, name); };
    if (std::ranges::none_of(names, applies))
      throw InputError{requirement.expectation.place, text_of("no case matches '{}'", requirement.cases),
                       suggest_name(requirement.cases, names)};
    for (std::size_t number = 0; number < names.size(); ++number)
      if (applies(names[number]) && !verdict(requirement, number, standards_[number].prediction).holds)
        activity.warn(text_of("the reference itself fails the check '{}' in {}", requirement.name, names[number]));
  }
}

Prediction Marker::predicted(const Case& work, bool with_findings) const {
  const auto workload = execute(std::make_shared<const Case>(work), {request_.input.limits});
  const PredictOptions options{.simulation = {.cache = request_.cache, .exact = request_.exact, .threads = 1},
                               .findings = with_findings,
                               .cache_detail = CacheDetail::never,
                               .hazards = true,
                               .every_block = true,
                               .work = &work};
  Prediction prediction = predict(*workload, gpu_, options).at(0);
  for (Finding& finding : prediction.findings) finding.message = with_readable_names(finding.message);
  return prediction;
}

Verdict Marker::verdict(const Requirement& requirement, std::size_t number, const Prediction& prediction) const {
  Expectation expectation = requirement.expectation;
  expectation.parameters = assignment_.parameters(number);
  const Scope own = result_scope(prediction, gpu_.name, expectation.place),
              standard = result_scope(standards_[number].prediction, gpu_.name, expectation.place);
  const auto lookup = [&](std::string_view name) {
    constexpr std::string_view prefix = "reference.";
    return name.starts_with(prefix) ? standard.lookup(name.substr(prefix.size())) : own.lookup(name);
  };
  return check(expectation, {lookup, own.names});
}

void Marker::apply_checks(std::size_t number, const Prediction& prediction, Mark& mark) const {
  const std::string name = assignment_.case_name(number);
  for (std::size_t n = 0; n < requirements_.size(); ++n) {
    if (!mark.checks[n].passed || !matches_pattern(requirements_[n].cases, name)) continue;
    Verdict result;
    try {
      result = verdict(requirements_[n], number, prediction);
    } catch (const InputError& error) {
      result.values = error.cause();  // it names an array or an access that this solution lacks
    }
    mark.checks[n] = {result.holds, result.values.empty() ? "" : text_of("in {}, {}", name, result.values)};
  }
}

Mark Marker::mark(const std::filesystem::path& solution) const {
  Mark mark{.status = Mark::Status::correct, .checks = std::vector<Mark::Check>(requirements_.size())};
  for (std::size_t number = 0; number < standards_.size(); ++number) {
    const Standard& standard = standards_[number];
    const Case work = assignment_.load(number, solution, gpu_.compute_capability);
    const std::optional<std::string> fault = standard.answer.fault_of(work);
    const Prediction prediction = predicted(standard.answer.with_hidden_data(work), !fault);
    mark.runs.push_back({work.name, std::string(name_of(prediction.limiter)), prediction.time_us,
                         standard.prediction.time_us, prediction.findings});
    // A hazard says more of the cause than the wrong values that it may lead to.
    if (const std::optional<std::string> hazard = hazard_in(prediction); hazard || fault)
      return {.status = hazard ? Mark::Status::hazard : Mark::Status::wrong,
              .message = text_of("in {}, {}", work.name, hazard ? *hazard : fault.value_or("")),
              .runs = std::move(mark.runs)};
    apply_checks(number, prediction, mark);
  }
  for (std::size_t n = 0; n < requirements_.size(); ++n)
    mark.points += mark.checks[n].passed ? requirements_[n].points : 0;
  return mark;
}

}  // namespace warpcast::grading
