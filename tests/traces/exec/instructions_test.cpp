#include <gmock/gmock.h>

#include <bit>
#include <cstring>

#include "tests/traces/exec/harness.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Lane = std::uint32_t;

Words results(const std::string& body, Lane threads = 32) {
  return Scenario(body + "; st.global.b32 [%mine], %r1;", threads).outputs(threads);
}
std::uint32_t bits(double value) { return std::bit_cast<std::uint32_t>(static_cast<float>(value)); }

TEST(WideAtomics, SwapAndCompareAll128Bits) {
  const auto after = [](const std::string& atomic) {
    return Scenario(
               ".reg .b128 %a, %c, %old; st.global.v2.b64 [%out], {1, 2}; mov.u64 %rd1, 1; mov.u64 %rd2, 2;"
               "mov.u64 %rd3, 3; mov.b128 %a, {%rd3, %rd1};" +
                   atomic + "st.global.b128 [%out+16], %old;",
               1)
        .outputs(8);
  };
  const std::string swap = "atom.global.cas.b128 %old, [%out], %c, %a;";
  EXPECT_EQ(after("atom.exch.b128 %old, [%out], %a;"), (Words{3, 0, 1, 0, 1, 0, 2, 0}));
  EXPECT_EQ(after("mov.b128 %c, {%rd1, %rd2};" + swap), (Words{3, 0, 1, 0, 1, 0, 2, 0}));
  EXPECT_EQ(after("mov.b128 %c, {%rd1, %rd3};" + swap), (Words{1, 0, 2, 0, 1, 0, 2, 0}));
}

