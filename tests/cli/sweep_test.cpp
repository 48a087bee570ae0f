// The sweep and trace commands, run as a user would.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "sim/sweep/values.hpp"
#include "tests/cli/run.hpp"
#include "tests/helpers/fake_gpu.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/error.hpp"

namespace warpcast::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(AxisValues, AreListsAndRanges) {
  EXPECT_THAT(sweeps::axis_values("a", "16..64:16, 7,16"), ElementsAre("16", "32", "48", "7"));
  EXPECT_THAT(sweeps::axis_values("a", "[1..=16:*4,2..-1:-2]"), ElementsAre("1", "4", "16", "2", "0"));
  EXPECT_THAT(sweeps::axis_values("a", "0.1..=0.3:0.1"), ElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(sweeps::axis_values("a", "512KiB..=1MiB:*2"), ElementsAre("512KiB", "1MiB"));
  EXPECT_THAT(sweeps::axis_values("a", "k<1,2>,../m.toml,1<<3,f(1,2)"),
              ElementsAre("k<1,2>", "../m.toml", "1<<3", "f(1,2)"));
  for (const char* text : {"", "1,,2", "4..4", "1..9:0", "0..9:*2", "1..x", "0..1e300"})
    EXPECT_THROW(static_cast<void>(sweeps::axis_values("a", text)), InputError) << text;
}

class InFolder : public ::testing::Test {
 protected:
  InFolder() {
    folder_.write("t.sketch", R"(param pad = 0, rows = 8, scale = 1
grid 32
block 32, rows
global f32 in[32][1024]
shared f32 tile[32][32 + pad]
for y in threadIdx.y .. 32 step rows { tile[threadIdx.x][y] = in[blockIdx.x][y * 32 + threadIdx.x] }
sync
)");
  }

  [[nodiscard]] Outcome run(const std::string& script) const {
    return run_bash(folder_.path(),
                    "set -e -o pipefail; export WARPCAST_CUDA=none WARPCAST_CACHE_DIR=$PWD/cache\n" + script);
  }

  [[nodiscard]] std::string output(const std::string& script) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.err;
    return outcome.out;
  }

  [[nodiscard]] json results(const std::string& script) const {
    return json::parse(output(script + " --json"))["results"];
  }

  [[nodiscard]] std::string refusal(const std::string& script) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 2) << script;
    return outcome.err;
  }

  ScratchFolder folder_;
};

using Sweep = InFolder;
using Trace = InFolder;

const std::string sweep = "warpcast sweep t.sketch --axis pad=0,1 --axis rows=4,8,64";

TEST_F(Sweep, RanksWhatPredictGivesAndKeepsFailures) {
  const json rows = results(sweep + " --where 'pad == 1 or rows > 4'");
  ASSERT_EQ(rows.size(), 5U);
  EXPECT_EQ(rows[0]["point"]["pad"], 1);
  EXPECT_LE(rows[0]["time_us"], rows[1]["time_us"]);
  EXPECT_EQ(rows[2]["point"], json({{"pad", 0}, {"rows", 8}}));
  EXPECT_EQ(rows[2]["time_us"], results("warpcast predict t.sketch")[0]["time_us"]);
  EXPECT_EQ(rows[2]["counters"]["memory_l1_wavefronts_shared"], 32 * 32 * 32);
  EXPECT_EQ(rows[4]["status"], "error");
  EXPECT_THAT(rows[4]["message"], HasSubstr("1024"));
  EXPECT_THAT(output(sweep), AllOf(HasSubstr("6 points; 2 failed"), HasSubstr("1.00x"), HasSubstr("failed: ")));
  EXPECT_EQ(output(sweep + " --csv --threads 1"), output(sweep + " --threads 3 -o all.csv; cat all.csv"));
}

TEST_F(Sweep, SaysWhichModelsWereCheckedOnHardware) {
  EXPECT_THAT(output("warpcast sweep t.sketch --axis gpu=t4,h100 --json | warpcast sweep --merge -"),
              HasSubstr("Models checked on hardware: h100. Models not checked on hardware: t4."));
  EXPECT_THAT(output("warpcast sweep t.sketch --axis l2.size=32MiB,50MiB"), HasSubstr("not checked on hardware"));
}

TEST_F(Sweep, EachKindOfAxisMeansItsOption) {
  const json rows = results(
      "warpcast sweep t.sketch --axis gpu=T4,nonesuch --axis place.in=texture --axis l2.size=2MiB --axis cache=warm "
      "--axis block=32x4 -D rows=4");
  EXPECT_EQ(rows[0]["time_us"], results("warpcast predict t.sketch --gpu t4 --place in=texture --set l2.size=2MiB "
                                        "--cache warm -D rows=4")[0]["time_us"]);
  EXPECT_THAT(rows[1]["message"], HasSubstr("nonesuch"));
}

