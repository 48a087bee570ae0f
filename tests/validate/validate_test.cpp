#include "validate/compare/card.hpp"
#include "validate/compare/compare.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "models/catalog.hpp"
#include "models/names.hpp"
#include "tests/helpers/fake_gpu.hpp"
#include "traces/support/files.hpp"

namespace warpcast {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Verdict = OutputCheck::Verdict;

constexpr const char* load_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* dram_reads = "dram__bytes_read.sum";

CaseValidation row(const std::string& name, double predicted, double measured, std::map<std::string, double> ours = {},
                   std::map<std::string, double> theirs = {}) {
  return compare_case({.time_us = predicted, .counters = std::move(ours)},
                      {.name = name, .time_us = measured, .counters = std::move(theirs)}, CacheState::cold);
}

TEST(Statistics, HandWorkedErrorsRanksAndPairs) {
  const ValidationSummary summary = summarize({row("copy_a", 11, 10),
                                               row("copy_b", 40, 20),
                                               row("copy_c", 30, 40),
                                               row("scan", 100, 100),
                                               {.error = "failed"}});
  EXPECT_EQ(summary.compared, 4U);
  EXPECT_EQ(summary.failed, 1U);
  EXPECT_DOUBLE_EQ(summary.mean_error_percent, (10 + 100 + 25 + 0) / 4.0);
  EXPECT_DOUBLE_EQ(summary.median_error_percent, 17.5);
  EXPECT_DOUBLE_EQ(summary.bias_percent, (10 + 100 - 25) / 4.0);
  EXPECT_DOUBLE_EQ(summary.rank_correlation.value(), 1 - 6.0 * 2 / (4 * 15));
  EXPECT_EQ(summary.within_15_percent.good, 2U);
  EXPECT_EQ(summary.pairs_ranked.all, 3U);
  EXPECT_EQ(summary.pairs_ranked.good, 2U);
  EXPECT_THAT(summary.worst, ElementsAre(1, 2, 0, 3));
}

TEST(Statistics, StallsOverlapByTheirSmallerSharesAndInstructionsCountToOnePercent) {
  const auto stall = [](const std::string& reason) {
    return "smsp__average_warps_issue_stalled_" + reason + "_per_issue_active.ratio";
  };
  const std::string issued = "smsp__inst_executed.sum";
  const std::vector<CaseValidation> rows = {
      row("a", 1, 1, {{stall("selected"), 1}, {stall("wait"), 3}, {issued, 1010}},
          {{stall("selected"), 1}, {stall("wait"), 4}, {stall("barrier"), 5}, {issued, 1000}}),
      row("b", 1, 1, {{stall("selected"), 1}, {issued, 980}}, {{stall("selected"), 1}, {issued, 1000}}),
      row("c", 1, 1, {{stall("selected"), 1}})};
  EXPECT_DOUBLE_EQ(rows[0].stall_overlap_percent.value(), 10 + 40);
  EXPECT_FALSE(rows[2].stall_overlap_percent);
  const ValidationSummary summary = summarize(rows);
  EXPECT_DOUBLE_EQ(summary.stall_overlap_percent.value(), 75);
  EXPECT_EQ(summary.instructions_within_1_percent.good, 1U);
  EXPECT_EQ(summary.instructions_within_1_percent.all, 2U);
}

TEST(Statistics, PairsStayWithinAnInputAndTiesHaveNoOrder) {
  std::vector<CaseValidation> rows = {row("copy_a", 5, 10), row("copy_b", 5, 20), row("copy_c", 5, 21)};
  EXPECT_EQ(summarize(rows).pairs_ranked.all, 2U);
  EXPECT_EQ(summarize(rows).pairs_ranked.good, 0U);
  EXPECT_FALSE(summarize(rows).rank_correlation);
  rows[0].source = "other.toml";
  EXPECT_EQ(summarize(rows).pairs_ranked.all, 0U);
}

TEST(Statistics, CountersAreExactToHalfAPercentAndTrafficCountsWhenLarge) {
  const ValidationSummary summary = summarize(
      {row("a", 1, 1, {{load_sectors, 1004}, {dram_reads, 90e6}}, {{load_sectors, 1000}, {dram_reads, 100e6}}),
       row("b", 1, 1, {{load_sectors, 1006}, {dram_reads, 1e6}}, {{load_sectors, 1000}, {dram_reads, 2e6}}),
       row("c", 1, 1, {{load_sectors, 4}}, {{load_sectors, 0}}),
       row("d", 1, 1, {{load_sectors, 0}}, {{load_sectors, 0}}), row("e", 1, 1, {{load_sectors, 4}})});
  EXPECT_EQ(summary.counts_exact.all, 4U);
  EXPECT_EQ(summary.counts_exact.good, 2U);
  EXPECT_DOUBLE_EQ(summary.dram_error_percent.value(), 10);
  EXPECT_FALSE(summary.l1_fill_error_percent);
  EXPECT_EQ(summary.counters.at(1).cases, 3U);
  EXPECT_EQ(summary.counters.at(1).worst_case, "c");
}

TEST(Statistics, WarmUsesTheWarmTimeAndNoCacheCounters) {
  const std::map<std::string, double> counters = {{load_sectors, 8}, {dram_reads, 256}};
  CaseMeasurement measured{.time_us = 20, .warm_time_us = 10, .counters = counters};
  const CaseValidation warm = compare_case({.time_us = 12, .counters = counters}, measured, CacheState::warm);
  EXPECT_DOUBLE_EQ(warm.error_percent, 20);
  EXPECT_EQ(warm.counters.size(), 1U);
  measured.warm_time_us.reset();
  EXPECT_THAT(compare_case({}, measured, CacheState::warm).error, HasSubstr("warm_time_us"));
}

TEST(Validate, TheModelFollowsTheDevice) {
  const std::pair<const char*, const char*> names[] = {{"NVIDIA H100 80GB HBM3", "h100"},
                                                       {"NVIDIA H200", "h200"},
                                                       {"NVIDIA GeForce RTX 4090", "rtx4090"},
                                                       {"NVIDIA A100-SXM4-40GB", "a100"},
                                                       {"NVIDIA A100-SXM4-80GB", "a100-80gb"},
                                                       {"NVIDIA H100 PCIe", "h100-pcie"},
                                                       {"NVIDIA L40S", "l40"},
                                                       {"Tesla K40c", "k40"},
                                                       {"TITAN X (Pascal)", "titanx-pascal"},
                                                       {"Tesla T4", "t4"}};
  for (const auto& [name, model] : names) EXPECT_EQ(model_for({name}), model);
  EXPECT_FALSE(model_named_in("NVIDIA T400"));
  EXPECT_FALSE(model_named_in("NVIDIA RTX A1000"));
  EXPECT_EQ(model_for({.name = "NVIDIA L20", .major = 8, .minor = 9}), "rtx4090");
}

TEST(Validate, SaysWhenTheCardIsNotTheModels) {
  const auto note = [](const Device& device) { return stand_in_note(device, load_model(model_for(device)), false); };
  for (const char* name : {"NVIDIA H100 80GB HBM3", "NVIDIA H200", "NVIDIA A100-SXM4-40GB", "Tesla V100-PCIE-32GB",
                           "NVIDIA GeForce RTX 4090", "Tesla K40c", "TITAN X (Pascal)", "Tesla T4"})
    EXPECT_EQ(note({name}), "");
  for (const char* name : {"NVIDIA H100 NVL", "NVIDIA A10G", "NVIDIA GeForce RTX 3090 Ti",
                           "NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA L40S"})
    EXPECT_THAT(note({name}), HasSubstr(std::string("stands in for ") + name));
  EXPECT_THAT(note({.name = "NVIDIA H100", .sms = 114}), HasSubstr("114 SMs, not 132"));
  const Device h200 = read_recording(testing::project_root() / "validate/recorded/round8-h200.json").measurement.device;
  EXPECT_EQ(note(h200), "");
  EXPECT_THAT(stand_in_note(h200, load_model("h100"), true), HasSubstr("a DRAM peak of 4814 GB/s"));
}

TEST(Validate, TwoRecordedCardsCountAlikeAndDifferInTime) {
  const auto folder = testing::project_root() / "validate/recorded";
  const Recording h100 = read_recording(folder / "reference-h100.json");
  const Validation cards =
      compare_measurements(read_recording(folder / "reference-h200.json"), h100, {.shortest_us = 20});
  EXPECT_LT(cards.cases.size(), 200U);
  EXPECT_GT(cards.summary.counts_exact.percent(), 98);
  EXPECT_LT(cards.summary.bias_percent, -1);
}

TEST(Validate, EachCaseIsARowWhateverFails) {
  const testing::ScratchFolder folder;
  folder.write("good.sketch", "grid 4; global f32 a[128]; load a[tid]");
  folder.write("outside.sketch", "global f32 a[8]; load a[tid]");
  std::string text;
  for (const char* name : {"good", "outside", "absent"})
    text += "[[case]]\nname = '" + std::string(name) + "'\nsource = '" + name + ".sketch'\n";
  text += "[[case]]\nname = 'unmeasured'\nsource = 'good.sketch'\n";
  const Recording recording = parse_recording(R"({"cases": {"good": {"time_us": 1000, "counters": {")" +
                                                  std::string(load_sectors) + R"(": 16}}, "outside": {"time_us": 1}}})",
                                              "m.json");
  const Validation result =
      validate(load_subjects({Input::from_file(folder.write("cases.toml", text))}), recording, load_model("h100"));
  ASSERT_EQ(result.cases.size(), 4U);
  EXPECT_LT(result.cases[0].error_percent, -99);
  EXPECT_EQ(result.cases[0].counts_exact, true);
  EXPECT_THAT(result.cases[1].error, HasSubstr("outside.sketch:1"));
  EXPECT_THAT(result.cases[2].error, HasSubstr("absent.sketch"));
  EXPECT_THAT(result.cases[3].error, HasSubstr("m.json has no case"));
}

