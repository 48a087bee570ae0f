#include <map>
#include <random>

#include "tests/traces/sketch/running.hpp"
#include "traces/ptx/imitate/lower.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/ptxas.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Sketches = Loading;

// "column space op: instructions" for each site, from the first block's trace.
std::vector<std::string> sites_of(const std::string& sketch) {
  const auto workload = Input::from_text(sketch).load().workload();
  const auto kernel = std::get<0>(*workload->next());
  std::map<SiteId, int> counts;
  std::vector<WarpTrace> warps(kernel->info().warps_per_block());
  const auto block = kernel->open(0);
  for (bool more = true; more;) {
    more = block->next(warps);
    for (const WarpTrace& warp : warps)
      for (const Access& access : warp.accesses) counts[access.site] += access.active != 0 ? 1 : 0;
  }
  std::vector<std::string> lines;
  for (const Site& site : kernel->program()->sites)
    lines.push_back(text_of("{}:{} {} {}: {}", site.line, site.column, name_of(site.space), name_of(site.op),
                            counts[static_cast<SiteId>(lines.size())]));
  return lines;
}

std::string random_expression(std::mt19937& random, int depth) {
  static const std::vector<std::string> leaves = {"lane", "lane", "tid", "x",   "y",  "big",     "1",
                                                  "3",    "8",    "32",  "255", "-5", "1000003", "4294967295"};
  static const std::vector<std::string> forms = {"({} + {})",
                                                 "({} - {})",
                                                 "({} % 100003 * ({} % 70001))",
                                                 "({} / 8 + {} / 7)",
                                                 "({} % 16 + {} % 5)",
                                                 "({} / (abs({}) + 1))",
                                                 "({} % (abs({}) + 1))",
                                                 "({} & {})",
                                                 "({} | {})",
                                                 "({} ^ ~{})",
                                                 "(({} & 31) + ({} & 0xFFFFFFFF))",
                                                 "({} >> ({} & 7))",
                                                 "({} % 65536 << ({} & 15))",
                                                 "((x + {} % 200) % 128 + (300 - x + {} % 2) % 100)",
                                                 "(max(x + {} % 9, 0) + min(y - 5, {}))",
                                                 "((x + lane < {} % 7) + (y + 9) % 12 + (lane - x >= {}))",
                                                 "min({}, {})",
                                                 "cdiv({}, abs({}) + 1)",
                                                 "cdiv({}, {} | 1)",
                                                 "(cdiv({}, 8) + cdiv({}, -7))",
                                                 "max({}, {})",
                                                 "(({} < {}) * 32)",
                                                 "({} == 8 || {} >= 3)",
                                                 "({} > 3 ? 7 : -{})",
                                                 "(({} * 32 + lane) / 32 + {} * 4 % 8)"};
  if (depth == 0) return leaves[random() % leaves.size()];
  const std::string& form = forms[random() % forms.size()];
  const std::string left = random_expression(random, depth - 1);
  const std::string right =
      "(" + random_expression(random, static_cast<int>(random() % static_cast<unsigned>(depth))) + ")";
  return format_erased(form, fmt::make_format_args(left, right));
}

TEST(SketchLoads, OnlyBareOnesHaveNoUseForTheirValue) {
  const auto work = load("shared f32 a[32]; global f32 out[32]; load a[lane]; sync; out[lane] = a[0]");
  std::vector<bool> unused;
  const auto program = ptx::lower(launch_of(*work)).program;
  for (const Segment& segment : program->segments)
    for (const Instruction& instruction : segment.instructions)
      if (instruction.unit == Unit::memory) unused.push_back(instruction.value_unused);
  EXPECT_THAT(unused, ElementsAre(true, false, false));
}

TEST_F(Sketches, NarrowedArithmeticGivesWhat64BitsWould) {
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    std::vector<std::string> expressions;
    std::string sketch =
        "grid 2\nglobal i64 out[16][64]\n"
        "global i32 xs[64] = expr(i < 2 ? 2147483647 + i : (i - 40) * 50000017)\n"
        "global u32 ys[64] = iota(67108859)\n"
        "let x = xs[tid], y = ys[tid], big = (tid - 9) * 3000000019\n";
    while (expressions.size() < 16) {
      expressions.push_back(random_expression(random, 3));
      sketch += text_of("out[{}][tid] = {}\n", expressions.size() - 1, expressions.back());
    }
    const auto results = output<std::int64_t>(*load(sketch));
    for (std::int64_t tid = round % 5; tid < 64; tid += 5) {
      const Scope scope = scope_of({{"tid", std::to_string(tid)},
                                    {"lane", "tid % 32"},
                                    {"x", "tid == 0 ? 2147483647 : tid == 1 ? -2147483648 : (tid - 40) * 50000017"},
                                    {"y", "tid * 67108859"},
                                    {"big", "(tid - 9) * 3000000019"}});
      for (std::size_t i = 0; i < expressions.size(); ++i)
        ASSERT_EQ(results.at(i * 64 + static_cast<std::size_t>(tid)), evaluate_integer(expressions[i], scope))
            << expressions[i] << " at tid " << tid;
    }
  }
}

