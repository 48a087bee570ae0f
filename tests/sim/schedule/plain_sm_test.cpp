// The quick warp scheduler against one that looks at every warp in every cycle.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "models/catalog.hpp"
#include "sim/run/simulate.hpp"

namespace warpcast {
namespace {

// One scheduler with whole numbers of cycles, and nothing round it.
GpuModel bare_scheduler() {
  const std::vector<std::string> changes = {"sm.count=1",
                                            "sm.groups=1",
                                            "sm.schedulers=1",
                                            "launch.overhead_us=0",
                                            "launch.cold_start_us=0",
                                            "launch.block_interval_ns=0",
                                            "launch.warp_interval=0",
                                            "code.latency=0",
                                            "code.stream_interval=0",
                                            "code.group_interval=0",
                                            "issue.register_banks=0",
                                            "issue.alu_interval=2",
                                            "issue.fma_interval=1",
                                            "issue.multiply_interval=2",
                                            "issue.wide_multiply_interval=4",
                                            "issue.wide_issue_interval=3",
                                            "issue.special_interval=8",
                                            "issue.special_latency=18",
                                            "issue.split_fma=true"};
  return load_model("h100", changes);
}

// Every warp runs the one segment once.
class StraightCode : public Workload {
 public:
  StraightCode(Segment segment, std::uint32_t blocks, std::uint32_t warps)
      : program_(std::make_shared<Program>(Program{.segments = {std::move(segment)}, .architecture = "sm_90"})),
        info_{.kernel = "k", .grid = {blocks}, .block = {warps * warp_size}, .registers = 16} {}

  [[nodiscard]] std::string name() const override { return "k"; }
  [[nodiscard]] std::optional<Step> next() override {
    if (std::exchange(ran_, true)) return std::nullopt;
    return std::make_unique<Trace>(*this);
  }
  void rewind() override { ran_ = false; }

 private:
  struct Stream : BlockStream {
    bool next(std::vector<WarpTrace>& warps) override {
      for (WarpTrace& warp : warps) warp = {.segments = {0}, .finished = true};
      return false;
    }
  };

  struct Trace : KernelTrace {
    explicit Trace(const StraightCode& own) : code(own) {}
    [[nodiscard]] const LaunchInfo& info() const override { return code.info_; }
    [[nodiscard]] std::shared_ptr<const Program> program() const override { return code.program_; }
    [[nodiscard]] bool concurrent() const override { return true; }
    [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t /*block*/) override {
      return std::make_unique<Stream>();
    }
    std::vector<std::string> finish() override { return {}; }
    const StraightCode& code;
  };

  std::shared_ptr<const Program> program_;
  LaunchInfo info_;
  bool ran_ = false;
};

Segment random_code(std::mt19937& random) {
  constexpr Unit units[] = {Unit::alu, Unit::fma, Unit::fma, Unit::multiply, Unit::wide_multiply, Unit::special};
  constexpr std::uint8_t stalls[] = {1, 1, 1, 2, 4, 13};
  const auto pick = [&](std::size_t count) { return random() % count; };
  const std::size_t kinds = 2 + pick(5), longest = 3 + pick(4);
  Segment segment;
  for (std::uint32_t i = 0; i < 400; ++i) {
    const Unit unit = units[pick(kinds)];
    Encoding encoding{.address = i * Encoding::bytes, .stall = stalls[pick(longest)], .yields = pick(8) == 0};
    if (pick(6) == 0) encoding.waits = static_cast<std::uint8_t>(1U << pick(6));
    if (unit == Unit::special) encoding.write_counter = static_cast<std::uint8_t>(pick(6));
    segment.instructions.push_back({.unit = unit, .encoding = encoding});
  }
  return segment;
}

class PlainScheduler {
 public:
  PlainScheduler(const Segment& segment, unsigned blocks, unsigned warps) : code_(segment.instructions) {
    for (unsigned i = 0; i < blocks * warps; ++i) warps_.push_back({.block = i / warps, .had_turn = i - 1000L});
  }

