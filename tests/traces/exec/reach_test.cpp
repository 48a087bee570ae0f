// Code that no thread reaches, loops that only seem endless, and waits for copies.
#include <gmock/gmock.h>

#include <cstring>

#include "tests/traces/exec/harness.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;

TEST(Unreached, CodeIsOnlyRefusedWhenAThreadComesToIt) {
  for (const std::string statement :
       {"call missing, ();", "tcgen05.fence::before_thread_sync;", "frobnicate.b32 %r1, 7;",
        "vset.u32.u32.lt %r1, %t, 7;", "cvt.rs.f16x2.f32 %r1, %t, %t, %t;"}) {
    const auto error = [&](std::uint32_t threads) {
      Scenario scenario;
      scenario.add("setp.lt.u32 %p1, %t, 32; @%p1 bra GO;" + statement +
                       "st.global.b32 [%mine], %r1; st.global.b64 [%out], %rd1; GO: mad.wide.u32 %rd2, %t, 7, %out;"
                       "st.global.b8 [%rd2], 7;",
                   threads, 1, ".extern .func missing();");
      return scenario.error();
    };
    EXPECT_EQ(error(32), "no error") << statement;
    EXPECT_THAT(error(33), HasSubstr("k.ptx:2")) << statement;
  }
}

// The third argument is this number, and no pointer.
Traced traced_with(const std::string& body, std::uint64_t number) {
  Scenario scenario;
  Argument& argument = scenario.add(body, 32, 4).arguments[2];
  argument.references.clear();
  std::memcpy(argument.bytes.data(), &number, sizeof number);
  return trace_next(*scenario.workload());
}

TEST(Unreached, LoadsDoNotMakeBlocksDependOnOneAnother) {
  const std::string use =
      "GO: setp.eq.u32 %p2, %r1, 0; @%p2 bra END; red.global.add.u32 [%input], %t; END: st.global.b32 [%mine], 0;";
  const std::string start = "mov.u32 %r1, 0; setp.eq.u64 %p1, %extra, 0;";
  EXPECT_TRUE(traced_with(start + "@%p1 bra GO; ld.global.u64 %rd1, [%extra]; ld.u32 %r1, [%rd1]; membar.gl;" + use, 0)
                  .concurrent);
  const std::string optional = start + "@!%p1 ld.global.u32 %r1, [%mine];" + use;
  const Traced without = traced_with(optional, 0), with = traced_with(optional, 1);
  EXPECT_TRUE(without.concurrent);
  EXPECT_FALSE(with.concurrent);
  EXPECT_EQ(without.blocks[1][0].accesses.size(), with.blocks[1][0].accesses.size());
  EXPECT_TRUE(
      traced_with(
          "mov.u32 %r1, 0; mov.u32 %r2, %ctaid.z; setp.eq.u32 %p1, %r2, 0; @!%p1 ld.global.u32 %r1, [%mine];" + use, 0)
          .concurrent);
}

TEST(Unreached, IsNotClaimedOfWhatALaterTurnReaches) {
  EXPECT_EQ(Scenario("mov.u32 %r1, 0; L: .pragma \"nounroll\"; setp.eq.u32 %p1, %r1, 2; @%p1 st.global.b32 [%out], 9;"
                     "add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, 3; @%p2 bra L;")
                .outputs(1)[0],
            9);
}

// %r8 holds a zero that lowering cannot see.
std::string long_loop_error(const std::string& body) {
  Scenario scenario("ld.global.u32 %r8, [%in]; mov.u32 %r1, %r8; mov.u32 %r2, %r8; cvt.u64.u32 %rd1, %r8;" + body);
  scenario.options.limits = {.warp_instructions = 2000, .launch_instructions = 3'000'000};
  return scenario.error();
}