TEST_F(Sketches, AnIndexStaysInItsOwnArray) {
  const auto fault = [](const std::string& sketch) { return refusal([&] { return sites_of(sketch); }); };
  for (const std::string space : {"global", "readonly", "constant", "shared", "local"}) {
    const std::string arrays = space +
                               " f32 a[32], b[4][8], c[32]; global i32 far[32] = expr(i == 9 ? 40 : i);"
                               "load a[lane]; load c[lane];";
    EXPECT_THAT(fault(arrays + "load b[lane / 8][lane % 8 + 1]"),
                HasSubstr("(31,0,0) of block (0,0,0) is out of bounds: it reads element 32 of 'b'"));
    EXPECT_THAT(fault(arrays + "load b[0][lane - 3]"), HasSubstr("reads element -3 of 'b', which has 32")) << space;
    EXPECT_THAT(fault(arrays + "load a[far[lane]]"), HasSubstr("reads element 40 of 'a'")) << space;
    EXPECT_EQ(fault(arrays + "if lane < 31 { load a[lane + 1] }; if lane != 9 { load c[far[lane]] }"), "accepted")
        << space;
  }
  EXPECT_THAT(fault("global f32 a[1024], b[1024]; store a[lane + 2048]; load b[lane]"),
              HasSubstr("writes element 2048"));
  EXPECT_THAT(fault("shared i32 a[16384], b[16384]; atomic a[lane * 600]; load b[lane]"),
              HasSubstr("element 16800 of 'a'"));
  EXPECT_THAT(fault("shared i32 a[16384], b[16384]; load a[lane]; store b[lane - 1]"), HasSubstr("element -1 of 'b'"));
}

TEST_F(Sketches, LoopsCountAsWritten) {
  for (const char* bounds : {"0, 7, 1", "0, 1003, 1", "lane, 100, 32", "lane, 5 * lane, 3", "200, lane, -7", "5, 5, 1",
                             "lane, 90, lane + 1", "0, 10000000000, 999999999 + lane"}) {
    const std::string text = bounds, first = text.substr(0, text.find(',')), step = text.substr(text.rfind(',') + 1);
    const std::string end = text.substr(first.size() + 1, text.size() - first.size() - step.size() - 2);
    const auto sums = output<std::int64_t>(
        *load(text_of("global i64 out[32]; let sum = 0, last = 0\n"
                      "for i in {} .. {} step {} {{ sum = sum + last; last = i }}\nout[lane] = sum * 3 + last",
                      first, end, step)));
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
      const auto value = [&](const std::string& part) {
        return evaluate_integer(part, scope_of({{"lane", std::to_string(lane)}}));
      };
      std::int64_t sum = 0, last = 0;
      for (std::int64_t i = value(first), to = value(end), by = value(step); by > 0 ? i < to : i > to; i += by)
        sum += std::exchange(last, i);
      ASSERT_EQ(sums.at(lane), sum * 3 + last) << bounds << " in lane " << lane;
    }
  }
}

