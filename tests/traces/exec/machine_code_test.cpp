// What a trace made from real machine code holds, and what it costs to make.
#include "tests/helpers/machine_code.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/helpers/paths.hpp"
#include "tests/traces/exec/harness.hpp"
#include "traces/exec/plan.hpp"
#include "traces/input.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class RealCode : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!has_machine_tools()) GTEST_SKIP() << "needs ptxas and nvdisasm";
  }
};

// The instructions that a warp issued, of those whose text has this in it.
std::vector<Instruction> issued(const Traced& traced, std::string_view text = "", std::size_t warp = 0) {
  std::vector<Instruction> found;
  for (const SegmentId segment : traced.blocks[0][warp].segments)
    for (const Instruction& instruction : traced.program->segments[segment].instructions)
      if (traced.program->listing[instruction.encoding.value_or(Encoding{}).address / Encoding::bytes].find(text) !=
          std::string::npos)
        found.push_back(instruction);
  return found;
}

// The listing says `to` where it first said `from`.
Scenario edited(Scenario scenario, const std::string& from, const std::string& to) {
  Launch& launch = std::get<Launch>(scenario.work.steps[0]);
  MachineCode code = *launch.machine_code;
  code.listing.replace(code.listing.find(from), from.size(), to);
  launch.machine_code = std::make_shared<const MachineCode>(std::move(code));
  return scenario;
}

const std::string squaring =
    "ld.global.nc.f32 %r1, [%input];\nfma.rn.f32 %r1, %r1, %r1, %r1;\nst.global.f32 [%mine], %r1;";

TEST_F(RealCode, EachInstructionIsIssuedWithItsEncodingLineAndUnit) {
  const Traced traced = trace_next(*Scenario(squaring).compiled().workload());
  EXPECT_EQ(traced.program->architecture, "sm_90a");
  const std::vector<Instruction> all = issued(traced);
  for (std::uint32_t n = 0; n < all.size(); ++n)
    EXPECT_EQ(all[n].encoding.value_or(Encoding{}).address, n * Encoding::bytes);
  EXPECT_EQ(traced.program->listing[all.size() - 1], "EXIT");
  EXPECT_EQ(traced.program->segments[0].input_instructions, all.size());

  const Instruction load = issued(traced, "LDG").at(0), square = issued(traced, "FFMA").at(0);
  const Encoding loading = load.encoding.value_or(Encoding{}), squared = square.encoding.value_or(Encoding{});
  EXPECT_EQ(std::tuple(load.unit, load.width, load.hint), std::tuple(Unit::memory, 4, CacheHint::read_only));
  EXPECT_EQ(square.unit, Unit::fma);
  EXPECT_EQ(square.reads, load.writes);
  EXPECT_THAT(squared.sources, ::testing::Each(load.writes.at(0)));
  EXPECT_EQ(squared.waits, 1 << loading.write_counter);
  EXPECT_EQ(traced.program->lines.at(square.line).text, "fma.rn.f32 %r1, %r1, %r1, %r1;");
  EXPECT_EQ(all[0].encoding.value_or(Encoding{}).constant, 0x28U);
  EXPECT_EQ(traced.accesses(0, 0, Space::global, Op::store).at(0).stride, 4);
}

TEST_F(RealCode, WhatHasNoMeaningFallsBackByNameUnlessItIsRequired) {
  const Scenario compiled = Scenario(squaring).compiled();
  for (const char* unknown : {"FANCY ", "FFMA.ODD ", "FFMA R0, R1.ODD, ", "FFMA R9, "}) {
    Scenario scenario = edited(compiled, "FFMA ", unknown);
    EXPECT_THAT([&] { trace_next(*scenario.workload()); },
                ThrowsMessage<MissingError>(AllOf(HasSubstr(unknown), HasSubstr("--code ptx"))));
    std::get<Launch>(scenario.work.steps[0]).machine_code_required = false;
    const Traced traced = trace_next(*scenario.workload());
    EXPECT_EQ(traced.program->architecture, "");
    EXPECT_THAT(traced.notes, AllOf(HasSubstr("The PTX of 'k' was timed"), HasSubstr(unknown)));
  }
}

