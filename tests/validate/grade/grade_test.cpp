#include "validate/grade/grade.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "tests/helpers/paths.hpp"
#include "traces/toolkit/tools.hpp"
#include "validate/grade/isolation.hpp"
#include "validate/report/grading.hpp"

namespace warpcast::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Assignments : public ::testing::Test {
 protected:
  static constexpr const char* arrays = "grid 2; block 64; global f32 in[128], out[128]\n";

  Assignments() {
    folder_.write("solution.sketch", std::string(arrays) + "out[tid] = in[tid] * 3");
    std::filesystem::create_directory(folder_.path() / "all");
    hand_in("right.sketch", "out[tid] = in[tid] + in[tid] + in[tid]");
  }

  void hand_in(const std::string& name, const std::string& statements) const {
    folder_.write("all/" + name, arrays + statements);
  }

  [[nodiscard]] Grading graded(const std::string& keys = "outputs = ['out']") const {
    return grade(folder_.write("task.toml", "reference = 'solution.sketch'\n" + keys), {folder_.path() / "all"});
  }

  [[nodiscard]] std::string refusal(const std::string& keys) const try {
    return graded(keys).gpu;
  } catch (const InputError& error) {
    return error.what();
  }

  static std::vector<std::string> verdicts(const Grading& grading) {
    std::vector<std::string> lines;
    for (const Mark& mark : grading.marks) lines.push_back(mark.name + " " + std::string(name_of(mark.status)));
    return lines;
  }

  ScratchFolder folder_;
};

TEST_F(Assignments, InputsWithNoFillGetDataAndRoundingIsAllowed) {
  hand_in("idle.sketch", "load in[tid]");
  hand_in("near.sketch", "out[tid] = in[tid] * 3.01");
  EXPECT_THAT(verdicts(graded()), ElementsAre("idle wrong", "near wrong", "right correct"));
  EXPECT_THAT(verdicts(graded("outputs = ['out']\ntolerance = 0.01")),
              ElementsAre("idle wrong", "near correct", "right correct"));
}

TEST_F(Assignments, ChecksAddUpAndMayNameTheReference) {
  hand_in("brief.sketch", "registers 8; out[tid] = 3 * in[tid]");
  const Grading grading = graded(
      "outputs = ['out']\ngpu = 'a100'\n[[check]]\npoints = 2\n"
      "[[check]]\nexpect = ['in.instructions <= reference.in.instructions', 'gpu == a100']\npoints = 0.5\n"
      "[[check]]\nexpect = 'on t4: time_us < 0'");
  EXPECT_EQ(grading.most_points, 2.5);
  EXPECT_EQ(grading.marks[0].points, 2.5);
  EXPECT_EQ(grading.marks[1].points, 2);
  EXPECT_THAT(grading.marks[1].checks[1].detail, HasSubstr("in.instructions is 12, reference.in.instructions is 4"));
}

TEST_F(Assignments, TheTeachersMistakesAreRefused) {
  EXPECT_THAT(refusal(""), HasSubstr("lacks 'reference' or 'outputs'"));
  EXPECT_THAT(refusal("outputs = ['outt']"), HasSubstr("did you mean 'out'"));
  EXPECT_THAT(refusal("outputs = ['in']"), HasSubstr("doing nothing would pass"));
  EXPECT_THAT(refusal("outputs = ['out']\n[[check]]\nexpect = 'wavefronts == 0'"), HasSubstr("matches no access"));
  EXPECT_THAT(refusal("outputs = ['out']\n[[check]]\npoint = 1"), HasSubstr("did you mean 'points'"));
  EXPECT_THAT(refusal("outputs = ['out']\n[[check]]\ncase = 'huge'"), HasSubstr("no case matches"));
  folder_.write("solution.sketch", std::string(arrays) + "out[lane] += in[tid]");
  EXPECT_THAT(refusal("outputs = ['out']"), HasSubstr("the reference has a race"));
}

TEST_F(Assignments, FoldersCountAndLinksDoNot) {
  std::filesystem::create_directories(folder_.path() / "all/ada/src");
  hand_in("ada/src/mine.sketch", "out[tid] = 3 * in[tid]");
  std::filesystem::create_symlink(folder_.path() / "solution.sketch", folder_.path() / "all/link.sketch");
  folder_.write("all/essay.pdf", "");
  folder_.write("all/.DS_Store", "");
  EXPECT_THAT(verdicts(graded()), ElementsAre("ada correct", "essay.pdf failed", "link failed", "right correct"));
}

TEST_F(Assignments, NamesStayTextAndPagesApart) {
  hand_in("=<b>{n}.sketch", "out[tid] = 3 * in[tid]");
  hand_in("RIGHT.sketch", "");
  const Grading grading = graded();
  EXPECT_THAT(to_csv(grading), HasSubstr("\n'=<b>{n},"));
  EXPECT_EQ(grading.marks[0].points, 1);
  const auto pages = feedback_pages(grading);
  EXPECT_THAT(pages[0].second, Not(HasSubstr("<b>{n}")));
  EXPECT_EQ(pages[2].first, "right_.html");
}

TEST(Isolation, ACrashOrAHangEndsOnlyItsOwnWork) {
  std::vector<grading::IsolatedResult> results(3);
  const auto work = [](std::size_t n, const std::filesystem::path&) {
    if (n == 0) std::raise(SIGKILL);
    if (n == 1) ::pause();
    return std::string("done");
  };
  grading::run_isolated(3, {1, 0.2, 1 << 30}, work, [&](std::size_t n, const auto& result) { results[n] = result; });
  EXPECT_FALSE(results[0].text || results[0].timed_out);
  EXPECT_TRUE(results[1].timed_out);
  EXPECT_EQ(results[2].text, "done");
}

TEST(Labs, EachExerciseFallsShortAndEachAnswerEarnsAll) {
  const std::filesystem::path labs = project_root() / "traces/examples/labs";
  const std::pair<std::string, double> exercises[] = {{"1-coalescing", 4}, {"2-banks", 7},     {"3-tiling", 4},
                                                      {"4-textures", 4},   {"5-merged-l1", 0}, {"6-latency", 4}};
  for (const auto& [name, points] : exercises) {
    std::vector files = {labs / "assignments" / (name + ".sketch")};
    if (toolkit::find_tool("nvcc"))
      files.insert(files.end(), {labs / "assignments" / (name + ".cu"), labs / "exercises" / (name + ".cu")});
    for (const Mark& mark : grade(labs / "assignments" / (name + ".toml"), files).marks) {
      EXPECT_EQ(mark.points, mark.file.find("/exercises/") == std::string::npos ? 10 : points)
          << mark.file << mark.message;
      EXPECT_NE(mark.status, Mark::Status::failed) << mark.file << mark.message;
    }
  }
}

}  // namespace
}  // namespace warpcast::testing
