// What a proof shows, and launches that are timed from short versions of them.
#include <algorithm>

#include "models/catalog.hpp"
#include "sim/run/simulate.hpp"
#include "tests/helpers/paths.hpp"
#include "tests/sim/sampling/agreement.hpp"
#include "traces/record/proof.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

class ProvedSketch {
 public:
  explicit ProvedSketch(const std::string& sketch)
      : workload_(Input::from_text(sketch).load().workload()), step_(*workload_->next()) {}

  KernelTrace& trace() { return *std::get<0>(step_); }
  Provable& source() { return dynamic_cast<Provable&>(trace()); }
  const Proof* proof() { return source().may_prove() ? source().prove(6'000'000) : nullptr; }

 private:
  std::unique_ptr<Workload> workload_;
  Step step_;
};

// None if there is no proof.
std::size_t classes_of(const std::string& statements) {
  ProvedSketch launch("param n = 40000 * 256; grid 40000; block 256; global f32 a[4 * n]; shared f32 s[512]\n" +
                      statements);
  return launch.proof() != nullptr ? launch.proof()->classes.size() : 0;
}

// The first warp's accesses, by the address of their first lane.
std::vector<Address> addresses_in(BlockStream& stream) {
  std::vector<Address> addresses;
  std::vector<WarpTrace> warps;
  for (bool more = true; more;) {
    more = stream.next(warps);
    for (const Access& access : warps[0].accesses)
      if (access.active != 0) addresses.push_back(access.base);
  }
  return addresses;
}

TEST(Proofs, BlocksThatDifferByAStepAreOneClass) {
  EXPECT_EQ(classes_of("a[n + tid] = a[tid]"), 1U);
  EXPECT_EQ(classes_of("load a[n - 1 - tid]; load s[tid % 32]"), 1U);
  EXPECT_EQ(classes_of("load a[tid + blockIdx.x]"), 1U);
  EXPECT_EQ(classes_of("if threadIdx.x == 0 { store a[blockIdx.x] }"), 1U);
}

TEST(Proofs, BlocksThatDifferInAnyOtherWayAreNot) {
  EXPECT_EQ(classes_of("if tid < n - 5 { load a[tid] }"), 2U);
  EXPECT_EQ(classes_of("load a[tid]; if blockIdx.x == 12345 { flops 50 }"), 3U);
  EXPECT_EQ(classes_of("load a[min(tid, 1000 * 256)]"), 2U);
  for (const char* statement :
       {"load a[blockIdx.x * lane]", "load s[blockIdx.x % 7]", "load a[blockIdx.x % 100 * (blockIdx.x % 100) * 256]",
        "global i32 k[n] = random(n); load a[k[tid]]"})
    EXPECT_EQ(classes_of(statement), 0U) << statement;
}

TEST(Proofs, ABadIndexIsFoundInAnyBlockAndTurn) {
  EXPECT_THROW(classes_of("load a[3 * n + 1 + tid]"), InputError);
  EXPECT_THROW(classes_of("for k in 0 .. 100000 { load a[tid + k * 320] }"), InputError);
  EXPECT_THROW(classes_of("for k in 0 .. 100000 { load a[k == 77777 ? 4 * n : tid] }"), InputError);
  EXPECT_EQ(classes_of("for k in 0 .. 96000 { load a[tid + k * 320] }"), 1U);
}

TEST(Proofs, AnAbridgedBlockLacksOnlyAlikeTurns) {
  ProvedSketch launch(
      "grid 8; block 64; global f32 a[4000][512], b[512]\n"
      "for k in 0 .. 4000 { load a[k][tid]; if k == 2500 { store b[tid] } }");
  ASSERT_NE(launch.proof(), nullptr);
  const std::vector<Address> whole = addresses_in(*launch.trace().open(3));
  EXPECT_EQ(addresses_in(*launch.source().open_abridged(3, launch.proof()->spans)), whole);
  const std::vector<Address> part = addresses_in(*launch.source().open_abridged(3, 2));
  EXPECT_LT(part.size(), whole.size() / 5);
  auto rest = whole.begin();
  for (const Address address : part) ASSERT_NE(rest = std::find(rest, whole.end(), address), whole.end());
  EXPECT_EQ(part.back(), whole.back());
  EXPECT_EQ(std::ranges::count(part, whole[2501]), 1) << "the store";
}