TEST_F(RealCode, LanesMeetAfterBsyncAndEachSideIssuesItsOwn) {
  const Traced traced =
      trace_next(*Scenario("and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; @%p1 bra JOIN;"
                           "L: .pragma \"nounroll\"; red.global.add.u32 [%input], %t; add.u32 %r1, %r1, 1;"
                           "setp.lt.u32 %p1, %r1, %t; @%p1 bra L;"
                           "JOIN: atom.global.add.u32 %r2, [%mine], 1; st.global.b32 [%mine], %r2;",
                           4)
                      .compiled()
                      .workload());
  // The even lanes, lane 1 after one turn, and lane 3 after two.
  EXPECT_EQ(issued(traced, "BSYNC").size(), 3U);
  EXPECT_EQ(issued(traced, "RED").size(), 2U);
  EXPECT_EQ(issued(traced, "EXIT").size(), 1U);
  EXPECT_EQ(traced.accesses(0, 0, Space::global, Op::store).at(0).active, 0xFU);
}

// Before sm_90 they meet in a subroutine, and from then on between WARPSYNC.COLLECTIVE and ENDCOLLECTIVE.
TEST_F(RealCode, LanesAtDifferentInstructionsMakeOneExchange) {
  const Scenario scenario(
      "and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; @%p1 bra EVEN; red.global.add.u32 [%input], 1;"
      "shfl.sync.bfly.b32 %r2, %t, 1, 31, -1; st.global.b32 [%mine], %r2; ret;"
      "EVEN: add.u32 %r3, %t, 100; shfl.sync.bfly.b32 %r2, %r3, 3, 31, -1; red.global.add.u32 [%mine], %r2;");
  const Words wanted = for_each_thread(32, [](unsigned n) { return n % 2 == 0 ? n ^ 3 : 100 + (n ^ 1); });
  for (const std::string& gpu : tested_gpus()) EXPECT_EQ(scenario.compiled(gpu).outputs(32), wanted) << gpu;
}

TEST_F(RealCode, DivisionTakesItsSlowPathWhenTheDataDoes) {
  Scenario scenario =
      Scenario("ld.global.f32 %r1, [%input];\ndiv.rn.f32 %r1, 3.0, %r1; st.global.f32 [%mine], %r1;", 64).compiled();
  const Words divisors = for_each_thread(64, [](unsigned n) { return n == 40 ? 1 : 0x40000000; });
  const Traced traced = trace_next(*scenario.fill(1, divisors).workload());
  EXPECT_EQ(issued(traced, "RET", 0).size(), 0U);
  EXPECT_EQ(traced.program->lines.at(issued(traced, "RET", 1).at(0).line).line, 3U);
  EXPECT_EQ(scenario.outputs(64), for_each_thread(64, [](unsigned n) { return n == 40 ? 0x7F800000 : 0x3FC00000; }));
}

TEST_F(RealCode, DividingInPlaceLeavesBlocksIndependentAndSeesTheirOwnWrites) {
  const Scenario scenario(
      "setp.eq.u32 %p1, %t, 8; selp.b32 %r1, 0, 0x40000000, %p1; st.global.b32 [%mine], %r1; bar.sync 0;"
      "xor.b64 %rd1, %mine, 128; ld.global.f32 %r1, [%rd1]; div.rn.f32 %r1, 3.0, %r1; bar.sync 0;"
      "st.global.f32 [%mine], %r1;",
      64, 4);
  const Traced traced = trace_next(*scenario.compiled().workload());
  EXPECT_TRUE(traced.concurrent);
  EXPECT_EQ(issued(traced, "RET", 0).size(), 0U);
  EXPECT_EQ(issued(traced, "RET", 1).size(), 1U);
}

TEST_F(RealCode, ASharedFloatAtomicTurnsByItsAddressesAlone) {
  Scenario scenario =
      Scenario(
          ".shared .f32 sums[8]; and.b32 %r1, %t, 7; mov.u32 %r2, sums; mad.lo.u32 %r2, %r1, 4, %r2;"
          "st.shared.f32 [%r2], 0.0; bar.sync 0; ld.global.f32 %r3, [%input]; red.shared.add.f32 [%r2], %r3;"
          "bar.sync 0; ld.shared.f32 %r3, [%r2]; st.global.f32 [%mine], %r3;")
          .compiled();
  const std::vector<Instruction> swaps = issued(trace_next(*scenario.workload()), "ATOMS");
  ASSERT_EQ(swaps.size(), 4U);
  EXPECT_EQ(swaps[0].atomic, AtomicKind::compare_swap);
  EXPECT_FALSE(buffer_uses(scenario.work)[1].steers);
  OutputCaveats caveats;
  EXPECT_THAT(scenario.fill(1, {0x3F800000}).outputs(1, &caveats), ElementsAre(0x40800000));
  EXPECT_TRUE(caveats.reordered_floats);
}

