// Tables, register arrays, layouts and filtering.
#include "tests/traces/sketch/running.hpp"
#include "traces/ptx/imitate/lower.hpp"
#include "traces/support/files.hpp"
#include "traces/toolkit/ptxas.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;
using Layouts = Loading;
using HeldArrays = Loading;

std::uint32_t registers_of(const std::string& sketch, const InputOptions& options = {}) {
  return ptx::lower(launch_of(*load(sketch, options))).registers;
}

// Where each element of a 4 by 6 array lies.
std::vector<int> positions(const std::string& layout) {
  const auto stored = output<int>(*load("block 6, 4; global i32 out[4][6]; out[threadIdx.y][threadIdx.x] = tid + 1",
                                        {.places = {{"out", layout}}}));
  std::vector<int> found;
  for (int n = 1; n <= 24; ++n) found.push_back(static_cast<int>(std::ranges::find(stored, n) - stored.begin()));
  return found;
}

TEST_F(Layouts, PutElementsWhereTheirNamesSay) {
  EXPECT_THAT(positions("order(1,0)"),
              ElementsAre(0, 4, 8, 12, 16, 20, 1, 5, 9, 13, 17, 21, 2, 6, 10, 14, 18, 22, 3, 7, 11, 15, 19, 23));
  EXPECT_THAT(positions("tiled(2,4)"),
              ElementsAre(0, 1, 2, 3, 8, 9, 4, 5, 6, 7, 12, 13, 16, 17, 18, 19, 24, 25, 20, 21, 22, 23, 28, 29));
  EXPECT_THAT(positions("morton"),
              ElementsAre(0, 1, 4, 5, 16, 17, 2, 3, 6, 7, 18, 19, 8, 9, 12, 13, 24, 25, 10, 11, 14, 15, 26, 27));
  EXPECT_EQ(positions("morton uncached rows"), positions("rows"));
}

TEST_F(Layouts, NeverChangeWhatASketchComputes) {
  const std::string sketch =
      "param L = rows; grid 5; block 37; global i32 a[3][5][37] layout L = iota(3), out[185]\n"
      "shared i32 s[5][37] layout tiled(2, 3) = iota; let x = threadIdx.x, y = blockIdx.x\n"
      "out[tid] = a[x % 3][y][x] + 1000 * a[1][0][tid] + s[y][36 - x] + (x > 0 ? a[2][y][x - 1] : 0)";
  const std::vector<int> rows = output<int>(*load(sketch));
  for (const char* layout : {"order(1,2,0)", "tiled(2,4,8)", "tiled(3,2,5)", "morton", "morton(1,2)"}) {
    EXPECT_EQ(output<int>(*load(sketch, {.defines = {{"L", layout}}})), rows) << layout;
    EXPECT_EQ(output<int>(*load(sketch, {.places = {{"a", std::string("constant+") + layout}}})), rows) << layout;
  }
}

TEST_F(Layouts, MistakesAreRefused) {
  const auto refused = [&](const std::string& place) {
    return refusal([&] { return load("global f32 a[8][8]; store a[0][0]", {.places = {{"a", place}}}); });
  };
  EXPECT_THAT(refused("order(0,0)"), HasSubstr("twice"));
  EXPECT_THAT(refused("tiled(4)"), HasSubstr("1 values for an array of 2 dimensions"));
  EXPECT_THAT(refused("tiled(0,4)"), HasSubstr("make it 1 or more"));
  EXPECT_THAT(refused("tiled(1<<40,1<<40)"), HasSubstr("no memory holds"));
  for (const std::string index : {"lane - 1", "lane % 9"})
    EXPECT_THAT(refusal([&] {
                  return output<int>(*load("block 9; global i32 a[8][8] layout morton; store a[1][" + index + "]"));
                }),
                HasSubstr("out of bounds"));
  EXPECT_THAT(refused("mortan"), HasSubstr("did you mean 'morton'"));
  EXPECT_THAT(refused("readonly"), HasSubstr("cannot be placed in readonly memory"));
  EXPECT_THAT(refusal([] { return load("texture f32 a[8][8] layout morton"); }), HasSubstr("a layout of its own"));
}

TEST(Filtering, IsOneFetchOrFourLoadsWithTheSameResult) {
  for (const std::string type : {"f32", "u8"}) {
    const std::string sketch = "texture " + type + " image[8][8] linear = iota(3); global f32 out[32]\n" +
                               "out[lane] = image[lane * 0.375 - 1][2.25 + lane % 8]";
    const std::vector<float> fetched = output<float>(*load(sketch));
    // At (3.25 - 0.5, 3.375 - 1 - 0.5) the ramp is 2.75 + 8 * 1.875.
    EXPECT_NEAR(fetched[9], 3 * 17.75 / (type == "u8" ? 255 : 1), 1e-3);
    EXPECT_THAT(ptx_of(sketch), HasSubstr("tex.2d"));
    for (const char* place : {"global", "morton"})
      EXPECT_THAT(output<float>(*load(sketch, {.places = {{"image", place}}})), Pointwise(FloatNear(1e-3F), fetched));
  }
  EXPECT_EQ(output<float>(*load("texture f32 a[4] linear = iota; global f32 out[32]; out[lane] = a[lane * 0.25]"))[5],
            0.75);
  EXPECT_EQ(output<float>(*load("texture f32 a[2][4] = iota; global f32 out[32]; out[lane] = a[1.9][lane * 0.25]"))[11],
            6);
}

