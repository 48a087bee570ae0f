// Whole calibrations: from recorded probes, and from probes run on the simulator.
#include "validate/calibrate/calibrate.hpp"

#include <gmock/gmock.h>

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

Measurement recorded(const std::string& name) {
  const auto path = testing::project_root() / "validate" / "recorded" / ("probes-" + name + ".json");
  return parse_measurement(read_text_file(path), name);
}

Measurement recorded_only(const std::vector<std::string>& patterns) {
  Measurement data = recorded("h100");
  std::erase_if(data.cases, [&](const CaseMeasurement& one) {
    return std::ranges::none_of(patterns, [&](const auto& pattern) { return matches_pattern(pattern, one.name); });
  });
  return data;
}

// What a card that is exactly `gpu` would give.
Measurement simulated_on(const GpuModel& gpu, const Device& device) {
  const std::vector<calibration::Probe> probes = calibration::probes_for(device);
  std::vector<double> costs(probes.size());
  parallel_for(probes.size(), 0, [&](std::size_t i) { costs[i] = calibration::simulated_cost(probes[i], gpu); });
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

// Fitted values trade off against each other, so they get more room than measured ones.
void expect_found_values_near(const Calibration& found, const GpuModel& truth, double tolerance) {
  for (const std::string& key : found.found_keys()) {
    const ModelValue ours = model_value(found.gpu, key), theirs = model_value(truth, key);
    if (ours.provenance.origin == Origin::assumed) continue;
    const double room = ours.provenance.origin == Origin::fitted ? 3 * tolerance : tolerance;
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

// L2 is slower than the SMs can ask, or no probe could tell its rates.
TEST(Calibrate, RecoversAnAlteredModel) {
  const std::vector<std::string> changes = {"sm.count=8",
                                            "sm.groups=2",
                                            "sm.clock_mhz=1500",
                                            "issue.alu_latency=6",
                                            "issue.fp64_interval=16",
                                            "issue.fp64_latency=40",
                                            "shared.latency=31",
                                            "constant.size=4KiB",
                                            "l1.size=320KiB",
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
                                            "l2.write_gbs=330",
                                            "l2.fabric_gbs=380",
                                            "l2.atomic_interval=6",
                                            "l2.same_address_interval=9",
                                            "dram.channels=4",
                                            "dram.fetch=32",
                                            "dram.bandwidth_gbs=170",
                                            "dram.latency=380",
                                            "launch.overhead_us=3.5"};
  const GpuModel truth = load_model("h100", changes);
  // The fabric follows L2's bandwidth, so the base has the two in the card's ratio.
  const std::vector<std::string> unprobed = {"l2.slices=8", "dram.channels=4", "l2.bandwidth_gbs=7600",
                                             "l2.fabric_gbs=7600"};
  Device device = recorded("h100").device;
  device.sms = truth.sm.count;
  device.l2_bytes = truth.l2.size;
  device.attributes["global_memory_bus_width"] = 128;
  const Calibration found = calibrate(simulated_on(truth, device), "simulated", load_model("h100", unprobed));
  EXPECT_THAT(found.warnings, IsEmpty());
  EXPECT_THAT(found.contradictions, ElementsAre(HasSubstr("banks.rule is multicast on this card, but paired in h100"),
                                                HasSubstr("layout.tiling is tall-byte-sectors")));
  expect_found_values_near(found, truth, 0.03);
}

TEST(Calibrate, TheShippedModelsHoldWhatTheirProbesGive) {
  for (const std::string name : {"h100", "h200"}) {
    SCOPED_TRACE(name);
    const GpuModel shipped = load_model(name);
    const Calibration found = calibrate(recorded(name), name, shipped);
    EXPECT_THAT(found.warnings, IsEmpty());
    EXPECT_THAT(found.contradictions, IsEmpty());
    EXPECT_GT(found.found_keys().size(), 60U);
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
  const Calibration found = calibrate(data, "probes", load_model("gtx580"));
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