TEST_F(RealCode, SpillsAreTracedButDoNotSteer) {
  std::string body = ".reg .b32 v<40>;", stores;
  for (int n = 0; n < 40; ++n) {
    body += text_of("ld.volatile.global.b32 v{}, [%{}+{}];\n", n, n == 20 ? "extra" : "input", 4 * n);
    stores = text_of("st.volatile.global.b32 [%mine+{}], v{};\n", 128 * n, n) + stores;
  }
  Scenario scenario(body + stores + "mad.wide.u32 %rd1, v20, 4, %out; st.global.b32 [%rd1], %t;");
  auto& module = std::get<Launch>(scenario.work.steps[0]).module;
  module = std::make_shared<ptx::Module>(
      ptx::parse(std::string(module->text).insert(module->text.find('{'), ".maxnreg 24 "), "k.ptx"));
  scenario = scenario.fill(1, for_each_thread(128, std::identity{})).fill(2, {9999}).compiled();
  const Traced traced = trace_next(*scenario.workload());
  EXPECT_GT(traced.accesses(0, 0, Space::local, Op::store).size(), 10U);
  EXPECT_GT(traced.accesses(0, 0, Space::local, Op::load).size(), 10U);
  EXPECT_FALSE(buffer_uses(scenario.work)[1].steers);
  EXPECT_TRUE(buffer_uses(scenario.work)[2].steers);
  EXPECT_EQ(scenario.outputs(64)[32 + 5], 6U);
}

TEST_F(RealCode, ALoadedIndexLeavesAStoreInItsOwnBuffer) {
  const Scenario scenario("ld.global.b32 %r1, [%input]; mad.wide.u32 %rd1, %r1, 4, %out; st.global.b32 [%rd1], %t;", 32,
                          4);
  EXPECT_TRUE(trace_next(*scenario.compiled().workload()).concurrent);
  EXPECT_FALSE(buffer_uses(scenario.compiled().work)[0].steers);
}

TEST_F(RealCode, ASpinWaitIsOneEventAndBoundsAreThoseOfTheKernelsOwnMemory) {
  Scenario scenario =
      Scenario(
          ".shared .align 16 .b32 flags[3]; setp.lt.u32 %p1, %t, 32; @%p1 bra W; ld.global.b32 %r4, [%in];"
          "mov.u32 %r5, flags; add.u32 %r5, %r5, %r4;\nst.volatile.shared.b32 [%r5], 1; ret;"
          "W: ld.volatile.shared.b32 %r1, [flags]; setp.eq.u32 %p2, %r1, 0; @%p2 bra W;"
          "ld.shared.b32 %r1, [flags]; ld.shared.b32 %r2, [flags+4]; ld.shared.b32 %r3, [flags+8];"
          "mad.lo.u32 %r1, %r1, %r2, %r3; st.global.b32 [%mine], %r1;",
          64)
          .compiled();
  const Traced traced = trace_next(*scenario.workload());
  ASSERT_EQ(traced.blocks[0][0].waits.size(), 1U);
  EXPECT_EQ(traced.blocks[0][0].waits[0].warp, 1U);
  EXPECT_EQ(traced.accesses(0, 0, Space::global, Op::store).size(), 1U);
  EXPECT_THAT(scenario.fill(1, {4}).error(), HasSubstr("deadlock"));
  EXPECT_THAT(scenario.fill(1, {12}).error(),
              AllOf(HasSubstr("k.ptx:3"), HasSubstr("byte 12 of shared memory (near 'flags'), which has 12 bytes")));
  EXPECT_THAT(scenario.fill(1, {~3U}).error(), HasSubstr("byte -4 of shared memory"));
}

TEST_F(RealCode, AWaitAtAnMbarrierNamesEveryArrivalEvenWhereItIsAPlainWord) {
  const Scenario scenario(
      ".shared .b64 all; setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [all], 96; bar.sync 0;"
      "mbarrier.arrive.shared.b64 %rd1, [all];\nW: mbarrier.test_wait.shared.b64 %p2, [all], %rd1;\n@!%p2 bra W;"
      "st.global.b32 [%mine], %t;",
      96);
  for (const char* gpu : {"8.0", "9.0"})
    EXPECT_THAT(trace_next(*scenario.compiled(gpu).workload()).blocks[0][0].waits,
                ::testing::UnorderedElementsAre(::testing::Field(&Wait::warp, 1U), ::testing::Field(&Wait::warp, 2U)))
        << gpu;
}

