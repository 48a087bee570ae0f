// The commands from outside: exit statuses, messages and JSON.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "tests/cli/run.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/files.hpp"

namespace warpcast::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Words = std::vector<std::string>;

const std::string column = "shared f32 t[32][32]; load t[lane][0]";

json json_of(Words words, int status = 0) {
  words.emplace_back("--json");
  const Outcome outcome = run_warpcast(words);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  return json::parse(outcome.out);
}

void expect_refusal(const Outcome& outcome, const Words& parts, int status = 2) {
  EXPECT_EQ(outcome.status, status) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(StartsWith("error: "), Not(HasSubstr("internal error"))));
  EXPECT_EQ(outcome.out, "");
  for (const std::string& part : parts) EXPECT_THAT(outcome.err, HasSubstr(part));
}

// A kernel whose line 12 is `line`, with each thread's own address in %rd1.
std::string kernel_with(const std::string& line) {
  return ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p, .param .f32 a) {\n"
         ".reg .b32 %r<4>; .reg .b64 %rd<4>;\nld.param.u64 %rd1, [p];\ncvta.to.global.u64 %rd1, %rd1;\n"
         "mov.u32 %r1, %tid.x;\nmul.wide.u32 %rd2, %r1, 4;\nadd.s64 %rd1, %rd1, %rd2;\nagain:\n" +
         line + "\nret;\n}\n";
}

const std::string store = "st.global.u32 [%rd1], %r1;";

Outcome predict_ptx(const std::string& line, const std::string& options) {
  const ScratchFolder folder;
  folder.write("k.ptx", kernel_with(line));
  return run_bash(folder.path(), "WARPCAST_CUDA=none warpcast predict k.ptx --grid 1 " + options);
}

TEST(BadInput, EachKindGetsItsPlaceAndStatusTwo) {
  const std::string launch = "--block 32 --arg 'x:f32[32]' --arg -0.5";
  EXPECT_EQ(predict_ptx(store, launch).status, 0);
  expect_refusal(predict_ptx("st.global.u32 [%rd1, %r1;", launch), {"k.ptx:12"});
  expect_refusal(predict_ptx("frobnicate.u32 %r1, %r1;", launch), {"k.ptx:12", "frobnicate"});
  expect_refusal(predict_ptx(store, "--block 32 --arg 'f32[32]'"), {"takes 2 arguments", "given 1"});
  expect_refusal(predict_ptx(store, "--block 32 --arg 'xs:f32[20]' --arg 1"), {"k.ptx:12", "thread", "20", "xs"});
  expect_refusal(predict_ptx(store, "--block 2048 --arg 'f32[2048]' --arg 1"), {"1024"});
  expect_refusal(predict_ptx("bra again;", launch + " --max-warp-instructions 1e5"),
                 {"k.ptx:12", "--max-warp-instructions"});
}

TEST(BadInput, MistypedNamesGetTheNearest) {
  expect_refusal(run_warpcast({"predcit"}), {"did you mean 'predict'?"});
  expect_refusal(run_warpcast({"k.cu"}), {"warpcast predict k.cu"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--jso"}), {"did you mean '--json'?"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--gpu", "h1000"}), {"'h100'"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--set", "l2.sise=1MiB"}), {"'l2.size'"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--cache", "worm"}), {"'warm'"});
  expect_refusal(run_warpcast({"explain", "-e", column, "--site", "tt"}), {"'t'"});
}

TEST(BadInput, OptionsAreChecked) {
  expect_refusal(run_warpcast({"predict"}), {"no input"});
  expect_refusal(run_warpcast({"predict", "absent.toml"}), {"absent.toml"});
  expect_refusal(run_warpcast({"predict", "a.toml", "b.toml"}), {"b.toml"});
  expect_refusal(run_warpcast({"predict", "a.toml", "-e", column}), {"keep one"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--gpu"}), {"--gpu"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--html", "--json"}), {"--html lacks its value"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--threads", "-1"}), {"'-1'", "--threads"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--cache", "warm", "--cache", "cold"}), {"twice"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--max-memory", "lots"}), {"--max-memory"});
  expect_refusal(run_warpcast({"predict", "-e", column, "--html", "absent/folder/page.html"}), {"page.html"});
  expect_refusal(run_warpcast({"compare", "one.json"}), {"AFTER.json"});
}

