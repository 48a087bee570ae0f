// Runs every command in the README, the labs and the pages on reports, and checks what they quote.
// To rewrite the quotes: WARPCAST_UPDATE=1 build/tests/test_cli --gtest_filter='*Manual*:Golden*'
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "sim/report/text.hpp"
#include "tests/cli/run.hpp"
#include "tests/cli/transcript.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/files.hpp"
#include "traces/support/text.hpp"

namespace warpcast::testing {
namespace {

namespace fs = std::filesystem;

constexpr int missing_status = 3;

std::vector<std::string> pages() {
  std::vector<std::string> names = {"README.md", "docs/classics.md", "docs/commands.md", "docs/reports.md",
                                    "docs/programs.md"};
  for (const auto& entry : fs::directory_iterator(project_root() / "docs/labs"))
    names.push_back("docs/labs/" + entry.path().filename().string());
  std::sort(names.begin(), names.end());
  return names;
}

bool builds_or_installs(const std::string& script) {
  const std::string program = script.substr(0, script.find(' '));
  return std::ranges::any_of(std::vector{"make", "cmake", "ctest", "cpack", "sudo", "git", "cd", ".ci/run"},
                             [&](const char* name) { return program == name; });
}

// Looks like the checkout, but what a command writes at its top stays out of it.
void imitate_checkout(const fs::path& folder) {
  for (const char* name : {"models", "traces", "gpu", "validate", "docs", "tests"})
    fs::create_directory_symlink(project_root() / name, folder / name);
  fs::create_directory_symlink(build_folder(), folder / "build");
}

void replace_output(Lines& page, const ShownCommand& command, const Lines& output) {
  const auto start = page.begin() + static_cast<std::ptrdiff_t>(command.output_line);
  page.insert(page.erase(start, start + static_cast<std::ptrdiff_t>(command.output->size())), output.begin(),
              output.end());
}

class Manual : public ::testing::TestWithParam<std::string> {};

TEST_P(Manual, CommandsGiveWhatThePageQuotes) {
  const fs::path path = project_root() / GetParam();
  if (!fs::exists(path)) GTEST_SKIP() << path << " is absent";
  Lines page = report::lines_of(read_text_file(path));
  const ScratchFolder folder;
  imitate_checkout(folder.path());
  const bool is_lab = GetParam().starts_with("docs/labs/");
  std::vector<std::pair<ShownCommand, Lines>> rewrites;
  for (const ShownCommand& command : shown_commands(page)) {
    if (builds_or_installs(command.script)) continue;
    SCOPED_TRACE(GetParam() + ":" + std::to_string(command.output_line) + ": " + command.script);
    const Outcome outcome = run_bash(folder.path(), (is_lab ? "export WARPCAST_CUDA=none\n" : "") + command.script);
    if (outcome.status == missing_status && !is_lab) {
      std::printf("skipped: %s\n  %s", command.script.c_str(), outcome.err.c_str());
      continue;
    }
    EXPECT_EQ(outcome.status, command.status) << outcome.err;
    // A pipe hides the status of all but its last command.
    EXPECT_TRUE(command.status != 0 || outcome.err.find("error: ") == std::string::npos) << outcome.err;
    const Lines actual = report::lines_of(outcome.out);
    if (updating() && command.output)
      rewrites.emplace_back(command, requoted(*command.output, actual));
    else if (const auto difference = first_difference(command, actual))
      ADD_FAILURE() << *difference << "\nThe output is:\n" << outcome.out << "WARPCAST_UPDATE=1 rewrites the page.";
  }
  for (auto rewrite = rewrites.rbegin(); rewrite != rewrites.rend(); ++rewrite)
    replace_output(page, rewrite->first, rewrite->second);
  if (!rewrites.empty()) replace_file(path, joined(page, "\n") + "\n");
}

INSTANTIATE_TEST_SUITE_P(Pages, Manual, ::testing::ValuesIn(pages()), [](const auto& page) {
  std::string name = page.param;
  std::ranges::replace_if(
      name, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; }, '_');
  return name;
});

TEST(Transcript, CountsAreExactAndPredictedTimesAreClose) {
  EXPECT_TRUE(same_line("k  10.0 µs  ██·· 50%  1,024 sectors", "k 11.0 µs ███· 60% 1,024 sectors"));
  EXPECT_TRUE(same_line("k 990 µs +1.0%", "k 1.01 ms -2.0%"));
  EXPECT_FALSE(same_line("k 10.0 µs", "k 12.0 µs"));
  EXPECT_FALSE(same_line("1,024 sectors", "1,025 sectors"));
  EXPECT_FALSE(same_line("limited by DRAM", "limited by L2"));
  EXPECT_FALSE(same_line("0  ██··  2/4", "0  ··██  2/4"));
  EXPECT_FALSE(same_line("k 10.0 µs 10.0 µs", "k 10.0 µs 10.1 µs", true));
}

TEST(Transcript, OnlyDotsLeaveLinesOut) {
  const std::vector<ShownCommand> commands =
      shown_commands({"```console", "$ one \\", "  two  # exit status 1", "a", "...", "d 1", "```", "```c", "$ no",
                      "```", "```sh", "three", "```"});
  ASSERT_EQ(commands.size(), 2U);
  EXPECT_EQ(commands[0].status, 1);
  EXPECT_EQ(commands[1].script, "three");
  EXPECT_FALSE(first_difference(commands[0], {"a", "b", "c", "d 1"}));
  EXPECT_EQ(first_difference(commands[0], {"a", "d 1", "e"}), "the page lacks: e");
  EXPECT_EQ(first_difference(commands[0], {"b", "a", "d 1"}), "the output lacks: a");
  EXPECT_EQ(requoted(*commands[0].output, {"a", "b", "d 2"}), (Lines{"a", "...", "d 2"}));
}

}  // namespace
}  // namespace warpcast::testing