TEST_F(RealCode, ALoopThatNeverEndsIsNamed) {
  Scenario scenario =
      Scenario(
          "ld.global.b32 %r2, [%in]; mov.u32 %r1, 0;\nL: st.volatile.global.b32 [%mine], %r1; add.u32 %r1, %r1, %r2;"
          "setp.lt.u32 %p1, %r1, 20000; @%p1 bra L;")
          .compiled();
  scenario.options.limits.warp_instructions = 2000;
  EXPECT_THAT(scenario.error(), AllOf(HasSubstr("k.ptx:3"), HasSubstr("endless loop")));
  EXPECT_EQ(scenario.fill(1, {1}).error(), "no error");
}

TEST_F(RealCode, ABulkCopyFeedsAWarpgroupsProductInEachBlockOfACluster) {
  Scenario scenario;
  scenario
      .add(
          ".shared .align 1024 .b8 tile[4096]; .shared .b64 landed; mov.u32 %r1, tile; setp.eq.u32 %p1, %t, 0;"
          "@%p1 mbarrier.init.shared.b64 [landed], 1; barrier.cluster.arrive; barrier.cluster.wait;"
          "@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [landed], 4096; setp.eq.u32 %p3, %id, 128; mov.b16 %h1, 3;"
          "@%p3 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%r1], [%in], "
          "4096, [landed], %h1;"
          "W: mbarrier.try_wait.parity.shared.b64 %p2, [landed], 0; @!%p2 bra W;"
          "bfe.u32 %r2, %r1, 4, 14; cvt.u64.u32 %rd1, %r2; or.b64 %rd1, %rd1, 0x1000080000; add.u64 %rd2, %rd1, 128;"
          "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.s8 {%r4, %r5, %r6, %r7}, %rd1, %rd2, "
          "0;"
          "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; mad.wide.u32 %rd3, %id, 16, %out;"
          "st.global.v4.b32 [%rd3], {%r4, %r5, %r6, %r7}; barrier.cluster.arrive; barrier.cluster.wait;",
          128, 2)
      .cluster = {2};
  scenario.fill(1, for_each_thread(1024, [](unsigned n) { return n * 2654435761U; }));
  const Scenario compiled = scenario.compiled();
  EXPECT_EQ(compiled.outputs(1024), scenario.outputs(1024));
  const Traced traced = trace_next(*compiled.workload());
  const Instruction product = issued(traced, "IGMMA").at(0);
  EXPECT_EQ(std::tuple(product.queue, product.commits, product.shared_bytes),
            std::tuple(Queue::products, true, 72 * 32));
  EXPECT_THAT(traced.blocks[0][3].waits, Contains(::testing::Field(&Wait::block, 1U)));
}

TEST_F(RealCode, ASketchKeepsTheBoundsOfItsArrays) {
  const Input sketch = Input::from_text("shared f32 a[16]; shared f32 b[64]; store b[lane]; store a[lane]");
  EXPECT_THAT([&] { trace_next(*sketch.load({.code = CodeChoice::sass}, "9.0").workload()); },
              ThrowsMessage<InputError>(HasSubstr("element 16 of 'a'")));
}

struct Slice {
  std::size_t micro_ops = 0;
  std::vector<bool> steering;
  std::set<std::tuple<std::string, Space, Op>> sites;
};

Slice slice_of(const Case& work) {
  exec::Plan plan(work, {}, exec::Purpose::trace);
  const exec::Kernel& kernel = *plan.steps[0].binding->kernel;
  Slice slice{kernel.code_of(*plan.steps[0].run).ops.size(), plan.steers};
  for (const Site& site : kernel.lowered.program->sites) slice.sites.emplace(site.source(), site.space, site.op);
  return slice;
}

TEST_F(RealCode, SteersByTheSameBuffersAndAsFewOperationsAsThePtx) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  std::array<std::size_t, 2> totals{};
  for (const InputCase& one :
       Input::from_file(project_root() / "gpu/reference/apps.toml").cases({.code = CodeChoice::sass})) {
    Case work = *one.load("9.0").work;
    const Slice real = slice_of(work);
    std::get<Launch>(work.steps[0]).machine_code = nullptr;
    const Slice imitated = slice_of(work);
    EXPECT_EQ(real.steering, imitated.steering) << one.name;
    EXPECT_EQ(real.sites, imitated.sites) << one.name;
    totals[0] += real.micro_ops;
    totals[1] += imitated.micro_ops;
  }
  EXPECT_LT(totals[0], totals[1] * 3 / 2);
}

}  // namespace
}  // namespace warpcast::testing