TEST(Reals, FuseADifferenceAndHaveSines) {
  const std::string sketch =
      "global f32 v[32] = iota, out[3][32]; let x = v[lane]\n"
      "out[0][lane] = x * 3 - 2; out[1][lane] = x - x * 4; out[2][lane] = sin(x) * cos(x)";
  EXPECT_THAT(ptx_of(sketch), Not(HasSubstr("sub.rn")));
  const std::vector<float> out = output<float>(*load(sketch));
  EXPECT_EQ(out[5], 13);
  EXPECT_EQ(out[32 + 5], -15);
  EXPECT_NEAR(out[64 + 1], std::sin(2.0) / 2, 1e-5);
}

TEST_F(HeldArrays, TakeNoAccessAndUnrollTheirLoops) {
  const std::string sketch =
      "table c[2][2] = [[5, -1], [0, 7]], w[100] = expr(i * 0.5); register f32 r[100]; global f32 out[32]\n"
      "for i in 0 .. 100 { r[i] = w[i] + lane }; let k = 0\n"
      "for turn in 0 .. 300 { for i in 0 .. 4 { if lane > i { r[i] += c[i / 2][i % 2] } } }\n"
      "for i in 0 .. 3 { r[99] += r[k]; k += 1 }; flops 300; out[lane] = r[99] + c[1][lane % 2]";
  EXPECT_THAT(ptx_of(sketch), Not(::testing::ContainsRegex("ld\\.(global|const|local)")));
  const std::vector<float> out = output<float>(*load(sketch));
  EXPECT_EQ(out[0], 49.5 + 1.5);
  EXPECT_EQ(out[3], 52.5 + 10.5 + 1200 + 7);
}

TEST_F(HeldArrays, CanEndALoopThatWouldOtherwiseWait) {
  EXPECT_THAT(ptx_of("global i32 f[1]; register i32 k[1]; while f[0] + k[0] < 9 { k[0] += 1 }"),
              Not(HasSubstr("volatile")));
}

TEST_F(HeldArrays, MistakesAreRefused) {
  const auto refused = [&](const std::string& text) { return refusal([&] { return load(text); }); };
  EXPECT_THAT(refused("register f32 r[4]; r[lane % 4] = 1"), HasSubstr("not known when compiling"));
  EXPECT_THAT(refused("register f32 r[4]; for i in 0 .. 5 { r[i] = 1 }"), HasSubstr("no element 4"));
  EXPECT_THAT(refused("table t[2] = [1, 2]; t[0] = 1"), HasSubstr("cannot be assigned"));
  EXPECT_THAT(refused("table t[2] = [1, 2]; load t[0]"), HasSubstr("not in memory"));
  EXPECT_THAT(refused("if lane { register f32 r[4] }; r[0] = 1"), HasSubstr("not known here"));
  EXPECT_THAT(refused("registers 32; register f64 r[27]"), HasSubstr("take 54 registers"));
  EXPECT_THAT(refused("registers 256; flops 1"), HasSubstr("from 1 to 255"));
}

TEST(Registers, FollowArraysStatedCountsAndNotIndexArithmetic) {
  const std::string lattice =
      "global f64 a[27][32], b[27][32]; register f64 f[27]\n"
      "for q in 0 .. 27 { f[q] = a[q][lane] }; flops f64 200; for q in 0 .. 27 { b[q][lane] = f[q] }";
  EXPECT_THAT(registers_of(lattice), ::testing::AllOf(::testing::Ge(54), ::testing::Le(80)));
  EXPECT_EQ(registers_of("registers 96\n" + lattice), 96);
  EXPECT_LE(registers_of(read_text_file(project_root() / "traces/examples/layouts/sparse.sketch"),
                         {.places = {{"values", "order(1,0)"}, {"columns", "order(1,0)"}}}),
            32);
  for (const std::string n : {"128", "100"})
    EXPECT_LE(registers_of("param n = " + n + R"(; grid n, n; block n; global f32 d[19][n][n][n]; constant i32 c[19]
for q in 0 .. 19 { store d[q][(blockIdx.y + c[q] + n) % n][(blockIdx.x + c[q] + n) % n][(threadIdx.x + c[q] + n) % n] })"),
              48)
        << n;
}

TEST(Flops, GoToThePipeOfTheirType) {
  const std::pair<std::string, Unit> pipes[] = {
      {"", Unit::fma}, {"f64", Unit::fp64}, {"f16", Unit::half}, {"tensor", Unit::tensor}};
  for (const auto& [type, unit] : pipes) {
    for (const std::string held : {"", "register f32 r[16]; register f64 d[8]\n"}) {
      const auto work = load(held + "flops " + type + " 40");
      const auto program = ptx::lower(launch_of(*work)).program;
      std::ptrdiff_t count = 0;
      for (const Segment& segment : program->segments)
        count += std::ranges::count(segment.instructions, unit, &Instruction::unit);
      EXPECT_EQ(count, 40) << held << type;
      if (!toolkit::find_tool("ptxas")) continue;
      EXPECT_EQ(toolkit::assemble(*launch_of(*work).module, toolkit::default_architecture).failure, "") << held << type;
    }
  }
}

}  // namespace
}  // namespace warpcast::testing
