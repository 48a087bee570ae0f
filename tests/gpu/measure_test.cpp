#include "gpu/measure.hpp"

#include <gmock/gmock.h>

#include <cstring>

#include "gpu/runtime/counters.hpp"
#include "tests/helpers/fake_gpu.hpp"
#include "traces/case/case.hpp"
#include "traces/support/files.hpp"

namespace warpcast {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The fake driver goes by the names. The bodies matter only for what steers a kernel.
const char* const kernels = R"(.version 8.0
.target sm_90
.address_size 64
.global .u32 ticket = 7;
.const .u32 table;
.entry count(.param .u64 p) {
  .reg .b64 %a; .reg .b32 %v;
  ld.param.u64 %a, [p]; ld.global.u32 %v, [%a]; add.u32 %v, %v, 1; st.global.u32 [%a], %v; ret;
}
.entry count_to_limit(.param .u64 p) {
  .reg .b64 %a; .reg .b32 %v; .reg .pred %q;
  ld.param.u64 %a, [p]; ld.global.u32 %v, [%a]; setp.gt.u32 %q, %v, 1000; @%q bra done;
  add.u32 %v, %v, 1; st.global.u32 [%a], %v;
done: ret;
}
.entry report(.param .u64 p) { ret; }
.entry paint(.param .u64 s) { ret; }
.entry fetch(.param .u64 p, .param .u64 t) { ret; }
.entry follow(.param .u64 p, .param .u64 q) { ret; }
.entry in_cubin(.param .u64 p) { ret; }
.entry idle() { ret; }
.entry fault() { ret; }
.entry hang() { ret; }
.entry crash() { ret; }
)";

Reference buffer(std::uint32_t index, std::uint64_t addend = 0) { return {0, Reference::Kind::buffer, index, addend}; }
Reference texture(std::uint32_t index) { return {0, Reference::Kind::texture, index}; }

Launch launch(const std::string& kernel, const std::vector<Reference>& arguments = {}) {
  static const auto module = std::make_shared<const ptx::Module>(ptx::parse(kernels, "kernels.ptx"));
  Launch result{.module = module, .kernel = kernel, .block = {32}};
  for (const Reference& argument : arguments) result.arguments.push_back({std::vector<std::byte>(8), {argument}});
  return result;
}

// `out` is zeros, and word n of `data` holds 100 + n.
Case with_buffers(std::vector<std::variant<Launch, Copy>> steps) {
  Case work{.name = "case", .steps = std::move(steps)};
  work.buffers.push_back({"out", 16, ScalarType::u32, false, 0x10000});
  work.buffers.push_back(
      {"data", 16, ScalarType::u32, false, 0x20000, [](std::uint64_t offset, std::span<std::byte> out) {
         for (std::size_t n = offset; n < offset + out.size(); ++n)
           out[n - offset] = static_cast<std::byte>(n % 4 == 0 ? 100 + n / 4 : 0);
       }});
  return work;
}

class Measuring : public ::testing::Test {
 protected:
  Measurement run(const std::vector<Case>& cases) {
    std::vector<std::shared_ptr<const Case>> shared;
    for (const Case& work : cases) shared.push_back(std::make_shared<Case>(work));
    return measure(shared, options);
  }

  static std::vector<std::uint32_t> words(const CaseMeasurement& one) {
    EXPECT_EQ(one.error, "");
    std::vector<std::uint32_t> result(4);
    std::memcpy(result.data(), one.buffers.at("out").data(), 16);
    return result;
  }

  testing::FakeGpu gpu;
  MeasureOptions options{.counters = false, .samples = 3, .read_back = {"out"}};
};

