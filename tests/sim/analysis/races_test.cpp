#include <gmock/gmock.h>

#include <regex>

#include "tests/helpers/paths.hpp"
#include "tests/sim/analysis/predicting.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;

std::string hazards_of(const LoadedCase& loaded) {
  const PredictOptions options{.findings = false, .hazards = true, .work = loaded.work.get()};
  const Prediction prediction = predict(*loaded.workload(), load_model("h100"), options).at(0);
  std::string text;
  for (const Finding& finding : prediction.findings)
    if (finding.kind == "race" || finding.kind == "divergent-barrier") text += finding.kind + ": " + finding.message;
  return text;
}

std::string hazards_in(const std::string& statements, const std::string& grid = "4") {
  return hazards_of(Input::from_text("grid " + grid +
                                     "; block 64; global f32 in[640000], out[640000]; shared f32 s[64]\n" +
                                     "let t = threadIdx.x\n" + statements)
                        .load());
}

TEST(Races, InSharedMemoryNameBothThreads) {
  EXPECT_THAT(hazards_in("s[t] = in[tid]; out[tid] = s[63 - t]"),
              HasSubstr("race: thread 0 of block 0 reads byte 252 of 's', which thread 63 of another warp writes"));
  EXPECT_THAT(hazards_in("store s[t]; load s[63 - t]"), HasSubstr("race"));
  EXPECT_THAT(hazards_in("s[lane] = t"), HasSubstr("with another value"));
  EXPECT_THAT(hazards_in("s[t] = 0; sync; s[lane] += 1"), HasSubstr("race"));
  EXPECT_EQ(hazards_in("s[t] = in[tid]; sync; out[tid] = s[63 - t]"), "");
  EXPECT_EQ(hazards_in("s[lane] = in[lane]; out[tid] = s[lane]"), "");
}

TEST(Races, AreFoundInOneOddBlockAndLateInALoop) {
  EXPECT_THAT(hazards_in("s[t] = in[tid]; if blockIdx.x != 7001 { sync }; out[tid] = s[63 - t]", "10000"),
              HasSubstr("of block 7001 reads"));
  EXPECT_THAT(hazards_in("for i in 0 .. 500 { s[t] = i; sync; load s[63 - t]; if i != 400 { sync } }"),
              HasSubstr("race"));
}

TEST(Races, BetweenBlocksAreFoundAtAnyDistance) {
  EXPECT_THAT(hazards_in("out[tid] = out[tid + 1]"),
              HasSubstr("block 0 reads byte 256 of 'out', which block 1 writes"));
  EXPECT_THAT(hazards_in("out[tid] = out[639999 - tid]", "10000"), HasSubstr("race"));
  EXPECT_THAT(hazards_in("out[blockIdx.x * 64 + t] = in[tid]", "100, 100"), HasSubstr("with another value"));
  EXPECT_THAT(hazards_in("global i32 bin[256] = random(50); out[bin[tid]] += 1"), HasSubstr("race"));
  EXPECT_THAT(hazards_in("if tid == 0 { out[0] = 0 }; atomic out[0]"), HasSubstr("updates"));
  EXPECT_EQ(hazards_in("out[tid] += in[tid + 1]; atomic out[999]; store out[1000]"), "");
  EXPECT_EQ(hazards_in("global i32 to[256] = random(50); if out[to[tid]] == 0 { out[to[tid]] = 1 }"), "");
  EXPECT_EQ(hazards_in("global i32 done[5] = [1, 0, 0, 0, 0]; while done[blockIdx.x] == 0 {}\n"
                       "out[t] += 1; sync; if t == 0 { store done[blockIdx.x + 1] }"),
            "");
}

TEST(DivergentBarriers, AreThoseThatThreadsGoPastWithoutEnding) {
  EXPECT_THAT(hazards_in("if t < 32 { sync }"), HasSubstr("divergent-barrier: thread 0 of block 0 waits"));
  EXPECT_THAT(hazards_in("if t > 60 { return }; if lane < 8 { store out[tid]; sync }; load in[tid]"),
              HasSubstr("thread 8 goes past it"));
  EXPECT_THAT(hazards_in("for i in t .. 100 step 64 { sync }"), HasSubstr("divergent-barrier"));
  EXPECT_EQ(hazards_in("if t >= 40 { return }; s[t] = 1.0; sync; out[tid] = s[39 - t]; sync"), "");
  EXPECT_EQ(hazards_in("if blockIdx.x == 2 { sync }; store out[tid]"), "");
}

TEST(Races, EachCudaKernelHasTheHazardOfItsName) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  const Input input = Input::from_file(project_root() / "tests/sim/analysis/races.cu");
  const std::regex kernel(R"(KERNEL\((([a-z]+)_\w+)\))");
  int kernels = 0;
  for (std::sregex_iterator at(input.text().begin(), input.text().end(), kernel), end; at != end; ++at, ++kernels) {
    const InputOptions options{
        .kernel = at->str(1), .grid = "4", .block = "128", .arguments = {"f32[1024]", "f32[1024]", "i32[1024]"}};
    const std::string found = hazards_of(input.load(options, "9.0"));
    EXPECT_EQ(found.empty() ? "safe" : found.substr(0, found.find_first_of(":-")), at->str(2))
        << at->str(1) << ": " << found;
  }
  EXPECT_EQ(kernels, 24);
}

}  // namespace
}  // namespace warpcast::testing
