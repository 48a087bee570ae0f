#include "tests/traces/launch/fixture.hpp"
#include "traces/support/files.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class LaunchFiles : public WithoutToolkit {
 protected:
  void SetUp() override {
    (void)ptx_input(ptx_kernel({".u64", ".u32"}, "_Z4stepILi32EEvPfi") +
                    ptx_kernel({".u64", ".u32"}, "_Z4stepILi16EEvPfi") + ptx_kernel({".u64"}, "_ZN3lib4axpyEy") +
                    ptx_kernel({}, "empty"));
  }
  static constexpr const char* heading = "source = 'k.ptx'\ngrid = 1\nblock = 32\n";
};

// Written when the format was first released. It must open in every later version.
constexpr const char* version_1 = R"toml(version = 1
source = "k.ptx"
params = { n = 4096, TILE = 32, rows = "n / 2" }
buffers = { b = "f32[rows,n]", a = "f32[rows,n]=uniform(-1,1)", unused = "u8[1]" }

[[case]]
name = "sweep_down"
[[case.launch]]
for = "i in n .. 0 step -TILE"
kernel = "step<{TILE}>"
grid = ["cdiv(i, TILE)", 2]
block = ["TILE"]
shared = "4 * TILE"
carveout = 50
args = ["$b+4", "i"]
[[case.launch]]
copy = ["$b", "$a"]
)toml";

TEST_F(LaunchFiles, ParametersMoveEverythingTogether) {
  const auto work = launch_file(version_1).load({.defines = {{"TILE", "16"}}}).work;
  ASSERT_EQ(work->steps.size(), 257U);
  const Launch& second = launch_of(*work, 1);
  EXPECT_EQ(second.kernel, "_Z4stepILi16EEvPfi");
  EXPECT_EQ(second.grid, (Dim3{255, 2}));
  EXPECT_EQ(second.shared_bytes, 64U);
  EXPECT_EQ(second.carveout_percent, 50U);
  EXPECT_EQ(second.arguments[0].references.at(0).addend, 4U);
  EXPECT_EQ(value_in<int>(second.arguments[1]), 4080);
  EXPECT_EQ(second.module, launch_of(*work).module);
  EXPECT_EQ(work->buffers.size(), 2U);
  EXPECT_EQ(std::get<Copy>(work->steps.back()).bytes, 32U << 20);
}

TEST_F(LaunchFiles, ALoopMayHoldSeveralStepsAndKeepsItsBuffers) {
  const auto work = launch_file(std::string(heading) + R"([[case]]
for = "t in 0 .. 2"
launch = [{ kernel = "step<32>", for = "i in 0 .. t + 1", args = ["f32[8]", "10 * t + i"] }, { kernel = "empty" }])")
                        .load()
                        .work;
  ASSERT_EQ(work->steps.size(), 5U);
  EXPECT_EQ(launch_of(*work, 1).kernel, "empty");
  EXPECT_EQ(value_in<int>(launch_of(*work, 3).arguments[1]), 11);
  EXPECT_EQ(work->buffers.size(), 1U);
}

TEST_F(LaunchFiles, ABufferIsMadeAgainOnlyInATurnThatChangesIt) {
  const auto buffers_for = [&](const std::string& argument) {
    return launch_file(std::string(heading) +
                       "kernel = 'axpy'\nbuffers = { a = 'u8[9]' }\n[[case]]\nfor = 't in 0 .. 3'\nargs = ['" +
                       argument + "']")
        .load()
        .work->buffers.size();
  };
  EXPECT_EQ(buffers_for("ptr[2]=each(u8[4]=fill(i))"), 3U);
  EXPECT_EQ(buffers_for("u8[4]=fill(t)"), 3U);
  EXPECT_EQ(buffers_for("{$a+t, u8[4]}[2]"), 1U + 2 + 3);
}