TEST_F(Sketches, VariablesJoinAfterBranchesAndLoops) {
  EXPECT_THAT(output<float>(*load(R"(block 4; global f32 out[4], in[4] = [0.5, 1.5, 2.5, 3.5]
    let sum = 0, a = 1, b = 2, k = 0
    while k < lane { sum += in[k]; k++; let t = a; a = b; b = t }
    if lane == 0 { sum = -1 } else if lane < 2 && in[lane] > 1 { sum *= 100 }
    else { sum += lane == 2 ? in[3] : 0 }
    out[lane] = sum + 1000 * a)")),
              ElementsAre(999, 2050, 1005.5, 2004.5));
}

TEST_F(Sketches, EveryTypeGoesThroughEveryMemory) {
  for (const char* type : {"u8", "i16", "f16", "bf16", "i32", "f64", "i64", "u8x4", "f32x4"})
    for (const char* space : {"global", "texture", "constant", "shared", "local"}) {
      const auto values = output<int>(*load(
          text_of("block 2; {} {} a[2][8] = fill(7); global i32 out[2]; out[lane] = a[lane][3] * 2", space, type)));
      EXPECT_THAT(values, Each(std::string_view(type).ends_with("x4") ? 56 : 14)) << space << " " << type;
    }
}

TEST_F(Sketches, AtomicsAndFlagsWorkBetweenBlocks) {
  EXPECT_THAT(output<int>(*load(R"(grid 3; block 1; global i32 counter[1], flag[4] = [1, 0, 0, 0], out[4]
    let id = atomic counter[0]
    while flag[id] == 0 {}
    out[id + 1] = out[id] + 10; fence; store flag[id + 1])")),
              ElementsAre(0, 10, 20, 30));
  const auto waiting = load("global i32 flag[1]; while flag[0] == 0 {}");
  EXPECT_TRUE(std::ranges::any_of(ptx::lower(launch_of(*waiting)).blocks, &kernel::BasicBlock::spins));
  EXPECT_THAT(ptx_of("global i32 a[9]; let k = 0; while k < a[0] { k += 1 }"), Not(HasSubstr("volatile")));
}

TEST_F(Sketches, SitesAreInProgramOrderAndNoneIsDropped) {
  EXPECT_THAT(sites_of("global i32 a[64], b[64]\na[b[lane]] += b[0]\nif 0 { store a[0] }\nload a[lane]; load a[lane]"),
              ElementsAre("2:3 global load: 1", "2:1 global load: 1", "2:15 global load: 1", "2:1 global store: 1",
                          "3:14 global store: 0", "4:6 global load: 1", "4:20 global load: 1"));
  EXPECT_THAT(sites_of("constant f32 c[4]; local f32 l[4]; shared f32 s[4]\nfor i in 0 .. 101 {\nload c[0]\nstore "
                       "l[1]\nload s[i % 4] }"),
              ElementsAre("3:6 constant load: 101", "4:7 local store: 101", "5:6 shared load: 101"));
  // Unrolling must not part the lanes that make three turns from those that make four.
  EXPECT_THAT(sites_of("global f32 a[999]\nfor i in lane .. 100 step 32 { load a[i] }"),
              ElementsAre("2:37 global load: 4"));
}

TEST_F(Sketches, PlacementChoosesTheInstruction) {
  const std::pair<const char*, const char*> forms[] = {{"global", "ld.global.u32"},  {"readonly", "ld.global.nc"},
                                                       {"uncached", "ld.global.cg"}, {"streaming", "ld.global.cs"},
                                                       {"texture", "tex.1d"},        {"constant", "ld.const"}};
  for (const auto& [space, instruction] : forms)
    EXPECT_THAT(ptx_of("global f32 a[32]; load a[lane]", {.places = {{"a", space}}}), HasSubstr(instruction));
  EXPECT_EQ(load("texture f32 a[8][32]; load a[0][lane]; store a[1][lane]")->textures.size(), 2U);
  EXPECT_THAT(refusal([] {
                return load("global f32 table[32]", {.places = {{"tabel", "texture"}}});
              }),
              HasSubstr("did you mean 'table'"));
  EXPECT_THAT(refusal([] {
                return load("global f32 a[1 << 20]", {.places = {{"a", "constant"}}});
              }),
              HasSubstr("64 KiB"));
}

TEST_F(Sketches, ParametersAndTheLaunchCanBeOverridden) {
  const Input input = Input::from_file(project_root() / "traces/examples/transpose.sketch");
  const auto work = input.load({.defines = {{"n", "256"}, {"pad", "1"}}, .block = "32x4"}).work;
  EXPECT_EQ(launch_of(*work).grid, (Dim3{8, 8}));
  EXPECT_EQ(launch_of(*work).block, (Dim3{32, 4}));
  EXPECT_EQ(ptx::lower(launch_of(*work)).static_shared_bytes, 32U * 33 * 4);
  EXPECT_THAT(refusal([&] { return input.load({.defines = {{"pda", "1"}}}); }), HasSubstr("did you mean 'pad'"));
  EXPECT_THAT(refusal([&] { return input.load({.defines = {{"y", "1"}}}); }), HasSubstr("no parameter 'y'"));
}

TEST_F(Sketches, ASequenceSharesOneKernelAndItsBuffers) {
  folder.write("grow.sketch", "param rows = 1; grid rows; block 1; global i32 out[4]; out[blockIdx.x] += rows");
  const auto work = launch_file("source = 'grow.sketch'\n[[case]]\nfor = 'rows in 1 .. 5'").load().work;
  EXPECT_EQ(launch_of(*work, 0).module, launch_of(*work, 3).module);
  EXPECT_THAT(output<int>(*work), ElementsAre(10, 9, 7, 4));
  const auto named = launch_file("source = 'grow.sketch'\nbuffers = { out = 'i32[4]=fill(5)' }").load().work;
  EXPECT_EQ(output<int>(*named).at(0), 6);
}

TEST_F(Sketches, ExpectationsAreCheckedAgainstResults) {
  const auto expectations = Input::from_text(
                                "param most = 50; shared f32 t[4]\nexpect time_us < most // fast\n"
                                "expect on 8800gtx, TitanX-Pascal: limiter == dram")
                                .load()
                                .expectations;
  const Scope results = scope_of({{"time_us", "89.5"}, {"limiter", "dram"}});
  ASSERT_EQ(expectations.size(), 2U);
  EXPECT_EQ(expectations[0].condition, "time_us < most");
  EXPECT_FALSE(check(expectations[0], results).holds);
  EXPECT_EQ(check(expectations[0], results).values, "time_us is 89.5");
  EXPECT_TRUE(check(expectations[1], results).holds);
  EXPECT_TRUE(expectations[1].applies_to("titanx-pascal"));
  EXPECT_FALSE(expectations[1].applies_to("h100"));
}

TEST_F(Sketches, MistakesPointAtLineAndColumn) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"lod a[lane]", "sketch:2:1: 'lod' does not begin a statement; did you mean 'load'"},
      {"load b[lane]", "sketch:2:6: there is no array 'b'"},
      {"load a[lanes]", "sketch:2:8: 'lanes' is not defined; did you mean 'lane'"},
      {"load a[0][0]", "sketch:2:6: 'a' is f32[32], but is given 2 indices"},
      {"load a[a[0]]", "sketch:2:8: this is a real"},
      {"load a[lane / 0]", "sketch:2:13: this divides by zero"},
      {"if lane < 8 { sync", "sketch:2:13: this '{' is never closed"},
      {"for i in 0 .. 4 step 0 {}", "sketch:2:22: the step is 0"},
      {"for i in 0 .. 4 { i = 1 }", "sketch:2:19: 'i' cannot be assigned to"},
      {"constant f32 c[4]; store c[0]", "sketch:2:26: 'c' is in constant memory"},
      {"shared f32 a[4]", "sketch:2:12: 'a' is declared twice"},
      {"shared f23 b[4]", "sketch:2:8: 'f23' is not a type"},
      {"load a[" + std::string(999, '-') + " 1]", "sketch:2:"}};
  for (const auto& mistake : mistakes)
    EXPECT_THAT(refusal([&] { return load("global f32 a[32]\n" + mistake.first); }), HasSubstr(mistake.second));
}

