// The expected accesses are those in the SASS that ptxas 13.0 makes of the same PTX for sm_90.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/helpers/paths.hpp"
#include "tests/traces/ptx/kernels.hpp"
#include "traces/ptx/imitate/lower.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;

// In issue order: "L16" is a load of 16 bytes a lane, "S4" a store or a reduction, "|" a barrier.
std::string accesses(const Launch& launch) {
  std::string text;
  const auto program = ptx::lower(launch).program;
  for (const Segment& segment : program->segments) {
    for (const Instruction& instruction : segment.instructions) {
      if (instruction.unit == Unit::barrier) text += " |";
      if (instruction.unit == Unit::memory)
        text += text_of(" {}{}", instruction.writes.empty() ? 'S' : 'L', instruction.width);
    }
  }
  return text.empty() ? text : text.substr(1);
}

std::string accesses(const std::string& body) { return accesses(launch_of(body)); }

std::string loads(const std::string& opcode, const std::string& base, std::initializer_list<int> offsets) {
  std::string text = "mov.u32 r0, 1;";
  for (const int offset : offsets)
    text += text_of("{} r1, [{}+{}]; mad.lo.u32 r0, r0, r0, r1;\n", opcode, base, offset);
  return text + "st.global.u32 [own+128], r0;";
}

