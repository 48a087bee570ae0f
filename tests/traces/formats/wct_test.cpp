#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "tests/helpers/paths.hpp"
#include "tests/traces/formats/replay.hpp"
#include "traces/formats/io/raw_file.hpp"
#include "traces/support/error.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;

// Random chunks of every form, the same for a block whenever it is opened.
class RandomBlock final : public BlockStream {
 public:
  RandomBlock(std::uint64_t block, unsigned most_rounds) : random_(block), rounds_(1 + random_() % most_rounds) {}

  bool next(std::vector<WarpTrace>& warps) override {
    --rounds_;
    for (WarpTrace& warp : warps) {
      warp.clear();
      warp.finished = rounds_ == 0;
      for (std::uint64_t count = random_() % 4; count != 0; --count) add_segment(warp);
    }
    return rounds_ != 0;
  }

 private:
  void add_segment(WarpTrace& warp) {
    warp.segments.push_back(0);
    Access access{.base = random_() >> 16, .stride = static_cast<std::int32_t>(random_()), .active = word() | 1};
    access.form = static_cast<Access::Form>(random_() % 4);
    access.flags = static_cast<std::uint8_t>(random_() & ~Access::continued);
    if (access.form == Access::Form::texels) access.base = 0, access.site = 1;
    if (access.form != Access::Form::strided) access.first_word = static_cast<std::uint32_t>(warp.words.size());
    for (unsigned n = 0; access.form != Access::Form::strided && n < 2 * warp_size; ++n) warp.words.push_back(word());
    if ((access.flags & Access::waits) != 0) warp.waits.push_back({0, 1, word(), 1});
    warp.accesses.push_back(access);
    warp.accesses.push_back({.base = 3, .stride = 64, .active = all_lanes});
  }

  std::uint32_t word() { return static_cast<std::uint32_t>(random_()); }

  std::mt19937_64 random_;
  std::uint64_t rounds_;
};

class RandomLaunch final : public KernelTrace {
 public:
  RandomLaunch(std::uint32_t blocks, unsigned most_rounds) : most_rounds_(most_rounds) {
    info_ = {"random",
             {blocks},
             {33},
             40,
             true,
             16,
             32,
             8,
             0,
             50,
             true,
             {Image{.width = 9}},
             {{"a", Space::global, 512, 9}}};
    program_->segments = {
        {{{Unit::fma, {1, 2}, {3}}, {Unit::memory, {3}, {4}, 8, CacheHint::streaming}, {Unit::barrier}}, 5}};
    program_->sites = {{"a.cu", 3, 4, Space::global, Op::store, "x = y"}, {"a.cu", 5, 0, Space::texture}};
  }

  void set_fields_of_version_two() {
    info_.barriers = 4;
    program_->sites[0].callers = {"a.cu:9", "b.cu:2"};
    std::vector<Instruction>& instructions = program_->segments[0].instructions;
    instructions[0] = {.unit = Unit::tensor, .tensor_input = TensorType::i4, .tensor_sum = TensorType::i32};
    instructions[1].value_unused = true;
    instructions[1].retention = Retention::evict_last;
    instructions[1].l2_fetch_bytes = 256;
    instructions[0].encoding = {
        .address = 16, .stall = 4, .waits = 5, .write_counter = 1, .sources = {2, 4, 6}, .reuse = 1};
    instructions[0].line = 0;
    program_->lines = {{"a.cu", 9, "sum += a * b;"}};
    program_->architecture = "sm_90a";
    program_->listing = {"NOP", "IMMA R0, R2, R4, R6"};
  }

  [[nodiscard]] const LaunchInfo& info() const override { return info_; }
  [[nodiscard]] std::shared_ptr<const Program> program() const override { return program_; }
  [[nodiscard]] bool concurrent() const override { return false; }
  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) override {
    if (most_rounds_ == 0) throw InputError{{}, "a fault", ""};
    return std::make_unique<RandomBlock>(block, most_rounds_);
  }
  std::vector<std::string> finish() override { return {"a note"}; }

 private:
  unsigned most_rounds_;
  LaunchInfo info_;
  std::shared_ptr<Program> program_ = std::make_shared<Program>();
};

class RandomCase : public Workload {
 public:
  RandomCase(std::uint32_t blocks, unsigned most_rounds) : blocks_(blocks), most_rounds_(most_rounds) {}

  [[nodiscard]] std::string name() const override { return "random"; }
  void rewind() override { step_ = 0; }
  [[nodiscard]] std::optional<Step> next() override {
    if (++step_ == 1) return Step(std::make_unique<RandomLaunch>(blocks_, most_rounds_));
    if (step_ == 2) return Step(Transfer{512, 1024, 64});
    return std::nullopt;
  }

 private:
  std::uint32_t blocks_;
  unsigned most_rounds_, step_ = 0;
};

std::string bytes_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string recorded(Workload&& workload) {
  const ScratchFolder folder;
  WctWriter writer(folder.path() / "a.wct");
  writer.add(workload);
  writer.commit();
  return bytes_of(folder.path() / "a.wct");
}

std::string dump_of(Workload&& workload) {
  std::string text;
  dump_trace(workload, [&](std::string_view more) { text += more; });
  return text;
}

