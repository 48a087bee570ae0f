// What lowering records of a kernel beside its instructions' order: callers, barriers, tensor types and cache hints.
#include <gmock/gmock.h>

#include "tests/traces/ptx/kernels.hpp"
#include "traces/ptx/imitate/lower.hpp"

namespace warpcast::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> load_chains(const Launch& launch) {
  std::vector<std::string> chains;
  const auto program = ptx::lower(launch).program;
  for (const Site& site : program->sites) {
    if (site.op != Op::load) continue;
    chains.push_back(site.source());
    for (const std::string& caller : site.callers) chains.back() += " < " + caller;
  }
  return chains;
}

Instruction first_of(Unit unit, const std::string& body) {
  const auto program = ptx::lower(launch_of(body)).program;
  for (const Segment& segment : program->segments)
    for (const Instruction& instruction : segment.instructions)
      if (instruction.unit == unit) return instruction;
  ADD_FAILURE() << body;
  return {};
}

TEST(Callers, FollowTheCompilersInliningPastTheToolkitsHeaders) {
  const Launch launch = launch_of(R"(
      .loc 1 20 1
      .loc 1 10 1, function_name f, inlined_at 1 20 1
      .loc 1 3 1, function_name g, inlined_at 1 10 1
      .loc 2 99 1, function_name h, inlined_at 1 3 1
      ld.volatile.global.u32 r1, [own];
      .loc 1 21 1
      .loc 1 3 1, function_name g, inlined_at 1 21 1
      ld.volatile.global.u32 r2, [own];
      .loc 1 22 1
      ld.volatile.global.u32 r3, [own];)",
                                  ".file 1 \"a.cu\"\n.file 2 \"/usr/include/intrinsics.h\"\n");
  EXPECT_THAT(load_chains(launch), ElementsAre("a.cu:3 < a.cu:10 < a.cu:20", "a.cu:3 < a.cu:21", "a.cu:22"));
}

TEST(Callers, IncludeRealCallsButNotEachDepthOfARecursion) {
  const Launch launch = launch_of(".loc 1 20 1\n call f, (own);\n .loc 1 21 1\n call f, (out);", R"(
      .file 1 "a.cu"
      .func f(.reg .b64 a) { .reg .b32 v; .reg .pred q;
        .loc 1 3 1
        ld.volatile.global.u32 v, [a]; setp.eq.u32 q, v, 77;
        .loc 1 4 1
        @q call f, (a); ret; })");
  EXPECT_THAT(load_chains(launch), ElementsAre("a.cu:3 < a.cu:20", "a.cu:3 < a.cu:21"));
}

TEST(Barriers, AreCountedAsPtxasDoes) {
  const auto barriers = [](const char* body) { return ptx::lower(launch_of(body)).barriers; };
  EXPECT_EQ(barriers("bar.warp.sync -1;"), 0);
  EXPECT_EQ(barriers("bar.sync 0;"), 1);
  EXPECT_EQ(barriers("mov.u32 r1, 5; bar.arrive r1, 32; bar.sync 2;"), 6);
  EXPECT_EQ(barriers("setp.eq.u32 p1, t, 0; bar.red.popc.u32 r1, 3, p1;"), 4);
  EXPECT_EQ(barriers("bar.sync n;"), 16);
}

TEST(TensorTypes, NameTheInputsAndTheSums) {
  using enum TensorType;
  const auto types = [](const std::string& product) {
    const Instruction found = first_of(Unit::tensor, product + "; st.global.u32 [own], r0;");
    return std::pair(found.tensor_input, found.tensor_sum);
  };
  const std::string mma = "mma.sync.aligned.", wide = " {r0,r1,r2,r3}, {t,t,t,t}, {n,n}, {t,t,t,t}";
  EXPECT_EQ(types(mma + "m16n8k16.row.col.f16.f16.f16.f16 {r0,r1}, {t,t,t,t}, {n,n}, {t,t}"), std::pair(f16, f16));
  EXPECT_EQ(types(mma + "m16n8k16.row.col.f32.bf16.bf16.f32" + wide), std::pair(bf16, f32));
  EXPECT_EQ(types(mma + "m16n8k8.row.col.f32.tf32.tf32.f32" + wide), std::pair(tf32, f32));
  EXPECT_EQ(types(mma + "m16n8k32.row.col.f32.e5m2.e4m3.f32" + wide), std::pair(f8, f32));
  EXPECT_EQ(types(mma + "m16n8k32.row.col.satfinite.s32.u8.s8.s32" + wide), std::pair(i8, i32));
  EXPECT_EQ(types(mma + "m16n8k64.row.col.s32.s4.s4.s32" + wide), std::pair(i4, i32));
  const std::string eight = "{t,t,t,t,t,t,t,t}";
  EXPECT_EQ(types("wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32 {r0,r1,r2,r3,r4,r5,r6,r7}," + eight + "," + eight +
                  "," + eight),
            std::pair(f16, f32));
}

TEST(L2Hints, ComeFromModifiers) {
  const auto hints = [](const std::string& access) {
    const Instruction found = first_of(Unit::memory, access + "; st.global.u32 [out], r1;");
    return std::pair(found.retention, int{found.l2_fetch_bytes});
  };
  EXPECT_EQ(hints("ld.global.u32 r1, [own]"), std::pair(Retention::normal, 0));
  EXPECT_EQ(hints("ld.global.nc.L2::128B.u32 r1, [own]"), std::pair(Retention::normal, 128));
  EXPECT_EQ(hints("ld.global.L2::evict_first.L2::64B.v4.u64 {d0,d1,d2,d3}, [own]; cvt.u32.u64 r1, d0"),
            std::pair(Retention::evict_first, 64));
  EXPECT_EQ(hints("cp.async.cg.shared.global.L2::256B [s], [own], 16; cp.async.wait_all"),
            std::pair(Retention::normal, 256));
  EXPECT_EQ(hints("prefetch.global.L2::evict_last [own]; membar.gl"), std::pair(Retention::evict_last, 0));
}

TEST(L2Hints, ComeFromPoliciesOrAreSaidToBeApproximated) {
  const auto check = [](const std::string& policy, Retention expected, bool exact) {
    for (const char* access :
         {"st.global.L2::cache_hint.u32 [own], t, d1;", "cp.async.ca.shared.global.L2::cache_hint [s], [own], 4, d1;",
          "red.global.add.L2::cache_hint.u32 [own], t, d1;"}) {
      EXPECT_EQ(first_of(Unit::memory, policy + access).retention, expected) << policy << access;
      const std::vector<std::string> notes = ptx::lower(launch_of(policy + access)).notes;
      EXPECT_EQ(::testing::Value(notes, Not(Contains(HasSubstr("cache policy")))), exact) << policy << access;
    }
  };
  check("createpolicy.fractional.L2::evict_last.b64 d1, 1.0;", Retention::evict_last, true);
  check("createpolicy.fractional.L2::evict_first.b64 d2; mov.b64 d1, d2;", Retention::evict_first, true);
  check("mov.b64 d1, 0x12F0000000000000;", Retention::evict_first, true);
  check("createpolicy.fractional.L2::evict_last.L2::evict_first.b64 d1, 0.25;", Retention::evict_first, false);
  check("createpolicy.range.L2::evict_last.b64 d1, [out], 64, 128;", Retention::evict_last, false);
  check("cvt.u64.u32 d1, n;", Retention::normal, false);
}

}  // namespace
}  // namespace warpcast::testing