TEST(Status, AMissingToolkitIsThree) {
  const ScratchFolder folder;
  folder.write("k.cu", "__global__ void k() {}");
  expect_refusal(run_bash(folder.path(), "WARPCAST_CUDA=none warpcast predict k.cu --grid 1 --block 32"), {"nvcc"}, 3);
}

TEST(Status, OutputThatCannotBeWrittenIsAnError) {
  for (const std::string redirection : {"> /dev/full", ">&-"})
    expect_refusal(run_bash(project_root(), "warpcast gpus " + redirection), {"standard output"});
}

TEST(Status, AFailedExpectationIsOne) {
  const std::string expectation = "; expect t.wavefronts == t.load.ideal_wavefronts";
  const Outcome outcome = run_warpcast({"predict", "-e", column + expectation});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("FAILS"));
  EXPECT_THAT(outcome.err, HasSubstr("t.wavefronts is 32"));
  const json passed = json_of({"predict", "-e", "shared f32 t[32][33]; load t[lane][0]" + expectation});
  EXPECT_EQ(passed["results"][0]["expectations"][0]["holds"], true);
  expect_refusal(run_warpcast({"predict", "-e", column + "; expect t.wavefront == 1"}), {"t.wavefronts"});
}

TEST(Predict, JsonHasTheDocumentedFields) {
  const json report = json_of({"predict", "-e", "global f32 a[64]\nload a[2 * lane]\n" + column, "--gpu", "H100"});
  EXPECT_EQ(report["schema"], 1);
  EXPECT_EQ(report["gpu"], "h100");
  EXPECT_EQ(report["models"][0]["checked_on_hardware"], true);
  const json& result = report["results"].at(0);
  EXPECT_EQ(result.at("status"), "ok");
  EXPECT_EQ(result.at("sampled"), false);
  for (const char* key : {"time_us", "cycles", "warp_instructions"}) EXPECT_GT(result.at(key), 0) << key;
  for (const char* key : {"name", "limiter"}) EXPECT_TRUE(result.at(key).is_string()) << key;
  EXPECT_EQ(result.at("counters").at("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum").dump(), "8");
  const json sites = json::parse(R"([
    {"source": "sketch:2", "space": "global", "op": "load", "instructions": 1, "transactions": 8, "bytes_used": 128,
     "bytes_moved": 256, "l1_hit_rate": 0},
    {"source": "sketch:3", "space": "shared", "op": "load", "transactions": 0, "bytes_moved": 0, "wavefronts": 32,
     "ideal_wavefronts": 1, "l1_hit_rate": null}])");
  for (std::size_t i = 0; i < sites.size(); ++i)
    for (const auto& field : sites[i].items())
      EXPECT_EQ(result.at("sites").at(i).at(field.key()), field.value()) << field.key();
  EXPECT_THAT(result.at("findings").dump(), HasSubstr(R"("kind":"bank-conflict")"));
  EXPECT_TRUE(json_of({"predict", "-e", column, "--no-findings"})["results"][0].at("findings").empty());
}

TEST(Predict, AnOverrideIsNamedAndEndsTheClaimOfACheck) {
  const json plain = json_of({"predict", "-e", column})["models"][0];
  const json changed = json_of({"predict", "-e", column, "--set", "l2.size=32MiB"})["models"][0];
  EXPECT_EQ(changed["overrides"], json::array({"l2.size=32MiB"}));
  EXPECT_EQ(changed["checked_on_hardware"], false);
  EXPECT_NE(changed["hash"], plain["hash"]);
}

