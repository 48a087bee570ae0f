#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "tests/traces/exec/harness.hpp"

namespace warpcast::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Lane = std::uint32_t;

constexpr Address out = Address{1} << 32, in = Address{2} << 32;
// Stores to the word of `extra` that %r1 names, which makes %r1 visible in the trace.
const std::string show = "mad.wide.u32 %rd8, %r1, 4, %extra; st.global.b32 [%rd8], 0;";

Words shown(const Traced& traced, std::size_t block = 0) {
  const Access access = traced.accesses(block, 0, Space::global, Op::store).back();
  LaneAddresses lanes;
  expand(access, traced.blocks[block][0].words.data(), lanes);
  return for_each_thread(32, [&](Lane n) { return (lanes[n] & 0xFFFFFFFF) / 4; });
}

TEST(Trace, RegionsAndMessagesUseTheAuthorsNames) {
  Scenario scenario;
  scenario.add(".shared .b32 _ZZ1kPfE4tile[8]; st.shared.b32 [_ZZ1kPfE4tile], 0; st.global.b32 [_ZN2ns5tableE+16], 0;",
               32, 1, ".global .b32 _ZN2ns5tableE[4];");
  const auto workload = scenario.workload();
  const auto kernel = std::get<0>(*workload->next());
  std::vector<std::string> names;
  for (const Region& region : kernel->info().regions) names.push_back(region.name);
  EXPECT_THAT(names, ::testing::IsSupersetOf({"tile", "table"}));
  EXPECT_THAT(scenario.error(), HasSubstr("buffer 'table'"));
}

TEST(Trace, AddressesTakeTheSimplestForm) {
  const Traced traced = trace_next(
      *Scenario("st.global.b32 [%mine+8], 0; and.b32 %r2, %t, 3; setp.eq.u32 %p1, %r2, 1; shr.u32 %r3, %t, 2;"
                "mad.wide.u32 %rd1, %r3, 16, %in; @%p1 st.global.b32 [%rd1], 0; st.global.b32 [%rd1+1024], 0;"
                "selp.b64 %rd2, %in, %out, %p1; st.global.b32 [%rd2], 0;",
                64, 2)
           .workload());
  const std::vector<Access> stores = traced.accesses(1, 1, Space::global, Op::store);
  ASSERT_EQ(stores.size(), 4);
  EXPECT_EQ(std::tuple(stores[0].form, stores[0].base, stores[0].stride),
            std::tuple(Access::Form::strided, out + 96 * 4 + 8, 4));
  EXPECT_EQ(std::tuple(stores[1].form, stores[1].base, stores[1].stride, stores[1].active),
            std::tuple(Access::Form::strided, in + 124, 4, 0x22222222U));
  EXPECT_EQ(stores[2].form, Access::Form::offsets);
  EXPECT_EQ(stores[3].form, Access::Form::listed);
  LaneAddresses lanes;
  expand(stores[2], traced.blocks[1][1].words.data(), lanes);
  EXPECT_EQ(lanes[31], in + 1024 + 15 * 16);
  expand(stores[3], traced.blocks[1][1].words.data(), lanes);
  EXPECT_EQ(std::pair(lanes[4], lanes[5]), std::pair(out, in));
  EXPECT_TRUE(traced.concurrent);
}