TEST_F(Sketches, PtxasAssemblesThem) {
  if (!toolkit::find_tool("ptxas")) GTEST_SKIP() << "needs ptxas";
  std::vector<std::shared_ptr<const Case>> cases = {load(R"(block 64
    texture f16 h[8][8]; texture u8 v[4][4][4]; texture f64 d[64]; constant f32x4 c[4]; local i64 l[8]; global f64 g[64]
    shared u8x3 s[40000], t[8]; global u64 n[2]; global bf16 b[64]
    h[0][1] = h[lane][0] + v[0][1][lane]; store v[0][0][0]; d[lane] = d[0] * c[lane].y + 1; l[lane] = l[0] / tid
    atomic g[0] += 0.5; let id = atomic n[0]; s[id] = t[0]; b[lane] = b[1] < 1 ? 2.5 : sqrt(lane); flops 1000; flops lane
    for i in lane .. id step 2 { load g[i]; if i == 7 { return } }
    while n[1] == 0 {}; sync; fence)")};
  for (const InputCase& example : Input::from_file(project_root() / "traces/examples/sketches.toml").cases())
    cases.push_back(example.load().work);
  for (const auto& work : cases) {
    const toolkit::Assembly assembly = toolkit::assemble(*launch_of(*work).module, toolkit::default_architecture);
    EXPECT_EQ(assembly.failure, "") << work->name;
    EXPECT_EQ(assembly.kernels.size(), 1U);
  }
}

}  // namespace
}  // namespace warpcast::testing