const std::string long_form = R"csv(==PROF== Connected
"ID","Kernel Name","Block Size","Grid Size","Device","CC","Metric Name","Metric Unit","Metric Value"
"0","void ns::scale<4>(float *, int)","(256, 1, 1)","(64, 2, 1)","0","9.0","gpu__time_duration.sum","ns","50,720"
"0","void ns::scale<4>(float *, int)","(256, 1, 1)","(64, 2, 1)","0","9.0","dram__bytes_read.sum","Mbyte","1,134.25"
)csv";

CaseMeasurement scale_in(const std::string& text) {
  const Recording recording = parse_recording(plain_text(text, "p.csv"), "p.csv");
  return find_cases(recording, {{"case", {{"_ZN2ns5scaleILi4EEEvPfi", 128, 256}}}}).at(0);
}

TEST(NcuCsv, EveryWayOfSavingItGivesTheSame) {
  const std::string forms[] = {
      long_form,
      "\xEF\xBB\xBFMy profile\r\n\r\nid;KERNEL NAME;block size;grid size;metric name;metric unit;metric value\r\n"
      "0;scale;(256, 1, 1);(64, 2, 1);gpu__time_duration.sum;nsecond;50.720\r\n\r\n"
      "0;scale;(256, 1, 1);(64, 2, 1);dram__bytes_read.sum;Mbyte;1.134,25\r\n",
      "ID;Kernel Name;GPU__TIME_DURATION.SUM;dram__bytes_read.sum\n;;usecond;Gbyte\n0;scale<4>(float*, "
      "int);50,72;1,13425\n",
      "ID\tKernel Name\tlaunch__grid_size\tlaunch__block_size\tgpu__time_duration.sum\tdram__bytes_read.sum\n"
      "\t\t\t\tms\tbyte\n0\tscale\t128\t256\t0.05072\t1,134,250,000\n1\tscale\t64\t256\t9\tn/a\n"};
  for (const std::string& form : forms) {
    const CaseMeasurement found = scale_in(form);
    ASSERT_EQ(found.error, "") << form;
    EXPECT_NEAR(found.time_us.value(), 50.72, 1e-9) << form;
    EXPECT_NEAR(found.counters.at(dram_reads), 1134.25e6, 1) << form;
  }
  EXPECT_EQ(parse_recording(long_form, "p.csv").measurement.device.major, 9U);
}