TEST(FloatPairs, WorkOnEachHalf) {
  // 2 and 3; 0.5 and 1.
  const std::string given = "mov.b64 %rd2, 0x4040000040000000; mov.b64 %rd3, 0x3F8000003F000000;";
  EXPECT_EQ(wide_of(given + "add.rn.f32x2 %rd1, %rd2, %rd3"), 0x40800000'40200000U);
  EXPECT_EQ(wide_of(given + "sub.f32x2 %rd1, %rd2, %rd3"), 0x40000000'3FC00000U);
  EXPECT_EQ(wide_of(given + "mul.rz.ftz.f32x2 %rd1, %rd2, %rd3"), 0x40400000'3F800000U);
  EXPECT_EQ(wide_of(given + "fma.rn.f32x2 %rd1, %rd2, %rd2, %rd3"), 0x41200000'40900000U);
  EXPECT_EQ(wide_of(given + "mov.b64 %rd1, 5; setp.ne.u32 %p1, %t, 0; @%p1 add.f32x2 %rd1, %rd2, %rd3"), 5);
}

TEST(LookUpTables, AlsoTestTheirResult) {
  const auto result = [](const std::string& lop3) {
    return word_of("setp.eq.u32 %p1, %t, 0;" + lop3 + "; @%p2 add.u32 %r1, %r1, 100");
  };
  EXPECT_EQ(result("lop3.and.b32 %r1|%p2, 7, 6, 3, 0x80, %p1"), 102);
  EXPECT_EQ(result("lop3.and.b32 %r1|%p2, 7, 6, 3, 0x80, !%p1"), 2);
  EXPECT_EQ(result("lop3.or.b32 %r1|%p2, 7, 4, 3, 0x80, !%p1"), 0);
  EXPECT_EQ(result("mov.u32 %r1, 9; lop3.or.b32 _|%p2, 7, 4, 3, 0x80, %p1"), 109);
}

TEST(Warp, Shuffles) {
  EXPECT_EQ(results("shfl.sync.down.b32 %r1, %t, 3, 31, -1"),
            for_each_thread(32, [](Lane n) { return n < 29 ? n + 3 : n; }));
  EXPECT_EQ(results("shfl.sync.up.b32 %r1|%p1, %t, 2, 0x1800, -1; @!%p1 mov.b32 %r1, 99"),
            for_each_thread(32, [](Lane n) { return n % 8 < 2 ? 99 : n - 2; }));
  EXPECT_EQ(results("shfl.sync.bfly.b32 %r1, %t, 5, 31, -1"), for_each_thread(32, [](Lane n) { return n ^ 5; }));
  EXPECT_EQ(results("shfl.sync.idx.b32 %r1, %t, 3, 0x101F, -1"),
            for_each_thread(32, [](Lane n) { return n / 16 * 16 + 3; }));
  EXPECT_THAT(results("shfl.sync.idx.b32 %r1|%p1, %t, 39, 31, -1; @!%p1 mov.b32 %r1, 99"), Each(7));
}

TEST(Warp, VotesAndReductions) {
  EXPECT_THAT(results("setp.lt.u32 %p1, %t, 5; vote.sync.ballot.b32 %r1, !%p1, -1", 8), Each(0xE0));
  EXPECT_THAT(results("redux.sync.add.u32 %r1, %t, -1"), Each(496));
  EXPECT_THAT(results("activemask.b32 %r1", 3), Each(7));
  EXPECT_THAT(results("elect.sync %r2|%p1, -1; selp.b32 %r1, 1, 0, %p1", 3), ElementsAre(1, 0, 0));
  EXPECT_EQ(results("and.b32 %r2, %t, 1; match.any.sync.b32 %r1, %r2, -1"),
            for_each_thread(32, [](Lane n) { return 0x55555555U << n % 2; }));
  EXPECT_EQ(results("and.b32 %r2, %t, 16; shl.b32 %r2, 0xFFFF, %r2; redux.sync.max.u32 %r1, %t, %r2"),
            for_each_thread(32, [](Lane n) { return n | 15; }));
}

TEST(Warp, DivergentLoopsReconverge) {
  EXPECT_EQ(results("mov.b32 %r1, 0; mov.b32 %r2, 0; L: add.u32 %r1, %r1, %r2; add.u32 %r2, %r2, 1; setp.le.u32 %p1, "
                    "%r2, %t; @%p1 bra L;"
                    "activemask.b32 %r3; add.u32 %r1, %r1, %r3"),
            for_each_thread(32, [](Lane n) { return n * (n + 1) / 2 - 1; }));
  EXPECT_EQ(
      results("rem.u32 %r2, %t, 3; T: .branchtargets A, B, C; brx.idx %r2, T;"
              "A: mov.b32 %r1, 10; bra E; B: mov.b32 %r1, 20; bra E; C: mov.b32 %r1, 30; E: add.u32 %r1, %r1, %t"),
      for_each_thread(32, [](Lane n) { return 10 + n % 3 * 10 + n; }));
}

TEST(Warp, ALockTakenWithinAWarpMakesProgress) {
  const std::string guarded_increment =
      "ld.volatile.global.u32 %r2, [%out]; add.u32 %r2, %r2, 1; st.volatile.global.u32 [%out], %r2; "
      "atom.global.exch.b32 %r2, [%extra], 0;";
  EXPECT_THAT(
      Scenario("L: atom.global.cas.b32 %r1, [%extra], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra L;" + guarded_increment,
               64, 3)
          .outputs(1),
      ElementsAre(192));
  // Counting the attempts hides that the loop only waits.
  EXPECT_THAT(Scenario("L: red.global.add.u32 [%in], 1; atom.global.cas.b32 %r1, [%extra], 0, 1; setp.ne.u32 %p1, %r1, "
                       "0; @%p1 bra L;" +
                       guarded_increment)
                  .outputs(1),
              ElementsAre(32));
}

TEST(Warp, ALockIsReleasedBeforeItsHolderWaitsForTheOtherLanes) {
  for (const std::string then :
       {"bar.sync 0", "shfl.sync.bfly.b32 %r3, %t, 1, 31, -1; xor.b32 %r3, %r3, %t; bar.sync 0"})
    EXPECT_THAT(results(".shared .b32 lock, sum; st.shared.b32 [lock], 0; st.shared.b32 [sum], 0; bar.sync 0;"
                        "L: atom.shared.cas.b32 %r1, [lock], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra L;"
                        "ld.volatile.shared.u32 %r2, [sum]; add.u32 %r2, %r2, 1; st.volatile.shared.u32 [sum], %r2;"
                        "atom.shared.exch.b32 %r2, [lock], 0; mov.b32 %r3, 1;" +
                            then + "; ld.volatile.shared.u32 %r1, [sum]; mul.lo.u32 %r1, %r1, %r3",
                        64),
                Each(64))
        << then;
}

TEST(Memory, ReservedSharedMemoryLiesApartFromTheKernelsOwn) {
  EXPECT_THAT(results(".shared .b32 s[5]; mov.u32 %r2, %reserved_smem_offset_1; st.shared.b32 [s], 1; st.shared.b32 "
                      "[s+16], 2; st.shared.b64 [%r2], 30; st.shared.b32 [%r2+284], 400; ld.shared.b32 %r3, [s];"
                      "ld.shared.b32 %r4, [s+16]; ld.shared.b32 %r5, [%r2]; ld.shared.b32 %r6, [%r2+284];"
                      "mad.lo.u32 %r1, %total_smem_size, 1000, %r3; add.u32 %r1, %r1, %r4; add.u32 %r1, %r1, %r5;"
                      "add.u32 %r1, %r1, %r6"),
              Each(20433));
}

TEST(Barriers, OrderSharedMemoryAndIgnoreThreadsThatLeft) {
  const Words reversed = results(
      ".shared .b32 s[96]; setp.ge.u32 %p1, %t, 40; @%p1 ret; mov.u32 %r2, s; mad.lo.u32 %r3, %t, 4, %r2; "
      "st.shared.b32 [%r3], %t;"
      "bar.sync 0; mad.lo.s32 %r3, %t, -4, %r2; ld.shared.b32 %r1, [%r3+156]",
      96);
  EXPECT_EQ(reversed, for_each_thread(96, [](Lane n) { return n < 40 ? 39 - n : 0; }));
  EXPECT_THAT(results("setp.lt.u32 %p1, %t, 37; bar.red.popc.u32 %r1, 0, %p1", 96), Each(37));
  EXPECT_THAT(results("setp.eq.u32 %p1, %t, 70; bar.red.or.pred %p2, 0, %p1; selp.b32 %r1, 5, 6, %p2", 96), Each(5));
}

TEST(Barriers, NamedOnesHandDataFromALaterWarp) {
  EXPECT_THAT(
      Scenario(".shared .b32 s; setp.lt.u32 %p1, %t, 32; @%p1 bra C; st.shared.b32 [s], 9; bar.arrive 3, 64; ret;"
               "C: bar.sync 3, 64; ld.shared.b32 %r1, [s]; st.global.b32 [%mine], %r1;",
               64)
          .outputs(32),
      Each(9));
}

TEST(Barriers, MbarrierPhasesComplete) {
  EXPECT_THAT(
      results(
          ".shared .b64 m; .shared .b32 s; setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [m], 64; bar.sync 0;"
          "setp.eq.u32 %p1, %t, 63; @%p1 st.shared.b32 [s], 4; mbarrier.arrive.shared.b64 %rd1, [m];"
          "L: mbarrier.try_wait.shared.b64 %p2, [m], %rd1; @!%p2 bra L; ld.shared.b32 %r1, [s]",
          64),
      Each(4));
}

TEST(Memory, AtomicsApplyInLaneOrder) {
  EXPECT_EQ(results("atom.global.inc.u32 %r1, [%extra], 4"), for_each_thread(32, [](Lane n) { return n % 5; }));
  EXPECT_THAT(
      Scenario(
          "red.global.add.v2.f32 [%out], {0.5, 2.0}; mov.b32 %r1, 0x3C004000; red.global.add.noftz.f16x2 [%out+8], %r1;"
          "neg.s32 %r2, %t; red.global.min.s32 [%out+12], %r2;")
          .outputs(4),
      ElementsAre(bits(16), bits(64), 0x50005400, -31));
}

TEST(Memory, GenericAddressesReachEachSpace) {
  EXPECT_THAT(
      results(
          ".shared .b32 s; .local .b32 l[2]; st.shared.b32 [s], 5; st.local.b32 [l+4], 6; st.global.b32 [%extra], 7;"
          "cvta.shared.u64 %rd1, s; cvta.local.u64 %rd2, l; add.u64 %rd2, %rd2, 4; setp.eq.u32 %p1, %t, 0; setp.eq.u32 "
          "%p2, %t, 1;"
          "selp.b64 %rd3, %rd2, %extra, %p2; selp.b64 %rd3, %rd1, %rd3, %p1; ld.b32 %r1, [%rd3];"
          "isspacep.shared %p3, %rd3; @%p3 add.u32 %r1, %r1, 10",
          3),
      ElementsAre(15, 6, 7));
}

TEST(Memory, VariablesAreInitialisedFilledAndKept) {
  Scenario scenario;
  Launch& first = scenario.add(
      "ld.const.b32 %r1, [table+4]; ld.const.b32 %r2, [given]; ld.global.b64 %rd1, [pointer]; atom.add.u32 %r3, "
      "[%rd1], 1;"
      "st.global.v4.b32 [%out], {%r1, %r2, %r3, %r3};",
      1, 1,
      ".const .b32 table[2] = {3, 4}; .const .b32 given; .global .b32 counter = 50; .global .u64 pointer = "
      "generic(counter);");
  first.symbols = {{"given", 1}};
  scenario.work.steps.emplace_back(Launch(first));
  EXPECT_THAT(scenario.fill(1, {8}).outputs(3), ElementsAre(4, 8, 51));
}

TEST(Memory, AsynchronousCopiesFillWithZeros) {
  Scenario scenario(
      ".shared .align 16 .b32 s[8]; mov.u32 %r2, s; mad.lo.u32 %r2, %t, 16, %r2; mul.lo.u32 %r3, %t, 6; "
      "cp.async.cg.shared.global [%r2], [%in], 16, %r3;"
      "cp.async.wait_all; ld.shared.v2.b32 {%r4, %r5}, [%r2]; mad.wide.u32 %rd1, %t, 8, %out; st.global.v2.b32 [%rd1], "
      "{%r4, %r5};",
      2);
  EXPECT_THAT(scenario.fill(1, {0x11223344}).outputs(4), ElementsAre(0, 0, 0x11223344, 0x3344));
}

TEST(Matrices, LoadAndStoreFragments) {
  const std::string counting =
      ".shared .align 16 .b32 s[32]; mov.u32 %r2, s; mad.lo.u32 %r3, %t, 4, %r2; mad.lo.u32 %r4, %t, 0x20002, 0x10000; "
      "mad.lo.u32 %r5, %t, 16, %r2;";
  const Words transposed = for_each_thread(32, [](Lane n) { return (n % 4 * 16 + n / 4) * 0x10001 + 0x80000; });
  EXPECT_EQ(results(counting + "st.shared.b32 [%r3], %r4; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%r1}, [%r5]"),
            transposed);
  EXPECT_EQ(results(counting + "stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%r5], {%r4}; ld.shared.b32 %r1, [%r3]"),
            transposed);
  EXPECT_EQ(results(counting + "movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r4"), transposed);
}

TEST(Matrices, Multiply) {
  // A[row][k] is the lane that holds it, in the lower half twice that; B is all ones. A row sums four lanes.
  EXPECT_EQ(results("cvt.rn.f32.u32 %r2, %t; add.f32 %r3, %r2, %r2; cvt.rn.f16x2.f32 %r4, %r2, %r2; cvt.rn.f16x2.f32 "
                    "%r5, %r3, %r3; mov.b32 %r6, 0x3C003C00; mov.b32 %r7, 0f3F800000;"
                    "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r8, %r9, %r1, %r10}, {%r4, %r5, %r4, %r5}, "
                    "{%r6, %r6}, {%r7, %r7, %r7, %r7}"),
            for_each_thread(32, [](Lane n) { return bits(8.0 * ((n >> 2) * 16 + 6) + 1); }));
  // B[k][column] is the lane that holds it at every fourth k; A is all -1.
  EXPECT_EQ(results("mov.b32 %r2, -1; mov.b32 %r3, 0; mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%r4, %r1}, "
                    "{%r2}, {%t}, {%r3, %r3}"),
            for_each_thread(32, [](Lane n) { return 0 - ((n % 4 * 2 + 1) * 16 + 6); }));
}

// An M by N product over K of small whole numbers, with each of A, B and C stored by rows or by columns.
template <class Sum, class Encode>
void expect_wmma_products(Lane m, Lane n, Lane k, const std::string& input, Lane a_registers, Lane b_registers,
                          Encode encode) {
  const auto fragment = [](const char* name, Lane count) {
    std::string text = text_of("{{{}0", name);
    for (Lane r = 1; r < count; ++r) text += text_of(",{}{}", name, r);
    return text + "}";
  };
  const auto value = [](Lane at) { return static_cast<double>(at * at % 61); };
  std::vector<decltype(encode(0))> stored;
  for (Lane at = 0; at < 1024; ++at) stored.push_back(encode(value(at)));
  Words words(stored.size() * sizeof stored[0] / 4);
  std::memcpy(words.data(), stored.data(), 4 * words.size());
  for (unsigned form = 0; form < 8; ++form) {
    const auto layout = [&](unsigned bit) { return (form & bit) != 0 ? "col" : "row"; };
    const auto at = [&](unsigned bit, Lane row, Lane column, Lane rows, Lane columns) {
      return (form & bit) != 0 ? column * rows + row : row * columns + column;
    };
    const Words out = Scenario(text_of(R"(.reg .b{0} a<8>, b<8>, c<8>; wmma.load.a.sync.aligned.{3}.{1}.{2} {6}, [%in];
          wmma.load.b.sync.aligned.{4}.{1}.{2} {7}, [%in+{9}]; wmma.load.c.sync.aligned.{5}.{1}.f{0} {8}, [%extra];
          wmma.mma.sync.aligned.{3}.{4}.{1}.f{0}.{2}.{2}.f{0} {8}, {6}, {7}, {8};
          wmma.store.d.sync.aligned.{5}.{1}.f{0} [%out], {8};)",
                                       8 * sizeof(Sum), text_of("m{}n{}k{}", m, n, k), input, layout(1), layout(2),
                                       layout(4), fragment("a", a_registers), fragment("b", b_registers),
                                       fragment("c", m * n / 32), 512 * sizeof stored[0]))
                          .fill(1, words)
                          .outputs(m * n * sizeof(Sum) / 4);
    std::vector<Sum> found(m * n), expected(m * n);
    std::memcpy(found.data(), out.data(), 4 * out.size());
    for (Lane i = 0; i < m; ++i)
      for (Lane j = 0; j < n; ++j)
        for (Lane step = 0; step < k; ++step)
          expected[at(4, i, j, m, n)] += value(at(1, i, step, m, k)) * value(512 + at(2, step, j, k, n));
    EXPECT_EQ(found, expected) << input << ", form " << form;
  }
}

TEST(Matrices, WideAndDoubleTilesMultiplyInEveryLayout) {
  const auto bfloat = [](double value) { return static_cast<std::uint16_t>(bits(value) >> 16); };
  expect_wmma_products<float>(8, 32, 16, "bf16", 2, 8, bfloat);
  expect_wmma_products<float>(32, 8, 16, "bf16", 8, 2, bfloat);
  expect_wmma_products<double>(8, 8, 4, "f64", 1, 1, [](double value) { return value; });
}

// Samples a 4 by 2 image that holds 0 to 7.
std::uint32_t sampled(const std::string& statement, Texture texture = {}) {
  Scenario scenario(statement + "; st.global.b32 [%out], %r1;", 1);
  texture.image.width = 4;
  texture.image.height = 2;
  scenario.fill(1, for_each_thread(8, bits)).bind_image(texture);
  return scenario.outputs(1)[0];
}

TEST(Images, SampleFilterAndWrap) {
  const auto at = [](const std::string& coordinates) {
    return "tex.2d.v4.f32.f32 {%r1, %r2, %r3, %r4}, [%in, {" + coordinates + "}]";
  };
  EXPECT_EQ(sampled(at("2.9, 1.1")), bits(6));
  EXPECT_EQ(sampled(at("9.0, -3.0")), bits(3));
  EXPECT_EQ(sampled(at("9.0, 1.0"), {.image = {.mode = AddressMode::border}}), 0);
  EXPECT_EQ(sampled(at("1.3, 0.0"), {.image = {.mode = AddressMode::wrap}, .normalized = true}), bits(1));
  EXPECT_EQ(sampled(at("1.3, 0.0"), {.image = {.mode = AddressMode::mirror}, .normalized = true}), bits(2));
  EXPECT_EQ(sampled(at("1.75, 1.0"), {.image = {.filtered = true}}), bits(3.25));
  EXPECT_EQ(sampled("tld4.r.2d.v4.f32.f32 {%r2, %r1, %r3, %r4}, [%in, {2.0, 1.0}]"), bits(6));
  EXPECT_EQ(sampled("txq.width.b32 %r1, [%in]"), 4);
}

TEST(Images, SurfacesReadWhatWasWritten) {
  EXPECT_EQ(
      sampled("sust.b.2d.b32.trap [%in, {12, 1}], {77}; suld.b.2d.b32.clamp {%r1}, [%in, {40, 5}]", {.surface = true}),
      77);
  EXPECT_THROW(sampled("suld.b.2d.b32.trap {%r1}, [%in, {16, 0}]", {.surface = true}), InputError);
}

TEST(Outputs, SayWhyTheyMayDiffer) {
  const auto caveats = [](const std::string& body) {
    OutputCaveats found;
    Scenario(body, 32, 2).outputs(1, &found);
    return found;
  };
  const OutputCaveats clean =
      caveats("ld.global.b32 %r1, [%mine]; st.global.b32 [%mine], %r1; red.global.add.u32 [%extra], 1;");
  EXPECT_EQ(clean.undefined + clean.order_dependent, "");
  EXPECT_FALSE(clean.reordered_floats);
  EXPECT_THAT(caveats(".shared .b32 s; ld.shared.b32 %r1, [s]; st.global.b32 [%mine], %r1;").undefined,
              HasSubstr("k.ptx:2 reads shared"));
  EXPECT_THAT(caveats("st.global.b32 [%out], %id;").order_dependent, HasSubstr("overwrites"));
  EXPECT_THAT(caveats("atom.global.add.u32 %r1, [%extra], 1; st.global.b32 [%mine], %r1;").order_dependent,
              HasSubstr("result of an atomic"));
  EXPECT_TRUE(caveats("red.global.add.f32 [%out], 1.0;").reordered_floats);
}

}  // namespace
}  // namespace warpcast::testing
