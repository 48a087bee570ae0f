// A profiler's rows and the launches that they belong to.
#include <gmock/gmock.h>

#include "traces/support/format.hpp"
#include "validate/compare/kernel_name.hpp"
#include "validate/compare/recording.hpp"

namespace warpcast {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

bool may_be(const std::string& launched, const std::string& profiled) {
  return omissions(parse_kernel_name(launched), parse_kernel_name(profiled)).has_value();
}

TEST(KernelNames, EachToolsSpellingIsTheSameKernel) {
  const std::pair<const char*, const char*> names[] = {
      {"_Z3tplIfLi4ELb1EEvPT_", "void tpl<float, 4, 1>(T1 *)"},
      {"_Z3tplIfLi4ELb1EEvPT_", "void tpl<float, (int)4, (bool)1>(T1 *)"},
      {"_Z3tplIfLi4ELb1EEvPT_", "tpl"},
      {"_Z1kILin3ELm16EL4Mode2EEvv", "void k<-3, 16, 2>()"},
      {"_Z4overPKfj", "over(const float *, unsigned int)"},
      {"_ZN2at6native1kINS0_4FillIfEEEEviT_", "void at::k<Fill<float>>(int, T1)"},
      {"_ZN12_GLOBAL__N_16hiddenEPf", "<unnamed>::hidden(float *)"},
      {"_ZN2at12_GLOBAL__N_16hiddenEPf", "unnamed>::hidden(float *)"},
      {"_Z4packIJifEEvPiDpT_", "void pack<int, float>(int *, T1...)"},
      {"_Z5applyIXadL_Z5twicefEEEvPf", "void apply<&twice>(float *)"},
      {"_Z4eachIZ5twicePfiEUliE_EvT_i", "void each<twice(float *, int)::[lambda(int) (instance 1)]>(T1, int)"},
      {"_Z4eachIZ3runIfEvPT_EUliE_EvS1_", "void each<void run<float>(T1 *)::[lambda(int) (instance 1)]>(T1)"}};
  for (const auto& [launched, profiled] : names) EXPECT_TRUE(may_be(launched, profiled)) << profiled;
}

TEST(KernelNames, InstancesOverloadsAndNamespacesDiffer) {
  const std::pair<const char*, const char*> names[] = {
      {"_Z3tplIfLi4ELb1EEvPT_", "void tpl<float, 4, 0>(T1 *)"},
      {"_Z3tplIfLi4ELb1EEvPT_", "void tpl<double, 4, 1>(T1 *)"},
      {"_Z3tplIfLi4ELb1EEvPT_", "void tpl<float, 4, 1>(T1 *, int)"},
      {"_Z3tplIfLi4ELb1EEvPT_", "tpl(float *)"},
      {"_Z1kILin3EEvv", "void k<3>()"},
      {"_Z4overPf", "over(double *)"},
      {"_Z4eachIZ5twicePfiEUliE_EvT_i", "void each<main::[lambda(int) (instance 1)]>(T1, int)"},
      {"_Z4overPf", "over(const float *)"},
      {"_Z4overPf", "ns::over(float *)"},
      {"_ZN1a4overEPf", "b::over(float *)"},
      {"_Z4eachIZ5twicePfiEUliE_EvT_i", "void each<twice(float *, int)::[lambda(int) (instance 2)]>(T1, int)"},
      {"_Z4eachIZ5twicePfiEUliE_EvT_i", "void each<thrice(float *, int)::[lambda(int) (instance 1)]>(T1, int)"}};
  for (const auto& [launched, profiled] : names) EXPECT_FALSE(may_be(launched, profiled)) << profiled;
  EXPECT_FALSE(may_be("k", std::string(100'000, '<')));
}

// Row n takes n + 1 microseconds. Each launch gives its time, or its error.
std::vector<std::string> paired(const std::vector<std::string>& launched, const std::vector<std::string>& rows) {
  std::string text = "ID,Kernel Name,gpu__time_duration.sum\n,,us\n";
  for (std::size_t n = 0; n < rows.size(); ++n) text += text_of("{},\"{}\",{}\n", n, rows[n], n + 1);
  std::vector<WantedCase> wanted;
  wanted.reserve(launched.size());
  for (const std::string& kernel : launched) wanted.push_back({kernel, {{kernel}}});
  std::vector<std::string> results;
  for (const CaseMeasurement& one : find_cases(parse_recording(text, "p.csv"), wanted))
    results.push_back(one.ok() ? text_of("{:g}", one.time_us.value()) : one.error);
  return results;
}

TEST(Pairing, GoesByFullNameAndRefusesToGuess) {
  const std::string four = "_Z1kILi4EEvv", eight = "_Z1kILi8EEvv";
  EXPECT_THAT(paired({four, eight}, {"void k<8>()", "void k<4>()"}), ElementsAre("2", "1"));
  EXPECT_THAT(paired({four}, {"void k<4>()", four, "void k<(int)4>()", "void k<8>()", "void k<8>()"}),
              ElementsAre("2"));
  EXPECT_THAT(paired({four}, {"void k<8>()"}), ElementsAre(HasSubstr("no launch of void k<4>()")));
  EXPECT_THAT(paired({"_ZN2ns1kEv", "_Z1kv"}, {"k()", "ns::k()"}), ElementsAre("2", "1"));
  EXPECT_THAT(paired({four, eight}, {"k", "k"}), ::testing::Each(HasSubstr("the profile's 'k' could be")));
  EXPECT_THAT(paired({"k"}, {"k(int)", "k(float)"}), ElementsAre(HasSubstr("could be the profile's")));
}

TEST(Pairing, TellsBlocksOfOneSizeApartByTheirAxes) {
  const Recording recording = parse_recording(R"csv(ID,Kernel Name,Grid Size,Block Size,gpu__time_duration.sum
,,,,us
0,k,"(4, 1, 1)","(16, 16, 1)",1
1,k,"(4, 1, 1)","(32, 8, 1)",2
)csv",
                                              "p.csv");
  const auto found =
      find_cases(recording, {{"wide", {shape_of("k", {4}, {32, 8})}}, {"square", {shape_of("k", {4}, {16, 16})}}});
  EXPECT_EQ(found[0].time_us, 2);
  EXPECT_EQ(found[1].time_us, 1);
}

TEST(Pairing, ASequencesStallsAreAMeanOverItsInstructions) {
  const std::string wait = "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio";
  const Recording recording = parse_recording("ID,Kernel Name,gpu__time_duration.sum,smsp__inst_executed.sum," + wait +
                                                  "\n,,us,inst,\n0,a,5,100,2\n1,b,5,300,6\n",
                                              "p.csv");
  const auto found = find_cases(recording, {{"both", {shape_of("a", {1}, {32}), shape_of("b", {1}, {32})}}});
  EXPECT_EQ(found[0].counters.at("smsp__inst_executed.sum"), 400);
  EXPECT_DOUBLE_EQ(found[0].counters.at(wait), (100 * 2 + 300 * 6) / 400.0);
}

TEST(Pairing, EachJoinedExportKeepsItsColumnsAndUnits) {
  const std::string long_export = "ID,Kernel Name,Metric Name,Metric Unit,Metric Value\n0,k,Duration,us,";
  const Recording recording = parse_recording(
      "ID,Kernel Name,gpu__time_duration.sum\n,,us\n0,k,3.25\n,,ns\n0,k,500\n==PROF== Connected\n"
      "\uFEFFID;gpu__time_duration.sum;Kernel Name\n;ms;\n0;1,500;k\n" +
          long_export + "7\n" + long_export + "8\n",
      "p.csv");
  std::vector<double> times;
  times.reserve(recording.launches.size());
  for (const ProfiledLaunch& launch : recording.launches) times.push_back(launch.values.time_us.value());
  EXPECT_THAT(times, ElementsAre(3.25, 0.5, 1500, 7, 8));
}

}  // namespace
}  // namespace warpcast