  // Returns when the last warp ends.
  long run() {
    Warp* latest = nullptr;
    for (std::size_t left = warps_.size() * code_.size(); left != 0;) {
      Warp* chosen = latest != nullptr && can_issue(*latest) ? latest : oldest_ready();
      latest = chosen;
      if (chosen == nullptr) {
        ++cycle_;
      } else {
        issue(*chosen);
        --left;
      }
    }
    return std::ranges::max(warps_, {}, &Warp::ready).ready;
  }

 private:
  struct Warp {
    unsigned block = 0;
    long had_turn = 0, ready = 0;
    std::size_t next = 0;
    std::array<long, 6> counters{};
  };

  [[nodiscard]] bool can_issue(const Warp& warp) const {
    if (warp.next == code_.size() || warp.ready > cycle_) return false;
    const Instruction& instruction = code_[warp.next];
    for (unsigned counter = 0; counter < warp.counters.size(); ++counter)
      if ((instruction.encoding.value_or(Encoding{}).waits >> counter & 1) != 0 && warp.counters[counter] > cycle_)
        return false;
    if (instruction.unit == Unit::fma) return true;
    if (instruction.unit == Unit::special) return special_ <= cycle_ + 8;
    return (instruction.unit == Unit::alu ? alu_ : multiply_) <= cycle_;
  }

  Warp* oldest_ready() {
    Warp* best = nullptr;
    for (Warp& warp : warps_)
      if (can_issue(warp) &&
          (best == nullptr || std::tie(warp.block, warp.had_turn) < std::tie(best->block, best->had_turn)))
        best = &warp;
    return best;
  }

  void issue(Warp& warp) {
    const Instruction& instruction = code_[warp.next++];
    const Encoding encoding = instruction.encoding.value_or(Encoding{});
    const bool wide = instruction.unit == Unit::wide_multiply;
    if (instruction.unit == Unit::alu) {
      alu_ = cycle_ + 2;
    } else if (instruction.unit == Unit::fma) {
      cycle_ = std::max(cycle_, std::min(light_, heavy_));
      (light_ <= cycle_ ? light_ : heavy_) = cycle_ + 2;
    } else if (instruction.unit == Unit::special) {
      warp.counters[encoding.write_counter] = std::max(special_, cycle_) + 18;
      special_ = std::max(special_, cycle_) + 8;
    } else {
      cycle_ = std::max(cycle_, heavy_);
      multiply_ = heavy_ = cycle_ + (wide ? 4 : 2);
    }
    warp.had_turn = cycle_;
    warp.ready = cycle_ + std::max({int{encoding.stall}, encoding.yields ? 2 : 1, wide ? 3 : 1});
    cycle_ += wide ? 3 : 1;
  }

  const std::vector<Instruction>& code_;
  std::vector<Warp> warps_;
  long cycle_ = 0, alu_ = 0, multiply_ = 0, light_ = 0, heavy_ = 0, special_ = 0;
};

TEST(WarpScheduler, AgreesWithOneThatStepsThroughEveryCycle) {
  const GpuModel gpu = bare_scheduler();
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same programs in every run
  for (int round = 0; round < 60; ++round) {
    const Segment segment = random_code(random);
    const unsigned blocks = 1 + round % 4, warps = 1 + round / 4 % 5;
    const auto plain = static_cast<double>(PlainScheduler(segment, blocks, warps).run());
    StraightCode code(segment, blocks, warps);
    EXPECT_NEAR(static_cast<double>(simulate(code, gpu, {.exact = true}).cycles), plain, 1 + 0.02 * plain) << round;
  }
}

TEST(WarpScheduler, ChargesEveryCycleOfAWarpToAReason) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same programs in every run
  for (int round = 0; round < 10; ++round) {
    const Segment segment = random_code(random);
    StraightCode code(segment, 1, 1);
    const Prediction prediction = simulate(code, bare_scheduler(), {.exact = true});
    double each = 0;
    for (const auto& [reason, cycles] : prediction.stalls) each += cycles;
    EXPECT_NEAR(each * static_cast<double>(segment.instructions.size()), static_cast<double>(prediction.cycles), 1);
    EXPECT_EQ(prediction.stalls.at(Stall::selected), 1);
    EXPECT_EQ(prediction.lines.at(0).cost_share, 1);
  }
}

}  // namespace
}  // namespace warpcast
