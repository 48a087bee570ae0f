// Whole calibrations: from recorded probes, and from probes run on the simulator.
#include "validate/calibrate/calibrate.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <set>

#include "models/catalog.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

Measurement recorded(const std::string& name) {
  const auto path = testing::project_root() / "validate" / "recorded" / ("probes-" + name + ".json");
  return parse_measurement(read_text_file(path), name);
}

bool has_machine_code() {
  const calibration::Probe probe = calibration::probes_for({.sms = 1, .l2_bytes = 1 << 20}).front();
  return std::get<Launch>(calibration::case_of(probe, 1, 1, "9.0")->steps.front()).machine_code != nullptr;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_pattern(pattern, name); });
}

Measurement recorded_only(const std::vector<std::string>& patterns) {
  Measurement data = recorded("h100");
  std::erase_if(data.cases, [&](const CaseMeasurement& one) { return !matches_any(patterns, one.name); });
  return data;
}

// What a card that is exactly `gpu` would give on the probes that a pattern names.
Measurement simulated_on(const GpuModel& gpu, const Device& device, const std::vector<std::string>& patterns = {"*"}) {
  std::vector<calibration::Probe> probes = calibration::probes_for(device);
  std::erase_if(probes, [&](const calibration::Probe& probe) { return !matches_any(patterns, probe.name); });
  std::vector<double> costs(probes.size());
  parallel_for(probes.size(), 0, [&](std::size_t i) {
    if (has_machine_code() || probes[i].simulated != calibration::Simulated::as_machine_code)
      costs[i] = calibration::simulated_cost(probes[i], gpu);
  });
  Measurement data{device};
  for (std::size_t i = 0; i < probes.size(); ++i) {
    for (const std::uint64_t length : {probes[i].lengths.shorter, probes[i].lengths.longer}) {
      const double cycles = costs[i] * probes[i].units * static_cast<double>(length), us = cycles / gpu.sm.clock_mhz;
      if (length != 0)
        data.cases.push_back(
            {.name = probes[i].case_name(length), .time_us = us, .cycles = cycles, .warm_time_us = us});
    }
  }
  return data;
}

// As the driver would describe a card that is exactly `gpu`.
Device device_of(const GpuModel& gpu) {
  const auto number = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  const auto tenths = static_cast<unsigned>(std::lround(10 * std::stod(gpu.compute_capability)));
  Device device{.name = gpu.description,
                .sms = gpu.sm.count,
                .l2_bytes = gpu.l2.size,
                .major = tenths / 10,
                .minor = tenths % 10};
  device.attributes = {{"max_threads_per_multiprocessor", 32 * gpu.sm.max_warps},
                       {"max_blocks_per_multiprocessor", gpu.sm.max_blocks},
                       {"max_threads_per_block", gpu.sm.max_threads_per_block},
                       {"max_grid_dim_x", gpu.sm.max_grid_x},
                       {"max_grid_dim_z", gpu.sm.max_grid_z},
                       {"max_registers_per_multiprocessor", gpu.sm.registers},
                       {"max_shared_memory_per_multiprocessor", number(gpu.shared.carveouts.back())},
                       {"max_shared_memory_per_block_optin", number(gpu.shared.max_per_block)},
                       {"reserved_shared_memory_per_block", number(gpu.shared.reserved_per_block)}};
  const unsigned channel_bits = gpu.l2.partitions > 1 ? 64 : device.major >= 12 ? 8 : 16;
  device.attributes["global_memory_bus_width"] = gpu.dram.channels * channel_bits;
  return device;
}

// Fitted values trade off against each other, so they get more room than measured ones. So does a value that either
// model is unsure of.
void expect_found_values_near(const Calibration& found, const GpuModel& truth, double tolerance) {
  for (const std::string& key : found.found_keys()) {
    const ModelValue ours = model_value(found.gpu, key), theirs = model_value(truth, key);
    if (ours.provenance.origin == Origin::assumed) continue;
    const double unsure =
        3 * std::max(ours.provenance.uncertainty.value_or(0), theirs.provenance.uncertainty.value_or(0));
    const double room = std::max(unsure, ours.provenance.origin == Origin::fitted ? 3 * tolerance : tolerance);
    if (ours.kind == ModelValue::Kind::real)
      EXPECT_NEAR(*ours.number, *theirs.number, room * *theirs.number) << key;
    else
      EXPECT_EQ(ours.text, theirs.text) << key;
  }
}