TEST(NcuCsv, RowsPairWithLaunchesByOrderOrSayWhyNot) {
  const Recording recording =
      parse_recording("ID,Kernel Name,gpu__time_duration.sum\n,,us\n0,k,3\n1,k,1\n2,k,8\n", "p.csv");
  const WantedCase once{"once", {{"k"}}}, twice{"twice", {{"k"}, {"k"}}};
  EXPECT_EQ(find_cases(recording, {once})[0].time_us, 3);  // the median
  EXPECT_EQ(find_cases(recording, {once, twice})[1].time_us, 9);
  EXPECT_THAT(find_cases(recording, {once, once})[0].error, HasSubstr("cannot be paired"));
  EXPECT_THAT(find_cases(recording, {{"other", {{"j"}}}})[0].error, HasSubstr("no launch of j"));
}

TEST(NcuCsv, DamageIsNamed) {
  const std::pair<const char*, const char*> files[] = {
      {"just words", "neither JSON nor"},
      {"ID,Kernel Name\n", "p.csv:1: no launch"},
      {"ID,Kernel Name,gpu__time_duration.sum\n0,k,3\n", "p.csv:2: the unit"},
      {"ID,Kernel Name,gpu__time_duration.sum\n,,us\n0,k,soon\n", "p.csv:3: 'soon' is no duration"},
      {"ID,Kernel Name,gpu__time_duration.sum\n,,us\n0,k", "cut off"}};
  for (const auto& file : files)
    EXPECT_THAT([&] { return parse_recording(file.first, "p.csv"); },
                ::testing::ThrowsMessage<InputError>(HasSubstr(file.second)));
}