TEST_F(Measuring, ColdAndWarmTimesLeaveOutTheCostOfEvents) {
  const Measurement result = run({with_buffers({launch("idle")})});
  EXPECT_EQ(result.device.name, "Imitation H200");
  EXPECT_EQ(result.device.sms, 132U);
  EXPECT_EQ(result.device.major, 9U);
  EXPECT_THAT(result.notes, ElementsAre());
  const CaseMeasurement& one = result.cases.at(0);
  EXPECT_NEAR(one.event_time_us.value(), 11, 1e-3);
  EXPECT_NEAR(one.time_us.value(), 10.2, 1e-3);
  EXPECT_NEAR(one.warm_time_us.value(), 5.95, 1e-3);
  EXPECT_NEAR(one.cycles.value(), 10.2 * 2000, 1);
  EXPECT_EQ(one.samples, 3U);
}

TEST_F(Measuring, ASequenceIsFlushedOnceAndAddsUp) {
  Case work = with_buffers(std::vector<std::variant<Launch, Copy>>(200, launch("idle")));
  work.steps.emplace_back(Copy{1, 0, 4, 0, 8});
  const CaseMeasurement one = run({work}).cases.at(0);
  EXPECT_NEAR(one.event_time_us.value(), 11 + 199 * 7 + 4, 0.01);
  EXPECT_THAT(words(one), ElementsAre(101, 102, 0, 0));
}

TEST_F(Measuring, AFaultAHangAndACrashEachFailAlone) {
  options.timeout_s = 1;
  std::vector<Case> cases;
  for (const char* kernel : {"idle", "fault", "idle", "hang", "crash", "idle"})
    cases.push_back(with_buffers({launch(kernel)}));
  const std::vector<CaseMeasurement> rows = run(cases).cases;
  EXPECT_THAT(rows.at(1).error, HasSubstr("ILLEGAL_ADDRESS"));
  EXPECT_THAT(rows.at(3).error, HasSubstr("--timeout"));
  EXPECT_THAT(rows.at(4).error, HasSubstr("signal"));
  for (const int n : {0, 2, 5}) EXPECT_NEAR(rows.at(n).event_time_us.value(), 11, 1e-3);
}

TEST_F(Measuring, WhatTheDriverRefusesIsARowWithItsReason) {
  std::vector<Launch> launches(5, launch("idle"));
  launches[0].block = {2048};
  launches[1].shared_bytes = 300'000;
  launches[2].cooperative = true;
  launches[2].grid = {1000};
  launches[3].module = std::make_shared<ptx::Module>(ptx::parse(kernels + std::string("// rejected"), "bad.ptx"));
  launches[4].shared_bytes = 100'000;
  std::vector<Case> cases;
  for (const Launch& one : launches) cases.push_back(with_buffers({one}));
  cases.push_back(with_buffers({launch("idle")}));
  cases.back().buffers[0].bytes = std::uint64_t{4} << 30;
  const std::vector<CaseMeasurement> rows = run(cases).cases;
  EXPECT_THAT(rows[0].error, HasSubstr("launching idle in 1 blocks of 2048 threads"));
  EXPECT_THAT(rows[1].error, HasSubstr("300000 bytes of dynamic shared"));
  EXPECT_THAT(rows[2].error, HasSubstr("1000 blocks"));
  EXPECT_THAT(rows[3].error, HasSubstr("bad.ptx: the driver cannot compile the PTX: line 5; error: rejected"));
  EXPECT_EQ(rows[4].error, "");
  EXPECT_THAT(rows[5].error, HasSubstr("no room for the buffer out"));
}

TEST_F(Measuring, TheCubinIsLoadedOrElseThePtxWithANote) {
  Launch compiled = launch("in_cubin", {buffer(0)});
  compiled.machine_code = std::make_shared<MachineCode>(MachineCode{"sm_90a", "\177ELF"});
  Launch required = compiled;
  required.machine_code_required = true;
  const Measurement both = run({with_buffers({compiled}), with_buffers({launch("in_cubin", {buffer(0)})})});
  EXPECT_EQ(words(both.cases.at(0))[0], 1U);
  EXPECT_EQ(words(both.cases.at(1))[0], 2U);
  EXPECT_THAT(both.notes, ElementsAre());

  gpu.set("FAKE_GPU_OLD_DRIVER");
  const Measurement old = run({with_buffers({required}), with_buffers({compiled})});
  EXPECT_THAT(old.cases.at(0).error, HasSubstr("cannot load the sm_90a cubin"));
  EXPECT_EQ(words(old.cases.at(1))[0], 2U);
  EXPECT_THAT(old.notes, ElementsAre(HasSubstr("update the driver")));
}

