// Findings about instructions and waves, and how advice is worded.
#include <gmock/gmock.h>

#include "sim/analysis/dialect.hpp"
#include "tests/helpers/paths.hpp"
#include "tests/sim/analysis/predicting.hpp"
#include "traces/exec/executor.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

ExplainedPrediction predict_input(const Input& input) {
  const LoadedCase loaded = input.load();
  return predict(*loaded.workload(), model_with("h100", {"sm.count=4"}), {.work = loaded.work.get()}).at(0);
}

ExplainedPrediction predict_text(const std::string& sketch) { return predict_input(Input::from_text(sketch)); }

// The finding promises about what the fixed kernel is predicted to give, and the fix ends it.
Finding expect_cure(const std::string& kind, const std::string& slow, const std::string& fixed) {
  const Prediction before = predict_text(slow), after = predict_text(fixed);
  const Finding finding = finding_of(before, kind);
  const double gain = before.time_us / after.time_us;
  EXPECT_GT(gain, 1.2);
  EXPECT_NEAR(finding.speedup.value_or(0), gain, 0.3 * gain);
  EXPECT_EQ(finding_of(after, kind).kind, "");
  return finding;
}

// Line 6 takes a remainder in each turn of a loop.
Prediction predict_remainders(const std::string& divisor) {
  const ScratchFolder folder;
  folder.write("k.ptx",
               ".version 8.0\n.target sm_90\n.address_size 64\n"
               ".entry k(.param .u64 out) { .reg .b32 %r<4>; .reg .b64 %p; .reg .pred %q; mov.u32 %r0, %tid.x;\n"
               "mov.u32 %r1, 0; L: add.u32 %r2, %r0, 99; mad.lo.u32 %r3, %r0, %r0, %r1;\n"
               "rem.u32 %r0, %r3, " +
                   divisor +
                   ";\n"
                   "add.u32 %r1, %r1, 1; setp.lt.u32 %q, %r1, 64; @%q bra L;\n"
                   "ld.param.u64 %p, [out]; st.global.u32 [%p], %r0; ret; }");
  const Input input =
      Input::from_file(folder.write("k.toml", "[[case]]\nsource = 'k.ptx'\ngrid = 32\nblock = 256\nargs = ['u32[1]']"));
  // Without machine code, so that the lines are those of its imitation.
  const auto work = std::make_shared<Case>(*input.load().work);
  std::get<Launch>(work->steps.at(0)).machine_code = nullptr;
  return predict(*execute(work), model_with("h100", {"sm.count=4"}), {.work = work.get()}).at(0);
}

TEST(Lines, OneWithNoAccessGetsItsTime) {
  const Prediction prediction = predict_remainders("%r2");
  const LineTime& top = *std::ranges::max_element(prediction.lines, {}, &LineTime::cost_share);
  EXPECT_EQ(top.line.source(), "k.ptx:6");
  EXPECT_GT(top.cost_share, 0.6);
}

TEST(Lines, TheTimelineHoldsEachWaitWithinItsWarpsLife) {
  const Prediction prediction = predict_text("block 64; global f32 a[64], b[64]; b[tid] = a[tid]");
  const std::vector<WarpSpan>& spans = prediction.code.timeline;
  EXPECT_EQ(std::ranges::count(spans, Stall::selected, &WarpSpan::reason), 2);
  const auto wait = std::ranges::find(spans, Stall::long_scoreboard, &WarpSpan::reason);
  ASSERT_NE(wait, spans.end());
  const WarpSpan& life = *std::ranges::find(spans, wait->slot, &WarpSpan::slot);
  EXPECT_GT(wait->to - wait->from, 200);
  EXPECT_LE(life.from, wait->from);
  EXPECT_GE(life.to, wait->to);
}

TEST(CodeFindings, RedundantAccess) {
  const std::string head = "grid 16; block 256; global f32 y[4096]; shared f32 s[256]\n";
  const Finding finding = finding_of(predict_text(head + "for i in 0 .. 256 { y[tid] += 1 }"), "redundant-access");
  EXPECT_EQ(finding.source, "sketch:2");
  EXPECT_GT(finding.speedup, 1.2);
  EXPECT_THAT(finding.advice, HasSubstr("'let'"));
  const std::string exchange = "for i in 0 .. 64 { s[threadIdx.x] = s[threadIdx.x ^ 1] + 1 }";
  EXPECT_EQ(finding_of(predict_text(head + exchange), "redundant-access").kind, "") << "another lane reads each store";
}

