// The timing of warpgroup products, bulk copies and clusters, and what reports make of them.
#include <gmock/gmock.h>

#include "models/catalog.hpp"
#include "sim/analysis/explain.hpp"
#include "sim/rules/clusters.hpp"
#include "sim/simulate.hpp"
#include "tests/helpers/environment.hpp"
#include "traces/input.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

// Runs `body` `rounds` times, with the turn in %i, the thread in %t, `tile` in %s and the argument in %data.
struct Loop {
  std::string body;
  unsigned rounds = 64, threads = 128, blocks = 1, cluster = 1;
  std::string before, after, argument = "u32[65536]";
  bool machine_code = false;

  [[nodiscard]] std::unique_ptr<Workload> workload() const {
    std::optional<testing::ScopedVariable> no_tools;
    if (!machine_code) no_tools.emplace("WARPCAST_CUDA", "none");
    const std::string text =
        ".version 8.0\n.target sm_90a\n.address_size 64\n.entry k(.param .u64 data) {\n"
        ".reg .b32 %i, %t, %s, %r<4>; .reg .b64 %data; .reg .f32 %f<64>; .reg .pred %p, %first;\n"
        ".shared .align 1024 .b8 tile[32768]; .shared .align 8 .b64 landed[4];\n"
        "ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mov.u32 %s, tile; mov.u32 %i, 0; setp.eq.u32 %first, %t, "
        "0;\n" +
        text_of("{}\nL: {}\nadd.u32 %i, %i, 1; setp.lt.u32 %p, %i, {}; @%p bra L;\n{} ret; }}", before, body, rounds,
                after);
    return Input::from_source(text, "k.ptx")
        .load({.grid = std::to_string(blocks),
               .block = std::to_string(threads),
               .cluster = std::to_string(cluster),
               .arguments = {argument}},
              "9.0")
        .workload();
  }

  [[nodiscard]] Prediction on_h100() const { return simulate(*workload(), load_model("h100")); }

  [[nodiscard]] double cycles_a_round() const {
    Loop twice = *this;
    twice.rounds *= 2;
    return static_cast<double>(twice.on_h100().cycles - on_h100().cycles) / rounds;
  }
};

std::string product_of(unsigned columns) {
  std::string sums = "%f0";
  for (unsigned n = 1; n < columns / 2; ++n) sums += text_of(", %f{}", n);
  return text_of("wgmma.mma_async.sync.aligned.m64n{}k16.f32.f16.f16 {{{}}}, 0, 0, 1, 1, 1, 0, 0;", columns, sums);
}

Loop products(unsigned columns, unsigned pending) {
  const std::string one = product_of(columns);
  return {.body = "wgmma.fence.sync.aligned;" + one + one + one + one + "wgmma.commit_group.sync.aligned;" +
                  text_of("wgmma.wait_group.sync.aligned {};", pending),
          .after = "wgmma.wait_group.sync.aligned 0; st.global.f32 [%data], %f0;"};
}

// Copies of 1 KiB, of which one or two are in flight.
Loop ring(unsigned depth) {
  return {
      .body =
          text_of("rem.u32 %r0, %i, {0}; mad.lo.u32 %r1, %r0, 8, %r3; div.u32 %r2, %i, {0}; not.b32 %r2, %r2;", depth) +
          "and.b32 %r2, %r2, 1; W: mbarrier.try_wait.parity.shared.b64 %p, [%r1], %r2; @!%p bra W;"
          "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%r1], 1024; mad.lo.u32 %r0, %r0, 1024, %s;"
          "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r0], [%data], 1024, [%r1];",
      .threads = 1,
      .before = "mov.u32 %r3, landed; mbarrier.init.shared.b64 [%r3], 1; mbarrier.init.shared.b64 [%r3+8], 1;"};
}

TEST(Products, TakeAsLongAsTheirArithmeticOrTheirOperands) {
  const double stretch = 1 / load_model("h100").sm.tensor_clock_share;
  EXPECT_NEAR(products(128, 1).cycles_a_round(), 4 * 64 * stretch, 3);
  // 64 rows of A and 32 of B, of 32 bytes each, through banks of 128.
  EXPECT_NEAR(products(32, 1).cycles_a_round(), 4 * 24 * stretch, 3);
  EXPECT_GT(products(128, 0).cycles_a_round(), 4 * 64 * stretch + 30);
}