TEST_F(LaunchFiles, ANamedBufferIsACudaArrayUnlessAKernelHasItsAddress) {
  const auto memory_with = [&](const std::string& second) {
    return launch_file(std::string(heading) + "kernel = 'axpy'\nbuffers = { a = 'f32[64,64]' }\n[[case]]\n" +
                       "launch = [{ args = ['tex2d($a)'] }, " + second + "]")
        .load()
        .work->textures.at(0)
        .image.memory;
  };
  EXPECT_EQ(memory_with("{ copy = ['f32[64,64]', '$a'] }"), ImageMemory::array);
  EXPECT_EQ(memory_with("{ args = ['$a'] }"), ImageMemory::pitched);
}

TEST_F(LaunchFiles, KernelsAreFoundByAnyOfTheirNames) {
  const Input input = Input::from_file(folder.path() / "k.ptx");
  const auto found = [&](const char* name) {
    return launch_of(*input.load({.kernel = name, .grid = "4x2", .block = "1", .arguments = {"0"}}).work).kernel;
  };
  for (const char* name : {"axpy", "lib::axpy", "*xp*", "lib::axpy(unsigned long long)", "_ZN3lib4axpyEy"})
    EXPECT_EQ(found(name), "_ZN3lib4axpyEy");
  EXPECT_THAT(refusal([&] { return found("step"); }), HasSubstr("name one: step<32>, step<16>"));
  EXPECT_THAT(refusal([&] { return found("emtpy"); }), HasSubstr("did you mean 'empty'"));
}

TEST_F(LaunchFiles, AFailingCaseLeavesTheOthers) {
  const Input input = launch_file(
      std::string(heading) + "[[case]]\nname = 'bad'\nkernel = 'none'\n[[case]]\nkernel = 'empty'\nblock = [8, 8]\n");
  const std::vector<InputCase> cases = input.cases();
  EXPECT_THAT(refusal([&] { return cases.at(0).load(); }), HasSubstr("cases.toml:6:11: there is no kernel 'none'"));
  EXPECT_EQ(launch_of(*cases.at(1).load().work).block, (Dim3{8, 8}));
  EXPECT_EQ(input.load({.cases = {"e*"}}).name, "empty");
  EXPECT_THAT(refusal([&] { return input.cases({.cases = {"bda"}}); }), HasSubstr("did you mean 'bad'"));
}

TEST_F(LaunchFiles, OptionsAreExpressionsOverDefinitions) {
  const Input input = launch_file(version_1);
  EXPECT_EQ(launch_of(*input.load({.defines = {{"bx", "48"}}, .block = "bx, n / 1024"}).work).block, (Dim3{48, 4}));
  EXPECT_THAT(refusal([&] { return input.cases({.defines = {{"TLIE", "1"}}}); }), HasSubstr("did you mean 'TILE'"));
  EXPECT_THAT(input.variables().parameters, ElementsAre("TILE", "n", "rows"));
}

TEST_F(LaunchFiles, OpenAsWindowsSavesThem) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : std::string(version_1)) text += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(Input::from_file(folder.write("mes cas é.txt", text)).load().work->steps.size(), 129U);
}

TEST_F(LaunchFiles, MistakesAreNamed) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"version = 2", "version 1 only"},
      {"[[case]]\nkernal = 'empty'", "cases.toml:5:1: unknown key 'kernal'; did you mean 'kernel'"},
      {"[[case]]\nkernel = empty", "cases.toml:5"},
      {"[[case]]\nname = 'a'\n[[case]]\nname = 'a'", "two cases are named 'a'"},
      {"[[case]]\nkernel = 'empty'\nblock = [64, 32]", "at most 1024 threads"},
      {"[[case]]\nkernel = 'empty'\ngrid = [0]", "is 0"},
      {"[[case]]\nkernel = 'empty'\nfor = 'i in 0 .. 1 << 40'", "--max-launches"},
      {"[[case]]\nkernel = 'empty'\nfor = 'i in 9 .. 0'", "launches nothing"},
      {"[[case]]\nkernel = 'axpy'\nargs = ['$a']\nbuffers = { a = '$a' }", "defined by itself"},
      {"[[case]]\nsource = 'gone.ptx'", "there is no file"}};
  for (const auto& mistake : mistakes)
    EXPECT_THAT(refusal([&] { return launch_file(heading + mistake.first).load(); }), HasSubstr(mistake.second));
}