TEST(Probes, HaveDistinctNamesAndLoadOnCardsLargeAndSmall) {
  Device small{.sms = 1, .l2_bytes = 256 << 10, .major = 6};
  for (const Device& device : {recorded("h100").device, small}) {
    std::set<std::string> names;
    for (const calibration::Probe& probe : calibration::probes_for(device)) {
      EXPECT_TRUE(names.insert(probe.name).second) << probe.name;
      EXPECT_GT(probe.lengths.longer, probe.lengths.shorter) << probe.name;
      EXPECT_NO_THROW(static_cast<void>(calibration::case_of(probe, device.sms, probe.lengths.longer))) << probe.name;
    }
  }
}

// Each unit is slow enough to be the limit in its own probe, or none could tell its values.
TEST(Calibrate, RecoversAnAlteredModel) {
  const std::vector<std::string> changes = {"sm.count=8",
                                            "sm.groups=2",
                                            "sm.clock_mhz=1500",
                                            "issue.alu_latency=6",
                                            "issue.fp64_interval=16",
                                            "issue.fp64_latency=40",
                                            "shared.latency=31",
                                            "constant.size=4KiB",
                                            "l1.fill_bytes_per_cycle=48",
                                            "l1.sms_per_fill_port=1",
                                            "l1.pending_passes=128",
                                            "code.group_interval=0.8",
                                            "copy.line_interval=2",
                                            "l1.latency=45",
                                            "texture.latency=70",
                                            "banks.rule=multicast",
                                            "layout.tiling=tall-byte-sectors",
                                            "l2.size=2304KiB",
                                            "l2.slices=8",
                                            "l2.latency=210",
                                            "l2.far_latency=150",
                                            "l2.bandwidth_gbs=380",
                                            "l2.requests_per_ns=5",
                                            "l2.write_gbs=230",
                                            "l2.fabric_gbs=380",
                                            "l2.whole_atomic_interval=4",
                                            "l2.completion_hold=3",
                                            "l2.dirty_share=0.1",
                                            "l2.atomic_miss_interval=20",
                                            "dram.turnaround_ns=200",
                                            "l2.atomic_interval=6",
                                            "l2.same_address_interval=9",
                                            "dram.channels=4",
                                            "dram.fetch=32",
                                            "dram.bandwidth_gbs=170",
                                            "dram.latency=380",
                                            "launch.overhead_us=3.5"};
  const GpuModel truth = load_model("h100", changes);
  // No probe shows the fabric, which follows L2's bandwidth, so the base has the two in the card's ratio.
  const std::vector<std::string> unprobed = {"l1.sms_per_fill_port=1", "l2.slices=8", "dram.channels=4",
                                             "l2.bandwidth_gbs=7600", "l2.fabric_gbs=7600"};
  Device device = device_of(truth);
  device.attributes.erase("global_memory_bus_width");
  const Calibration found = calibrate(simulated_on(truth, device), "simulated", load_model("h100", unprobed));
  // Behind so slow an L2, no probe can tell what a miss costs L1.
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("l1.miss_passes left as in h100")));
  EXPECT_THAT(found.contradictions, ElementsAre(HasSubstr("banks.rule is multicast on this card, but paired in h100"),
                                                HasSubstr("layout.tiling is tall-byte-sectors")));
  expect_found_values_near(found, truth, 0.03);
}

TEST(Calibrate, RecoversAnAdaCardFromAHopperBase) {
  const GpuModel truth = load_model("rtx4060");
  const std::vector<std::string> keys = {
      "issue.fp64_interval", "issue.fp64_latency", "issue.tensor_macs",   "tensor.i8",
      "shared.latency",      "l1.latency",         "l1.request_interval", "l1.size"};
  const Measurement data = simulated_on(
      truth, device_of(truth),
      {"fp64_*", "tensor_rate", "mma_i8", "shared_chain", "l1_chain", "l1_rate/1", "l1_size/*", "l1_beside_shared/*"});
  const Calibration found = calibrate(data, "simulated", load_model("h100"), {.only = keys});
  for (const std::string& key : keys) {
    EXPECT_EQ(found.gpu.provenance.at(key).origin, Origin::measured) << key;
    EXPECT_NEAR(model_number(found.gpu, key), model_number(truth, key), 0.05 * model_number(truth, key)) << key;
  }
}

// Minutes for each card. WARPCAST_SIMULATED_CARDS is a pattern for their names, such as * or rtx40*.
TEST(Calibrate, RecoversEachModelFromAnotherBase) {
  const char* wanted = std::getenv("WARPCAST_SIMULATED_CARDS");
  if (wanted == nullptr) GTEST_SKIP() << "WARPCAST_SIMULATED_CARDS is not set";
  for (const std::string& name : builtin_model_names()) {
    const GpuModel truth = load_model(name);
    if (std::stod(truth.compute_capability) < 7.5 || !matches_pattern(wanted, name)) continue;
    SCOPED_TRACE(name);
    const GpuModel base = load_model(truth.l2.partitions > 1 ? name.starts_with("a100") ? "h100" : "a100"
                                     : name == "rtx3090"     ? "rtx4090"
                                                             : "rtx3090");
    expect_found_values_near(calibrate(simulated_on(truth, device_of(truth)), name, base), truth, 0.05);
  }
}