TEST(Predict, AFailedCaseIsARowAndTheOrderNeverDependsOnThreads) {
  const ScratchFolder folder;
  folder.write("s.sketch", "param n = 1, size = 65536; grid n; block 256; global f32 a[size]; load a[tid]");
  const std::string file = folder.write("c.toml",
                                        "source = 's.sketch'\n[[case]]\nname = 'slow'\nparams = {n = 256}\n"
                                        "[[case]]\nname = 'broken'\nparams = {size = 8}\n[[case]]\nname = 'quick'\n");
  const json results = json_of({"predict", file, "--threads", "3"}, 2)["results"];
  EXPECT_EQ(results, json_of({"predict", file, "--threads", "1"}, 2)["results"]);
  ASSERT_EQ(results.size(), 3U);
  EXPECT_EQ(results[1]["status"], "error");
  EXPECT_EQ(results[2]["status"], "ok");
  const Outcome text = run_warpcast({"predict", file, "--brief"});
  const auto message = results[1]["message"].get<std::string>();
  EXPECT_THAT(text.err, HasSubstr("broken: " + message));
  EXPECT_THAT(text.out, AllOf(HasSubstr("failed: " + message), HasSubstr("quick")));
}

TEST(Predict, UsersTextStaysText) {
  const std::string sketch = column + " // \x1b[2J\xe9\x07";
  const Outcome outcome = run_warpcast({"predict", "-e", sketch});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("�[2J��"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(json_of({"predict", "-e", sketch})["results"][0]["sites"][0]["text"].get<std::string>(),
              HasSubstr("\x1b[2J�"));
}

TEST(Predict, AFailedRunKeepsAnEarlierPage) {
  const ScratchFolder folder;
  const std::string page = folder.write("page.html", "earlier");
  EXPECT_EQ(run_warpcast({"predict", "-e", "global f32 a[1]; load a[lane]", "--html", page}).status, 2);
  EXPECT_EQ(read_text_file(page), "earlier");
}

TEST(Explain, ChoosesTheSiteBlockWarpAndTurn) {
  const json sites = json_of(
      {"explain", "-e", "grid 3; block 64; global f32 a[999], b[32]; load b[lane]; for i in 0 .. 3 { load a[tid + i] }",
       "--site", "a", "--in-block", "2", "--warp", "1", "--turn", "1"})["sites"];
  ASSERT_EQ(sites.size(), 1U);
  const json& explanation = sites[0]["explanations"][0];
  EXPECT_EQ(explanation["lanes"][0]["offset"], (2 * 64 + 32 + 1) * 4);
  EXPECT_EQ(explanation["actual"], 5);
  EXPECT_EQ(explanation["bytes_wasted"], 32);
}

TEST(Explain, ShowsEveryGpuForEverySpace) {
  const std::string sketch =
      "global u8 a[32]; constant f32 c[32]; texture f32 i[64][64]; load a[lane]; load c[lane]; load i[lane][0]; " +
      column;
  const Outcome outcome = run_warpcast({"explain", "-e", sketch, "--gpu", "all"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const json gpus = json_of({"gpus"})["gpus"];
  EXPECT_EQ(gpus.size(), 27U);
  const json report = json_of({"explain", "-e", sketch, "--gpu", "all"});
  for (const json& site : report["sites"])
    for (const json& gpu : gpus) EXPECT_THAT(site["explanations"].dump(), HasSubstr(gpu["name"].dump()));
}

TEST(Compare, PairsSitesWhoseLinesMoved) {
  const ScratchFolder folder;
  const std::string before = project_root() / "tests/cli/golden/report-1.json";
  const std::string sketch = "\n\nglobal f32 a[32]\nshared f32 tile[32][33]\nload a[lane]\nload tile[lane][0]";
  const std::string after = folder.write("after.json", run_warpcast({"predict", "-e", sketch, "--json"}).out);
  const json change = json_of({"compare", before, after})["results"].at(0);
  EXPECT_EQ(change["verdict"], "faster");
  EXPECT_EQ(change["sites"][0]["after"], nullptr);
  EXPECT_EQ(change["sites"][1]["after"]["source"], "sketch:6");
  EXPECT_EQ(change["sites"][1]["work"]["after"], 1);
  EXPECT_EQ(change["findings_gone"][0]["kind"], "bank-conflict");
  EXPECT_EQ(json_of({"compare", after, after})["results"][0]["verdict"], "same");
  EXPECT_EQ(json_of({"compare", before, after, "--threshold", "100"})["results"][0]["verdict"], "inconclusive");
}

TEST(Compare, ReadsMeasurementsAndRefusesOtherFiles) {
  const Outcome measured =
      run_warpcast({"compare", "validate/recorded/reference-h100.json", "validate/recorded/reference-h200.json"});
  EXPECT_THAT(measured.out, AllOf(HasSubstr("transpose_tiled"), HasSubstr("faster")));
  const ScratchFolder folder;
  for (const char* text : {"", "[1]", R"({"results": [{"name": 3}]})",
                           R"({"results": [{"name": "k", "time_us": 1, "limiter": "luck"}]})"}) {
    const std::string file = folder.write("bad.json", text);
    expect_refusal(run_warpcast({"compare", file, file}), {"bad.json", "predict --json"});
  }
  const std::string newer = folder.write("newer.json", R"({"schema": 2, "results": []})");
  expect_refusal(run_warpcast({"compare", newer, newer}), {"newer"});
}

TEST(Gpus, AModelPrintedAsTomlLoadsAsTheSame) {
  const ScratchFolder folder;
  const std::string file = folder.write("my, own.toml", run_warpcast({"gpus", "a100", "--toml"}).out);
  EXPECT_EQ(json_of({"predict", "-e", column, "--gpu", file})["models"][0]["hash"],
            json_of({"gpus", "a100"})["gpus"][0]["hash"]);
  EXPECT_THAT(run_warpcast({"gpus", "a100"}).out,
              AllOf(HasSubstr("not checked on hardware"), HasSubstr("l2.size"), HasSubstr("documented")));
}

TEST(Init, ListsTheParameters) {
  const ScratchFolder folder;
  const Outcome outcome = run_warpcast({"init", folder.write("k.ptx", kernel_with(store))});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("[[case]]"), HasSubstr("f32")));
}

TEST(Help, CoversEveryOptionOfEveryCommand) {
  EXPECT_THAT(run_warpcast({"--version"}).out, StartsWith("warpcast "));
  const std::string overview = run_warpcast({"--help"}).out, manual = run_warpcast({"--man-page"}).out;
  for (const cli::Command& command : cli::all_commands()) {
    const std::string name(command.name), help = run_warpcast({name, "--help"}).out;
    EXPECT_THAT(overview, HasSubstr(name));
    EXPECT_THAT(manual, HasSubstr("warpcast " + name));
    for (const cli::OptionGroup& group : command.groups)
      for (const cli::Option& option : group.options) EXPECT_THAT(help, HasSubstr("--" + option.long_name())) << name;
  }
}

TEST(Help, BashCompletesCommandsOptionsAndValues) {
  const auto completed = [](const std::string& words) {
    return run_bash(project_root(), "eval \"$(warpcast --bash-completion)\"; COMP_WORDS=(warpcast " + words +
                                        "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _warpcast; echo \"${COMPREPLY[@]}\"")
        .out;
  };
  EXPECT_EQ(completed("pre"), "predict\n");
  EXPECT_EQ(completed("predict --exa"), "--exact\n");
  EXPECT_EQ(completed("predict --gpu a100"), "a100 a100-80gb\n");
  EXPECT_EQ(completed("predict --cache w"), "warm\n");
}

}  // namespace
}  // namespace warpcast::testing
