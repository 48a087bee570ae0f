#include "validate/grade/answers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "traces/exec/executor.hpp"
#include "traces/language/fill.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::grading {
namespace {

using launch::load_scalar;
using Contents = std::vector<std::byte>;

Contents first_contents(const Buffer& buffer, std::uint64_t offset, std::uint64_t bytes) {
  Contents contents(bytes);
  if (buffer.fill) buffer.fill(offset, contents);
  return contents;
}

// The least and the greatest of some values from all over the buffer.
std::pair<double, double> range_of_values(const Buffer& buffer) {
  constexpr std::uint64_t stretches = 16, scalars_each = 1024;
  const std::uint64_t size = size_of(buffer.type), scalars = buffer.bytes / size,
                      each = std::min(scalars, scalars_each);
  double least = INFINITY, most = -INFINITY;
  for (std::uint64_t n = 0; n <= stretches; ++n) {
    const Contents some = first_contents(buffer, (scalars - each) * n / stretches * size, each * size);
    for (std::size_t at = 0; at < some.size(); at += size) {
      least = std::min(least, load_scalar(buffer.type, &some[at]));
      most = std::max(most, load_scalar(buffer.type, &some[at]));
    }
  }
  return {least, most};
}

// Random values of the same range. What steers stays, and so does one value throughout that a sum or a search starts
// from.
bool scramble(Buffer& buffer, BufferUse use, std::uint64_t seed) {
  if (use.steers || buffer.structured || !buffer.references.empty()) return false;
  auto [least, most] = range_of_values(buffer);
  if (!std::isfinite(most - least) || (least == most && use.written)) return false;
  const bool real = launch::is_floating(buffer.type);
  most += least == most ? (real ? std::max(std::abs(least), 1.0) : 100) : real ? 0 : 1;
  const launch::FillSyntax fill{launch::FillSyntax::Kind::uniform, {{.value = least}, {.value = most}}};
  std::vector<std::string> notes;
  const unsigned size = size_of(buffer.type);
  buffer.fill = launch::contents_of(make_generator(fill, {buffer.type, buffer.bytes / size, {seed}}, {}, notes), size);
  return true;
}

double usual_tolerance(ScalarType type) {
  return type == ScalarType::f64 ? 1e-10 : type == ScalarType::f32 ? 1e-4 : 1e-2;
}

// A sum's rounding goes with the size of its terms, so a result near 0 may be off by as much as a usual one.
double usual_size(ScalarType type, const Contents& values) {
  std::vector<double> sizes;
  for (std::size_t at = 0; at < values.size(); at += size_of(type))
    if (const double size = std::abs(load_scalar(type, &values[at])); std::isfinite(size)) sizes.push_back(size);
  const auto median = sizes.begin() + static_cast<std::ptrdiff_t>(sizes.size() / 2);
  std::ranges::nth_element(sizes, median);
  return sizes.empty() ? 0 : *median;
}

std::optional<std::string> difference(const Buffer& buffer, const Contents& expected, const Contents& actual,
                                      std::optional<double> tolerance) {
  if (expected == actual) return std::nullopt;
  const ScalarType type = buffer.structured ? ScalarType::u8 : buffer.type;
  const std::size_t size = size_of(type);
  const double share = launch::is_floating(type) ? tolerance.value_or(usual_tolerance(type)) : -1;
  const double usual = usual_size(type, expected);
  std::uint64_t wrong = 0;
  std::string first;
  for (std::size_t at = 0; at < expected.size(); at += size) {
    if (std::memcmp(&expected[at], &actual[at], size) == 0) continue;
    const double want = load_scalar(type, &expected[at]), have = load_scalar(type, &actual[at]);
    if (std::isnan(want) && std::isnan(have)) continue;
    if (share >= 0 && std::isfinite(want) && std::abs(have - want) <= share * std::max(std::abs(want), usual)) continue;
    if (wrong++ == 0) first = text_of("number {} is {:.9g}, and should be {:.9g}", at / size, have, want);
  }
  if (wrong == 0) return std::nullopt;
  return text_of("{} of the {} values of '{}' are wrong: {}", wrong, expected.size() / size, buffer.name, first);
}

}  // namespace

bool Answer::is_output(const Buffer& buffer) const { return std::ranges::count(assignment_.outputs, buffer.name) != 0; }

