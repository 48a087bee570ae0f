// What commands may write, and that asking for a report changes no result.
#include "tests/cli/in_folder.hpp"
#include "tests/helpers/fake_gpu.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Outputs : public InFolder {
 protected:
  void expect_kept(const std::string& file, const std::string& command) const {
    const std::string before = output("cksum < " + file);
    EXPECT_THAT(refusal(command), HasSubstr("would replace")) << command;
    EXPECT_EQ(output("cksum < " + file), before) << command;
  }
};

TEST_F(Outputs, NeverReplaceAnInput) {
  const FakeGpu gpu;
  folder_.write("kernel", "param p = 0\nglobal i32 a[8] = @data\nload a[a[0]]");
  folder_.write("data", std::string(32, '\0'));
  folder_.write("l.toml", "[[case]]\nsource = \"kernel\"\n");
  folder_.write("base", "base = \"h100\"\n");
  folder_.write("m.toml", "base = \"./base\"\n");
  folder_.write("points", "p\n1\n");
  static_cast<void>(
      output("warpcast measure l.toml -o times; warpcast sweep l.toml --axis p=0 --json -o part; ln -s data soft; ln "
             "data hard"));
  for (const std::string command :
       {"predict l.toml --html ", "explain l.toml --html ", "trace l.toml -o ", "measure l.toml -o ",
        "sweep l.toml --axis p=0 -o ", "validate l.toml --measured times --html "})
    for (const char* file : {"l.toml", "kernel", "data", "soft", "hard"})
      expect_kept(file, "warpcast " + command + file);
  expect_kept("base", "warpcast predict t.sketch --gpu m.toml --html base");
  expect_kept("points", "warpcast sweep l.toml --points points -o ./points");
  expect_kept("part", "warpcast sweep --merge part -o part");
  expect_kept("times", "warpcast validate l.toml --measured times --html times");
  expect_kept("m.toml", "warpcast calibrate --base m.toml -o m.toml");
  expect_kept("kernel", "warpcast predict - --html kernel < kernel");
  expect_kept("t.sketch", "warpcast predict l.toml --html t.sketch");
  EXPECT_THAT(refusal("warpcast sweep l.toml --axis p=0 --resume new --html ./new"), HasSubstr("two outputs"));
}

TEST_F(Outputs, NeverReplaceAHeader) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  folder_.write("k.cu", "#include \"sizes.def\"\n__global__ void k(int* a) { a[FIRST] = 1; }\n");
  folder_.write("sizes.def", "#define FIRST 0\n");
  for (int compiled_before = 0; compiled_before < 2; ++compiled_before)
    expect_kept("sizes.def",
                "env -u WARPCAST_CUDA warpcast predict k.cu --grid 1 --block 1 --arg 'i32[1]' --html sizes.def");
}

TEST_F(Outputs, KeepTheirPermissionsAndLinks) {
  EXPECT_EQ(
      output("echo old > page; chmod 640 page; ln -s page link; warpcast predict t.sketch --html link > /dev/null; "
             "stat -c '%a %F' page link; head -n 1 page"),
      "640 regular file\n777 symbolic link\n<!DOCTYPE html>\n");
}

TEST_F(Outputs, ChangeNoTimeFindingOrNote) {
  const std::string command =
      "warpcast predict " + (project_root() / "traces/examples/labs/tile.sketch").string() + " -D n=1024 ";
  const auto result = [&](const std::string& options) {
    json one = results(command + options)[0];
    one.erase("caches");
    return one;
  };
  const json plain = result("");
  ASSERT_FALSE(plain["findings"].empty());
  for (const char* options : {"--html page.html", "--all-views", "--brief"})
    EXPECT_EQ(result(options), plain) << options;
  EXPECT_EQ(output(command + "--html page.html"), output(command));
}

TEST_F(Outputs, NameTheCallersOfAnInlinedAccess) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  folder_.write("k.cu", R"(__device__ __forceinline__ float get(const float* p) { return __ldg(p); }
__global__ void k(float* y, const float* a) {
  float u = get(a + threadIdx.x);
  y[threadIdx.x] = u + get(a + threadIdx.x * 32);
})");
  const std::string launch = " k.cu --grid 1 --block 32 --arg 'f32[32]' --arg 'f32[1024]'",
                    warpcast = "env -u WARPCAST_CUDA warpcast ";
  const auto names_both = AllOf(HasSubstr("k.cu:1 from k.cu:3"), HasSubstr("k.cu:1 from k.cu:4"));
  EXPECT_THAT(output(warpcast + "predict --html page.html" + launch), names_both);
  EXPECT_THAT(output("cat page.html"), names_both);
  EXPECT_THAT(output(warpcast + "explain" + launch), names_both);
  EXPECT_THAT(output(warpcast + "predict --json" + launch + " > a.json; warpcast compare a.json a.json"), names_both);
  const json sites = json::parse(output("cat a.json"))["results"][0]["sites"];
  EXPECT_EQ(sites[1]["callers"], json({"k.cu:4"}));
  EXPECT_EQ(sites[2]["callers"], json::array());
}

TEST_F(Outputs, ShowATracesKernelAsItsSourceNamesIt) {
  folder_.write(
      "kernel-1.traceg",
      "-kernel name = _ZN2ns5scaleILi4EEEvPf\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-accelsim tracer version = "
      "3\n"
      "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 1\n0000 ffffffff 1 R1 LDG.E 1 R2 4 1 0x1000 128\n#END_TB\n");
  const auto is_readable = AllOf(HasSubstr("ns::scale"), Not(HasSubstr("_ZN")));
  EXPECT_THAT(output("warpcast predict kernel-1.traceg --all-views --gpu h100,t4 --html page.html"), is_readable);
  EXPECT_THAT(output("cat page.html"), is_readable);
  EXPECT_THAT(output("warpcast explain kernel-1.traceg"), Not(HasSubstr("_ZN")));
  EXPECT_EQ(results("warpcast predict kernel-1.traceg")[0]["launch"]["kernel"], "_ZN2ns5scaleILi4EEEvPf");
}

}  // namespace
}  // namespace warpcast::testing
