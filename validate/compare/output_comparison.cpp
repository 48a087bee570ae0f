#include <algorithm>
#include <cmath>
#include <cstring>

#include "traces/case/tensor_map.hpp"
#include "traces/exec/executor.hpp"
#include "traces/language/element.hpp"
#include "traces/support/format.hpp"
#include "validate/compare/outputs.hpp"

namespace warpcast {
namespace {

// Floats are judged against the typical size of those near them, because a sum that cancels has no digits of its own.
constexpr std::uint64_t piece_bytes = std::uint64_t{1} << 20;

bool is_float(ScalarType type) { return type >= ScalarType::f16; }

// What in a case's code may round differently on a GPU.
struct Rounding {
  double single = 1e-4;      // the tolerance for floats
  bool to_integer = false;   // so a few integer results may be off
  double integer_steps = 1;  // by this much
};

Rounding rounding_in(const Case& work) {
  Rounding rounding;
  // A filter's weights have 8 bits, so the last bit of a coordinate can move the result by 1/256 of the texels' range.
  if (std::ranges::any_of(work.textures, [](const Texture& texture) { return texture.image.filtered; }))
    rounding = {.single = 5e-2, .integer_steps = 4};
  const Launch* previous = nullptr;
  for (const auto& step : work.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr ||
        (previous != nullptr && previous->module == launch->module && previous->kernel == launch->kernel))
      continue;
    previous = launch;
    const ptx::Function* kernel = launch->module->find(launch->kernel);
    if (kernel == nullptr) continue;
    for (const ptx::Statement& statement : kernel->body) {
      if (statement.opcode.ends_with("mma") || statement.opcode == "tanh")
        rounding.single = std::max(rounding.single, 2e-3);
      rounding.to_integer |= statement.opcode == "cvt" && (statement.has("rni") || statement.has("rzi") ||
                                                           statement.has("rmi") || statement.has("rpi"));
    }
  }
  return rounding;
}

double tolerance_of(ScalarType type, double single) {
  if (type == ScalarType::f16) return std::max(4e-3, single);
  if (type == ScalarType::bf16) return std::max(3e-2, single);
  if (type == ScalarType::f64) return 1e-10;
  return single;
}

// Counts the scalars that differ, and keeps the worst for the message.
class Differences {
 public:
  explicit Differences(const Case& work) : work_(work), rounding_(rounding_in(work)) {}

  void compare(std::uint32_t index, std::uint64_t offset, std::span<const std::byte> ours,
               std::span<std::byte> theirs) {
    const Buffer& buffer = work_.buffers[index];
    bytes_ += ours.size();
    hide_references(buffer, offset, ours, theirs);
    if (std::memcmp(ours.data(), theirs.data(), ours.size()) == 0) return;
    identical_ = false;
    const bool words = buffer.structured && ours.size() % 4 == 0;
    const ScalarType type = words ? ScalarType::f32 : buffer.type;
    const unsigned size = size_of(type);
    const double typical = is_float(type) && !words ? typical_size(type, theirs) : 0;
    for (std::size_t at = 0; at + size <= ours.size(); at += size) {
      if (std::memcmp(&ours[at], &theirs[at], size) == 0) continue;
      const double a = launch::load_scalar(type, &ours[at]), b = launch::load_scalar(type, &theirs[at]);
      const double excess = excess_of(type, words, a, b, typical);
      if (excess <= 1) continue;
      ++count_;
      if (excess <= worst_) continue;
      worst_ = excess;
      example_ = text_of("{}[{}] is {:.9g} here and {:.9g} on the GPU", buffer.name, (offset + at) / size, a, b);
    }
  }

  [[nodiscard]] OutputCheck verdict(const OutputCaveats& caveats) const {
    using Verdict = OutputCheck::Verdict;
    if (identical_) return {Verdict::equal, "", bytes_};
    // Rounding tips a few values over an integer's edge. A mistake by one moves many.
    const bool few_tipped = tipped_ <= std::max<std::uint64_t>(bytes_ / 400, 1);
    // A sum in any order is off by about the root of its length, in last digits.
    const bool reordered = caveats.reordered_floats && worst_ <= 100;
    if ((count_ == 0 || reordered) && few_tipped) return {Verdict::close, "", bytes_};
    const std::string found =
        count_ == 0 ? text_of("{} integers are off by {}", tipped_, rounding_.integer_steps == 1 ? "one" : "a few")
                    : text_of("values that differ: {}; {}", count_, example_);
    if (!caveats.undefined.empty()) return {Verdict::undefined, caveats.undefined, bytes_};
    if (!caveats.order_dependent.empty()) return {Verdict::order_dependent, caveats.order_dependent, bytes_};
    return {Verdict::different, found, bytes_};
  }

