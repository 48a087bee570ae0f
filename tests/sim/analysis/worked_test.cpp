// Patterns that people have asked about, with the counts that the published rules give.
#include <gtest/gtest.h>
#include <toml++/toml.h>

#include <map>

#include "tests/helpers/paths.hpp"
#include "tests/sim/analysis/predicting.hpp"

namespace warpcast::testing {
namespace {

TEST(Worked, EveryCaseHolds) {
  const toml::table file = toml::parse_file((project_root() / "tests/sim/analysis/worked_cases.toml").string());
  const toml::array& cases = *file["case"].as_array();
  ASSERT_GE(cases.size(), 15U);
  for (const toml::node& node : cases) {
    const toml::table& one = *node.as_table();
    SCOPED_TRACE(one["name"].value_or(""));
    const Prediction prediction = predict_sketch(one["sketch"].value_or(""), load_model(one["gpu"].value_or("")));
    const SiteCost& site = prediction.sites.at(one["site"].value_or(0U));
    const std::map<std::string_view, double> figures = {
        {"wavefronts", site.wavefronts},     {"ideal_wavefronts", site.ideal_wavefronts},
        {"transactions", site.transactions}, {"bytes_moved", site.bytes_moved},
        {"bytes_used", site.bytes_used},     {"l1_hit_rate", site.l1_hit_rate.value_or(-1)}};
    for (const auto& [key, value] : *one["expect"].as_table())
      EXPECT_EQ(figures.at(key.str()), value.value_or(-2.0)) << key.str();
  }
}

}  // namespace
}  // namespace warpcast::testing