bool Answer::add_trial(Case work) {
  Trial trial{std::move(work)};
  for (const Buffer& buffer : trial.work.buffers) {
    if (is_output(buffer) && buffer.bytes > limits_.memory_bytes)
      throw InputError{assignment_.place, text_of("the output '{}' is too large to compare", buffer.name),
                       "choose a smaller size, or raise --max-memory"};
    trial.expected.push_back(is_output(buffer) ? first_contents(buffer, 0, buffer.bytes) : Bytes{});
  }
  bool changes = false;
  const auto keep = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    if (trial.expected[buffer].empty()) return;
    const std::span own = std::span(trial.expected[buffer]).subspan(offset, bytes.size());
    changes = changes || !std::ranges::equal(own, bytes);
    std::ranges::copy(bytes, own.begin());
  };
  compute_outputs(trial.work, keep, {limits_});
  trials_.push_back(std::move(trial));
  return changes;
}

Answer::Answer(const Assignment& assignment, Case reference, std::uint64_t seed, const Limits& limits)
    : assignment_(assignment), limits_(limits) {
  std::vector<std::string> names;
  for (const Buffer& buffer : reference.buffers) names.push_back(buffer.name);
  for (const std::string& output : assignment.outputs)
    if (std::ranges::count(names, output) == 0)
      throw InputError{assignment.place, text_of("{} has no buffer '{}'", reference.name, output),
                       suggest_name(output, names)};
  bool changes = add_trial(reference), scrambled = false;
  const std::vector<BufferUse> uses = buffer_uses(reference);
  for (std::size_t n = 0; n < uses.size(); ++n) {
    is_input_.push_back(!uses[n].written && !is_output(reference.buffers[n]));
    if (assignment.scrambles && scramble(reference.buffers[n], {uses[n].steers, !is_input_.back()}, seed + (n << 40)))
      scrambled = true;
  }
  if (scrambled) changes = add_trial(reference) || changes;
  if (!changes)
    throw InputError{
        assignment.place,
        text_of("in {} the reference leaves the outputs as they were, so doing nothing would pass", reference.name),
        "give its inputs a fill, such as =uniform(-1,1)"};
}

std::vector<std::optional<std::size_t>> Answer::matching(const Case& solution) const {
  std::multimap<std::string_view, std::size_t> unmatched;
  for (std::size_t n = 0; n < solution.buffers.size(); ++n) unmatched.emplace(solution.buffers[n].name, n);
  std::vector<std::optional<std::size_t>> numbers;
  for (const Buffer& buffer : trials_[0].work.buffers) {
    std::optional<std::size_t>& number = numbers.emplace_back();
    if (unmatched.contains(buffer.name)) number = unmatched.extract(unmatched.lower_bound(buffer.name)).mapped();
    const bool fits = number && solution.buffers[*number].bytes == buffer.bytes;
    if (!fits && (is_output(buffer) || (number && is_input_[numbers.size() - 1])))
      throw InputError{{},
                       text_of("there is no array '{}' of {} bytes", buffer.name, buffer.bytes),
                       "declare it with the assignment's name, type and size"};
    if (!fits) number.reset();
  }
  return numbers;
}

Case Answer::with_data(Case solution, const Trial& trial) const {
  const auto numbers = matching(solution);
  for (std::size_t n = 0; n < numbers.size(); ++n)
    if (const auto number = numbers[n]) solution.buffers[*number].fill = trial.work.buffers[n].fill;
  return solution;
}

std::optional<std::string> Answer::fault_in(const Case& solution, const Trial& trial) const {
  const auto numbers = matching(solution);
  std::vector<Bytes> actual;
  for (const Buffer& buffer : trial.work.buffers)
    actual.push_back(is_output(buffer) ? first_contents(buffer, 0, buffer.bytes) : Bytes{});
  std::optional<std::string> spoiled;
  const auto keep = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    const auto n =
        static_cast<std::size_t>(std::ranges::find(numbers, std::optional<std::size_t>(buffer)) - numbers.begin());
    if (n == numbers.size()) return;
    if (!actual[n].empty()) std::ranges::copy(bytes, std::span(actual[n]).subspan(offset).begin());
    if (is_input_[n] && !std::ranges::equal(bytes, first_contents(trial.work.buffers[n], offset, bytes.size())))
      spoiled = text_of("it changes its input '{}'", trial.work.buffers[n].name);
  };
  compute_outputs(with_data(solution, trial), keep, {limits_});
  for (std::size_t n = 0; n < actual.size(); ++n) {
    std::optional<std::string> fault =
        difference(trial.work.buffers[n], trial.expected[n], actual[n], assignment_.tolerance);
    for (std::size_t other = 0; fault && other < numbers.size(); ++other)
      if (!numbers[other] && is_input_[other])
        *fault += text_of("; it has no array '{}'", trial.work.buffers[other].name);
    if (fault) return fault;
  }
  return spoiled;
}

std::optional<std::string> Answer::fault_of(const Case& solution) const {
  for (const Trial& trial : trials_)
    if (const auto fault = fault_in(solution, trial))
      return (&trial == trials_.data() ? "" : "with other data, ") + *fault;
  return std::nullopt;
}

}  // namespace warpcast::grading