TEST(PipeCounters, AreSpreadOverTheLaunchsOwnCycles) {
  const std::string alu = "sm__inst_executed_pipe_alu.avg.pct_of_peak_sustained_";
  const gpu::Counters counted = {{alu + "active", 60}, {"sm__cycles_active.avg", 500}};
  EXPECT_EQ(gpu::over_the_launch(counted, 2000).at(alu + "elapsed"), 15);
  EXPECT_EQ(gpu::over_the_launch(counted, std::nullopt), counted);
}

TEST_F(Measuring, OnlyInputsThatSteerAreRestoredBetweenRuns) {
  const auto rows =
      run({with_buffers({launch("count_to_limit", {buffer(0)})}), with_buffers({launch("count", {buffer(0)})})}).cases;
  EXPECT_EQ(words(rows[0])[0], 1U);
  EXPECT_GT(words(rows[1])[0], 6U);
}

TEST_F(Measuring, NoRunOrCaseSeesTheVariablesOrCarveOutOfAnother) {
  Launch with_symbol = launch("report", {buffer(0)});
  with_symbol.symbols = {{"table", 1}};
  with_symbol.carveout_percent = 25;
  const auto rows = run({with_buffers({with_symbol}), with_buffers({launch("report", {buffer(0)})})}).cases;
  EXPECT_THAT(words(rows[0]), ElementsAre(7, 100, 25, 0));
  EXPECT_THAT(words(rows[1]), ElementsAre(7, 0, 0xFFFFFFFF, 0));
}

TEST_F(Measuring, PointersInBuffersAreTheGpusOwn) {
  Case work = with_buffers({launch("follow", {buffer(0, 4), buffer(2)})});
  work.buffers.push_back({"pointers", 8, ScalarType::u64, false, 0x30000, {}, {buffer(1, 8)}});
  EXPECT_THAT(words(run({work}).cases[0]), ElementsAre(0, 102, 0, 0));
}

TEST_F(Measuring, ACudaArrayAndItsBufferAreOneMemory) {
  const auto over_data = [](std::vector<std::variant<Launch, Copy>> steps) {
    Case work = with_buffers(std::move(steps));
    const Texture plain{{.width = 2, .height = 2, .base = 0x100000}, 1, ScalarType::u32};
    work.textures = {plain, plain};
    work.textures[1].surface = true;
    return work;
  };
  const Launch fetch = launch("fetch", {buffer(0), texture(0)});
  const auto rows = run({over_data({fetch}), over_data({launch("paint", {texture(1)}), Copy{1, 0, 0, 0, 16}}),
                         over_data({Copy{1, 1, 12, 0, 4}, fetch}),
                         over_data({Copy{1, 0, 8, 0, 4}, Copy{0, 1, 0, 0, 16}, Copy{1, 0, 0, 4, 4}, fetch})})
                        .cases;
  EXPECT_THAT(words(rows[0]), ElementsAre(100, 0, 0, 0));
  EXPECT_THAT(words(rows[1]), ElementsAre(42, 101, 102, 103));
  EXPECT_THAT(words(rows[2]), ElementsAre(103, 0, 0, 0));
  EXPECT_EQ(words(rows[3])[0], words(rows[3])[1]);
}

TEST_F(Measuring, ForbiddenOrMissingCountersLeaveTheTimes) {
  options.counters = true;
  const Measurement forbidden = run({with_buffers({launch("idle")})});
  EXPECT_THAT(forbidden.notes, ElementsAre(HasSubstr("going on without counters: this machine forbids")));
  EXPECT_TRUE(forbidden.cases[0].time_us);
  gpu.set("WARPCAST_LIBCUPTI", "/no/such/library.so");
  EXPECT_THAT(run({with_buffers({launch("idle")})}).notes, ElementsAre(HasSubstr("CUPTI was not found")));
}