Prediction predicted(const LoadedCase& loaded, const char* gpu) {
  return predict(*loaded.workload(), load_model(gpu), {.findings = false}).at(0);
}

// Each of these would take hours to time whole.
TEST(LongLaunches, CountsAddUpAtAnySize) {
  const Prediction result =
      predicted(Input::from_text("param n = 1 << 25; grid n / 128; block 128; shared f32 s[128]\n"
                                 "global f32 a[1 << 20][128], b[n]\n"
                                 "for k in 0 .. 1 << 20 { s[threadIdx.x] = a[k][threadIdx.x]; flops 40 }\n"
                                 "store b[tid]")
                    .load(),
                "t4");
  EXPECT_TRUE(result.sampled);
  std::map<std::string, std::uint64_t> bytes;
  for (const SiteCost& site : result.sites) bytes[site.array] += site.bytes_used;
  constexpr std::uint64_t threads = 1 << 25;
  EXPECT_EQ(bytes, (decltype(bytes){{"a", threads << 22}, {"b", threads * 4}, {"s", threads << 22}}));
}

TEST(LongLaunches, RowsOfAnOddLengthAreProvedAndCountedExactly) {
  const std::string sketch =
      "grid 16, 1021; block 64, 2; global f32 a[2044][1027], b[2042][1024]\n"
      "let x = blockIdx.x * 64 + threadIdx.x; let y = blockIdx.y * 2 + threadIdx.y\n"
      "b[y][x] = a[y][x + 1] + a[y + 1][x] + a[y + 1][x + 2] + a[y + 2][x + 1]; flops 200";
  ProvedSketch launch(sketch);
  ASSERT_NE(launch.proof(), nullptr);
  EXPECT_FALSE(launch.proof()->classes.at(0).splits_alike);
  const auto workload = Input::from_text(sketch).load().workload();
  const GpuModel gpu = load_model("t4");
  const Prediction exact = simulate(*workload, gpu, {.exact = true}), quick = simulate(*workload, gpu);
  EXPECT_TRUE(quick.sampled);
  EXPECT_TRUE(std::ranges::equal(quick.sites, exact.sites, {}, &SiteCost::transactions, &SiteCost::transactions));
  EXPECT_NEAR(quick.time_us / exact.time_us, 1, 0.05);
}

TEST(LongLaunches, AnUnwrittenReadLateInALoopIsFound) {
  const ModeOutcome outcome =
      outcome_of(Input::from_text("grid 4000; block 64; shared f32 s[128]; global f32 y[64 * 4000]; let v = 0.0\n"
                                  "s[threadIdx.x] = 1.0; sync\n"
                                  "for k in 0 .. 1000000 { v += s[k == 654321 && blockIdx.x == 1234 ? 100 : lane] }\n"
                                  "y[tid] = v")
                     .load(),
                 load_model("t4"), {});
  ASSERT_EQ(outcome.hazards.size(), 1U);
  EXPECT_NE(outcome.hazards.begin()->find("of block 1234 reads byte 400"), std::string::npos);
}

TEST(LongLaunches, AMatrixProductInMachineCodeTakesAsLongAsWithExact) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  const ScratchFolder folder;
  const std::string launch = "source = '" + (project_root() / "gpu/long/long.cu").string() +
                             "'\nkernel = 'sgemm'\ngrid = [8, 20]\nblock = [32, 32]\n"
                             "args = ['f32[1536,1536]', 'f32[1536,1536]', 'f32[1536,1536]', 1536]\n";
  const GpuModel gpu = load_model("t4");
  const auto workload = Input::from_file(folder.write("product.toml", launch)).load().workload();
  const Prediction exact = simulate(*workload, gpu, {.exact = true});
  const Prediction quick = simulate(*workload, gpu);
  EXPECT_TRUE(quick.sampled);
  EXPECT_EQ(quick.warp_instructions, exact.warp_instructions);
  EXPECT_NEAR(quick.time_us / exact.time_us, 1, 0.05);
}

}  // namespace
}  // namespace warpcast::testing