std::string repeated(const std::string& text, unsigned times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::size_t count(const Launch& launch, Unit unit) {
  std::size_t total = 0;
  const auto program = ptx::lower(launch).program;
  for (const Segment& segment : program->segments)
    total += std::ranges::count(segment.instructions, unit, &Instruction::unit);
  return total;
}

bool spins(const std::string& body) {
  return std::ranges::any_of(ptx::lower(launch_of(body)).blocks, &kernel::BasicBlock::spins);
}

std::uint32_t word(const std::vector<std::uint32_t>& words, unsigned thread, unsigned index = 0) {
  return words[thread * words_a_thread + index];
}

TEST(Lowering, MergesSharedLoadsWhoseAlignmentIsKnown) {
  EXPECT_EQ(accesses(loads("ld.shared.u32", "s", {12, 8, 4, 0})), "L16 S4");
  EXPECT_EQ(accesses(loads("ld.shared.u32", "s", {4, 8, 12, 16, 20})), "L16 L8 S4");
  EXPECT_EQ(accesses(loads("ld.shared.u32", "s", {4, 8})), "L4 L4 S4");
  EXPECT_EQ(accesses("add.u32 s, s, n;" + loads("ld.shared.u32", "s", {0, 4})), "L4 L4 S4");
  EXPECT_EQ(accesses(loads("ld.shared.u16", "s", {0, 2})), "L2 L2 S4");
  EXPECT_EQ(accesses(loads("ld.volatile.shared.u32", "s", {0, 4})), "L4 L4 S4");
}

TEST(Lowering, MergesGlobalLoadsOnlyWhereTheCodeShowsTheirAlignment) {
  EXPECT_EQ(accesses(loads("ld.global.u32", "own", {0, 4})), "L4 L4 S4");
  EXPECT_EQ(accesses("and.b64 own, own, -16;" + loads("ld.global.u32", "own", {0, 4, 8, 12})), "L16 S4");
}

TEST(Lowering, MergesOnlyStoresThatFillTheirSpanAndFollowEachOther) {
  EXPECT_EQ(accesses("st.shared.u32 [s], t; st.shared.u32 [s+4], n; st.shared.u32 [s+8], t;"), "S8 S4");
  EXPECT_EQ(accesses("st.shared.u32 [s], t; st.shared.u32 [n], t; st.shared.u32 [s+4], n;"), "S4 S4 S4");
}

TEST(Lowering, DropsWhatIsRepeatedOrUnusedUnlessAsWritten) {
  const std::string body =
      "ld.global.u32 r2, [out]; st.shared.u32 [s], t; ld.shared.u32 r3, [s]; st.shared.u32 [s+32], r3;" +
      loads("ld.global.u32", "own", {0, 0});
  Launch launch = launch_of(body);
  EXPECT_EQ(count(launch, Unit::memory), 4);
  launch.as_written = true;
  EXPECT_EQ(count(launch, Unit::memory), 7);
  EXPECT_EQ(accesses("ld.global.v4.u32 {r0, r1, r2, r3}, [own]; add.u32 r2, r2, r3; st.shared.u32 [s], r2;"), "L8 S4");
  EXPECT_EQ(
      accesses(
          "ld.shared.u32 r0, [s]; bar.sync 0; ld.shared.u32 r1, [s]; add.u32 r0, r0, r1; st.global.u32 [own], r0;"),
      "L4 | L4 S4");
}

TEST(Lowering, IssuesLoadsTogetherUnlessAStoreMayAliasThem) {
  const auto copy = [](const char* load) {
    return text_of("{0} r0, [out]; st.global.u32 [own], r0; {0} r1, [out+8]; st.global.u32 [own+8], r1;", load);
  };
  EXPECT_EQ(accesses(copy("ld.global.u32")), "L4 S4 L4 S4");
  EXPECT_EQ(accesses(copy("ld.global.nc.u32")), "L4 L4 S4 S4");
}

TEST(Lowering, FoldsClampsSelectionsAndHighHalvesIntoTheirNeighbours) {
  const auto instructions = [](const std::string& last) {
    const Launch launch = launch_of(
        "ld.global.v2.u32 {r0, r1}, [own]; setp.eq.u32 p0, t, n; @p0 st.shared.u32 [s], t;"
        "add.f32 r2, r0, r1;" +
        last + "st.global.u32 [own], r3;");
    return count(launch, Unit::alu) + count(launch, Unit::fma);
  };
  const std::size_t plain = instructions("mov.u32 r3, r2;");
  EXPECT_EQ(instructions("cvt.sat.f32.f32 r3, r2;"), plain);
  EXPECT_EQ(instructions("selp.f32 r3, r2, r0, p0;"), plain);
  EXPECT_EQ(instructions("mov.b64 d0, {r0, r2}; shr.u64 d1, d0, 32; cvt.u32.u64 r3, d1;"), plain);
  EXPECT_EQ(instructions("mov.b64 d0, {r0, r2}; shr.u64 d1, d0, 40; cvt.u32.u64 r3, d1;"), plain + 1);
  EXPECT_EQ(instructions("cvt.sat.f32.f32 r3, r2; st.shared.u32 [s+4], r2;"), plain + 1) << "the sum is needed too";
}

TEST(Lowering, UnrollsCountedLoops) {
  const auto loop = [](const char* pragma, const char* step, const char* bound) {
    return launch_of(text_of(
        "mov.u32 r0, 0; mov.u32 r2, 1; L: {} ld.global.u32 r1, [own]; add.u64 own, own, 512; mul.lo.u32 r2, r2, r1;"
        "add.u32 r0, r0, {}; setp.lt.s32 p0, r0, {}; @p0 bra L; st.shared.u32 [s], r2;",
        pragma, step, bound));
  };
  EXPECT_EQ(count(loop("", "1", "n"), Unit::memory), 4 + 2 + 1 + 1);
  EXPECT_EQ(count(loop("", "1", "30"), Unit::memory), 30 + 1);
  EXPECT_EQ(count(loop("", "t", "n"), Unit::memory), 2);
  EXPECT_EQ(count(loop(".pragma \"nounroll\";", "1", "n"), Unit::memory), 2);
}

TEST(Lowering, PredicatesShortBranchesOnly) {
  const auto branch = [](unsigned length) {
    return launch_of("mov.u32 r0, t; setp.lt.u32 p0, t, n; @p0 bra J;" + repeated("mad.lo.u32 r0, r0, r0, t;", length) +
                     "J: st.shared.u32 [s], r0;");
  };
  EXPECT_EQ(ptx::lower(branch(8)).blocks.size(), 1);
  const ptx::LoweredKernel kept = ptx::lower(branch(9));
  ASSERT_EQ(kept.blocks.size(), 3);
  EXPECT_EQ(kept.blocks[0].reconverge, 2);
}

TEST(Lowering, JoinsTheBranchesOfAShortCircuit) {
  for (unsigned form = 0; form < 8; ++form) {
    const bool first_negated = (form & 1) != 0, second_negated = (form & 2) != 0, falls_in = (form & 4) != 0;
    const Launch launch = launch_of(text_of(
        "mov.u32 r0, 7; setp.lt.u32 p0, t, 10; @{}p0 bra T; and.b32 r0, t, 3; setp.eq.u32 p1, r0, 0; @{}p1 bra {}"
        "T: red.global.add.u32 [own], r0; J: bar.sync 0;",
        first_negated ? "!" : "", second_negated != falls_in ? "!" : "", falls_in ? "J;" : "T; bra J;"));
    const auto program = ptx::lower(launch).program;
    unsigned conditional_branches = 0;
    for (const Segment& segment : program->segments)
      for (const Instruction& instruction : segment.instructions)
        conditional_branches += instruction.unit == Unit::control && !instruction.reads.empty() ? 1 : 0;
    EXPECT_EQ(conditional_branches, 1U) << form;
    const auto words = run(launch);
    for (unsigned t = 0; t < threads; ++t) {
      const unsigned added = (t < 10) != first_negated ? 7 : (t % 4 == 0) != second_negated ? t % 4 : 0;
      EXPECT_EQ(word(words, t), t * words_a_thread + added) << form;
    }
  }
}

TEST(Lowering, ManyOffsetsAreWorkedOutAgainRatherThanKept) {
  std::string turn;
  for (unsigned offset = 1; offset <= 100; ++offset)
    turn += text_of("add.u32 r1, t, {}; mad.lo.u32 r0, r0, r1, n;", offset);
  const Launch launch = launch_of("mov.u32 r0, 1;" + turn + turn + "st.global.u32 [own], r0;", "", 3);
  EXPECT_LE(ptx::lower(launch).registers, 32U);
  std::uint32_t expected = 1;
  for (unsigned step = 0; step < 200; ++step) expected = expected * (5 + step % 100 + 1) + 3;
  EXPECT_EQ(word(run(launch), 5), expected);
}

TEST(Lowering, TheStoresOfAStructStayTogether) {
  const std::string field = repeated("mad.lo.u32 r0, r0, r0, t;", 5);
  const Launch launch =
      launch_of("mov.u32 r0, n;" + field + "st.global.u32 [own], r0;" + field + "st.global.u32 [own+8], r0;");
  const auto program = ptx::lower(launch).program;
  const std::vector<Instruction>& instructions = program->segments.front().instructions;
  EXPECT_EQ(std::next(std::ranges::find(instructions, Unit::memory, &Instruction::unit))->unit, Unit::memory);
}

TEST(Lowering, ReconvergesPastAnEarlyExit) {
  const ptx::LoweredKernel kernel =
      ptx::lower(launch_of("setp.lt.u32 p0, t, n; @p0 bra J; red.global.add.u32 [own], t; setp.eq.u32 p1, t, 5; @p1 "
                           "ret; red.global.add.u32 [own], n; J: bar.sync 0;"));
  ASSERT_NE(kernel.blocks[0].reconverge, ptx::no_index);
  EXPECT_EQ(kernel.function.body[kernel.blocks[kernel.blocks[0].reconverge].end - 1].opcode, "bar");
}

TEST(Lowering, KeepsLocalArraysInRegistersUnlessTheyAreIndexed) {
  EXPECT_EQ(
      ptx::lower(launch_of("st.local.u32 [frame], t; bar.sync 0;" + loads("ld.local.u32", "frame", {0}))).local_bytes,
      0);
  Launch indexed = launch_of("mov.u64 d0, frame; mad.wide.u32 d0, n, 4, d0; st.local.u32 [d0], t;" +
                             loads("ld.local.u32", "frame", {0}));
  EXPECT_EQ(accesses(indexed), "S4 L4 S4");
  indexed.resources = {.registers = 32, .stack_bytes = 0};
  EXPECT_EQ(accesses(indexed), "S4");
}

TEST(Lowering, AddsTheSpillTrafficThatPtxasReports) {
  Launch launch = launch_of(loads("ld.global.u32", "own", {0, 8, 16, 24}));
  EXPECT_THAT(ptx::lower(launch).notes.at(0), HasSubstr("estimate"));
  launch.resources = {.registers = 24, .stack_bytes = 16, .spill_store_bytes = 8, .spill_load_bytes = 8};
  const ptx::LoweredKernel kernel = ptx::lower(launch);
  EXPECT_GT(count(launch, Unit::memory), 5 + 1);
  EXPECT_EQ(kernel.local_bytes, 16);
  EXPECT_THAT(kernel.notes.at(0), HasSubstr("spills"));
}

TEST(Lowering, FindsLoopsThatOnlyWait) {
  EXPECT_TRUE(spins("L: nanosleep.u32 20; ld.acquire.gpu.u32 r0, [out]; setp.eq.u32 p0, r0, 0; @p0 bra L;"));
  EXPECT_TRUE(spins("L: atom.global.cas.b32 r0, [out], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra L;"));
  EXPECT_TRUE(
      spins("mov.u32 r1, 8; L: nanosleep.u32 r1; shl.b32 r1, r1, 1; ld.volatile.u32 r0, [out]; setp.eq.u32 p0, r0, 0; "
            "@p0 bra L;"));
  EXPECT_FALSE(
      spins("mov.u32 r1, 0; L: ld.volatile.u32 r0, [out]; add.u32 r1, r1, 1; setp.lt.u32 p0, r1, r0; @p0 bra L;"));
  EXPECT_FALSE(spins("L: ld.volatile.u64 out, [out]; setp.ne.u64 p0, out, 0; @p0 bra L;"));
  EXPECT_FALSE(
      spins("mov.u32 r0, 0; L: mov.u32 r1, r0; add.u32 r2, r1, t; atom.cas.b32 r0, [out], r1, r2; setp.ne.u32 p0, r0, "
            "r1; @p0 bra L;"));
}

TEST(Lowering, NamesSitesInProgramOrder) {
  const auto program =
      ptx::lower(launch_of("cp.async.ca.shared.global [s], [own], 4;\nred.global.add.u32 [own], t;")).program;
  std::string sites;
  for (const Site& site : program->sites)
    sites += text_of("{} {} {}, ", site.source(), name_of(site.space), name_of(site.op));
  EXPECT_EQ(sites, "k.ptx:11 global load, k.ptx:11 shared store, k.ptx:12 global atomic, ");
  EXPECT_EQ(program->sites.back().text, "red.global.add.u32 [own], t;");
}

TEST(Lowering, CountsTheInputsOwnInstructions) {
  const Launch launch = launch_of("add.u32 r0, t, 0; bar.sync 0; st.shared.u32 [s], r0;");
  std::size_t total = 0;
  const auto program = ptx::lower(launch).program;
  for (const Segment& segment : program->segments) total += segment.input_instructions;
  EXPECT_EQ(total, launch.module->functions[0].body.size());
}

TEST(Lowering, PassesUnknownInstructionsOn) {
  const auto body = ptx::lower(launch_of("frobnicate.u32 r0, t;")).function.body;
  EXPECT_EQ(std::ranges::count(body, "frobnicate", &ptx::Statement::opcode), 1);
}

TEST(Lowering, InlinesRecursionAndRegisterParameters) {
  const std::string factorial = R"(.func (.reg .u32 y) f(.reg .u32 x) { .reg .pred p; .reg .u32 less;
    mov.u32 y, 1; setp.eq.u32 p, x, 0; @p ret; sub.u32 less, x, 1; call (y), f, (less); mul.lo.u32 y, y, x; })";
  EXPECT_EQ(word(run(launch_of("call (r0), f, (t); st.global.u32 [own], r0;", factorial)), 10), 3628800);
}

