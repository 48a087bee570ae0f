// Where lanes meet again, and what they exchange while apart. tests/validate/live/divergence.cu shows the same on a
// GPU.
#include <gmock/gmock.h>

#include "tests/traces/exec/harness.hpp"

namespace warpcast::testing {
namespace {

using ::testing::ElementsAre;

// An atomic keeps its branch from being predicated.
const std::string side_work = "red.global.add.u32 [%input], %t;";
const std::string mark = "st.global.b32 [%mine], 0;";

std::string on_bit(unsigned bit, const std::string& predicate = "%p1") {
  return "and.b32 %r9, %t, " + std::to_string(1U << bit) + "; setp.ne.u32 " + predicate + ", %r9, 0;";
}

// The lanes of each request that `mark` makes.
std::vector<LaneMask> marked(const std::string& body) {
  std::vector<LaneMask> masks;
  for (const Access& access : trace_next(*Scenario(body).workload()).accesses(0, 0, Space::global, Op::store))
    masks.push_back(access.active);
  return masks;
}

TEST(Joins, LanesMeetAfterABranchThatHoldsAReturn) {
  const std::string start = on_bit(0) + on_bit(1, "%p2") + "@!%p1 bra JOIN;" + side_work;
  for (const std::string& leaving : {"@%p2 ret;" + side_work, "@!%p2 bra JOIN;" + side_work + "ret;",
                                     "@!%p2 bra JOIN; @%p1 bra DEEP; trap; DEEP:" + side_work + "exit;"})
    EXPECT_THAT(marked(start + leaving + "JOIN:" + mark), ElementsAre(0x77777777)) << leaving;
}

TEST(Joins, LanesMeetBeforeATailThatOthersJumpTo) {
  EXPECT_THAT(marked(on_bit(0) + on_bit(1, "%p2") + "@!%p1 bra JOIN;" + side_work + "@%p2 bra TAIL;" + side_work +
                     "JOIN:" + side_work + mark + "TAIL:" + mark),
              ElementsAre(0x77777777, all_lanes));
}

TEST(Joins, LanesMeetInEachTurnPastABreakOrAContinue) {
  const auto loop = [](const std::string& jump) {
    return marked(on_bit(0) + "mov.u32 %r1, 0; TURN: .pragma \"nounroll\"; add.u32 %r1, %r1, 1; @!%p1 bra JOIN;" +
                  side_work + "setp.eq.u32 %p2, %r1, %t; @%p2 bra " + jump + ";" + side_work + "JOIN:" + side_work +
                  mark + "NEXT: setp.lt.u32 %p3, %r1, 3; @%p3 bra TURN; DONE:" + mark);
  };
  EXPECT_THAT(loop("DONE"), ElementsAre(~2U, ~2U, ~10U, all_lanes));
  EXPECT_THAT(loop("NEXT"), ElementsAre(~2U, all_lanes, ~8U, all_lanes));
}

TEST(Joins, LanesThatLeaveALoopInDifferentTurnsMeetThoughOthersReturn) {
  EXPECT_THAT(marked("mov.u32 %r1, 0; TURN: .pragma \"nounroll\"; add.u32 %r1, %r1, 1; setp.ne.u32 %p1, %t, 5;"
                     "@%p1 bra STAY;" +
                     side_work + "ret; STAY: setp.lt.u32 %p2, %r1, %t; @%p2 bra TURN;" + mark),
              ElementsAre(~32U));
}

// Odd lanes run one text and even lanes the other, each leaving its result in %r1.
Words apart(const std::string& odd, const std::string& even) {
  return Scenario(on_bit(0) + "@%p1 bra ODD;" + even + side_work + "bra DONE; ODD:" + side_work + odd +
                  "DONE: st.global.b32 [%mine], %r1;")
      .outputs(32);
}

TEST(Exchanges, WaitForLanesAtOtherInstructions) {
  EXPECT_EQ(
      apart("add.u32 %r2, %t, 100; shfl.sync.bfly.b32 %r1, %r2, 1, 31, -1;", "shfl.sync.bfly.b32 %r1, %t, 3, 31, -1;"),
      for_each_thread(32, [](unsigned n) { return n % 2 == 1 ? n ^ 1 : (n ^ 3) + 100; }));
  EXPECT_EQ(apart("vote.sync.ballot.b32 %r1, %p1, -1;", "setp.lt.u32 %p2, %t, 4; vote.sync.ballot.b32 %r1, %p2, -1;"),
            Words(32, 0xAAAAAAAF));
  EXPECT_EQ(apart("redux.sync.add.u32 %r1, %t, -1;", "redux.sync.add.u32 %r1, 1, -1;"), Words(32, 256 + 16));
  const std::string match = "shr.u32 %r2, %t, 4; cvt.u64.u32 %rd1, %r2; match.any.sync.b64 %r1, %rd1, -1;";
  EXPECT_EQ(apart(match, match), for_each_thread(32, [](unsigned n) { return n < 16 ? 0xFFFF : 0xFFFF0000; }));
}

TEST(Exchanges, GiveTheValueOfALaneThatTakesNone) {
  EXPECT_EQ(apart("shfl.sync.idx.b32 %r1, 0, 4, 31, -1;", "shfl.sync.idx.b32 %r5, %t, 4, 31, -1; mov.u32 %r1, 4;"),
            Words(32, 4));
}

TEST(Exchanges, FollowMasksInRegistersAndOrderSharedMemory) {
  const std::string tile =
      ".shared .b32 cells[32]; mov.u32 %r3, cells; mad.lo.u32 %r3, %t, 4, %r3; and.b32 %r4, %t, 24;"
      "shl.b32 %r4, 255, %r4;";
  const std::string swap =
      "st.shared.b32 [%r3], %t; bar.warp.sync %r4; xor.b32 %r5, %r3, 28; ld.shared.b32 %r1, [%r5];";
  EXPECT_EQ(Scenario(tile + on_bit(0) + "@%p1 bra ODD;" + swap + side_work + "bra DONE; ODD:" + side_work + swap +
                     "DONE: st.global.b32 [%mine], %r1;")
                .outputs(32),
            for_each_thread(32, [](unsigned n) { return n ^ 7; }));
}

TEST(Exchanges, PairAnInstructionInABranchWithOneAfterIt) {
  const std::string step = "shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1; mad.lo.u32 %r1, %r1, 100, %r2;";
  EXPECT_EQ(Scenario("mov.u32 %r1, %t;" + on_bit(0) + "@%p1 bra A;" + step + "A:" + step + "@!%p1 bra B;" + step +
                     "B: st.global.b32 [%mine], %r1;")
                .outputs(32),
            for_each_thread(32, [](unsigned n) { return (n * 100 + (n ^ 1)) * 100 + (n ^ 1) * 100 + n; }));
}

TEST(Exchanges, DoNotWaitForLanesThatHaveExited) {
  EXPECT_EQ(apart("vote.sync.ballot.b32 %r1, %p1, -1;",
                  "setp.lt.u32 %p2, %t, 30; @%p2 ret; vote.sync.ballot.b32 %r1, !%p2, -1;")[1],
            0xEAAAAAAA);
}

}  // namespace
}  // namespace warpcast::testing
