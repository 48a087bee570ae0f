#include "models/catalog.hpp"

#include <gmock/gmock.h>

#include "models/checks.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

GpuModel with(const std::vector<std::string>& overrides) { return load_model("h100", overrides); }

template <class Load>
std::string refusal(Load load) {
  try {
    static_cast<void>(load());
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Models, AllLoadAndStateEveryOrigin) {
  EXPECT_THAT(builtin_model_names(),
              ElementsAre("h100", "h200", "gh200", "h100-pcie", "rtx5090", "b200", "rtx4090", "rtx4070", "rtx4060",
                          "l40", "l4", "rtx3090", "rtx3060", "a6000", "a40", "a10", "a100", "a100-80gb", "t4", "v100",
                          "titanx-pascal", "gtx980", "gtx745", "k40", "gtx580", "gtx280", "8800gtx"));
  for (const std::string& name : builtin_model_names()) {
    const GpuModel gpu = load_model(name);
    EXPECT_EQ(gpu.name, name);
    EXPECT_EQ(gpu.checked_on_hardware, name == "h100" || name == "h200") << name;
    EXPECT_EQ(gpu.provenance.size(), model_keys().size()) << name;
    for (const ModelValue& value : model_values(gpu)) {
      const Origin origin = value.provenance.origin;
      EXPECT_TRUE(origin == Origin::assumed || !value.provenance.evidence.empty()) << name << " " << value.key;
      EXPECT_TRUE(gpu.checked_on_hardware ||
                  (origin == Origin::fitted && value.provenance.evidence.starts_with("published")) ||
                  origin == Origin::documented || origin == Origin::assumed || origin == Origin::inherited)
          << name << " " << value.key;
    }
  }
}

TEST(Models, NamesIgnoreCaseAndATypoGetsTheNearest) {
  EXPECT_EQ(load_model("RTX 4090").name, "rtx4090");
  EXPECT_EQ(load_model("TitanX-Pascal").name, "titanx-pascal");
  EXPECT_THAT(refusal([] { return load_model("gtx508"); }), HasSubstr("'gtx580'"));
}

TEST(Models, CommonSpellingsFindTheirModel) {
  const std::pair<const char*, const char*> names[] = {{"A100-SXM4-80GB", "a100-80gb"},
                                                       {"NVIDIA A100-PCIE-40GB", "a100"},
                                                       {"H100 SXM5", "h100"},
                                                       {"NVIDIA H100 PCIe", "h100-pcie"},
                                                       {"RTX A6000", "a6000"},
                                                       {"Tesla T4", "t4"},
                                                       {"NVIDIA GeForce RTX 3060", "rtx3060"},
                                                       {"4090", "rtx4090"},
                                                       {"NVIDIA GH200 480GB", "gh200"}};
  for (const auto& [name, model] : names) EXPECT_EQ(load_model(name).name, model);
  for (const char* other : {"RTX 3090 Ti", "RTX 4090 Laptop GPU", "L40S", "H100 NVL"})
    EXPECT_THAT(refusal([&] { return load_model(other); }), HasSubstr("there is no model of")) << other;
}

TEST(Models, AnErrorIsClaimedOnlyByTheModelThatWasChecked) {
  GpuModel a40 = load_model("a40");
  EXPECT_THAT(label_of(a40).sentence(), HasSubstr("tuned to published timings (mean error"));
  EXPECT_THAT(label_of(load_model("a6000")).sentence(), HasSubstr("not checked on hardware or against published"));
  a40.sm.count = 80;
  EXPECT_FALSE(mean_error_percent(label_of(a40)));
}

TEST(Models, NearestGeneration) {
  EXPECT_EQ(nearest_builtin_model(8, 0), "a100");
  EXPECT_EQ(nearest_builtin_model(9, 0), "h100");
  EXPECT_EQ(nearest_builtin_model(8, 7), "rtx3090");
  EXPECT_EQ(nearest_builtin_model(6, 0), "titanx-pascal");
  EXPECT_EQ(nearest_builtin_model(11, 0), "b200");
  EXPECT_EQ(nearest_builtin_model(99, 0), "rtx5090");
}

TEST(Models, AnOverrideChangesTheValueTheHashAndTheClaim) {
  const GpuModel gpu = with({"L2.Size = 32MiB", "coalescer.rule=lane_groups", "l1.stores_allocate=false"});
  EXPECT_EQ(gpu.l2.size, 32U << 20);
  EXPECT_EQ(gpu.coalescer.rule, Coalescing::lane_groups);
  EXPECT_FALSE(gpu.l1.stores_allocate);
  EXPECT_FALSE(gpu.checked_on_hardware);
  EXPECT_EQ(model_value(gpu, "l2.size").provenance.origin, Origin::overridden);
  EXPECT_NE(model_hash(gpu), model_hash(with({})));
  EXPECT_EQ(model_hash(with({"sm.count=132"})), model_hash(with({})));
}

TEST(Models, ValuesThatOnlyHaveToFitFollowAnOverride) {
  const GpuModel gpu = with({"l1.size=64KiB", "sm.count=1", "l1.ways=2"});
  EXPECT_EQ(gpu.shared.carveouts.back(), 32U << 10);
  EXPECT_EQ(gpu.shared.max_per_block, 31U << 10);
  EXPECT_EQ(gpu.sm.groups, 1U);
  EXPECT_LE(gpu.l1.victim_choices, 2U);
}

TEST(Models, ImpossibleOverridesAreRefusedByName) {
  const std::pair<std::string, std::string> cases[] = {
      {"l2.sise=1MiB", "'l2.size'"},
      {"l2.size", "KEY=VALUE"},
      {"sm.clock_mhz=-5", "from 10 to"},
      {"sm.clock_mhz=nan", "sm.clock_mhz cannot be"},
      {"sm.count=1.5", "whole number"},
      {"sm.clock_mhz=1,5", "point for decimals"},
      {"l2.ways=0", "l2.ways cannot be 0"},
      {"l2.size=4KiB", "one set"},
      {"l2.size=0", "no L2"},
      {"l2.size=big", "a size such as"},
      {"banks.count=24", "power of two"},
      {"banks.word=8", "8 bytes wide"},
      {"banks.rule=pared", "'paired'"},
      {"shared.carveouts=512KiB", "carve-out"},
      {"l1.pooled=maybe", "true or false"},
      {"sm.groups=200", "exceeds sm.count"},
  };
  for (const auto& one : cases) EXPECT_THAT(refusal([&] { return with({one.first}); }), HasSubstr(one.second));
}

TEST(Models, NumbersAreSetAndReadByKey) {
  GpuModel gpu = derive_model(load_model("a100"), "mine");
  set_model_number(gpu, "sm.count", 99.6, {Origin::fitted, "a fit", 0.02});
  EXPECT_EQ(model_number(gpu, "sm.count"), 100);
  EXPECT_THROW(set_model_number(gpu, "sm.count", 0), InputError);
  EXPECT_THROW(set_model_number(gpu, "banks.rule", 1), InputError);
  const std::string text = model_toml(gpu, "a100");
  EXPECT_THAT(text, HasSubstr(R"(count = { value = 100, origin = "fitted", uncertainty = 0.02, evidence = "a fit" })"));
  EXPECT_THAT(text, ::testing::Not(HasSubstr("[dram]")));
  EXPECT_EQ(model_hash(parse_model(text, "mine.toml")), model_hash(gpu));
}

TEST(Models, AWrittenModelLoadsAsTheSame) {
  for (const std::string name : {"h200", "k40", "8800gtx"}) {
    GpuModel gpu = load_model(name);
    gpu.description = "quotes \" and \\ and\nlines";
    const GpuModel again = parse_model(model_toml(gpu), "copy.toml");
    EXPECT_EQ(model_toml(again), model_toml(gpu));
    EXPECT_EQ(again.description, gpu.description);
  }
}

TEST(Models, ADerivedFileListsOnlyItsDifferences) {
  const testing::ScratchFolder folder;
  folder.write("first é.toml",
               "\xEF\xBB\xBF"
               "base = \"H100\"\r\n\r\n[l2]\r\n\tsize = \"32 MB\"\r\n");
  const GpuModel gpu = load_model(folder.write("second.toml", "base = \"first é.toml\"\nsm.count = 66\n").string());
  EXPECT_EQ(gpu.name, "second");
  EXPECT_EQ(gpu.sm.count, 66U);
  EXPECT_EQ(gpu.l2.size, 32U << 20);
  EXPECT_FALSE(gpu.checked_on_hardware);
  EXPECT_EQ(gpu.provenance.at("sm.count").origin, Origin::assumed);
  EXPECT_EQ(gpu.provenance.at("sm.max_warps").origin, Origin::inherited);
  EXPECT_THAT(gpu.provenance.at("sm.max_warps").evidence, HasSubstr("h100"));
  EXPECT_THAT(refusal([&] { return load_model(folder.write("loop.toml", "base = \"loop.toml\"").string()); }),
              HasSubstr("own base"));
}

TEST(Models, AStoredFileOfVersion1StillOpens) {
  const GpuModel gpu = load_model((testing::project_root() / "tests/models/version1.toml").string());
  EXPECT_EQ(gpu.sm.count, 58U);
  EXPECT_THAT(gpu.shared.carveouts, ElementsAre(32 << 10, 100 << 10));
  EXPECT_EQ(gpu.provenance.at("l2.size").origin, Origin::queried);
  EXPECT_EQ(gpu.provenance.at("l2.latency").uncertainty, 0.02);
  EXPECT_EQ(gpu.provenance.at("dram.bandwidth_gbs").origin, Origin::fitted);
  EXPECT_EQ(gpu.sm.max_blocks, 24U) << "what it leaves out comes from its generation";
}

TEST(Models, AWholeModelOfVersion1KeepsItsValuesAndNamesThoseThatAreRetired) {
  const GpuModel gpu = load_model((testing::project_root() / "tests/models/version1-whole.toml").string());
  EXPECT_EQ(gpu.l1.store_latency, 70);
  EXPECT_EQ(gpu.issue.branch_latency, 8.218);
  EXPECT_EQ(gpu.issue.queue_depth, load_model("h100").issue.queue_depth);
  EXPECT_THAT(gpu.retired, ::testing::IsSupersetOf({"issue.overlap", "l1.queue_depth", "launch.cold_code_us"}));
  EXPECT_THROW(static_cast<void>(parse_model("version = 2\nbase = 'h100'\nissue.overlap = 4", "m.toml")), InputError);
}

TEST(Models, FaultsInAFileNameTheirPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"base = 'h100'\n[l2]\nsise = 1", "m.toml:3:8: a GPU model has no value 'l2.sise'"},
      {"bsae = 'h100'", "'base'"},
      {"base = 'h1000'", "m.toml:1:8: unknown GPU"},
      {"base = 7", "wrong type"},
      {"version = 3", "newer warpcast"},
      {"sm.count = 3", "does not give"},
      {"base = 'h100'\nsm.count = [1]", "not a list"},
      {"base = 'h100'\nsm.count = 2024-01-01", "not a value"},
      {"base = 'h100'\nshared.carveouts = []", "a size such as"},
      {"base = 'h100'\nsm.count = { value = 9, origin = 'mesured' }", "'measured'"},
      {"base = 'h100'\nsm.count = { value = 9, uncertainty = -1 }", "fraction"},
      {"base = 'h100'\nsm.count = 9\n[[values]]\nsm.count = 10", "twice"},
      {"base = 'h100'\nvalues = 3", "[[values]]"},
      {"base = ", "m.toml:1"},
      {std::string(100000, '.'), "dots"},
  };
  for (const auto& one : cases)
    EXPECT_THAT(refusal([&] { return parse_model(one.first, "m.toml"); }), HasSubstr(one.second));
}

}  // namespace
}  // namespace warpcast