TEST_F(LaunchFiles, CudaSourceNeedsTheToolkitAndPtxDoesNot) {
  const std::filesystem::path examples = project_root() / "traces/examples";
  EXPECT_THROW((void)Input::from_file(examples / "saxpy.toml").load({}, "9.0"), MissingError);
  const std::string starter = Input::from_file(examples / "saxpy.ptx").launch_template();
  EXPECT_THAT(starter, AllOf(HasSubstr("# u64"), HasSubstr("# f32")));
  const auto work = launch_file(starter).load().work;
  EXPECT_FALSE(launch_of(*work).resources);
  EXPECT_THAT(launch_of(*work).module->file_texts, Contains(HasSubstr("a * x[i]")));
}

TEST_F(Toolkit, CompilesOnceUntilAHeaderChanges) {
  // A shell would run the command in these names.
  const std::filesystem::path home = "é \"$(touch ran)\"";
  std::filesystem::create_directories(folder.path() / home);
  folder.write(home / "my value.h", "#define VALUE 12345\n");
  const auto source = folder.write(home / "k `touch ran`.cu", R"(#include "my value.h"
template <int TILE, class T = float> __global__ void k(T* p, int n) { p[n * TILE] = 0, ((int*)p)[0] = VALUE + MORE; }
int main() { return 0; })");
  const InputOptions options{.defines = {{"TILE", "8"}, {"n", "3"}, {"MORE", "(1, 1)"}},
                             .kernel = "k<{TILE}>",
                             .grid = "1",
                             .block = "32",
                             .arguments = {"f32[64]", "n"}};
  const auto load = [&] { return launch_of(*Input::from_file(source).load(options, "9.0").work); };
  const auto stamps = [&] {
    std::vector<std::string> all;
    for (const auto& entry : std::filesystem::directory_iterator(toolkit::environment("WARPCAST_CACHE_DIR")))
      all.push_back(*toolkit::stamp_of(entry));
    return all;
  };
  const Launch first = load();
  EXPECT_THAT(first.module->text, HasSubstr("12346"));
  EXPECT_THAT(first.module->files, Contains(source.string()));
  EXPECT_GT(first.resources.value().registers, 0U);
  const std::vector<std::string> written = stamps();
  // What each tool made, and the targets that nvcc and ptxas know.
  EXPECT_EQ(written.size(), first.machine_code ? 5U : 4U);
  if (first.machine_code) {
    EXPECT_THAT(first.machine_code->listing, HasSubstr(source.string()));
  }
  EXPECT_EQ(load().resources.value().registers, first.resources->registers);
  EXPECT_EQ(stamps(), written);
  folder.write(home / "my value.h", "#define VALUE 54321\n");
  const ScopedVariable odd_scratch("TMPDIR", (folder.path() / home).string());
  EXPECT_THAT(load().module->text, HasSubstr("54322"));
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

TEST_F(Toolkit, ACompileErrorHasItsLine) {
  const Input input = Input::from_file(folder.write("bad.cu", "\n__global__ void k() { missing(); }\n"));
  EXPECT_THAT(refusal([&] { return input.load({}, "9.0"); }),
              AllOf(HasSubstr("bad.cu:2: nvcc:"), HasSubstr("missing")));
  EXPECT_THAT(refusal([&] { return input.load({.nvcc_flags = {"-DX=$(true)"}}, "9.0"); }), HasSubstr("to a shell"));
}

TEST_F(Toolkit, NeitherAFailingPtxasNorAnUnwritableCacheStopsALoad) {
  const ScopedVariable unwritable("WARPCAST_CACHE_DIR", folder.write("a file", "").string());
  const auto work =
      Input::from_file(folder.write("new.ptx", ".version 99.0\n.target sm_90\n.address_size 64\n" + ptx_kernel({})))
          .load({.grid = "1", .block = "1"}, "9.0")
          .work;
  EXPECT_FALSE(launch_of(*work).resources);
  EXPECT_THAT(work->notes, Contains(HasSubstr("ptxas failed")));
}

}  // namespace
}  // namespace warpcast::testing