TEST(Products, AreReportedAgainstThePeak) {
  Loop loop = products(128, 1);
  loop.rounds = 256;
  const Prediction result = loop.on_h100();
  EXPECT_EQ(result.limiter, Limiter::tensor);
  EXPECT_EQ(std::ranges::max_element(result.stalls, {}, &Stalls::value_type::second)->first, Stall::gmma);
  EXPECT_EQ(result.roofline.flops, 256 * 4 * 2.0 * 64 * 128 * 16);
  EXPECT_NEAR(result.roofline.peak_flops_per_s, 989e12, 15e12);
}

TEST(Clock, FallsWithTheTensorPipesShareAndWithTheChipsLoad) {
  Loop sums{.body = "add.f32 %f0, %f0, %f0;", .rounds = 2048, .after = "st.global.f32 [%data], %f0;"};
  const double plain = sums.cycles_a_round();
  sums.before =
      "wgmma.fence.sync.aligned;" + product_of(8) + "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  EXPECT_NEAR(sums.cycles_a_round(), plain, 0.02 * plain);
  Loop everywhere = products(128, 1);
  everywhere.blocks = 132;
  EXPECT_NEAR(everywhere.cycles_a_round() / products(128, 1).cycles_a_round(), 1.08, 0.02);
}

TEST(CopyEngine, OverlapsCopiesAndReadsPastL1) {
  EXPECT_GT(ring(1).cycles_a_round(), load_model("h100").l2.latency);
  EXPECT_LT(ring(2).cycles_a_round(), 0.7 * ring(1).cycles_a_round());
  EXPECT_EQ(ring(1).on_h100().traffic.l2_to_l1, 64 * 1024U);
}

TEST(CopyEngine, ExplainsABoxWithItsSwizzle) {
  const Loop store{.body = "@%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%data, {0, 0}], [%s];",
                   .rounds = 1,
                   .argument = "tensormap(f16[64,256], box=[16,64], swizzle=128)"};
  const std::vector<CapturedAccess> sites = capture_accesses(*store.workload());
  ASSERT_EQ(sites.size(), 2U);
  EXPECT_EQ(explain(sites[0], load_model("h100")).actual, 16U);
  const Explanation box = explain(sites[1], load_model("h100"));
  ASSERT_EQ(box.box.size(), 8U);
  for (unsigned row = 0; row < 8; ++row) EXPECT_EQ(box.box[row].pieces.at(row), row * 128);
}

// Machine code gives each lane a turn of a loop.
TEST(Mbarriers, MayBeInitialisedByALaneEach) {
  const Loop loop{.body =
                      "mbarrier.arrive.shared.b64 _, [%r0]; and.b32 %r1, %i, 1;"
                      "W: mbarrier.try_wait.parity.shared.b64 %p, [%r0], %r1; @!%p bra W;",
                  .rounds = 2,
                  .threads = 4,
                  .before = "mov.u32 %r0, landed; mad.lo.u32 %r0, %t, 8, %r0; mbarrier.init.shared.b64 [%r0], 1;",
                  .machine_code = true};
  EXPECT_NO_THROW(static_cast<void>(loop.on_h100()));
}

TEST(Clusters, LieWithinAGroupOfSms) {
  const GpuModel gpu = load_model("h100");
  for (const auto& [size, clusters] : {std::pair{2U, 66U}, {4, 30}, {8, 15}, {9, 9}, {16, 7}})
    EXPECT_EQ(resident_blocks(gpu, 1, size), size * clusters) << size;
}

TEST(Clusters, ALoadFromAnotherBlockTakesItsLatency) {
  const std::string meet = "barrier.cluster.arrive; barrier.cluster.wait;";
  const Loop chase{.body = "ld.shared::cluster.u32 %r0, [%r0];",
                   .threads = 1,
                   .blocks = 2,
                   .cluster = 2,
                   .before =
                       "mov.u32 %r1, %cluster_ctarank; mapa.shared::cluster.u32 %r0, %s, %r1; st.shared.u32 [%s], %r0;"
                       "xor.b32 %r1, %r1, 1; mapa.shared::cluster.u32 %r0, %s, %r1;" +
                       meet,
                   .after = meet + "st.global.u32 [%data], %r0;"};
  EXPECT_NEAR(chase.cycles_a_round(), load_model("h100").cluster.latency, 30);
}

}  // namespace
}  // namespace warpcast