TEST(Trace, PatternsGiveTheSameAddressesAsLanes) {
  Scenario scenario(
      "shr.u32 %r2, %t, 3; and.b32 %r3, %t, 7; add.u32 %r2, %r2, %b; ld.global.b32 %r4, [%in]; mad.lo.u32 %r1, %r2, "
      "%r4, %r3; add.u32 %r1, %r1, 900;" +
          show,
      32, 3);
  for (const Lane width : {8U, 100U, 0U, 0U - 100})
    EXPECT_EQ(shown(trace_next(*scenario.fill(1, {width}).workload()), 2),
              for_each_thread(32, [&](Lane n) { return 900 + (2 + n / 8) * width + n % 8; }));
  EXPECT_THAT(scenario.fill(1, {0U - 400}).error(), HasSubstr("thread (24,0,0) of block (0,0,0) is out of bounds"));
  EXPECT_THAT(scenario.fill(1, {100'000}).error(), HasSubstr("thread (24,0,0) of block (0,0,0) is out of bounds"));
}

TEST(Trace, DataThatSteersNothingIsNeverRead) {
  Scenario scenario(
      "ld.global.b32 %r1, [%input]; mad.wide.u32 %rd1, %r1, 4, %extra; ld.global.b32 %r2, [%rd1]; st.global.b32 "
      "[%mine], %r2;");
  scenario.work.buffers[2].fill = [](std::uint64_t, std::span<std::byte>) { ADD_FAILURE() << "read"; };
  EXPECT_THAT(trace_next(*scenario.workload()).notes, HasSubstr("unfilled buffer 'in'"));
  EXPECT_THAT(trace_next(*scenario.fill(1, {1}).workload()).notes, ::testing::Not(HasSubstr("unfilled")));
  const std::vector<BufferUse> uses = buffer_uses(scenario.work);
  EXPECT_TRUE(uses[0].written && !uses[0].steers && uses[1].steers && !uses[1].written && !uses[2].steers);
}

TEST(Trace, LivenessFlowsThroughSharedAndLocalMemoryAndPointers) {
  Scenario scenario(
      ".shared .b32 s[32]; .local .b32 l[4]; ld.global.b64 %rd1, [%out]; ld.global.b32 %r2, [%rd1]; add.u32 %r2, %r2, "
      "%t;"
      "mov.u32 %r3, s; mad.lo.u32 %r4, %t, 4, %r3; st.shared.b32 [%r4], %r2; bar.sync 0; ld.shared.b32 %r2, [s+12];"
      "mov.u64 %rd2, l; mad.wide.u32 %rd2, %b, 4, %rd2; st.local.b32 [%rd2], %r2; ld.local.b32 %r1, [l];" +
      show);
  scenario.fill(1, {5, 60}).work.buffers[0].references = {{.index = 1, .addend = 4}};
  EXPECT_EQ(shown(trace_next(*scenario.workload())), Words(32, 63));
}

TEST(Trace, LaterLaunchesSeeStoresOfSkippedBlocksAndCopiesUntilARewind) {
  Scenario scenario("ld.global.b32 %r1, [%mine]; add.u32 %r1, %r1, %id; st.global.b32 [%mine], %r1;", 32, 4);
  scenario.work.steps.emplace_back(Copy{.from = 0, .to = 1, .from_offset = 128, .bytes = 128});
  scenario.add("ld.global.b32 %r1, [%input];" + show);
  const std::unique_ptr<Workload> workload = scenario.workload();
  for (int run = 0; run < 2; ++run) {
    EXPECT_TRUE(trace_next(*workload, /*step=*/3).concurrent);
    const Transfer transfer = std::get<Transfer>(workload->next().value());
    EXPECT_EQ(std::tuple(transfer.from, transfer.to, transfer.bytes), std::tuple(out + 128, in, 128));
    EXPECT_EQ(shown(trace_next(*workload)), for_each_thread(32, [](Lane n) { return 32 + n; }));
    EXPECT_FALSE(workload->next());
    workload->rewind();
  }
}

TEST(Trace, GeneratedDataPastTheMemoryLimitIsMadeAgain) {
  Scenario scenario("mad.wide.u32 %rd1, %id, 0x1000004, %in; ld.global.b32 %r1, [%rd1];" + show, 32, 8);
  scenario.fill(1, {1, 2}).work.buffers[1].bytes = std::uint64_t{4} << 30;
  scenario.options.limits.memory_bytes = 1 << 16;
  EXPECT_EQ(shown(trace_next(*scenario.workload()), 7), for_each_thread(32, [](Lane n) { return 1 + n % 2; }));
}

TEST(Trace, LongBlocksComeInChunksOnAnyThread) {
  Scenario scenario("mov.b32 %r2, 0; L: ld.global.b32 %r1, [%input]; add.u32 %r1, %r1, %r2;" + show +
                        "bar.sync 0; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 1000; @%p1 bra L;",
                    64, 8);
  const auto kernel = std::get<0>(scenario.fill(1, {3, 1, 4}).workload()->next().value());
  std::atomic<std::size_t> accesses = 0, largest = 0;
  const auto pull = [&](std::uint64_t first) {
    std::vector<WarpTrace> warps(2);
    for (std::uint64_t block = first; block < 8; block += 2) {
      const std::unique_ptr<BlockStream> stream = kernel->open(block);
      for (bool more = true; more;) {
        more = stream->next(warps);
        accesses += warps[1].accesses.size();
        largest = std::max<std::size_t>(largest, warps[0].accesses.size() + warps[0].segments.size());
      }
    }
  };
  std::thread other(pull, 1);
  pull(0);
  other.join();
  EXPECT_EQ(accesses, 8 * 3000);
  EXPECT_LT(largest, 2 * chunk_events);
}

TEST(Trace, TexelsAreThoseBeforeTheAddressMode) {
  Scenario scenario(
      "cvt.rn.f32.u32 %r5, %t; tex.2d.v4.f32.f32 {%r1, %r2, %r3, %r4}, [%in, {%r5, 2.5}]; st.global.b32 [%mine], %r1;");
  scenario.bind_image({.image = {.filtered = true, .width = 8, .height = 8}});
  const Traced traced = trace_next(*scenario.workload());
  EXPECT_EQ(traced.blocks[0][0].words, for_each_thread(64, [](Lane n) { return n < 32 ? n - 1 : 2; }));
  EXPECT_EQ(traced.blocks[0][0].accesses[0].flags, 32) << "no lane gives weight to the second row";
}

TEST(Trace, LanesThatComeApartToABarrierArriveOnce) {
  const Traced traced = trace_next(
      *Scenario(
           "setp.lt.u32 %p1, %t, 7; @%p1 bra A; barrier.sync 1; st.global.b32 [%mine], 1; bra E; A: barrier.sync 1; E:",
           64)
           .workload());
  EXPECT_EQ(std::ranges::count_if(traced.blocks[0][0].accesses,
                                  [](const Access& access) { return access.base == 1 && access.active != 0; }),
            1);
}

const std::string work_queue =
    "L: setp.eq.u32 %p1, %t, 0; @%p1 atom.global.add.u32 %r1, [%out], 1; shfl.sync.idx.b32 %r1, %r1, 0, 31, -1;"
    "setp.ge.u32 %p2, %r1, 6000; @%p2 ret;" +
    show + "bra L;";

TEST(Order, BlocksShareAWorkQueueEvenlyWhateverIsPulled) {
  Scenario scenario(work_queue, 32, 20);
  const Traced traced = trace_next(*scenario.workload());
  EXPECT_FALSE(traced.concurrent);
  for (std::size_t block = 0; block < 20; ++block)
    EXPECT_EQ(traced.accesses(block, 0, Space::global, Op::store).size(), 300);
  EXPECT_EQ(shown(trace_next(*scenario.workload(), /*step=*/7), 14), shown(traced, 14));
  scenario.options.portable = true;
  EXPECT_EQ(trace_next(*scenario.workload(), 1, /*backwards=*/true).flattened(), traced.flattened());
}

const std::string spin = "L: ld.volatile.global.u32 %r1, [%out]; setp.eq.u32 %p2, %r1, 0; @%p2 bra L;";

TEST(Order, ASpinWaitIsOneEventThatNamesItsWriter) {
  for (const Lane writer : {0, 2}) {
    const Traced traced = trace_next(
        *Scenario("setp.eq.u32 %p1, %b, " + std::to_string(writer) + "; @%p1 st.volatile.global.u32 [%out], 1;" + spin,
                  32, 3)
             .workload());
    const std::vector<Access> polls = traced.accesses(1, 0, Space::global, Op::load);
    ASSERT_EQ(polls.size(), 1);
    EXPECT_EQ(polls[0].flags, Access::waits);
    ASSERT_EQ(traced.blocks[1][0].waits.size(), 1);
    EXPECT_EQ(std::pair(traced.blocks[1][0].waits[0].block, traced.blocks[1][0].waits[0].signal),
              std::pair(std::uint64_t{writer}, 0U));
    EXPECT_EQ(traced.accesses(writer, 0, Space::global, Op::store).at(0).flags, Access::signals);
    EXPECT_TRUE(traced.blocks[writer][0].waits.empty());
  }
}

TEST(Order, AllBlocksWaitForTheLastArrivalOfTheSamePhase) {
  const Traced traced = trace_next(*Scenario("mov.b32 %r2, 0; P: add.u32 %r2, %r2, 5; red.global.add.u32 [%out], 1;"
                                             "L: ld.acquire.gpu.global.u32 %r1, [%out]; setp.lt.u32 %p1, %r1, %r2; "
                                             "@%p1 bra L; setp.lt.u32 %p1, %r2, 15; @%p1 bra P;",
                                             1, 5)
                                        .workload());
  std::array<std::vector<std::uint64_t>, 3> writers;
  for (const std::vector<WarpTrace>& block : traced.blocks)
    for (const Wait& wait : block[0].waits) writers.at(wait.signal).push_back(wait.block);
  for (const std::vector<std::uint64_t>& phase : writers) EXPECT_EQ(phase, std::vector(4, phase.at(0)));
}

TEST(Faults, WaitsThatCannotEndAreDeadlocks) {
  const auto deadlock = AllOf(HasSubstr("k.ptx:2"), HasSubstr("deadlock"), HasSubstr("inter-block-wait"));
  EXPECT_THAT(Scenario(spin, 64, 3).error(), deadlock);
  EXPECT_THAT(Scenario(spin + "st.global.u32 [%out], 1;", 64, 3).error(), deadlock);
  EXPECT_THAT(Scenario("shr.u32 %r1, %t, 5; bar.sync %r1, 64;", 64).error(),
              HasSubstr("deadlock: warp 0 of block (0,0,0) waits at a barrier"));
}

TEST(Faults, BadAccessesNameLineThreadAndBuffer) {
  EXPECT_THAT(Scenario("\nld.global.b32 %r1, [%input+1048320]; st.global.b32 [%mine], %r1;", 40, 2).error(),
              HasSubstr("k.ptx:3: thread (24,0,0) of block (1,0,0) is out of bounds: it reads 4 bytes at byte 1048576 "
                        "of buffer 'in'"));
  EXPECT_THAT(Scenario("st.global.b32 [%mine+-4], 0;").error(), HasSubstr("writes 4 bytes at byte -4 of buffer 'out'"));
  EXPECT_THAT(Scenario("st.global.b64 [%mine], 0;").error(),
              HasSubstr("thread (1,0,0) of block (0,0,0) makes a misaligned access"));
  EXPECT_THAT(Scenario("mul.lo.u32 %r1, %t, %t; mad.wide.u32 %rd1, %r1, 2, %out; st.global.b32 [%rd1], 0;").error(),
              HasSubstr("misaligned"));
  EXPECT_THAT(Scenario("mov.b64 %rd1, 0; st.b32 [%rd1], 0;").error(), HasSubstr("address 0x0, which is in no buffer"));
  EXPECT_THAT(
      Scenario(".shared .b32 tile[8]; mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 4, %r1; st.shared.b32 [%r1], 0;").error(),
      AllOf(HasSubstr("thread (8,0,0)"), HasSubstr("shared memory (near 'tile')")));
  EXPECT_THAT(Scenario("tex.1d.v4.f32.s32 {%r1, %r2, %r3, %r4}, [%in, {%t}];").error(),
              HasSubstr("texture or surface object"));
  EXPECT_THAT(Scenario("setp.eq.u32 %p1, %t, 9; @%p1 trap;").error(),
              HasSubstr("thread (9,0,0) of block (0,0,0) executes a trap"));
}

TEST(Faults, LimitsNameTheirFlags) {
  Scenario endless("L: st.global.b32 [%mine], 0; bra L;", 64, 100);
  endless.options.limits.warp_instructions = 100'000;
  EXPECT_THAT(endless.error(),
              AllOf(HasSubstr("k.ptx:2"), HasSubstr("endless loop"), HasSubstr("--max-warp-instructions")));
  endless.options.limits.launch_instructions = 1000;
  EXPECT_THAT(endless.error(), HasSubstr("--max-instructions"));
  Scenario hungry(work_queue, 32, 20);
  hungry.options.limits.memory_bytes = 5000;
  EXPECT_THAT(hungry.error(), HasSubstr("--max-memory"));
}

TEST(Modifiers, ThatAnInstructionDoesNotHaveAreRefused) {
  for (const std::string statement :
       {"ld.global.L2::512B.b32 %r1, [%in]", "st.global.nc.b32 [%out], %t", "st.global.L2::128B.b32 [%out], %t",
        "sub.relu.s32 %r1, %t, %b", "add.cg.u32 %r1, %t, %b", "popc.sat.b32 %r1, %t", "fence.everything",
        "nanosleep.long.u32 5", "atom.global.add.L1::evict_last.u32 %r1, [%out], 1",
        "createpolicy.fractional.L2::sticky.b64 %rd1"})
    EXPECT_THAT(Scenario(statement + ";" + show).error(), HasSubstr("has the modifier")) << statement;
}

TEST(Modifiers, ThatTheTimingLeavesOutAreNamed) {
  const auto notes = [](const std::string& statement) {
    return trace_next(*Scenario(statement + ";").workload()).notes;
  };
  EXPECT_THAT(notes("discard.global.L2 [%in], 128"), HasSubstr("discard"));
  EXPECT_THAT(notes("griddepcontrol.wait"), HasSubstr("griddepcontrol"));
  EXPECT_THAT(notes("fence.acq_rel.sys"), HasSubstr("whole system"));
  EXPECT_THAT(notes("st.mmio.relaxed.sys.global.b32 [%mine], 0"), HasSubstr(".mmio"));
  EXPECT_THAT(notes("nanosleep.u32 %t"), HasSubstr("100 ns"));
  EXPECT_EQ(notes("fence.sc.gpu; nanosleep.u32 20; ld.global.L1::evict_last.L2::256B.b32 %r1, [%in]"),
            notes("mov.b32 %r1, 0"));
}

TEST(Faults, WhatIsNotSupportedIsRefusedByName) {
  EXPECT_THAT(Scenario("frobnicate.b32 %r1, %r2;").error(), AllOf(HasSubstr("k.ptx:2"), HasSubstr("frobnicate")));
  EXPECT_THAT(Scenario("tcgen05.fence::before_thread_sync;").error(), HasSubstr("tcgen05"));
  EXPECT_THAT(Scenario("add.sideways.u32 %r1, %t, 1;" + show).error(), HasSubstr(".sideways"));
}

}  // namespace
}  // namespace warpcast::testing
