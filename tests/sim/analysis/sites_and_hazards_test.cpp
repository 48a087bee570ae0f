#include <gmock/gmock.h>

#include <numeric>

#include "tests/sim/analysis/predicting.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;

std::string unwritten_in(const std::string& statements) {
  return finding_of(predict_sketch("grid 40; block 64; global f32 out[2560]; shared f32 s[64]; local f32 own[8]\n" +
                                   statements),
                    "unwritten-read")
      .message;
}

TEST(UnwrittenRead, NamesTheFirstThreadAndByte) {
  EXPECT_THAT(
      unwritten_in(
          "if threadIdx.x < 60 || blockIdx.x < 17 { s[threadIdx.x] = 1.0 }; sync; out[tid] = s[63 - threadIdx.x]"),
      HasSubstr("thread 0 of block 17 reads byte 252 of 's'"));
  EXPECT_THAT(unwritten_in("own[lane % 2] = 1.0; out[tid] = own[lane % 4]"),
              HasSubstr("thread 2 of block 0 reads byte 8 of 'own'"));
}

TEST(UnwrittenRead, AWriteThatComesAfterDoesNotCount) {
  EXPECT_NE(unwritten_in("s[threadIdx.x] += 1"), "");
  EXPECT_NE(unwritten_in("atomic s[lane]"), "");
  EXPECT_NE(unwritten_in("out[tid] = s[63 - threadIdx.x]; sync; s[threadIdx.x] = 1.0"), "");
}

TEST(UnwrittenRead, IsNotReportedWhereSomethingWroteOrNothingIsUsed) {
  EXPECT_EQ(unwritten_in("s[threadIdx.x] = 1.0; sync; out[tid] = s[63 - threadIdx.x]; atomic s[0]"), "");
  EXPECT_EQ(unwritten_in("if warp == 1 { s[lane] = 1.0 }; for i in 0 .. 300 { sync; out[tid] = s[lane] }"), "");
  EXPECT_EQ(unwritten_in("own[lane % 8] = 1.0; out[tid] = own[lane % 8]"), "");
  EXPECT_EQ(unwritten_in("load s[lane]; load own[lane % 8]"), "");
}

TEST(Hazards, AreFoundWithoutTheOtherFindingsOnRequest) {
  const std::string sketch = "global f32 out[1024]; shared f32 s[32]; out[lane * 32] = s[lane]";
  EXPECT_EQ(predict_sketch(sketch, load_model("h100"), {.findings = false}).findings.size(), 0U);
  EXPECT_EQ(predict_sketch(sketch, load_model("h100"), {.findings = false, .hazards = true}).findings.size(), 1U);
}

TEST(Sites, AddUpToTheLaunchsTraffic) {
  for (const bool exact : {false, true}) {
    const Prediction result = predict_sketch(
        "param n = 1 << 23; grid n / 256; block 256; global f32 a[n], b[n], c[2 * n]; b[tid] = a[tid]; store c[2 * "
        "tid]",
        load_model("t4"), {.simulation = {.exact = exact}, .findings = false});
    const auto sum = [&](std::uint64_t SiteCost::*bytes) {
      return std::accumulate(result.sites.begin(), result.sites.end(), 0.0,
                             [&](double all, const SiteCost& site) { return all + static_cast<double>(site.*bytes); });
    };
    const Traffic& traffic = result.traffic;
    EXPECT_NEAR(sum(&SiteCost::dram_bytes), traffic.dram_to_l2 + traffic.l2_to_dram, 3);
    EXPECT_EQ(sum(&SiteCost::l2_bytes), traffic.l2_to_l1 + traffic.l1_to_l2);
    // The gaps of `c` are read, and then written with the rest.
    for (const auto& [site, share] : {std::pair{0, 1.0}, {1, 1.0}, {2, 4.0}})
      EXPECT_NEAR(static_cast<double>(result.sites.at(site).dram_bytes) / (4 << 23), share, 0.05 * share);
  }
}

TEST(CacheDetail, NeverChangesATimeOrAFinding) {
  for (const char* blocks : {"4", "600"}) {
    const std::string sketch = std::string("grid ") + blocks +
                               "; block 256; global f32 a[1 << 17]\n"
                               "for pass in 0 .. 2 { for i in threadIdx.x .. 1 << 13 step 256 { load a[i * 16] } }";
    const auto summary = [&](CacheDetail detail) {
      const Prediction result = predict_sketch(sketch, load_model("t4"), {.cache_detail = detail});
      std::string text = std::to_string(result.cycles);
      for (const Finding& finding : result.findings)
        text += finding.message + std::to_string(finding.speedup.value_or(0));
      return text;
    };
    const std::string usual = summary(CacheDetail::when_tiny);
    EXPECT_THAT(usual, HasSubstr("sectors"));
    EXPECT_EQ(summary(CacheDetail::always), usual);
    EXPECT_EQ(summary(CacheDetail::never), usual);
  }
}

}  // namespace
}  // namespace warpcast::testing
