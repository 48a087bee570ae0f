// The sweep and trace commands, run as a user would.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "sim/sweep/values.hpp"
#include "tests/cli/in_folder.hpp"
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

using Sweeping = InFolder;
using Trace = InFolder;

const std::string sweep = "warpcast sweep t.sketch --axis pad=0,1 --axis rows=4,8,64";

TEST_F(Sweeping, RanksWhatPredictGivesAndKeepsFailures) {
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

TEST_F(Sweeping, NeverRanksAPointWithAHazardAsBest) {
  folder_.write("h.sketch", R"(param in_place = 0
grid 4; block 32
texture f32 a[128]
global f32 b[128]
if in_place == 1 { store a[tid]; sync; load a[tid] } else { for i in 0 .. 64 { b[tid] = a[(tid + i) % 128] } }
)");
  const std::string command = "warpcast sweep h.sketch --axis in_place=1,0";
  const json rows = results(command);
  EXPECT_EQ(rows[0]["point"]["in_place"], 0);
  EXPECT_LT(rows[1]["time_us"], rows[0]["time_us"]);
  EXPECT_EQ(rows[1]["hazards"], json({"stale-texture-read"}));
  EXPECT_THAT(output(command), HasSubstr("1 with hazards"));
  EXPECT_THAT(output(command + " --csv"), HasSubstr(",stale-texture-read,"));
  EXPECT_EQ(
      output(command + " --shard 1/2 -o 1.json; " + command + " --shard 2/2 -o 2.json; warpcast sweep --merge ?.json"),
      output(command));
  EXPECT_TRUE(json::parse(output("cat 1.json"))["results"][0]["rank"].is_null());
  EXPECT_EQ(output(command + " --resume state > /dev/null; " + command + " --resume state"), output(command));
}

TEST_F(Sweeping, SaysWhichModelsWereCheckedOnHardware) {
  EXPECT_THAT(output("warpcast sweep t.sketch --axis gpu=t4,h100 --json | warpcast sweep --merge -"),
              HasSubstr("Models checked on hardware: h100. Models not checked on hardware: t4."));
  EXPECT_THAT(output("warpcast sweep t.sketch --axis l2.size=32MiB,50MiB"), HasSubstr("not checked on hardware"));
}

TEST_F(Sweeping, EachKindOfAxisMeansItsOption) {
  const json rows = results(
      "warpcast sweep t.sketch --axis gpu=T4,nonesuch --axis place.in=texture --axis l2.size=2MiB --axis cache=warm "
      "--axis block=32x4 -D rows=4");
  EXPECT_EQ(rows[0]["time_us"], results("warpcast predict t.sketch --gpu t4 --place in=texture --set l2.size=2MiB "
                                        "--cache warm -D rows=4")[0]["time_us"]);
  EXPECT_THAT(rows[1]["message"], HasSubstr("nonesuch"));
}

TEST_F(Sweeping, ListedPointsAreReadAsSaved) {
  folder_.write("points.csv", "\xEF\xBB\xBFPoints\r\n\r\nPad;rows\r\n1,0;8\r\n0;4\r\n");
  const json rows = results("warpcast sweep t.sketch --points points.csv");
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0]["point"], json({{"pad", 1}, {"rows", 8}}));
  const std::string own = output("warpcast sweep t.sketch --points points.csv --csv | tee own.csv");
  EXPECT_EQ(output("warpcast sweep t.sketch --points own.csv --csv"), own);
  folder_.write("grouped.csv", "scale;pad\n1\u00A0024;0\n");
  EXPECT_EQ(results("warpcast sweep t.sketch --points grouped.csv")[0]["point"]["scale"], 1024);
}

TEST_F(Sweeping, ListedPointsMayComeFromASpreadsheet) {
  const std::string expected = output("warpcast sweep t.sketch --axis pad=0,1 --axis scale=4096 --csv");
  for (const char* text :
       {"pad,scale\n0.0,4096.0\n1.0,4.096E+03\n", "pad;scale\n0,00;4.096\n1,00;4.096,0\n",
        "pad,scale,my notes\n0,4096,first\n1,4096,\n", "Remarks\tPad\tScale\n2nd try\t0\t4096\n\t1\t4096\n",
        ",pad,scale\n0,0,\"4,096\"\n1,'1,4096\n", "#,pad,scale,# time (ms)\n1,0,4096,2.5\n2,1,4096,\n",
        "Exported,2024-01-31\n\npad,scale,\n0,4096,\n# padded\npad,scale,\n1,4096,\n,,\n"}) {
    folder_.write("points.csv", text);
    EXPECT_EQ(output("warpcast sweep t.sketch --points points.csv --csv"), expected) << text;
  }
  folder_.write("points.csv", "scale;block;SM.Count\n0,5;256,0;9\n2,0;32,8;9\n");
  EXPECT_THAT(output("warpcast sweep t.sketch --points points.csv --csv"),
              AllOf(HasSubstr(",0.5,256,9,"), HasSubstr(",2.0,\"32,8\",")));
}

TEST_F(Sweeping, AMistypedColumnIsNeverTakenForRemarks) {
  folder_.write("number.csv", "pad,row\n0,4\n1,8\n");
  EXPECT_THAT(refusal("warpcast sweep t.sketch --points number.csv"), HasSubstr("number.csv:1: 'row' is no"));
  folder_.write("word.csv", "pad,gpus\n0,t4\n0,h100\n");
  EXPECT_THAT(refusal("warpcast sweep t.sketch --points word.csv"), HasSubstr("did you mean 'gpu'"));
}