TEST(NcuCsv, RealExportsAreRead) {
  const auto folder = testing::project_root() / "../shared/formats/ncu";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the sample exports are not beside the checkout";
  EXPECT_EQ(read_recording(folder / "h100-long.csv").launches.at(0).values.time_us, 50.72);
  EXPECT_EQ(model_for(read_recording(folder / "h100-wide.csv").measurement.device), "h100");
  for (const char* name : {"h100-wide.csv", "gtx1080-wide.csv"})
    for (const ProfiledLaunch& launch : read_recording(folder / name).launches) {
      EXPECT_GT(launch.values.time_us.value(), 1) << name;
      EXPECT_GT(launch.shape.blocks, 0U) << name;
    }
}

// out[i] = 2 * in[index[i]], beside a buffer that nothing touches.
class Outputs : public ::testing::Test {
 protected:
  Outputs() {
    for (const Buffer& buffer : work.buffers) {
      auto& values = memory.emplace_back(buffer.bytes / 4);
      buffer.fill(0, std::as_writable_bytes(std::span(values)));
    }
    for (std::size_t n = 0; n < 32; ++n) memory[2][n] = 2 * memory[1][2 * n];
  }

  OutputCheck check() const {
    return compare_outputs(work, [&](std::size_t) { return reader(); });
  }

  BufferReader reader() const {
    return [this](std::uint32_t buffer, std::uint64_t offset, std::span<std::byte> out) {
      std::memcpy(out.data(), reinterpret_cast<const char*>(memory[buffer].data()) + offset, out.size());
    };
  }

  std::shared_ptr<const Case> original =
      Input::from_text(
          "global i32 index[32] = iota(2)\nglobal f32 in[64], out[32], idle[8]\nout[tid] = 2 * in[index[tid]]")
          .load()
          .work;
  Case work = with_random_data(*original);
  std::vector<std::vector<float>> memory;
};

TEST_F(Outputs, DataIsRandomButIndicesAreKept) {
  EXPECT_NE(memory[1][0], memory[1][1]);
  for (const float value : memory[1]) EXPECT_TRUE(std::abs(value) >= 1.0F / 16 && std::abs(value) < 1) << value;
  EXPECT_EQ(check().verdict, Verdict::equal);
  EXPECT_EQ(check().bytes_compared, 4U * (32 + 64 + 32 + 8));
}

TEST_F(Outputs, RoundingIsCloseAndAWrongValueIsNamed) {
  memory[2][5] *= 1.000001F;
  EXPECT_EQ(check().verdict, Verdict::close);
  memory[2][7] *= 1.01F;
  EXPECT_EQ(check().verdict, Verdict::different);
  EXPECT_THAT(check().detail, HasSubstr("out[7]"));
  memory[2][7] = std::nanf("");
  EXPECT_EQ(check().verdict, Verdict::different);
}

TEST_F(Outputs, AWriteThatOnlyTheGpuMadeIsFound) {
  memory[3][3] = 5;
  EXPECT_THAT(check().detail, HasSubstr("idle[3]"));
}

TEST_F(Outputs, ALongSequenceEndsAtTheSameStepOnBothSides) {
  work = *Input::from_text("global f32 sum[32] = fill(0); sum[tid] += 1").load().work;
  work.steps.resize(100, decltype(work.steps)::value_type(work.steps.front()));
  const auto count_steps = [&](std::size_t steps) {
    memory = {std::vector(32, static_cast<float>(steps))};
    return reader();
  };
  const OutputCheck whole = compare_outputs(work, count_steps);
  EXPECT_EQ(whole.verdict, Verdict::equal);
  EXPECT_EQ(whole.steps_left_out, 0U);
  const OutputCheck part = compare_outputs(work, count_steps, {.sequence_instructions = 50});
  EXPECT_EQ(part.verdict, Verdict::equal);
  EXPECT_GT(part.steps_left_out, 50U);
  EXPECT_EQ(memory[0][0], static_cast<float>(100 - part.steps_left_out));
}

TEST_F(Outputs, AGpuThatComputesNothingDiffersInEveryWorker) {
  const testing::FakeGpu gpu;
  const auto idle = Input::from_text("global f32 a[32]; load a[tid]").load().work;
  const std::vector<std::shared_ptr<const Case>> cases = {original, idle, original};
  std::vector<Verdict> verdicts;
  for (const OutputCheck& one : check_outputs(cases, {.workers = 2})) verdicts.push_back(one.verdict);
  EXPECT_THAT(verdicts, ElementsAre(Verdict::different, Verdict::equal, Verdict::different));
}

}  // namespace
}  // namespace warpcast