std::vector<std::uint64_t> fields_of(const std::vector<WarpTrace>& warps) {
  std::vector<std::uint64_t> fields;
  for (const WarpTrace& warp : warps) {
    fields.push_back(warp.finished ? 1 : 0);
    fields.insert(fields.end(), warp.segments.begin(), warp.segments.end());
    fields.insert(fields.end(), warp.words.begin(), warp.words.end());
    for (const Access& a : warp.accesses)
      fields.insert(fields.end(), {a.base, static_cast<std::uint64_t>(a.stride), a.active, a.site, a.first_word,
                                   static_cast<std::uint64_t>(a.form), a.flags});
    for (const Wait& wait : warp.waits) fields.insert(fields.end(), {wait.block, wait.warp, wait.signal, wait.writer});
  }
  return fields;
}

TEST(Wct, KeepsEveryChunkWhateverTheOrderOfPulling) {
  constexpr std::uint32_t blocks = 40, most_rounds = 100;
  const auto workloads = TraceFile("t", recorded(RandomCase(blocks, most_rounds))).workloads();
  const auto trace = std::get<0>(*workloads.at(0)->next());
  EXPECT_FALSE(trace->worth_sampling());
  std::vector<std::pair<std::unique_ptr<BlockStream>, RandomBlock>> open;
  for (std::uint32_t block = blocks; block-- != 0;)
    open.emplace_back(trace->open(block), RandomBlock(block, most_rounds));
  std::vector<WarpTrace> found(2), expected(2);
  for (std::mt19937 random(1); !open.empty();) {
    const auto block = open.begin() + static_cast<std::ptrdiff_t>(random() % open.size());
    const bool more = block->second.next(expected);
    ASSERT_EQ(block->first->next(found), more);
    ASSERT_EQ(fields_of(found), fields_of(expected));
    if (!more) open.erase(block);
  }
}

TEST(Wct, ACaseThatFailsIsLeftOut) {
  const ScratchFolder folder;
  RandomCase good(3, 2), bad(3, 0);
  WctWriter writer(folder.path() / "a.wct");
  writer.add(good);
  EXPECT_THROW(writer.add(bad), InputError);
  writer.add(good);
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "a.wct"));
  const RecordedSize size = writer.commit();
  const TraceFile file(folder.path() / "a.wct");
  EXPECT_EQ(testing::dump_of(file), dump_of(RandomCase(3, 2)) + dump_of(RandomCase(3, 2)));
  EXPECT_EQ(size.warp_instructions, 2 * replay(file)[0].input_instructions);
}

TEST(Wct, EveryChangedByteAndEveryCutIsFound) {
  const std::string file = recorded(RandomCase(1, 1));
  ASSERT_EQ(refusal_of(file), "accepted");
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] ^= 0x10;
    EXPECT_THAT(refusal_of(changed), HasSubstr(at >= 8 && at < 12 ? "newer warpcast" : "byte")) << at;
    EXPECT_THAT(refusal_of(file.substr(0, at)), at < 4 ? HasSubstr("t:1:") : HasSubstr("byte")) << at;
  }
}

TEST(Wct, AFileOfVersionOneStillOpens) {
  const TraceFile file(project_root() / "tests/traces/formats/version1.wct");
  EXPECT_EQ(testing::dump_of(file), dump_of(RandomCase(3, 2)));
  const Replayed launch = replay(file).at(0);
  const RandomLaunch source(3, 2);
  EXPECT_EQ(launch.program.segments.at(0).instructions, source.program()->segments[0].instructions);
  EXPECT_EQ(launch.info.images, source.info().images);
  EXPECT_EQ(launch.info.carveout_percent, 50U);
}

TEST(Wct, KeepsTheFieldsOfVersionTwo) {
  struct FullCase final : RandomCase {
    FullCase() : RandomCase(3, 2) {}
    std::optional<Step> next() override {
      std::optional<Step> step = RandomCase::next();
      if (step && step->index() == 0) static_cast<RandomLaunch&>(*std::get<0>(*step)).set_fields_of_version_two();
      return step;
    }
  };
  const Replayed launch = replay_text(recorded(FullCase()));
  const auto source = std::get<0>(*FullCase().next());
  EXPECT_EQ(launch.info.barriers, 4U);
  EXPECT_THAT(launch.program.sites.at(0).callers, ::testing::ElementsAre("a.cu:9", "b.cu:2"));
  EXPECT_EQ(launch.program.lines.at(0).text, "sum += a * b;");
  EXPECT_THAT(testing::dump_of(TraceFile("t", recorded(FullCase()))),
              ::testing::AllOf(HasSubstr("machine code for sm_90a"),
                               HasSubstr("@0010 IMMA R0, R2, R4, R6  stall 4 waits 0 2 result 1  a.cu:9")));
  EXPECT_EQ(launch.program.segments.at(0).instructions, source->program()->segments[0].instructions);
}

TEST(RawFile, ReadsAcrossWhatItSpilled) {
  RawFile file("t");
  for (char letter = 'a'; letter <= 'z'; ++letter) file.append(std::string(1 << 20, letter));
  EXPECT_LT(file.memory_bytes(), file.size());
  std::string scratch;
  for (char letter = 'b'; letter <= 'z'; ++letter)
    EXPECT_EQ(file.view((std::uint64_t(letter - 'a') << 20) - 1, 2, scratch), (std::string{char(letter - 1), letter}));
  EXPECT_THROW(static_cast<void>(file.view(file.size(), 1, scratch)), InputError);
}

}  // namespace
}  // namespace warpcast::testing