TEST_F(Sweeping, MistakesAreRefusedBeforeAnyWork) {
  EXPECT_THAT(refusal("warpcast sweep t.sketch --axis pda=0,1"), HasSubstr("did you mean 'pad'"));
  EXPECT_THAT(refusal("warpcast sweep t.sketch --axis l2.sise=1"), HasSubstr("did you mean 'l2.size'"));
  EXPECT_THAT(refusal("warpcast sweep t.sketch"), HasSubstr("no axis"));
  EXPECT_THAT(refusal(sweep + " --axis pad=2"), HasSubstr("swept twice"));
  EXPECT_THAT(refusal(sweep + " --where 'rows > 99'"), HasSubstr("none of the 6 points"));
  EXPECT_THAT(refusal(sweep + " --where 'row > 1'"), HasSubstr("'rows'"));
  EXPECT_THAT(refusal(sweep + " --shard 4/3"), HasSubstr("--shard"));
  EXPECT_THAT(refusal(sweep + " --resume t.sketch"), HasSubstr("no state of a sweep"));
}

TEST_F(Sweeping, ShardsUnderGnuParallelMergeIntoOneRun) {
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

TEST_F(Sweeping, GoesOnAfterAKill) {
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

TEST_F(Sweeping, UsesSavedRowsUntilTheKernelChanges) {
  folder_.write("l.toml", "source = \"t.sketch\"\n[[case]]\nname = \"=one\"\n");
  const std::string command = "warpcast sweep l.toml --axis pad=0..3 --threads 1 --resume state --csv";
  const std::string whole = output(command);
  EXPECT_THAT(whole, HasSubstr(",'=one,"));
  EXPECT_EQ(output("truncate -s -20 state; " + command), whole);
  EXPECT_THAT(output(R"(sed -i 's/"limiter":"[a-z0-9]*"/"limiter":"saved"/' state; )" + command), HasSubstr("saved"));
  EXPECT_THAT(output("echo 'flops 9' >> t.sketch; " + command), ::testing::Not(HasSubstr("saved")));
  EXPECT_THAT(refusal(command + " --exact"), HasSubstr("another sweep"));
}

TEST_F(Sweeping, NoticesAnyChangeInTheDataBehindASavedRow) {
  folder_.write(
      "g.sketch",
      "param p = 0\ngrid 16; block 256\nglobal i32 index[4096] = @index.bin\nglobal f32 a[64]\nload a[index[tid]]");
  folder_.write("f.sketch",
                "param p = 0\ngrid 16; block 256\nglobal i32 index[4096] = expr(i == 700 ? 1 : 0)\nglobal f32 "
                "a[64]\nload a[index[tid]]");
  folder_.write("l.toml", "[[case]]\nsource = \"g.sketch\"\n[[case]]\nsource = \"f.sketch\"\n");
  std::string indices(4096 * sizeof(int), '\0');
  folder_.write("index.bin", indices);
  const std::string command = "warpcast sweep l.toml --axis p=0 --resume state";
  EXPECT_THAT(output(command), ::testing::Not(HasSubstr("failed")));
  indices[700 * sizeof(int)] = 99;
  folder_.write("index.bin", indices);
  EXPECT_THAT(output(command), HasSubstr("1 failed"));
  EXPECT_THAT(output("sed -i 's/? 1 :/? 99 :/' f.sketch; " + command), HasSubstr("2 failed"));
}

TEST_F(Sweeping, PredictsAgainForAnEditedModelAndKeepsWhatWasMeasured) {
  const FakeGpu gpu;
  const std::string command = "warpcast sweep t.sketch --axis pad=0 --gpu m.toml --resume state --measure";
  folder_.write("m.toml", "base = \"h100\"\n");
  const json before = results(command)[0];
  folder_.write("m.toml", "base = \"t4\"\n");
  const json after = results(R"(sed -i 's/"measured_us":[0-9.]*/"measured_us":77/' state; )" + command)[0];
  EXPECT_GT(after["time_us"], before["time_us"]);
  EXPECT_EQ(after["measured_us"], 77);
}

TEST_F(Sweeping, FilesOfVersionOneStillOpen) {
  std::filesystem::copy(project_root() / "tests/cli/samples/sweep-version1.state", folder_.path() / "old");
  std::filesystem::copy(project_root() / "tests/fuzz/seeds/sweep/version1.json", folder_.path() / "old.json");
  const std::string command = "warpcast sweep -e 'param p=0; global f32 a[32]; load a[lane+p]' --axis p=0,1 --resume ";
  EXPECT_THAT(refusal("warpcast sweep -e 'param p=0; flops p' --axis p=1,2 --resume old"), HasSubstr("another sweep"));
  EXPECT_THAT(run(command + "old").err, AllOf(HasSubstr("with 2 rows"), HasSubstr("predicted again")));
  EXPECT_EQ(output(command + "old"), output(command + "new"));
  EXPECT_THAT(run(command + "old").err, ::testing::Not(HasSubstr("predicted again")));
  EXPECT_THAT(refusal("sed -i '1s/state 1/state 2/' old; " + command + "old"), HasSubstr("newer warpcast"));
  EXPECT_EQ(results("warpcast sweep --merge old.json")[0]["cycles"], 5421);
  EXPECT_THAT(refusal(R"(sed 's/"schema":1/"schema":2/' old.json | warpcast sweep --merge -)"),
              HasSubstr("newer warpcast"));
}

TEST_F(Sweeping, MeasuresBesideThePrediction) {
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
