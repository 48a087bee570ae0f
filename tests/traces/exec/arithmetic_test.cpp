#include <gtest/gtest.h>

#include <random>

#include "tests/traces/exec/harness.hpp"

namespace warpcast::testing {
namespace {

void expect_words(std::initializer_list<std::pair<const char*, std::uint32_t>> cases) {
  for (const auto& [statements, expected] : cases) EXPECT_EQ(word_of(statements), expected) << statements;
}

void expect_halves(std::initializer_list<std::pair<const char*, std::uint32_t>> cases) {
  for (const auto& [statements, expected] : cases)
    EXPECT_EQ(word_of(statements + std::string("; cvt.u32.u16 %r1, %h1")), expected) << statements;
}

TEST(Arithmetic, Integers) {
  expect_words({{"add.sat.s32 %r1, 2147483647, 5", 0x7FFFFFFF},
                {"mul.hi.s32 %r1, -2, 0x40000001", 0xFFFFFFFF},
                {"mul.hi.u32 %r1, -2, 0x40000001", 0x40000000},
                {"mad.hi.u32 %r1, 0x10000, 0x30000, 4", 7},
                {"mul24.lo.s32 %r1, 0xFFFFFF, 3", 0xFFFFFFFD},
                {"mul24.hi.u32 %r1, 0x800000, 0x100", 0x8000},
                {"div.s32 %r1, -7, 2", 0xFFFFFFFD},
                {"rem.s32 %r1, -7, 2", 0xFFFFFFFF},
                {"div.u32 %r1, 0xFFFFFFFE, 0xFFFFFFFF", 0},
                {"div.s32 %r1, 0x80000000, -1", 0x80000000},
                {"div.u32 %r1, 5, 0", 0xFFFFFFFF},
                {"sad.s32 %r1, -3, 4, 10", 17},
                {"abs.s32 %r1, -9", 9},
                {"max.relu.s32 %r1, -9, -3", 0},
                {"max.s16x2 %r1, 0xFFFF0002, 0x00010001", 0x00010002},
                {"shl.b32 %r1, 1, 32", 0},
                {"shr.s32 %r1, -8, 40", 0xFFFFFFFF},
                {"mov.b16 %h1, -3; mul.wide.s16 %r1, %h1, 1000", 0xFFFFF448},
                {"mov.b16 %h1, 0xFFFF; add.u16 %h1, %h1, 3; shr.u16 %h1, %h1, 1; cvt.u32.u16 %r1, %h1", 1},
                {"dp4a.s32.u32 %r1, 0x01FF0203, 0x01FF0101, 10", 0xFFFFFF11},
                {"dp2a.hi.u32.u32 %r1, 0x00020003, 0x05040000, 1", 23},
                {"vabsdiff4.u32.u32.u32.add %r1, 0x0A000501, 0x01020509, 100", 119},
                {"vadd4.u32.u32.u32.sat %r1, 0xF0010203, 0x20010101, 0", 0xFF020304},
                {"vshr.u32.u32.u32.clamp.add %r1, 64, 3, 1", 9}});
  EXPECT_EQ(wide_of("mul.hi.u64 %rd1, -1, -1"), 0xFFFFFFFFFFFFFFFE);
  EXPECT_EQ(wide_of("mul.wide.s32 %rd1, -2, 0x40000000"), 0xFFFFFFFF80000000);
  EXPECT_EQ(wide_of("div.s64 %rd1, 0x8000000000000000, -1"), 0x8000000000000000);
}

TEST(Arithmetic, CarryChains) {
  expect_words({{"add.cc.u32 %r2, -1, 1; addc.cc.u32 %r2, -1, 0; addc.u32 %r1, 5, 0", 6},
                {"sub.cc.u32 %r2, 0, 1; subc.u32 %r1, 5, 2", 2},
                {"sub.cc.u32 %r2, 1, 1; subc.u32 %r1, 5, 2", 3},
                {"sub.cc.u32 %r2, 0, 1; addc.u32 %r1, 0, 0", 0},
                {"sub.cc.u32 %r2, 1, 0; subc.cc.u32 %r2, 0, 0; addc.u32 %r1, 0, 0", 1},
                {"mad.lo.cc.u32 %r2, -1, -1, -1; madc.hi.u32 %r1, -1, -1, 0", 0xFFFFFFFF}});
}

TEST(Arithmetic, NarrowProductsContractUnlessTheyNameARounding) {
  // (1 + 2^-7)^2 is 1 + 2^-6 + 2^-14, and only an fma keeps the last term.
  const auto after = [](const std::string& statements) {
    return word_of("mov.b32 %r2, 0x3F813F81; mov.b32 %r3, 0x3F823F82; mov.b32 %r5, 0xBF82BF82;" + statements);
  };
  EXPECT_EQ(after("mul.bf16x2 %r4, %r2, %r2; add.bf16x2 %r1, %r4, %r5"), 0x38803880);
  EXPECT_EQ(after("mul.bf16x2 %r4, %r2, %r2; sub.bf16x2 %r1, %r4, %r3"), 0x38803880);
  EXPECT_EQ(after("mul.bf16x2 %r4, %r2, %r2; sub.bf16x2 %r1, %r3, %r4"), 0xB880B880);
  EXPECT_EQ(after("mul.rn.bf16x2 %r4, %r2, %r2; sub.bf16x2 %r1, %r4, %r3"), 0);
  EXPECT_EQ(after("mul.bf16x2 %r4, %r2, %r2; sub.rn.bf16x2 %r1, %r4, %r3"), 0);
}

TEST(Arithmetic, Bits) {
  expect_words(
      {{"bfe.u32 %r1, 0xABCD1234, 8, 12", 0xD12},
       {"bfe.s32 %r1, 0xABCD1234, 8, 12", 0xFFFFFD12},
       {"bfe.s32 %r1, 0x80000000, 28, 12", 0xFFFFFFF8},
       {"bfi.b32 %r1, 0xF5, 0x11111111, 8, 4", 0x11111511},
       {"prmt.b32 %r1, 0x83020100, 0x07060504, 0xB740", 0xFF070400},
       {"prmt.b32.f4e %r1, 0x03020100, 0x07060504, 1", 0x04030201},
       {"lop3.b32 %r1, 0xF0, 0xCC, 0xAA, 0x96", 0x96},
       {"shf.l.wrap.b32 %r1, 0x80000000, 1, 33", 3},
       {"shf.r.clamp.b32 %r1, 5, 7, 40", 7},
       {"popc.b64 %r1, 0xF00000001", 5},
       {"clz.b32 %r1, 0x100", 23},
       {"brev.b32 %r1, 6", 0x60000000},
       {"bfind.s32 %r1, -5", 2},
       {"bfind.shiftamt.u32 %r1, 0", 0xFFFFFFFF},
       {"fns.b32 %r1, 0xAAAAAAAA, 2, 2", 5},
       {"fns.b32 %r1, 0xAAAAAAAA, 2, -1", 1},
       {"bmsk.clamp.b32 %r1, 4, 40", 0xFFFFFFF0},
       {"szext.wrap.s32 %r1, 0x1F, 5", 0xFFFFFFFF},
       {"mov.b64 %rd1, 0x1122334455667788; mov.b64 {%h1, %h2, %h3, %h4}, %rd1; mov.b32 %r1, {%h4, %h2}", 0x55661122}});
}

TEST(Arithmetic, FloatsRoundAsAsked) {
  expect_words({{"add.rn.f32 %r1, 1.0, 0f33800000", 0x3F800000},
                {"add.rp.f32 %r1, 1.0, 0f33800000", 0x3F800001},
                {"div.rz.f32 %r1, 1.0, 3.0", 0x3EAAAAAA},
                {"div.rn.f32 %r1, 1.0, 3.0", 0x3EAAAAAB},
                {"fma.rn.f32 %r1, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
                {"mul.ftz.f32 %r1, 0f00800000, 0.5", 0},
                {"mul.f32 %r1, 0f00800000, 0.5", 0x00400000},
                {"add.sat.f32 %r1, 0.75, 0.75", 0x3F800000},
                {"sub.f32 %r1, 0f7F800000, 0f7F800000", 0x7FFFFFFF},
                {"min.f32 %r1, 0f7FC00000, 2.0", 0x40000000},
                {"min.NaN.f32 %r1, 0f7FC00000, 2.0", 0x7FFFFFFF},
                {"max.f32 %r1, 0f80000000, 0f00000000", 0},
                {"copysign.f32 %r1, -1.0, 2.0", 0xC0000000},
                {"ex2.approx.f32 %r1, 3.0", 0x41000000},
                {"fma.rn.f16x2 %r1, 0x40003C00, 0x42004000, 0x3C003C00", 0x47004200},
                {"add.rn.bf16x2 %r1, 0x3F804000, 0x3B804000", 0x3F804080}});
  EXPECT_EQ(wide_of("sqrt.rn.f64 %rd1, 2.0"), 0x3FF6A09E667F3BCD);
  EXPECT_EQ(wide_of("sqrt.rz.f64 %rd1, 2.0"), 0x3FF6A09E667F3BCC);
}

TEST(Arithmetic, Conversions) {
  expect_words({{"cvt.rni.s32.f32 %r1, 2.5", 2},
                {"cvt.rmi.s32.f32 %r1, -2.5", 0xFFFFFFFD},
                {"cvt.rzi.s32.f32 %r1, 3e10", 0x7FFFFFFF},
                {"cvt.rzi.u32.f32 %r1, -1.0", 0},
                {"cvt.rzi.s32.f32 %r1, 0f7FC00000", 0},
                {"cvt.rpi.f32.f32 %r1, 1.25", 0x40000000},
                {"cvt.rz.f32.u32 %r1, 0xFFFFFFFF", 0x4F7FFFFF},
                {"cvt.rn.f32.u64 %r1, 0x8000008000000001", 0x5F000001},
                {"cvt.sat.u8.s32 %r1, 300", 255},
                {"mov.b32 %r2, 0x180; cvt.s32.s8 %r1, %r2", 0xFFFFFF80},
                {"cvt.rna.tf32.f32 %r1, 0f3F801000", 0x3F802000},
                {"cvt.rn.f16x2.f32 %r1, 1.0, -2.0", 0x3C00C000},
                {"mov.b16 %h1, 1; cvt.f32.f16 %r1, %h1", 0x33800000},
                {"mov.b16 %h1, 0x7E38; cvt.rn.f16x2.e4m3x2 %r1, %h1", 0x5F003C00},
                {"cvt.pack.sat.u8.s32.b32 %r1, 300, -4, 0x1234", 0x1234FF00}});
  expect_halves({{"cvt.rn.f16.f32 %h1, 65520.0", 0x7C00},
                 {"cvt.rz.f16.f32 %h1, 65520.0", 0x7BFF},
                 {"cvt.rn.bf16.f32 %h1, 0f3F818000", 0x3F82},
                 {"cvt.rn.relu.f16.f32 %h1, -1.0", 0},
                 {"cvt.rn.satfinite.e4m3x2.f32 %h1, 1000.0, 1.0", 0x7E38},
                 {"cvt.rn.satfinite.e5m2x2.f32 %h1, 1e9, -1.0", 0x7BBC}});
}

TEST(Arithmetic, Comparisons) {
  expect_words({{"set.ltu.u32.f32 %r1, 0f7FC00000, 1.0", 0xFFFFFFFF},
                {"set.ne.u32.f32 %r1, 0f7FC00000, 1.0", 0},
                {"set.ge.f32.s32 %r1, 1, -1", 0x3F800000},
                {"set.hs.u32.u32 %r1, 1, -1", 0},
                {"set.gt.f16x2.f16x2 %r1, 0x40003C00, 0x3C004000", 0x3C000000},
                {"setp.eq.u32 %p3, 1, 1; setp.lt.and.f64 %p1|%p2, 2.0, 1.0, %p3; selp.b32 %r1, 7, 8, %p2", 7},
                {"slct.b32.s32 %r1, 1, 2, -1", 2},
                {"testp.subnormal.f32 %p1, 0f00000001; selp.b32 %r1, 7, 8, %p1", 7}});
}

// The same values as base and stride, as loaded lanes, and on the portable path must give the same results.
TEST(Arithmetic, LinesAndLanesAndInstructionSetsAgree) {
  std::string operations;
  unsigned count = 0;
  const auto keep = [&](const std::string& statements) {
    operations += statements + "; st.global.b32 [%mine+" + std::to_string(128 * count++) + "], %r3;\n";
  };
  for (const std::string op :
       {"add.s32", "sub.s32",    "mul.lo.s32", "mul.hi.s32",     "mul.hi.u32",     "and.b32",        "or.b32",
        "xor.b32", "shl.b32",    "shr.u32",    "shr.s32",        "min.s32",        "max.u32",        "div.s32",
        "div.u32", "rem.s32",    "rem.u32",    "set.lt.u32.s32", "set.le.u32.u32", "set.eq.u32.u32", "add.f32",
        "mul.f32", "div.rn.f32", "min.f32",    "set.le.u32.f32"})
    keep(op + " %r3, %r1, %r2");
  for (const std::string op : {"cvt.rn.f32.u32", "cvt.rn.f32.s32", "cvt.rzi.s32.f32"}) keep(op + " %r3, %r1");
  keep("mad.lo.s32 %r3, %r1, -3, %r2");
  for (const std::string op :
       {"mul.wide.s32 %rd1, %r1, %r2", "mul.wide.u32 %rd1, %r1, %r2", "cvt.s64.s32 %rd1, %r1; shr.s64 %rd1, %rd1, %r2",
        "cvt.u64.u32 %rd1, %r1; cvt.s64.s32 %rd2, %r2; xor.b64 %rd1, %rd1, %rd2"})
    keep(op + "; mov.b64 {%r4, %r5}, %rd1; mad.lo.u32 %r3, %r5, 77, %r4");
  // The steps are the lane number, or one of two other patterns.
  const std::string steps[] = {"%t", "%r10", "%r11"};
  const auto step = [](unsigned kind, std::uint32_t n) { return kind == 0 ? n : kind == 1 ? n >> 2 : (n ^ 5) & 7; };
  const auto lines = [&](unsigned first, unsigned second) {
    return Scenario(
        "shr.u32 %r10, %t, 2; xor.b32 %r11, %t, 5; and.b32 %r11, %r11, 7; ld.global.v4.b32 {%r6, %r7, %r8, %r9}, [%in];"
        "mad.lo.u32 %r1, " +
        steps[first] + ", %r7, %r6; mad.lo.u32 %r2, " + steps[second] + ", %r9, %r8;" + operations);
  };
  const Scenario lanes("ld.global.b32 %r1, [%input]; ld.global.b32 %r2, [%input+128];" + operations);

  std::mt19937 random(7);
  const auto pick = [&](std::initializer_list<std::uint32_t> values) {
    return values.begin()[random() % values.size()];
  };
  for (int round = 0; round < 400; ++round) {
    const auto any = static_cast<std::uint32_t>(random());
    const auto base = [&] {
      return pick({0, 1, 2, 5, 31, 32, 63, 64, 96, 1024, 0x7FFFFFF0, 0x80000000, 0xFFFFFFF0, 0xFFFFFFFF, any});
    };
    const Words in = {base(), pick({0, 1, 1, 4, 0xFFFFFFFF, 0xFFFFFFF8, 1 << 27, any}), base(),
                      pick({0, 0, 1, 96, 0xFFFFFFFF})};
    const unsigned kinds[] = {pick({0, 0, 1, 2}), pick({0, 0, 1, 2})};
    Scenario loaded = lanes;
    loaded.fill(1, for_each_thread(64, [&](std::uint32_t n) {
                  return in[n / 32 * 2] + step(kinds[n / 32], n % 32) * in[n / 32 * 2 + 1];
                }));
    const Words expected = loaded.outputs(32 * count);
    ASSERT_EQ(lines(kinds[0], kinds[1]).fill(1, in).outputs(32 * count), expected) << ::testing::PrintToString(in);
    loaded.options.portable = true;
    ASSERT_EQ(loaded.outputs(32 * count), expected) << ::testing::PrintToString(in);
  }
}

}  // namespace
}  // namespace warpcast::testing
