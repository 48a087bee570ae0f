// What helps to choose between variants: expectations, and comparing and plotting across placements.
#include "tests/cli/in_folder.hpp"

namespace warpcast::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Choices = InFolder;

TEST_F(Choices, AnExpectationMustMatchAnAccessAndAGpu) {
  EXPECT_THAT(refusal("warpcast predict t.sketch --expect 'in.wavefronts == 0'"), HasSubstr("matches no access"));
  EXPECT_THAT(refusal("warpcast predict t.sketch --expect 'tile.load.wavefronts == 0'"),
              HasSubstr("matches no access"));
  EXPECT_THAT(refusal("warpcast predict t.sketch --expect 'on h1000: time_us < 0'"), HasSubstr("'h100'"));
  EXPECT_EQ(run("warpcast predict t.sketch --expect 'on t4: 0' --expect 'space.local.instructions == pad'").status, 0);
}

TEST_F(Choices, LaunchFilesAndTracesTakeExpectations) {
  folder_.write("t.toml",
                "source = 't.sketch'\nparams = { most = 1024 }\n[[case]]\nexpect = ['tile.wavefronts <= most']");
  EXPECT_EQ(run("warpcast predict t.toml").status, 1);
  EXPECT_EQ(run("warpcast predict t.toml -D pad=1").status, 0);
  EXPECT_EQ(run("warpcast trace t.sketch -o t.wct; warpcast predict t.wct --expect 'wavefronts < 2000'").status, 1);
}

TEST_F(Choices, ARecordedTraceShowsItsRace) {
  EXPECT_THAT(output("warpcast trace -e 'block 64; shared f32 s[64]; store s[tid]; load s[63 - tid]' -o r.wct\n"
                     "warpcast predict r.wct"),
              HasSubstr("race at sketch:1"));
}

TEST_F(Choices, SweepsRankFailedExpectationsLastAndShowTheWarpsThatRan) {
  const auto rows = results("warpcast sweep t.sketch --axis pad=0,1 --expect 'pad == 0'");
  EXPECT_EQ(rows[0]["point"]["pad"], 0);
  EXPECT_THAT(rows[1]["unmet"], ElementsAre("pad == 0"));
  EXPECT_EQ(rows[0]["warps_per_sm"], 8);
  EXPECT_EQ(run("warpcast sweep t.sketch --axis pad=1,2 --expect 'pad == 0'").status, 1);
}

TEST_F(Choices, SweepsDrawAnyCounterOverLayouts) {
  const std::string sweep =
      "warpcast sweep t.sketch --place in=readonly --axis 'place.in=rows,order(1,0),morton' --svg c.svg";
  const std::string picture = output(sweep + " --plot 'lts__t_sectors*' --plot registers > /dev/null; cat c.svg");
  EXPECT_TRUE(picture.starts_with("<svg xmlns="));
  EXPECT_THAT(picture, HasSubstr("registers against place.in"));
  EXPECT_THAT(picture, HasSubstr(".sum against place.in"));
  EXPECT_THAT(refusal(sweep + " --plot cycle"), HasSubstr("did you mean 'cycles'"));
}

TEST_F(Choices, CompareFollowsAnArrayToAnotherMemory) {
  const std::string text = output(
      "warpcast predict t.sketch --json > a.json; warpcast predict t.sketch --place in=texture --json > b.json\n"
      "warpcast compare a.json b.json --html c.html; cat c.html");
  EXPECT_THAT(text, ::testing::Not(HasSubstr("removed")));
  EXPECT_THAT(text, HasSubstr(">global → texture load in<"));
}

TEST_F(Choices, GradeWritesAGradebookAndPages) {
  const std::string lab = (project_root() / "traces/examples/labs/assignments/2-banks").string();
  EXPECT_THAT(output("mkdir all; sed 's/33/32/' '" + lab + ".sketch' > all/ada.sketch; echo 'int x;' > all/bo.cu\n" +
                     "warpcast grade '" + lab +
                     ".toml' all --csv m.csv --html pages > /dev/null || echo status $?\n"
                     "cat m.csv; ls pages"),
              ::testing::ContainsRegex("status 3.*ada,all/ada.sketch,7,10,correct,misses: no bank conflicts,4,3,0.*"
                                       "bo,all/bo.cu,,10,unmarked.*ada.html.bo.html"));
}

}  // namespace
}  // namespace warpcast::testing
