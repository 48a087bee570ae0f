// Each smaller mechanism of the timing model, seen by turning it off or by comparing two launches.
#include <gtest/gtest.h>

#include <set>

#include "models/catalog.hpp"
#include "sim/core/hashing.hpp"
#include "sim/simulate.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/input.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

Prediction predict_with(const std::string& sketch, const std::vector<std::string>& changes = {}) {
  return simulate(*Input::from_text(sketch).load().workload(), load_model("h100", changes), {.exact = true});
}

double slowdown_from(const std::string& key, const std::string& sketch) {
  return predict_with(sketch).time_us / predict_with(sketch, {key + "=0"}).time_us;
}

// 32 passes through the banks a round, and `other`.
std::string beside_busy_banks(const std::string& other) {
  return text_of(
      "grid 528; block 256; shared f32 t[32][32]; global f32 a[1 << 22]\n"
      "for i in 0 .. 32 {{ load t[lane][0]; {} }}",
      other);
}

TEST(DataBanks, LoseTurnsToMissesButNotToHits) {
  const std::string missing = beside_busy_banks("load a[(tid + i * 131072) % (1 << 22)]");
  EXPECT_GT(predict_with(missing, {"l1.miss_passes=8"}).time_us, 1.1 * predict_with(missing).time_us);
  EXPECT_NEAR(slowdown_from("l1.miss_passes", beside_busy_banks("load a[lane]")), 1, 0.004);
}

TEST(DataBanks, LoseTurnsToStoresAndBarriers) {
  EXPECT_GT(slowdown_from("l1.store_line_passes", beside_busy_banks("store a[tid]")), 1.008);
  EXPECT_GT(slowdown_from("shared.barrier_passes", beside_busy_banks("sync")), 1.008);
  EXPECT_EQ(slowdown_from("shared.barrier_passes", beside_busy_banks("")), 1);
}

TEST(Mbarriers, WaitForTheCopiesThatAreTiedToThem) {
  const testing::ScratchFolder folder;
  const auto time_us = [&](const std::string& wait) {
    const std::string ptx = R"(.version 8.0 .target sm_90 .address_size 64
      .entry k(.param .u64 p) {
        .shared .align 16 .b8 cells[1024]; .shared .b64 done; .reg .b32 t, to, turn, phase; .reg .b64 from; .reg .pred q;
        ld.param.u64 from, [p]; mov.u32 t, %tid.x; mov.u32 to, cells; mad.lo.u32 to, t, 16, to;
        mad.wide.u32 from, t, 16, from; mov.u32 turn, 0;
        setp.eq.u32 q, t, 0; @q mbarrier.init.shared.b64 [done], 64; bar.sync 0;
        L: cp.async.cg.shared.global [to], [from], 16; )" +
                            wait +
                            "add.u64 from, from, 4096; add.u32 turn, turn, 1; setp.lt.u32 q, turn, 100; @q bra L; }";
    const InputOptions launch{.grid = "1", .block = "64", .arguments = {"u8[409600]"}};
    return simulate(*Input::from_file(folder.write("k.ptx", ptx)).load(launch).workload(), load_model("h100", {}),
                    {.exact = true})
        .time_us;
  };
  const std::string arrive = "cp.async.mbarrier.arrive.noinc.shared.b64 [done];";
  const double by_group = time_us("cp.async.wait_all; bar.sync 0;");
  EXPECT_NEAR(
      time_us(arrive + "and.b32 phase, turn, 1; W: mbarrier.try_wait.parity.shared.b64 q, [done], phase; @!q bra W;"),
      by_group, 0.2 * by_group);
  EXPECT_LT(time_us(arrive), by_group / 3);
}

TEST(TagBanks, ARepeatedPatternIsCountedWhereItLies) {
  const auto tag_passes = [](int first, int last) {
    const std::string sketch =
        text_of("global f32 a[1 << 20]; for i in {} .. {} {{ load a[i * 448 + lane % 4 * 96] }}", first, last);
    return predict_with(sketch).counters.at("l1tex__t_output_wavefronts_pipe_lsu_mem_global_op_ld.sum");
  };
  std::multiset<double> alone;
  double sum = 0;
  for (int i = 0; i < 16; ++i) sum += *alone.insert(tag_passes(i, i + 1));
  EXPECT_LT(*alone.begin(), *alone.rbegin());
  EXPECT_EQ(tag_passes(0, 16), sum);
}

TEST(Dispatch, NoSmTakesMoreThanItsShareOfAnEvenLastWave) {
  const auto time_of = [](int blocks) {
    return predict_with(text_of("grid {}; block 256; for i in 0 .. 64 {{ flops 64 }}", blocks)).time_us;
  };
  const double per_block = (time_of(132 * 16) - time_of(132 * 8)) / 8;
  EXPECT_NEAR((time_of(132 * 10) - time_of(132 * 8)) / per_block, 2, 0.5);
}

TEST(RoundDealer, GivesAlignedNeighboursDifferentUnits) {
  for (const std::uint32_t units : {64U, 80U, 96U}) {
    const RoundDealer unit_of(units);
    for (std::uint64_t first = 0; first < 1 << 20; first += 64 * 37) {
      std::set<std::uint32_t> met;
      for (std::uint64_t i = 0; i < 64; ++i) met.insert(unit_of(first + i));
      ASSERT_EQ(met.size(), 64U) << first;
      ASSERT_LT(*met.rbegin(), units);
    }
  }
}

}  // namespace
}  // namespace warpcast