TEST_F(Measuring, OneWorkerCountsAnyNumberOfModules) {
  gpu.set("FAKE_GPU_COUNTERS");
  options.counters = true;
  std::vector<Case> cases;
  for (std::size_t n = 0; n < 150; ++n) {
    Launch own = launch("idle");
    own.module = std::make_shared<const ptx::Module>(ptx::parse(kernels + std::string(n, ' '), "kernels.ptx"));
    cases.push_back(with_buffers({own}));
  }
  EXPECT_EQ(run(cases).cases.back().counters.at("dram__bytes_read.sum"), 150);
}

TEST_F(Measuring, ACaseThatCrashesTheProfilerAfterOthersStillGetsItsCounters) {
  gpu.set("FAKE_GPU_COUNTERS", "flaky");
  options.counters = true;
  const Measurement measured = run(std::vector<Case>(7, with_buffers({launch("idle")})));
  EXPECT_THAT(measured.notes, ::testing::IsEmpty());
  for (const CaseMeasurement& one : measured.cases) EXPECT_TRUE(one.counters.contains("dram__bytes_read.sum"));
}

TEST_F(Measuring, ABusyThrottledOrPartitionedGpuIsNamed) {
  gpu.set("FAKE_GPU_TROUBLED");
  EXPECT_THAT(run({with_buffers({launch("idle")})}).notes,
              ElementsAre(HasSubstr("busy"), HasSubstr("throttling (power cap, temperature)"), HasSubstr("MIG")));
}

TEST_F(Measuring, NoGpuIsSomethingMissing) {
  EXPECT_THROW(static_cast<void>(describe_device(1)), MissingError);
  gpu.set("FAKE_GPU_ABSENT");
  EXPECT_THROW(run({}), MissingError);
  gpu.set("WARPCAST_LIBCUDA", "/no/such/library.so");
  EXPECT_THROW(run({}), MissingError);
}

TEST(MeasurementFile, TheRecordedReferenceOpensAndSurvivesARoundTrip) {
  const auto path = testing::project_root() / "validate/recorded/reference-h100.json";
  Measurement first = parse_measurement(read_text_file(path), "reference");
  ASSERT_EQ(first.cases.size(), 238U);
  first.cases.resize(2);
  first.cases[0] = {"a \"quoted\"\nname", "it failed"};
  first.notes = {"a note"};
  const Measurement second = parse_measurement(measurement_json(first), "again");
  EXPECT_EQ(second.device.l2_bytes, 52428800U);
  EXPECT_EQ(second.find(first.cases[0].name)->error, "it failed");
  EXPECT_EQ(second.find(first.cases[1].name)->counters, first.cases[1].counters);
  EXPECT_EQ(second.find(first.cases[1].name)->time_us, first.cases[1].time_us);
  EXPECT_EQ(second.notes, first.notes);
}

TEST(MeasurementFile, DamageIsNamed) {
  const std::pair<std::string, const char*> files[] = {
      {R"({"cases": {"a": {"time_us": 1)", "not valid JSON"},
      {R"({"schema": 2, "cases": {}})", "newer warpcast"},
      {R"({"results": []})", "no \"cases\""},
      {R"({"cases": []})", "cases is not an object"},
      {R"({"cases": {"a": {"time_us": "fast"}}})", "cases.a.time_us is not a number"},
      {R"({"cases": {"a": {"time_us": 0}}})", "cases.a.time_us is not a number"},
      {R"({"sms": 1e300, "cases": {}})", "sms is not a number"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "the file is not an object"}};
  for (const auto& file : files)
    EXPECT_THAT([&] { return parse_measurement(file.first, "m.json"); },
                ::testing::ThrowsMessage<InputError>(HasSubstr(file.second)));
}

}  // namespace
}  // namespace warpcast