TEST_F(Sweep, ListedPointsAreReadAsSaved) {
  folder_.write("points.csv", "\xEF\xBB\xBFPoints\r\n\r\nPad;rows\r\n1,0;8\r\n0;4\r\n");
  const json rows = results("warpcast sweep t.sketch --points points.csv");
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0]["point"], json({{"pad", 1}, {"rows", 8}}));
  const std::string own = output("warpcast sweep t.sketch --points points.csv --csv | tee own.csv");
  EXPECT_EQ(output("warpcast sweep t.sketch --points own.csv --csv"), own);
  folder_.write("grouped.csv", "scale;pad\n1\u00A0024;0\n");
  EXPECT_EQ(results("warpcast sweep t.sketch --points grouped.csv")[0]["point"]["scale"], 1024);
}

TEST_F(Sweep, MistakesAreRefusedBeforeAnyWork) {
  EXPECT_THAT(refusal("warpcast sweep t.sketch --axis pda=0,1"), HasSubstr("did you mean 'pad'"));
  EXPECT_THAT(refusal("warpcast sweep t.sketch --axis l2.sise=1"), HasSubstr("did you mean 'l2.size'"));
  EXPECT_THAT(refusal("warpcast sweep t.sketch"), HasSubstr("no axis"));
  EXPECT_THAT(refusal(sweep + " --axis pad=2"), HasSubstr("swept twice"));
  EXPECT_THAT(refusal(sweep + " --where 'rows > 99'"), HasSubstr("none of the 6 points"));
  EXPECT_THAT(refusal(sweep + " --where 'row > 1'"), HasSubstr("'rows'"));
  EXPECT_THAT(refusal(sweep + " --shard 4/3"), HasSubstr("--shard"));
  EXPECT_THAT(refusal(sweep + " --resume t.sketch"), HasSubstr("no state of a sweep"));
}

TEST_F(Sweep, ShardsUnderGnuParallelMergeIntoOneRun) {
  if (run("command -v parallel").status != 0) GTEST_SKIP() << "GNU parallel is not installed";
  const std::string parallel = "PARALLEL_HOME=$PWD parallel --will-cite " + sweep;
  EXPECT_EQ(output(parallel + " --shard {}/4 -o part-{}.json ::: 1 2 3 4; warpcast sweep --merge part-*.json --json"),
            output(sweep + " --json"));
  EXPECT_EQ(output(parallel + " --shard {}/7 --json ::: $(seq 0 6) | warpcast sweep --merge -"), output(sweep));
  EXPECT_THAT(refusal("warpcast sweep --merge part-[124].json"), HasSubstr("lack 3/4"));
  EXPECT_THAT(refusal("warpcast sweep --merge part-*.json part-1.json"), HasSubstr("twice"));
  EXPECT_THAT(refusal(sweep + " --exact --shard 1/4 -o part-1.json; warpcast sweep --merge part-*.json"),
              HasSubstr("another sweep"));
  EXPECT_THAT(refusal("head -c 400 part-2.json | warpcast sweep --merge -"), HasSubstr("no whole JSON"));
}