TEST(Lowering, InlinesIndirectCallsAndRepacksTheirParameters) {
  const std::string functions = R"(
    .func (.param .b32 y) high(.param .align 8 .b8 x[8]) { .reg .b32 v; ld.param.b32 v, [x+4]; st.param.b32 [y], v; ret; }
    .func (.param .b32 y) byte(.param .align 8 .b8 x[8]) { .reg .b32 v; ld.param.s8 v, [x+1]; st.param.b32 [y], v; ret; }
    .global .u64 table[2] = {high, byte};)";
  const auto words =
      run(launch_of(R"(and.b32 r0, t, 1; mov.u64 d0, table; mad.wide.u32 d0, r0, 8, d0; ld.global.u64 d0, [d0];
    { .param .align 8 .b8 a[8]; .param .b32 b; st.param.b64 [a], 0x1122334455668877;
      kind: .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[8]);
      call (b), d0, (a), kind; ld.param.b32 r0, [b]; } st.global.u32 [own], r0;)",
                    functions));
  EXPECT_EQ(word(words, 0), 0x11223344);
  EXPECT_EQ(word(words, 1), 0xFFFFFF88);
}

TEST(Lowering, FollowsBranchTables) {
  const auto words =
      run(launch_of("table: .branchtargets A, B, C; rem.u32 r0, t, 3; brx.idx r0, table; A: st.global.u32 [own], 70; "
                    "B: st.global.u32 [own+4], 80; C:"));
  EXPECT_THAT((std::array{word(words, 0), word(words, 1), word(words, 1, 1), word(words, 2, 1)}),
              ::testing::ElementsAre(70, 64, 80, 129));
}

