// The public headers, used as another program would.
#include <algorithm>
#include <array>
#include <stop_token>

#include "sim/forecast.hpp"
#include "sim/sweep.hpp"
#include "tests/cli/in_folder.hpp"
#include "tests/helpers/fake_gpu.hpp"
#include "traces/support/symbols.hpp"
#include "validate/render.hpp"
#include "validate/validate.hpp"

namespace warpcast::testing {
namespace {

using ::testing::ElementsAre;

class Library : public InFolder {
 protected:
  [[nodiscard]] std::string path() const { return (folder_.path() / "t.sketch").string(); }
  [[nodiscard]] Input input() const { return Input::from_file(path()); }
};

struct Interrupt {};

TEST_F(Library, GivesWhatTheCommandLinePrints) {
  const Request request{.input = {.defines = {{"rows", "4"}}}, .gpus = {.names = {"t4,h100"}}};
  const auto printed = [&](const std::string& command) {
    return output("env -u WARPCAST_CUDA warpcast " + command + " -D rows=4 --gpu t4,h100 '" + path() + "'");
  };
  const Report report = forecast(input(), request, {.caches = true, .warps = true});
  EXPECT_EQ(to_text(report), printed("predict --html page.html"));
  EXPECT_EQ(to_html(report), output("cat page.html"));
  EXPECT_EQ(to_json(explain_warp(input(), request)), printed("explain --json"));
  EXPECT_EQ(to_csv(run_sweep(input(), request, {.axes = {{"pad", {"0", "1"}}}})),
            printed("sweep --axis pad=0,1 --csv"));
  EXPECT_EQ(compare(report, report_from_json(to_json(report), "saved")).cases.at(1).verdict, "same");
}

TEST_F(Library, LaysTextOutForItsReader) {
  const Report report = forecast(input());
  EXPECT_EQ(to_text(report).find('\x1b'), std::string::npos);
  EXPECT_NE(to_text(report, {.colour = true}).find('\x1b'), std::string::npos);
  EXPECT_GT(std::ranges::count(to_text(report, {.columns = 60}), '\n'), std::ranges::count(to_text(report), '\n'));
}

TEST_F(Library, StopsInTheMiddleOfALaunch) {
  const Input wide = Input::from_text("grid 2000; block 64; global f32 a[128000]; load a[tid]");
  std::stop_source source;
  double reached = 0;
  Request request{.exact = true, .monitor = {.stop = source.get_token()}};
  request.monitor.progress = [&](const Progress& progress) {
    if ((reached = progress.fraction) > 0) source.request_stop();
  };
  EXPECT_THROW(static_cast<void>(forecast(wide, request)), Cancelled);
  EXPECT_GT(reached, 0);
  EXPECT_LT(reached, 1);
}

TEST_F(Library, ACancelledSweepGoesOnWhereItStopped) {
  const SweepOptions options{.axes = {parse_axis("pad=0..5")}, .state_file = folder_.path() / "state"};
  Request request{.threads = 1};
  request.monitor.progress = [](const Progress& progress) {
    if (progress.done == 2) throw Interrupt();
  };
  try {
    static_cast<void>(run_sweep(input(), request, options));
    FAIL() << "the sweep ran to its end";
  } catch (const Cancelled& cancelled) {
    EXPECT_THROW(std::rethrow_if_nested(cancelled), Interrupt);
  }
  std::vector<std::string> notices;
  request.monitor = {.notice = [&](std::string_view notice) { notices.emplace_back(notice); }};
  EXPECT_EQ(run_sweep(input(), request, options).rows.size(), 5U);
  EXPECT_THAT(notices, ElementsAre("resuming, with 2 rows from an earlier run"));
}

TEST_F(Library, ValidatingCanBeFollowedAndStoppedAtEachStage) {
  const FakeGpu gpu;
  std::vector<std::string> stages;
  std::string last;
  Request request;
  request.monitor.progress = [&](const Progress& progress) {
    if (stages.empty() || stages.back() != progress.activity) stages.emplace_back(progress.activity);
    if (progress.activity == last && progress.fraction > 0) throw Interrupt();
  };
  LiveValidationOptions options;
  options.outputs = options.hardware.counters = false;
  EXPECT_EQ(validate_live({input()}, request, options).summary.compared, 1U);
  EXPECT_THAT(stages, ElementsAre("loading", "timing", "predicting"));
  for (const std::string& stage : std::vector(stages)) {
    last = stage;
    EXPECT_THROW(static_cast<void>(validate_live({input()}, request, options)), Cancelled) << stage;
  }
}

TEST(HostArrays, SteerAPredictionAndTakeAKernelsResults) {
  std::array<std::int32_t, 32> index{}, out{};
  std::ranges::generate(index, [next = 0]() mutable { return 8 * next++; });
  const Input input = Input::from_source("global i32 index[32], a[256] = iota, out[32]; out[lane] = a[index[lane]] + 1",
                                         "gather.sketch");
  Request request{.input = {.arguments = {"$_0", "i32[256]=iota", "$out"},
                            .arrays = {{"_0", "i32[32]", std::as_bytes(std::span(index))},
                                       {"out", "i32[32]", std::as_bytes(std::span(out))}}}};
  const std::vector<SiteCost> sites = forecast(input, request).cases.at(0).prediction.sites;
  EXPECT_EQ(sites.at(0).array, "index");
  EXPECT_EQ(sites.at(1).transactions, 32U);
  const std::vector<ArrayUse> uses = array_uses(input, request);
  EXPECT_TRUE(uses.at(0).steers && !uses.at(0).written && !uses.at(1).steers && uses.at(1).written);
  compute(input, request, [&](std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes) {
    ASSERT_EQ(array, 1U);
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(out)).subspan(offset).begin());
  });
  EXPECT_EQ(out[31], 249);
  request.input.arrays[0].shape = "i32[33]";
  EXPECT_THROW(static_cast<void>(array_uses(input, request)), InputError);
}

TEST(Symbols, ReadAsInTheSource) {
  EXPECT_EQ(readable_name("_ZN2ns5scaleILi4EEEvPf"), "ns::scale<4>");
  EXPECT_EQ(readable_name("_ZZ1kPfE4tile"), "tile");
  EXPECT_EQ(readable_name("_ZZ1kIfEvPT_E4tile"), "tile");
  EXPECT_EQ(readable_name("_ZN12_GLOBAL__N_15tableE"), "table");
  EXPECT_EQ(readable_name("plain_Z"), "plain_Z");
  EXPECT_EQ(with_readable_names("_Z1kPf#2: no kernel '_Z1jPf'"), "k#2: no kernel '_Z1jPf'");
}

}  // namespace
}  // namespace warpcast::testing
