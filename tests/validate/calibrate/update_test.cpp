// Putting found values into a file that people also edit.
#include <gmock/gmock.h>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"
#include "validate/calibrate/calibrate.hpp"

namespace warpcast {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string with_latencies_found(const std::string& text) {
  Calibration calibration{.base = parse_model(text, "mine.toml")};
  calibration.gpu = derive_model(calibration.base, "mine");
  set_model_number(calibration.gpu, "l1.latency", 41.5, {Origin::measured, "a chain", 0.01});
  set_model_number(calibration.gpu, "l2.latency", 250, {Origin::fitted, "another", 0.02});
  return updated_model_text(text, "mine.toml", calibration);
}

TEST(Update, ReplacesTheFoundValuesAndKeepsEveryOtherLine) {
  const std::string updated = with_latencies_found(
      "base = \"t4\"\n[l1]\nlatency = 30\nways = 8  # by hand\n[[values]]\nevidence = \"a guess\"\nl2.latency = 200\n");
  EXPECT_THAT(updated, AllOf(HasSubstr("[l1]\nways = 8  # by hand\n"), Not(HasSubstr("a guess"))));
  const GpuModel gpu = parse_model(updated, "mine.toml");
  EXPECT_EQ(gpu.l1.latency, 41.5);
  EXPECT_EQ(gpu.provenance.at("l2.latency").origin, Origin::fitted);
  EXPECT_EQ(gpu.provenance.at("l2.latency").uncertainty, 0.02);
  EXPECT_EQ(with_latencies_found(updated), updated);
}

TEST(Update, RefusesAFileWhoseValuesItCannotTakeOutByLine) {
  EXPECT_THROW(with_latencies_found("base = \"t4\"\nl1 = { latency = 30, ways = 8 }\n"), InputError);
}

}  // namespace
}  // namespace warpcast