TEST(CodeFindings, TailWave) {
  const std::string body = "; block 1024; global f32 a[8192]; store a[tid]; flops ";
  EXPECT_THAT(expect_cure("tail-wave", "grid 5" + body + "2000", "grid 4" + body + "2500").advice,
              HasSubstr("among 4 blocks"));
}

TEST(CodeFindings, BarrierWait) {
  const std::string head =
      "grid 4; block 1024; shared f32 s[1024]\nfor i in 0 .. 128 { if warp == i % 32 { flops 64 }; ";
  expect_cure("barrier-wait", head + "sync }", head + "}");
}

TEST(CodeFindings, SlowInstruction) {
  const Finding finding = finding_of(predict_remainders("%r2"), "slow-instruction");
  EXPECT_EQ(finding.source, "k.ptx:6");
  EXPECT_GT(finding.speedup, 1.3);
  EXPECT_EQ(finding_of(predict_remainders("1003"), "slow-instruction").kind, "");
}

TEST(CodeFindings, DependentChain) {
  const std::string body =
      "; global f32 a[8192]; let v = 0.5 * tid\nfor i in 0 .. 512 { v = ((((v * v + 1) * v + 2) * v + 3) * v + 4) }\n"
      "a[tid] = v";
  EXPECT_GT(finding_of(predict_text("grid 4; block 128" + body), "dependent-chain").speedup, 1.2);
  EXPECT_EQ(finding_of(predict_text("grid 8; block 1024" + body), "dependent-chain").kind, "") << "other warps hide it";
}

TEST(Advice, OneIndexThroughSeveralArraysIsOneFinding) {
  const Prediction prediction =
      predict_text("grid 64; block 256; global f32 a[131072], b[131072], c[16384]\nc[tid] = a[8 * tid] + b[8 * tid]");
  EXPECT_EQ(std::ranges::count(prediction.findings, "uncoalesced", &Finding::kind), 1);
  EXPECT_THAT(finding_of(prediction, "uncoalesced").message, HasSubstr("The same holds of"));
}

TEST(Advice, NoPaddingThatWouldNotFit) {
  const std::string advice =
      finding_of(predict_text("shared f32 t[1800][32]; load t[lane][0]"), "bank-conflict").advice;
  EXPECT_THAT(advice, HasSubstr("swizzle"));
  EXPECT_THAT(advice, Not(HasSubstr("pad")));
}

TEST(Advice, TritonIsNotToldToSwizzle) {
  const Prediction prediction{.lines = {{.line = {"softmax.py", 12}}}};
  Finding finding{.kind = "bank-conflict", .advice = "swizzle the index"};
  translate_advice(finding, dialect_of(prediction, nullptr));
  EXPECT_THAT(finding.advice, HasSubstr("num_warps"));
  EXPECT_EQ(dialect_of({.lines = {{.line = {"softmax.cu", 12}}}}, nullptr), Dialect::cuda);
}

TEST(Kernels, OfASequenceHaveTheirOwnTotalsAndFindings) {
  const ScratchFolder folder;
  folder.write("dense.sketch", "grid 4; block 256; global f32 a[1024]; store a[tid]");
  folder.write("sparse.sketch", "grid 256; block 256; global f32 a[524288]; load a[8 * tid]");
  const Prediction whole = predict_input(Input::from_file(folder.write(
      "steps.toml",
      "buffers = { a = 'f32[524288]' }\nargs = ['$a']\n[[case]]\n[[case.launch]]\nsource = 'dense.sketch'\n"
      "for = 'n in 0 .. 2'\n[[case.launch]]\nsource = 'sparse.sketch'")));
  ASSERT_EQ(whole.kernels.size(), 2U);
  EXPECT_EQ(whole.kernels[1].launches.size(), 2U);
  EXPECT_NEAR(whole.kernels[0].time_us + whole.kernels[1].time_us, whole.time_us, 0.01);
  EXPECT_TRUE(whole.kernels[1].findings.empty());
  EXPECT_GT(finding_of(whole, "uncoalesced").speedup, 1.03);
  EXPECT_GT(finding_of(whole.kernels[0], "uncoalesced").speedup, finding_of(whole, "uncoalesced").speedup);
}

}  // namespace
}  // namespace warpcast::testing