TEST(Lowering, CombinesAWarpsAtomicsOnOneAddress) {
  const Launch launch = launch_of(
      "setp.lt.u32 p0, t, 4; @p0 ret; atom.global.add.u32 r0, [out], 3; red.global.max.u32 [out+4], t; st.global.u32 "
      "[own+8], r0;");
  EXPECT_EQ(count(launch, Unit::shuffle), 2);
  const auto words = run(launch);
  EXPECT_THAT((std::array{words[0], words[1], word(words, 4, 2), word(words, 31, 2)}),
              ::testing::ElementsAre(84, 31, 0, 81));
}

TEST(Lowering, MultipliesWarpMatricesInEveryLayout) {
  // Row i of A holds 1.0 at i + 1, and B[k][j] is 16k + j, so the product is B moved up a row.
  std::string start = ".reg .b16 h; .reg .b32 a<8>, b<8>, c<8>; mov.u32 r9, tile;";
  for (unsigned part = 0; part < 8; ++part)
    start += text_of(R"(add.u32 r0, t, {}; shr.u32 r1, r0, 4; and.b32 r2, r0, 15; add.u32 r3, r1, 1; and.b32 r3, r3, 15;
      setp.eq.u32 p0, r3, r2; selp.b16 h, 0x3C00, 0, p0; mad.lo.u32 r4, r0, 2, r9; st.shared.b16 [r4], h;
      cvt.rn.f16.u32 h, r0; st.shared.b16 [r4+512], h; mov.b32 c{}, 0;)",
                     32 * part, part);
  const auto fragment = [](char name) { return text_of("{{{0}0,{0}1,{0}2,{0}3,{0}4,{0}5,{0}6,{0}7}}", name); };
  for (unsigned form = 0; form < 16; ++form) {
    const auto layout = [&](unsigned bit) { return (form & bit) != 0 ? "col" : "row"; };
    const auto words =
        run(launch_of(start + text_of(R"(bar.sync 0; mov.u64 d0, tile; {6}
      wmma.load.a.sync.aligned.{0}.m16n16k16{7}.f16 {3}, [d0], 16; wmma.load.b.sync.aligned.{1}.m16n16k16{7}.f16 {4}, [d0+512];
      wmma.mma.sync.aligned.{0}.{1}.m16n16k16.f32.f32 {5}, {3}, {4}, {5}; wmma.store.d.sync.aligned.{2}.m16n16k16.global.f32 [out], {5}, 16;)",
                                      layout(1), layout(2), layout(4), fragment('a'), fragment('b'), fragment('c'),
                                      form < 8 ? "" : "cvta.shared.u64 d0, d0;", form < 8 ? ".shared" : "")));
    const unsigned i = 11, j = 5, k = (form & 1) != 0 ? i - 1 : i + 1;
    EXPECT_EQ(std::bit_cast<float>(words[(form & 4) != 0 ? 16 * j + i : 16 * i + j]),
              (form & 2) != 0 ? 16 * j + k : 16 * k + j)
        << form;
  }
}

TEST(Lowering, GivesEachTracedStatementOneInstructionInOrder) {
  const auto module = std::make_shared<const ptx::Module>(
      ptx::parse(read_text_file(project_root() / "gpu/reference/triton_matmul.ptx"), "m.ptx"));
  const ptx::LoweredKernel kernel = ptx::lower({.module = module, .kernel = "matmul"});
  ASSERT_EQ(kernel.blocks.size() + 1, kernel.program->segments.size()) << "one more for a warp that splits";
  for (std::size_t n = 0; n < kernel.blocks.size(); ++n) {
    std::vector<bool> statements, instructions;
    for (std::uint32_t at = kernel.blocks[n].first; at < kernel.blocks[n].end; ++at)
      if (kernel.tracing[at].traced) statements.push_back(kernel.function.body[at].opcode == "ld");
    for (const Instruction& instruction : kernel.program->segments[n].instructions)
      if (instruction.unit == Unit::memory || instruction.unit == Unit::barrier)
        instructions.push_back(!instruction.writes.empty());
    EXPECT_EQ(statements, instructions) << "block " << n;
  }
}

}  // namespace
}  // namespace warpcast::testing