bool is_probed(const ModelValue& value) { return value.provenance.evidence.starts_with("probes:"); }

// TheShippedModelsHoldWhatTheirProbesGive shows that each value which names a probe does come from it.
TEST(Calibrate, FewValuesOfTheDefaultModelRestOnNoDocumentAndNoProbe) {
  std::vector<std::string> others;
  for (const ModelValue& value : model_values(load_model("h100")))
    if (value.provenance.origin != Origin::documented && value.provenance.origin != Origin::queried &&
        !is_probed(value))
      others.push_back(value.key);
  std::cout << others.size() << " of " << model_keys().size() << ": " << joined(others) << "\n";
  EXPECT_LE(others.size(), 25U);
}

// These probes were saved by version 0.1.0, which had fewer.
TEST(Calibrate, AnOlderFileLeavesTheValuesOfNewerProbesInherited) {
  const auto path = testing::project_root() / "tests/validate/calibrate/released/probes-h200.json";
  const Calibration found = calibrate(parse_measurement(read_text_file(path), "h200"), "h200", load_model("a100"),
                                      {.only = {"l1.latency", "l1.stores_allocate"}});
  EXPECT_EQ(found.gpu.provenance.at("l1.latency").origin, Origin::measured);
  EXPECT_THAT(found.warnings, Contains("l1.stores_allocate left as in a100: read_back has no result"));
}

TEST(Calibrate, TheShippedModelsHoldWhatTheirProbesGive) {
  if (!has_machine_code()) GTEST_SKIP() << "they were fitted on machine code";
  for (const std::string name : {"h100", "h200"}) {
    SCOPED_TRACE(name);
    const GpuModel shipped = load_model(name);
    CalibrateOptions options;
    for (const ModelValue& value : model_values(shipped))
      if (is_probed(value)) options.only.push_back(value.key);
    const Calibration found = calibrate(recorded(name), name, shipped, options);
    EXPECT_THAT(found.contradictions, IsEmpty());
    EXPECT_THAT(found.found_keys(), IsSupersetOf(options.only));
    expect_found_values_near(found, shipped, 0.02);
  }
}

TEST(Calibrate, AFailedProbeLeavesItsValueInheritedAndSaysSo) {
  Measurement data = recorded_only({"*_chain@*"});
  for (CaseMeasurement& one : data.cases)
    if (one.name.starts_with("l1_chain@")) one = {one.name, "an illegal address"};
  data.notes = {"the GPU is busy"};
  const GpuModel base = load_model("t4");
  const Calibration found = calibrate(data, "probes", base);
  EXPECT_EQ(found.gpu.l1.latency, base.l1.latency);
  EXPECT_EQ(found.gpu.provenance.at("l1.latency").origin, Origin::inherited);
  EXPECT_EQ(found.gpu.provenance.at("shared.latency").origin, Origin::measured);
  EXPECT_THAT(found.warnings,
              AllOf(Contains("the GPU is busy"), Contains("no result from l1_chain: an illegal address"),
                    Contains(HasSubstr("l1.latency left as in t4"))));
}

TEST(Calibrate, ReportsTheRulesOfAnOldBaseThatTheCardBreaks) {
  const Measurement data = recorded_only({"l1_*", "*e_size/*", "mixed_size/*", "plain_chain@*", "l2_chain/0@*",
                                          "bank_stride/*", "wide_sharers/*", "sector_*"});
  const Calibration found = calibrate(data, "probes", load_model("gtx580"), {.only = {"l1.latency"}});
  EXPECT_THAT(found.contradictions,
              AllOf(Contains("textures share L1 on this card, but not in gtx580"),
                    Contains(HasSubstr("a miss in L1 brings 32 bytes")), Contains(HasSubstr("banks.rule is paired"))));
  EXPECT_NO_THROW(check_model(found.gpu));
}

TEST(Calibrate, WarnsOfAClockThatMoved) {
  Measurement data = recorded_only({"*_chain@*"});
  for (std::size_t i = 0; i < data.cases.size(); i += 3) *data.cases[i].cycles *= 0.8;
  EXPECT_THAT(calibrate(data, "probes", load_model("h100")).warnings, Contains(HasSubstr("the clock moved between")));
}

TEST(Calibrate, RefusesDataWithoutProbes) {
  EXPECT_THROW(static_cast<void>(calibrate(recorded_only({}), "probes", load_model("h100"))), InputError);
  EXPECT_THROW(static_cast<void>(calibrate({}, "probes", load_model("h100"))), InputError);
}

}  // namespace
}  // namespace warpcast
