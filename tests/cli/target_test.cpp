// Every command compiles for the GPU that it is about.
#include "tests/cli/in_folder.hpp"
#include "tests/helpers/fake_gpu.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

// Before Hopper each lane reads a sector of its own. The fake driver refuses the branch of Hopper.
class Targets : public InFolder {
 protected:
  void SetUp() override {
    if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
    folder_.write("k.cu", R"(__global__ void k(float* y, const float* x) {
#if __CUDA_ARCH__ >= 900
  asm volatile("// rejected");
  const float value = x[threadIdx.x];
#else
  const float value = x[threadIdx.x * 8];
#endif
  y[threadIdx.x * threadIdx.x % 32] = value;
})");
    folder_.write("k.toml",
                  "[[case]]\nname = 'k'\nsource = 'k.cu'\ngrid = 1\nblock = 32\nargs = ['y:f32[32]', 'x:f32[256]']");
  }

  [[nodiscard]] nlohmann::json json_from(const std::string& command) const {
    return nlohmann::json::parse(output("unset WARPCAST_CUDA; " + command + " --json"));
  }

  static double sectors(const nlohmann::json& result) {
    return result.at("counters").at("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum");
  }
};

TEST_F(Targets, SeveralGpusEachGetTheirOwnCode) {
  const auto predicted = json_from("warpcast predict k.toml --gpu t4,h100")["results"];
  EXPECT_EQ(sectors(predicted[0]), 32);
  EXPECT_EQ(sectors(predicted[1]), 4);
  const auto swept = json_from("warpcast sweep k.toml --axis gpu=t4,h100")["results"];
  for (const auto& row : swept) EXPECT_EQ(sectors(row), row["point"]["gpu"] == "t4" ? 32 : 4);
  EXPECT_EQ(swept.size(), 2U);
  const auto loads = json_from("warpcast explain k.toml --gpu t4,h100 --site x")["sites"];
  EXPECT_EQ(loads.at(0)["explanations"][0]["actual"], 32);
  EXPECT_EQ(loads.at(1)["explanations"][0]["actual"], 4);
  EXPECT_EQ(json_from("warpcast explain k.toml --gpu t4,h100 --site y")["sites"].size(), 1U);
  EXPECT_EQ(sectors(json_from("warpcast predict k.toml --gpu t4 --arch sm_90")["results"][0]), 4);
}

TEST_F(Targets, ATraceHoldsTheCodeOfItsGpu) {
  const auto replayed =
      json_from("warpcast trace k.toml --gpu t4 -o k.wct; warpcast predict k.wct --gpu t4")["results"][0];
  EXPECT_EQ(sectors(replayed), 32);
  EXPECT_EQ(replayed["time_us"], json_from("warpcast predict k.toml --gpu t4 --exact")["results"][0]["time_us"]);
}

TEST_F(Targets, MachineCodeThatCannotBeMadeIsSomethingMissing) {
  EXPECT_EQ(run("warpcast predict t.sketch --code sass").status, 3);
  EXPECT_THAT(refusal("warpcast predict t.sketch --code cubin"), ::testing::HasSubstr("write ptx or sass"));
}

TEST_F(Targets, MeasuringCompilesForTheCard) {
  FakeGpu gpu;
  EXPECT_THAT(refusal("unset WARPCAST_CUDA; warpcast measure k.toml --code ptx"), ::testing::HasSubstr("rejected"));
  gpu.set("FAKE_GPU_TURING");
  EXPECT_TRUE(json_from("warpcast measure k.toml --code ptx")["cases"]["k"].contains("time_us"));
  EXPECT_TRUE(json_from("warpcast sweep k.toml --axis gpu=h100 --measure")["results"][0].at("measured_us").is_number());
  EXPECT_THAT(json_from("warpcast validate k.toml --no-outputs").dump(),
              ::testing::HasSubstr("compute capability 7.5"));
  folder_.write("new.ptx", ".version 8.0\n.target sm_90a\n.address_size 64\n.entry k() { ret; }");
  EXPECT_TRUE(json_from("warpcast measure new.ptx --grid 1 --block 1")["cases"].front().contains("time_us"));
}

}  // namespace
}  // namespace warpcast::testing