 private:
  // Each side has pointers, handles and tensor maps of its own.
  static void hide_references(const Buffer& buffer, std::uint64_t offset, std::span<const std::byte> ours,
                              std::span<std::byte> theirs) {
    for (const Reference& reference : buffer.references)
      for (std::uint64_t at = std::max(reference.offset, offset);
           at < std::min(reference.offset + (reference.starts_tensor_map ? TensorMap::bytes : 8), offset + ours.size());
           ++at)
        theirs[at - offset] = ours[at - offset];
  }

  // The median, which one huge value cannot inflate.
  static double typical_size(ScalarType type, std::span<const std::byte> values) {
    const std::size_t count = values.size() / size_of(type), step = count / 256 | 1;
    std::vector<double> sizes;
    for (std::size_t n = 0; n < count; n += step)
      if (const double size = std::abs(launch::load_scalar(type, &values[n * size_of(type)])); std::isnormal(size))
        sizes.push_back(size);
    if (sizes.empty()) return 0;
    const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>((sizes.size() - 1) / 2);
    std::nth_element(sizes.begin(), middle, sizes.end());
    return *middle;
  }

  // The difference over what is allowed. A struct's words count as floats only where both look like one.
  double excess_of(ScalarType type, bool guessed, double a, double b, double typical) {
    if (!is_float(type)) {
      if (!rounding_.to_integer || std::abs(a - b) > rounding_.integer_steps) return HUGE_VAL;
      ++tipped_;
      return 0;
    }
    const double size = std::max({std::abs(a), std::abs(b), typical});
    if (guessed && !(size > 1e-20 && size < 1e20)) return HUGE_VAL;
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    if (!std::isfinite(a) || !std::isfinite(b)) return HUGE_VAL;
    return std::abs(a - b) / size / tolerance_of(type, rounding_.single);
  }

  const Case& work_;
  Rounding rounding_;
  std::uint64_t bytes_ = 0, count_ = 0, tipped_ = 0;
  bool identical_ = true;
  double worst_ = 0;
  std::string example_;
};

using Stretch = std::pair<std::uint64_t, std::uint64_t>;  // first and end

std::vector<Stretch> gaps_between(std::vector<Stretch> stretches, std::uint64_t end) {
  std::sort(stretches.begin(), stretches.end());
  stretches.emplace_back(end, end);
  std::vector<Stretch> gaps;
  std::uint64_t reached = 0;
  for (const Stretch& stretch : stretches) {
    for (; reached < stretch.first; reached = gaps.back().second)
      gaps.emplace_back(reached, std::min(stretch.first, reached + piece_bytes));
    reached = std::max(reached, stretch.second);
  }
  return gaps;
}

}  // namespace

OutputCheck compare_outputs(const Case& work, const OtherSide& other_side, const OutputOptions& options) {
  Differences differences(work);
  std::size_t steps = work.steps.size();
  const auto goes_on = [&](std::size_t done, std::uint64_t instructions) {
    if (instructions > options.sequence_instructions) steps = done;
    return done < steps;
  };
  BufferReader theirs;
  std::vector<std::byte> other, first;
  // The executor hands over small pages, and each read from a GPU has a price: so read ahead.
  std::uint32_t held_buffer = 0;
  std::uint64_t held_offset = 0;
  const auto compare = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> ours) {
    if (buffer != held_buffer || offset < held_offset || offset + ours.size() > held_offset + other.size()) {
      held_buffer = buffer;
      held_offset = offset;
      other.resize(std::min(piece_bytes, work.buffers[buffer].bytes - offset));
      if (!theirs) theirs = other_side(steps);
      theirs(buffer, offset, other);
    }
    differences.compare(buffer, offset, ours, std::span(other).subspan(offset - held_offset, ours.size()));
  };

  std::vector<std::vector<Stretch>> written(work.buffers.size());
  const auto sink = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    const std::uint64_t end = std::min(offset + bytes.size(), work.buffers[buffer].bytes);
    if (offset < end) written[buffer].emplace_back(offset, end);
    for (std::uint64_t at = offset; at < end; at += piece_bytes)
      compare(buffer, at, bytes.subspan(at - offset, std::min(piece_bytes, end - at)));
  };
  const OutputCaveats caveats = compute_outputs(work, sink, {options.limits}, goes_on);

  // What the executor left alone, the GPU must have left alone too.
  for (std::uint32_t n = 0; n < work.buffers.size(); ++n) {
    for (const Stretch& gap : gaps_between(written[n], work.buffers[n].bytes)) {
      first.assign(gap.second - gap.first, std::byte{0});
      if (work.buffers[n].fill) work.buffers[n].fill(gap.first, first);
      compare(n, gap.first, first);
    }
  }
  OutputCheck check = differences.verdict(caveats);
  check.steps_left_out = work.steps.size() - steps;
  return check;
}

}  // namespace warpcast
