// The renderers, on a result made by hand so that no tuning of the model changes them.
#include <gmock/gmock.h>

#include <limits>

#include "sim/report/html/page.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/prediction_text.hpp"
#include "sim/report/text.hpp"
#include "tests/cli/run.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/failure.hpp"
#include "traces/support/files.hpp"

namespace warpcast::report {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

Report sample_report() {
  Prediction prediction{"transpose", 80, 158400, 16384000, Limiter::shared};
  prediction.counters = {{"dram__bytes_read.sum", 67108864}, {"memory_l1_wavefronts_shared", 17301504}};
  prediction.sites = {{{"k.cu", 9, 3, Space::global, Op::store, "  out[y * n + x] = tile[x][y];"},
                       "out",
                       4,
                       1024,
                       32768,
                       4096,
                       4096,
                       131072,
                       131072},
                      {{"k.cu", 9, 20, Space::shared, Op::load, "  out[y * n + x] = tile[x][y];"},
                       "tile",
                       4,
                       1024,
                       32768,
                       0,
                       0,
                       131072,
                       0,
                       32768,
                       1024},
                      {{"k.cu", 6, 16, Space::global, Op::load, "  tile[y][x] = in[y * n + x];"},
                       "in",
                       4,
                       1024,
                       32768,
                       5120,
                       4096,
                       131072,
                       163840,
                       0,
                       0,
                       0.2}};
  prediction.sites[0].cost_share = prediction.sites[2].cost_share = 0.125;
  prediction.sites[1].cost_share = 0.75;
  prediction.resources = {{Limiter::dram, 40, 0.5}, {Limiter::texture, 0, 0}, {Limiter::shared, 72, 0.9}};
  prediction.traffic = {64 << 20, 64 << 20, 0, 64 << 20, 48 << 20, 0.2, std::nullopt, 0.5};
  prediction.findings = {
      {"bank-conflict", "k.cu:9", "", "32 lanes meet in one bank.", "Pad each row by 4 bytes.", 1.6}};
  prediction.notes = {"A note."};
  prediction.launch = {"transpose", {128, 128}, {32, 8}, 24, false, 4096};
  prediction.occupancy = {8, 64, 64, "warps", 65536, 196608, 15.5};
  const GpuLabel gpu{"h100", "NVIDIA H100", "0123456789abcdef", true};
  return {
      "k.cu", {gpu}, false, {{gpu, prediction, std::nullopt, {{"k.cu:12", "time_us < 50", "time_us is 80", false}}}}};
}

void expect_golden(const std::string& name, const std::string& styled_text) {
  const std::filesystem::path path = testing::project_root() / "tests/cli/golden" / name;
  if (testing::updating()) replace_file(path, for_terminal(styled_text));
  EXPECT_EQ(for_terminal(styled_text), read_text_file(path));
}

TEST(Golden, Prediction) {
  const Report report = sample_report();
  expect_golden("prediction.txt", case_text(report, report.cases[0], {true, true, true, true, true}));
}

TEST(Golden, ComparisonOfReportsReadBack) {
  Report padded = sample_report();
  Prediction& after = padded.cases[0].prediction;
  after.time_us = 50;
  after.limiter = Limiter::dram;
  after.counters["memory_l1_wavefronts_shared"] = 1048576;
  after.sites[1].wavefronts = 1024;
  after.sites[1].site.line = 11;
  after.sites.pop_back();
  after.findings.clear();
  const Report left = parse_report(report_json(sample_report()), "a"), right = parse_report(report_json(padded), "b");
  expect_golden("comparison.txt", comparison_text(compare(left, right, 2).cases));
}

TEST(Text, OnlyStylesBecomeEscapes) {
  // NOLINTNEXTLINE(misc-misleading-bidirectional): such text is what is tested
  const std::string text = styled(Style::bad, "é\x1b[0m\t\xc2\x9b\xe2\x80\xae\xc0\xaf") + "\n";
  EXPECT_EQ(for_terminal(text), "é�[0m ����\n");
  EXPECT_EQ(for_terminal(text, true), "\x1b[31mé�[0m ����\x1b[0m\n");
  EXPECT_EQ(display_width(styled(Style::bold, "µs 表")), 5U);
  EXPECT_EQ(shortened("héllo", 4), "hél…");
  EXPECT_EQ(wrapped("- ", "one two\nthree", 10), "- one two\n  three\n");
  EXPECT_EQ(wrapped("- ", "run `make all now`, `or not", 10), "- run\n  `make all now`,\n  `or not\n");
}

TEST(Text, NumbersKeepThreeDigits) {
  EXPECT_EQ(format_time(2.345678), "2.35 µs");
  EXPECT_EQ(format_time(99.97), "100 µs");
  EXPECT_EQ(format_time(999.7), "1.00 ms");
  EXPECT_EQ(format_number(999.7), "1,000");
  EXPECT_EQ(format_count(100000), "100,000");
  EXPECT_EQ(counted(2, "miss") + counted(1, "pass"), "2 misses1 pass");
}

TEST(Failure, RunningOutOfMemoryIsBadInput) {
  EXPECT_FALSE(failure_of(std::bad_alloc()).missing);
  EXPECT_THAT(failure_of(std::bad_alloc()).message, HasSubstr("out of memory"));
}

TEST(Html, EveryPieceEscapesItsText) {
  const std::string text = "\"'></script><x>&";
  Page page("predict", text, text);
  page.add_section(text, table_html({{{text, Column::Kind::text, text}, {}}, {{text, text}, {text}}}) +
                             folded(text, paragraph(text)) + tiles_html({{text, text, text}}) +
                             plot_html({{text, false, {text}}, {text}, {{text, {{0, 1, text}}}}, text}));
  EXPECT_THAT(page.finish(text), AllOf(Not(HasSubstr("<x>")), Not(HasSubstr("\"'>")),
                                       HasSubstr("&quot;&#39;&gt;&lt;/script&gt;&lt;x&gt;&amp;")));
}

TEST(Html, APlotLeavesOutWhatItCannotShow) {
  const double unknown = std::numeric_limits<double>::quiet_NaN();
  const std::string html =
      plot_html({{"x", true}, {"y"}, {{"s", {{0, 1, "left out"}, {1, unknown, "left out"}, {2, 0, "kept"}}}}});
  EXPECT_THAT(html, AllOf(HasSubstr("kept"), Not(HasSubstr("left out")), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
  EXPECT_EQ(plot_html({}), "");
}

}  // namespace
}  // namespace warpcast::report