TEST_F(Sweep, GoesOnAfterAKill) {
  const std::string command = "warpcast sweep t.sketch --axis pad=0..60 --threads 1 --csv";
  // Its output blocks on a pipe that is full, so it cannot finish before the kill.
  const Outcome resumed = run("mkfifo out; exec 3<>out; head -c 65536 /dev/zero >&3\n" + command + R"( >&3 &
until (($(cat cache/sweeps/* 2>/dev/null | wc -l) > 3)); do sleep 0.01; done
kill -KILL $!; wait $! || true
)" + command);
  EXPECT_THAT(resumed.err, HasSubstr("resuming"));
  EXPECT_EQ(resumed.out, output(command));
  EXPECT_EQ(output("ls cache/sweeps"), "");
}

TEST_F(Sweep, UsesSavedRowsUntilTheKernelChanges) {
  folder_.write("l.toml", "source = \"t.sketch\"\n[[case]]\nname = \"=one\"\n");
  const std::string command = "warpcast sweep l.toml --axis pad=0..3 --threads 1 --resume state --csv";
  const std::string whole = output(command);
  EXPECT_THAT(whole, HasSubstr(",'=one,"));
  EXPECT_EQ(output("truncate -s -20 state; " + command), whole);
  EXPECT_THAT(output(R"(sed -i 's/"limiter":"[a-z0-9]*"/"limiter":"saved"/' state; )" + command), HasSubstr("saved"));
  EXPECT_THAT(output("echo 'flops 9' >> t.sketch; " + command), ::testing::Not(HasSubstr("saved")));
  EXPECT_THAT(refusal(command + " --exact"), HasSubstr("another sweep"));
}

TEST_F(Sweep, FilesOfVersionOneStillOpen) {
  std::filesystem::copy(project_root() / "tests/cli/samples/sweep-version1.state", folder_.path() / "old");
  std::filesystem::copy(project_root() / "tests/fuzz/seeds/sweep/version1.json", folder_.path() / "old.json");
  // A sweep's id follows the model, so the sample takes today's.
  const std::string command = "warpcast sweep -e 'param p=0; global f32 a[32]; load a[lane+p]' --axis p=0,1 --resume ";
  EXPECT_THAT(
      run(command + R"(new; sed -i "1s/[0-9a-f]*$/$(head -1 new | grep -o '[0-9a-f]*$')/" old; )" + command + "old")
          .err,
      HasSubstr("with 2 rows"));
  EXPECT_THAT(refusal("sed -i '1s/state 1/state 2/' old; " + command + "old"), HasSubstr("newer warpcast"));
  EXPECT_EQ(results("warpcast sweep --merge old.json")[0]["cycles"], 5421);
  EXPECT_THAT(refusal(R"(sed 's/"schema":1/"schema":2/' old.json | warpcast sweep --merge -)"),
              HasSubstr("newer warpcast"));
}

TEST_F(Sweep, MeasuresBesideThePrediction) {
  const FakeGpu gpu;
  const json rows = results("warpcast sweep t.sketch --axis cache=cold,warm --measure");
  EXPECT_EQ(rows[0]["point"]["cache"], "warm");
  EXPECT_NEAR(rows[0]["measured_us"], 6, 0.3);
  EXPECT_NEAR(rows[1]["measured_us"], 10, 0.3);
  EXPECT_DOUBLE_EQ(rows[0]["error_percent"],
                   (rows[0]["time_us"].get<double>() / rows[0]["measured_us"].get<double>() - 1) * 100);
}

TEST_F(Trace, PredictsExactlyWhatItsSourceDoes) {
  folder_.write("g.sketch", R"(grid 600
block 64
global i32 index[38400] = random(38400), flag[1]
global f32 a[38400]
texture f32 image[64][64]
for i in 0 .. (blockIdx.x < 2 ? 300 : 1) { load a[index[(tid + i) % 38400]]; load image[i % 64][lane] }
if blockIdx.x == 0 { flag[0] = 1 } else { while flag[0] == 0 { flops 1 } }
)");
  folder_.write("l.toml", R"([[case]]
name = "gather"
source = "g.sketch"
[[case]]
name = "twice"
source = "t.sketch"
[[case.launch]]
for = "i in 0 .. 2"
)");
  EXPECT_EQ(output("warpcast trace l.toml -o l.wct"), "");
  for (const std::string options : {"", " --gpu gtx980 --cache warm"})
    EXPECT_EQ(results("gzip < l.wct | warpcast predict -" + options),
              results("warpcast predict l.toml --exact" + options));
  EXPECT_EQ(output("warpcast trace l.wct --dump --blocks 2"), output("warpcast trace l.toml --dump --blocks 2"));
  EXPECT_THAT(refusal("head -c 5000 l.wct | warpcast predict -"), HasSubstr("cut off at byte 5000"));
  EXPECT_THAT(refusal("warpcast trace l.wct -o ./l.wct"), HasSubstr("its own input"));
}

TEST_F(Trace, AListOfAddressesIsCoalescedLikeAKernel) {
  const json site = results("seq 0 64 65535 | warpcast predict -")[0]["sites"][0];
  EXPECT_EQ(site["instructions"], 32);
  EXPECT_EQ(site["transactions"], 1024);
  EXPECT_EQ(site["bytes_used"], 4096);
}

TEST_F(Trace, L2IsCarriedFromLaunchToLaunch) {
  folder_.write(
      "kernel-1.traceg",
      "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-accelsim tracer version = 3\n#BEGIN_TB\n"
      "thread block = 0,0,0\nwarp = 0\ninsts = 1\n0000 ffffffff 1 R1 LDG.E 1 R2 4 1 0x1000 4\n#END_TB\n");
  const json launches = results("printf 'kernel-1.traceg\\nkernel-1.traceg\\n' > list; warpcast predict list");
  ASSERT_EQ(launches.size(), 2U);
  EXPECT_GT(launches[0]["traffic"]["dram_read_bytes"], launches[1]["traffic"]["dram_read_bytes"]);
}

}  // namespace
}  // namespace warpcast::testing