TEST(Loops, ThatCountAreNeverEndless) {
  for (const char* body : {
           "L: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 20000; @%p1 bra L;",
           "add.u32 %r1, %r1, 20000; L: sub.u32 %r1, %r1, 4; setp.ne.u32 %p1, %r1, 0; @%p1 bra L;",
           "sub.u32 %r1, %r1, 20000; L: add.u32 %r1, %r1, 1; setp.eq.u32 %p1, %r1, 0; @!%p1 bra L;",
           "add.u32 %r3, %t, 1; L: add.u32 %r1, %r1, %r3; setp.le.s32 %p1, %r1, 20000; @%p1 bra L;",
           "L: setp.ge.u64 %p1, %rd1, 80000; @%p1 bra E; add.u64 %rd1, %rd1, 4; setp.eq.u32 %p2, %r8, 1; @%p2 bra E;"
           "st.global.b32 [%mine], 0; bra L; E:",
           "L: add.f32 %r1, %r1, 0f3F800000; setp.lt.f32 %p1, %r1, 0f46800000; @%p1 bra L;",
           "O: mov.u32 %r2, %r8; I: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 400; @%p1 bra I;"
           "add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, 400; @%p2 bra O;",
           // The inner loop does not count, but is short.
           "O: add.u32 %r1, %r1, 1; mov.u32 %r2, %r1; I: brev.b32 %r3, %r2; shr.u32 %r2, %r2, 1; setp.lt.s32 %p1, %r3, "
           "0;"
           "@%p1 bra I; setp.lt.u32 %p2, %r1, 9000; @%p2 bra O;",
       })
    EXPECT_EQ(long_loop_error(body), "no error") << body;
}

TEST(Loops, ThatOnlySeemToCountAreEndless) {
  for (const char* body : {
           "L: add.u32 %r1, %r1, %r8; setp.lt.u32 %p1, %r1, 5; @%p1 bra L;",
           "L: add.u32 %r1, %r1, 2; setp.ne.u32 %p1, %r1, 9001; @%p1 bra L;",
           "L: add.u32 %r1, %r1, 1; and.b32 %r1, %r1, 255; setp.lt.u32 %p1, %r1, 300; @%p1 bra L;",
           "O: mov.u32 %r2, %r8; I: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 400; @%p1 bra I; bra O;",
           "O: add.u32 %r1, %r1, 1; I: setp.eq.u32 %p1, %r1, 900; @%p1 bra I; setp.lt.u32 %p2, %r1, 9000; @%p2 bra O;",
           // A cycle with two ways in.
           "setp.eq.u32 %p1, %r8, 1; @%p1 bra B; A: st.global.b32 [%mine], 0; B: st.global.b32 [%mine], 1; bra A;",
       })
    EXPECT_THAT(long_loop_error(body), HasSubstr("--max-warp-instructions")) << body;
}

TEST(Mbarriers, AWaitNamesEveryOtherWarpsArrivalAndItsOwnCopies) {
  const auto waited_for = [](const std::string& arrive) {
    const Traced traced = trace_next(
        *Scenario(".shared .b64 done; .shared .b32 cells[96]; mov.u32 %r1, cells; mad.lo.u32 %r1, %t, 4, %r1;"
                  "setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [done], 96; bar.sync 0;"
                  "cp.async.ca.shared.global [%r1], [%input], 4;" +
                      arrive + "W: mbarrier.try_wait.parity.shared.b64 %p2, [done], 0; @!%p2 bra W;",
                  96)
             .workload());
    Words warps;
    for (const Wait& wait : traced.blocks[0][1].waits) warps.push_back(wait.warp);
    std::ranges::sort(warps);
    return warps;
  };
  const std::string arrive = "mbarrier.arrive.shared.b64 _, [done];";
  EXPECT_EQ(waited_for(arrive), (Words{0, 2}));
  EXPECT_EQ(waited_for("cp.async.mbarrier.arrive.noinc.shared.b64 [done];"), (Words{0, 1, 2}));
  EXPECT_EQ(waited_for("cp.async.mbarrier.arrive.shared.b64 [done];" + arrive), (Words{0, 0, 1, 2, 2}));
}

}  // namespace
}  // namespace warpcast::testing
