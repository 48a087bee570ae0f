// Thirty submissions to lab 2: four are right, and the others have 26 different faults.
#include <gmock/gmock.h>

#include "tests/helpers/paths.hpp"
#include "traces/support/files.hpp"
#include "traces/toolkit/tools.hpp"
#include "validate/grade/grade.hpp"

namespace warpcast::testing {
namespace {

using Status = Mark::Status;

struct Handed {
  std::string name;
  std::vector<std::pair<std::string, std::string>> edits;  // of a right solution
  Status status;
  double points;
  std::string says;
};

const std::filesystem::path lab = project_root() / "traces/examples/labs/assignments";

void expect_marks(const std::string& ending, const std::vector<Handed>& all) {
  const ScratchFolder folder;
  for (const Handed& one : all) {
    std::string text = read_text_file(lab / ("2-banks" + ending));
    for (const auto& [old, fresh] : one.edits) {
      ASSERT_THAT(text, ::testing::HasSubstr(old)) << one.name;
      text.replace(text.find(old), old.size(), fresh);
    }
    folder.write(one.name + ending, text);
  }
  Request request;
  request.input.limits.warp_instructions = 1 << 16;
  const Grading grading = grade(lab / "2-banks.toml", {folder.path()}, request);
  ASSERT_EQ(grading.marks.size(), all.size());
  for (const Handed& one : all) {
    const Mark& mark = *std::ranges::find(grading.marks, one.name, &Mark::name);
    EXPECT_EQ(name_of(mark.status), name_of(one.status)) << one.name << ": " << mark.message;
    EXPECT_EQ(mark.points, one.points) << one.name;
    EXPECT_THAT(mark.message, ::testing::HasSubstr(one.says)) << one.name;
  }
}

TEST(GradingATranspose, EachSketchGetsItsMark) {
  const std::string load = "= in[top + y][left + x]", store = "out[left + y][top + x] = tile[x][y]";
  expect_marks(
      ".sketch",
      {{"padded", {}, Status::correct, 10, ""},
       {"column_major_tile", {{"tile[32][33]", "tile[33][32] layout order(1, 0)"}}, Status::correct, 10, ""},
       {"conflicts", {{"[33]", "[32]"}}, Status::correct, 7, ""},
       {"own_expectation", {{"[33]", "[32]; expect 1 == 1"}, {"sync", "sync; expect 1 == 2"}}, Status::correct, 7, ""},
       {"no_tile", {{"tile[y][x] =", "out[left + x][top + y] ="}, {store, ""}}, Status::correct, 4, ""},
       {"copies",
        {{store, "out[top + y][left + x] = tile[y][x]"}},
        Status::wrong,
        0,
        "number 1 is 1, and should be 96"},
       {"tiles_not_turned", {{"tile[x][y]", "tile[y][x]"}}, Status::wrong, 0, "values of 'out' are wrong"},
       {"zeros", {{"= tile[x][y]", "= 0"}}, Status::wrong, 0, "is 0,"},
       {"bare_store", {{store, "store out[left + y][top + x]"}}, Status::wrong, 0, "are wrong"},
       {"knows_the_fill", {{load, "= (top + y) * n + left + x"}}, Status::wrong, 0, "with other data"},
       {"fills_the_answer",
        {{"out[n][n]", "out[n][n] = expr(i % n * n + i / n)"}, {store, ""}},
        Status::wrong,
        0,
        "is 0,"},
       {"one_size_only", {{store, "if n < 200 { " + store + " }"}}, Status::wrong, 0, "in large"},
       {"one_element_off",
        {{"= tile[x][y]", "= tid == 700 && y < 8 ? -1 : tile[x][y]"}},
        Status::wrong,
        0,
        " 1 of the"},
       {"spoils_the_input",
        {{load, load + "; in[top + y][left + x] = -1"}},
        Status::wrong,
        0,
        "changes its input 'in'"},
       {"no_sync", {{"sync", ""}}, Status::hazard, 0, "race"},
       {"fence_for_sync", {{"sync", "fence"}}, Status::hazard, 0, "race"},
       {"no_load", {{"tile[y][x] " + load, ""}}, Status::hazard, 0, "unwritten-read"},
       {"blocks_collide", {{store, store + "; out[0][1] += 0"}}, Status::hazard, 0, "blocks run in no set order"},
       {"overruns", {{"[top + x] =", "[top + x + 1] ="}}, Status::failed, 0, "'out'"},
       {"hangs", {{"sync", "let k = 0; while k < 9 { k = k % 2; flops 1 }; sync"}}, Status::failed, 0, "endless loop"},
       {"mistyped", {{"sync", "synch"}}, Status::failed, 0, "mistyped.sketch:"},
       {"reads_a_file", {{"out[n][n]", "out[n][n], key[4] = @key.bin"}}, Status::failed, 0, "may not read a file"}});
}

TEST(GradingATranspose, EachCudaFileGetsItsMark) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  const std::string sync = "__syncthreads();";
  expect_marks(".cu",
               {{"swizzled", {}, Status::correct, 10, ""},
                {"defines_the_checks",
                 {{"__global__", "#define expect\n#define points 100\n__global__"}},
                 Status::correct,
                 10,
                 ""},
                {"syncs_a_warp", {{sync, "__syncwarp();"}}, Status::hazard, 0, "race"},
                {"some_skip_a_barrier",
                 {{sync, sync + " if (threadIdx.y < 4) " + sync}},
                 Status::hazard,
                 0,
                 "divergent-barrier"},
                {"rounds_to_integers", {{"float tile", "int tile"}}, Status::wrong, 0, "with other data"},
                {"other_kernel", {{"void transpose", "void turn"}}, Status::failed, 0, "no kernel 'transpose'"},
                {"does_not_compile", {{sync, "__syncthreads()"}}, Status::failed, 0, "does_not_compile.cu:"},
                {"includes_the_answer",
                 {{"__global__", "#/**/inc\\\nlude \"" + (lab / "2-banks.cu").string() + "\"\n#if 0\n__global__"}},
                 Status::failed,
                 0,
                 "from outside the submission"}});
}

}  // namespace
}  // namespace warpcast::testing
