// Opens every kind of HTML report in headless Chromium. One browser loads them all, as starting it is slow.
#include <gmock/gmock.h>

#include <map>

#include "sim/report/html/page.hpp"
#include "sim/report/text.hpp"
#include "tests/cli/run.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/compare/recording.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::string markup = "</script><b id=\"x\">&amp;'</td><!--";

const std::string sketch =
    "param stride = 2, pad = 0\ngrid 4\nblock 64\n"
    "global f32 a[4096]; shared f32 t[32][32 + pad]; constant f32 c[32]; texture f32 image[64][64]\n"
    "load a[tid * stride]  // " +
    markup +
    "\n"
    "load t[lane][0]\nload c[lane % 4]\nload image[lane][warp]\nstore a[2048 + tid]\n";

// What shows that the checks can fail: a script error, a file asked for, and nothing that a report has.
constexpr std::string_view faulty_page = "<main><img src=absent.png></main><script>undefinedFunction()</script>";

std::map<std::string, std::vector<std::string>> page_commands(const std::filesystem::path& folder) {
  const std::string labs = project_root() / "traces/examples/labs/labs.toml";
  return {{"predict", {"predict", "-e", sketch}},
          {"cases", {"predict", "-e", sketch, "--gpu", "gtx580,h100"}},
          {"explain", {"explain", "-e", sketch, "--gpu", "gtx280,h100"}},
          {"sweep", {"sweep", "-e", sketch, "--axis", "stride=1..=12", "--axis", "pad=0,1"}},
          {"calibrate", {"calibrate", "--from", folder / "probes.json"}},
          {"validate",
           {"validate", labs, "--measured", project_root() / "validate/recorded/labs-h100.json", "--case", "stride_1",
            "--case", "stride_2"}}};
}

// A few probes make every part of the page, and all of them take long to fit.
void write_probes(const ScratchFolder& folder) {
  Measurement data = read_recording(project_root() / "validate/recorded/probes-h100.json").measurement;
  std::erase_if(data.cases, [](const CaseMeasurement& one) {
    return !matches_pattern("*_chain@*", one.name) && !matches_pattern("barrier/*", one.name);
  });
  folder.write("probes.json", measurement_json(data));
}

std::string write_pages(const ScratchFolder& folder) {
  std::string frames = "<iframe name=faulty src=faulty.html></iframe>";
  folder.write("faulty.html", faulty_page);
  write_probes(folder);
  for (auto [name, words] : page_commands(folder.path())) {
    const bool shows_source = words.front() == "predict" || words.front() == "explain";
    words.insert(words.end(), {"--html", folder.path() / (name + ".html")});
    const Outcome outcome = run_warpcast(words);
    EXPECT_EQ(outcome.status, 0) << name << ": " << outcome.err;
    frames += text_of(R"(<iframe name="{0}" src="{0}.html" data-text="{1}"></iframe>)", name,
                      shows_source ? report::escaped(markup) : "");
  }
  std::filesystem::copy(project_root() / "tests/cli/browser/harness.js", folder.path());
  return folder.write("all.html", "<!DOCTYPE html><pre id=results></pre><script src=harness.js></script>" + frames);
}

TEST(Browser, ReportsWorkOfflineWithoutErrors) {
  const ScratchFolder folder;
  const std::string browser(trimmed(run_bash(folder.path(), "command -v chromium || command -v google-chrome").out));
  if (browser.empty()) GTEST_SKIP() << "Chromium is not installed";
  const Outcome outcome =
      run_in(folder.path(), {browser, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                             "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
                             "--user-data-dir=profile", "--allow-file-access-from-files", "--enable-logging=stderr",
                             "--dump-dom", "file://" + write_pages(folder)});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const auto& page : page_commands(folder.path()))
    EXPECT_THAT(outcome.out, HasSubstr("\n" + page.first + ": fine"));
  EXPECT_THAT(outcome.out, HasSubstr("faulty: asks for a resource, sorts nothing, has one theme, has no drawing"));

  std::vector<std::string> console = report::lines_of(outcome.err);
  std::erase_if(console, [](const std::string& line) { return line.find(":CONSOLE") == std::string::npos; });
  EXPECT_GT(
      std::erase_if(console, [](const std::string& line) { return line.find("faulty.html") != std::string::npos; }),
      0U);
  EXPECT_THAT(console, IsEmpty());
}

}  // namespace
}  // namespace warpcast::testing
