// The PTX is the oracle of its machine code: both must leave the same bytes in memory.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/helpers/machine_code.hpp"
#include "tests/helpers/paths.hpp"
#include "tests/traces/exec/harness.hpp"
#include "traces/input.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

class MachineResults : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!has_machine_tools()) GTEST_SKIP() << "needs ptxas and nvdisasm";
  }
};

// Statements that leave a result in x, X or h. They start from the words a, b and c, the wide A, B and C, the halves ha
// and hb, the predicate p, and the kernel's own u and U, which are the same in all threads. Each `$` takes each choice.
struct Computation {
  std::string statements;
  std::vector<std::string> choices = {""};
  double since = 7.5;
};

const std::vector<std::string> roundings = {"rn", "rz", "rm", "rp"}, wholes = {"rni", "rzi", "rmi", "rpi"},
                               words = {"s32", "u32"}, wides = {"s64", "u64"},
                               orders = {"eq", "ne", "lt", "le", "gt", "ge"};

const std::vector<Computation> integer_computations = {
    {"$ x, a, b",
     {"add.sat.s32", "sub.sat.s32", "mul.hi.s32", "mul.hi.u32", "mul24.lo.s32", "mul24.hi.u32", "min.u32", "max.s32",
      "shl.b32", "shr.s32", "shr.u32", "bmsk.wrap.b32", "bmsk.clamp.b32", "szext.wrap.s32", "szext.clamp.u32"}},
    {"or.b32 y, b, 1; $ x, a, y", {"div.s32", "div.u32", "rem.s32", "rem.u32"}},
    {"$ x, a, 7", {"div.s32", "div.u32", "rem.s32", "rem.u32"}},
    {"$ x, a",
     {"abs.s32", "neg.s32", "popc.b32", "clz.b32", "brev.b32", "bfind.s32", "bfind.shiftamt.u32", "cnot.b32"}},
    {"$ x, a, b, c",
     {"mad.hi.s32", "sad.s32", "sad.u32", "prmt.b32", "prmt.b32.f4e", "prmt.b32.rc16", "shf.l.wrap.b32",
      "shf.l.clamp.b32", "shf.r.wrap.b32", "shf.r.clamp.b32", "dp4a.s32.u32", "dp2a.hi.u32.s32",
      "vabsdiff4.u32.u32.u32.add", "vmin2.s32.s32.s32", "vadd4.u32.u32.u32.sat"}},
    {"prmt.b32 x, a, 0, $", {"0x4441", "0x4432", "0x9910", "0x8880", "0x7610"}},
    {"bfe.$ x, a, 5, 9; bfi.b32 x, x, b, 3, 11", words},
    {"lop3.b32 x, a, b, c, $", {"0x16", "0x69", "0xCA", "0xE8", "0x7E"}},
    {"add.s32 y, a, b; max.$ y, y, c; min.$ x, y, u", words},
    {"$ x, a, b", {"max.s16x2", "min.u16x2", "add.u16x2", "max.relu.s32"}, 9.0},
    {"cvt.$ x, a", {"s32.s8", "u32.u16", "sat.u8.s32", "sat.s16.s32", "sat.u32.s32"}},
    {"cvt.pack.sat.$", {"u8.s32.b32 x, a, b, c", "s16.s32 x, a, b"}},
    {"$ X, A, B", {"add.s64", "sub.s64", "mul.lo.s64", "mul.hi.s64", "mul.hi.u64", "min.s64", "max.u64"}},
    {"or.b64 Y, B, 1; $ X, A, Y", {"div.s64", "rem.u64"}},
    {"$ X, A", {"abs.s64", "neg.s64", "brev.b64"}},
    {"$ X, A, b; $ Y, B, 5; $ Z, U, 37; xor.b64 X, X, Y; add.s64 X, X, Z", {"shl.b64", "shr.s64", "shr.u64"}},
    {"mad.wide.$ X, a, b, C; mul.wide.$ Y, c, 16; sub.s64 X, X, Y", words},
    {"cvt.s64.$ Y, a; add.s64 X, A, Y; sub.s64 X, X, B; add.s64 X, X, U", words},
    {"add.cc.u64 Y, A, B; addc.u64 X, C, Y; sub.cc.u32 y, a, b; subc.u32 x, c, y; madc.hi.u32 x, a, x, c"},
    {"setp.$.s64 q, A, B; setp.$.or.u64 r, A, U, p; selp.b32 x, a, 1, q; selp.b64 X, A, C, r", orders},
    {"setp.$.xor.u32 q|r, a, b, p; selp.b32 x, a, 1, q; @r add.s32 x, x, c", orders},
    {"shfl.sync.$.b32 x|q, a, b, 0x181F, -1; @q not.b32 x, x", {"up", "down", "bfly", "idx"}},
    {"vote.sync.$.pred q, p, -1; vote.sync.ballot.b32 x, !p, -1; @q not.b32 x, x", {"all", "any", "uni"}},
    {"and.b32 y, a, 3; match.$.sync.b32 x, y, -1", {"any", "all"}},
    {"redux.sync.$ x, a, -1", {"add.s32", "min.s32", "max.u32", "and.b32", "xor.b32"}, 8.0},
    {"movmatrix.sync.aligned.m8n8.trans.b16 x, a"},
    {"mma.sync.aligned.m8n8k16.row.col.s32.$.s32 {x, y}, {a}, {b}, {c, u}; xor.b32 x, x, y", {"s8.u8", "u8.s8"}},
    {"st.global.b64 [own], A; atom.global.$ x, [own], b; ld.volatile.global.b64 X, [own]",
     {"min.s32", "inc.u32", "dec.u32", "xor.b32", "exch.b32"}},
    {"st.global.b64 [own], A; atom.global.cas.b64 Y, [own], A, B; atom.global.$ Y, [own], C; ld.volatile.global.b64 X, "
     "[own]",
     {"max.s64", "add.u64"}},
    {"st.shared.b64 [cell], A; atom.shared.$ Y, [cell], C; ld.volatile.shared.b64 X, [cell]", {"max.u64", "add.u64"}},
    {"bar.red.popc.u32 x, 1, p; bar.red.$.pred q, 2, 256, p; @q not.b32 x, x", {"and", "or"}},
};

const std::vector<Computation> float_computations = {
    {"add.$.f32 y, a, b; mul.$.ftz.f32 y, y, c; fma.$.sat.f32 x, a, b, c; xor.b32 x, x, y", roundings},
    {"div.$.f32 x, a, b", roundings},
    {"$.f32 x, a", {"sqrt.rn", "sqrt.rz", "rcp.rn", "rcp.rp"}},
    {"$.f32 x, a, b", {"min", "max", "min.ftz", "copysign"}},
    {"$.f32 x, a, b", {"max.NaN"}, 8.0},
    {"$.f32 x, a, b", {"min.xorsign.abs"}, 8.6},
    {"setp.$.f32 q, a, b; set.$.f32.f32 y, b, c; selp.b32 x, y, a, q", {"ltu", "ge", "num", "neu", "eq.ftz"}},
    {"testp.$.f32 q, a; selp.b32 x, 1, 2, q", {"finite", "subnormal"}},
    {"cvt.$.s32.f32 x, a; cvt.$.u32.f32 y, b; cvt.$.s64.f32 X, c; xor.b32 x, x, y", wholes},
    {"cvt.$.f32.f32 x, a; cvt.$.u64.f64 X, A", wholes},
    {"cvt.$.f32.s32 x, a; cvt.$.f32.u64 y, A; cvt.$.f64.s64 X, B; cvt.$.f16.f32 h, c; xor.b32 x, x, y", roundings},
    {"cvt.$",
     {"rn.f32.s16 x, ha", "rzi.u8.f32 x, a", "rzi.s16.f32 h, a", "f32.f16 x, ha", "sat.f32.f32 x, a", "rn.f16.s32 h, a",
      "rmi.s32.f16 x, ha"}},
    {"cvt.$", {"rn.bf16x2.f32 x, a, b", "rn.relu.f16x2.f32 x, a, b", "rz.bf16.f32 h, a"}, 8.0},
    {"cvt.rn.satfinite.$x2.f32 h, a, b; cvt.rn.f16x2.$x2 x, ha", {"e4m3", "e5m2"}, 8.9},
    {"cvt.rn.satfinite.$x2.f16x2 h, a", {"e4m3"}, 8.9},
    {"$ X, A, B; setp.nan.f64 q, X, X; @q mov.b64 X, 1",
     {"add.rz.f64", "mul.rn.f64", "div.rn.f64", "min.f64", "max.f64"}},
    {"$ X, A; setp.nan.f64 q, X, X; @q mov.b64 X, 1", {"sqrt.rn.f64", "rcp.rn.f64", "cvt.rpi.f64.f64"}},
    {"st.global.b64 [own], A; red.global.add.$, {b, c}; ld.volatile.global.b64 X, [own]",
     {"v2.f32 [own]", "noftz.v2.f16x2 [own]"},
     9.0},
    {"$.f16x2 x, a, b; $.f16 h, ha, hb", {"add", "sub.ftz", "mul.rn.sat"}},
    {"fma.rn.$ x, a, b, c", {"bf16x2", "relu.f16x2"}, 8.0},
    {"$ x, a, b", {"min.f16x2", "max.NaN.bf16x2"}, 8.0},
    {"setp.$.f16x2 q|r, a, b; set.$.f16x2.f16x2 y, b, c; selp.b32 x, y, a, q; @r not.b32 x, x", {"lt", "geu"}},
};

constexpr std::uint32_t computing_threads = 256, result_words = 4;

// Numbers at the edges of each type, and random bits.
Words awkward_words() {
  constexpr std::uint32_t edges[] = {0,          1,          2,          31,         32,         33,         64,
                                     0xFFFFFFFF, 0x7FFFFFFF, 0x80000000, 0x3F800000, 0xBFC00000, 0x7F800000, 0x00800000,
                                     0x7F7FFFFF, 0x4F000000, 0x3C003C00, 0x7FF00000, 0x3FF00000, 0x40490FDB};
  std::mt19937 random(1);
  return for_each_thread(computing_threads * 8, [&](std::uint32_t) {
    return random() % 2 == 0 ? edges[random() % std::size(edges)] : random();
  });
}

void expect_the_same_results(const std::vector<std::string>& pieces, const std::string& gpu) {
  std::string body =
      ".reg .b32 a, b, c, u, x, y, cell; .reg .b64 A, B, C, U, X, Y, Z, own, from; .reg .b16 ha, hb, h; .reg .pred p, "
      "q, r;"
      ".shared .b64 cells[256]; mov.u32 cell, cells; mad.lo.u32 cell, %t, 8, cell; mad.wide.u32 from, %t, 32, %in;"
      "mov.u32 u, %ntid.x; mad.wide.s32 U, u, -3, %extra;\n";
  for (std::size_t n = 0; n < pieces.size(); ++n)
    body += text_of(
        "ld.volatile.global.v4.b32 {{a, b, c, y}}, [from]; ld.volatile.global.v2.b64 {{A, B}}, [from+16]; mov.b64 C, "
        "{{y, a}};"
        "mov.b32 {{ha, hb}}, c; setp.lt.u32 p, y, 0x40000000; mov.b32 x, 0; mov.b64 X, 0; mov.b16 h, 0;"
        "mad.wide.u32 own, %t, 16, %out; add.u64 own, own, {};\n{};\n"
        "st.global.b64 [own], X; st.global.b32 [own+8], x; st.global.b16 [own+12], h;\n",
        n * computing_threads * 4 * result_words, pieces[n]);
  Scenario scenario(body, computing_threads);
  scenario.fill(1, awkward_words());
  const std::size_t each = computing_threads * result_words;
  const Words wanted = scenario.outputs(pieces.size() * each), found = scenario.compiled(gpu).outputs(wanted.size());
  for (std::size_t n = 0; n < pieces.size(); ++n) {
    std::size_t at = n * each;
    while (at + 1 < (n + 1) * each && found[at] == wanted[at]) ++at;
    EXPECT_EQ(text_of("{:#x}", found[at]), text_of("{:#x}", wanted[at]))
        << pieces[n] << " in thread " << at % each / result_words;
  }
}

std::vector<std::string> spelled_out(const std::vector<Computation>& computations, const std::string& gpu) {
  std::vector<std::string> pieces;
  for (const Computation& computation : computations) {
    for (const std::string& choice : computation.choices) {
      std::string piece = computation.statements;
      while (piece.find('$') != std::string::npos) piece.replace(piece.find('$'), 1, choice);
      if (computation.since <= std::stod(gpu)) pieces.push_back(piece);
    }
  }
  return pieces;
}

TEST_P(MachineResults, OfIntegerInstructions) {
  expect_the_same_results(spelled_out(integer_computations, GetParam()), GetParam());
}

TEST_P(MachineResults, OfFloatInstructions) {
  expect_the_same_results(spelled_out(float_computations, GetParam()), GetParam());
}

// The compiler splits these into halves with carries, under guards and round loops, and the translator joins them
// again.
TEST_P(MachineResults, OfRandomWideArithmetic) {
  const std::vector<std::string> steps = {"add.s64 W, W, V",         "sub.s64 W, V, W",    "add.s64 W, V, -12",
                                          "add.s64 W, W, U",         "shl.b64 W, V, 3",    "shr.s64 W, V, 2",
                                          "shr.u64 W, V, 7",         "mul.lo.s64 W, W, V", "mad.wide.s32 W, a, 8, V",
                                          "mad.wide.u32 W, b, c, V", "cvt.s64.s32 W, a",   "cvt.u64.u32 W, b",
                                          "cvt.u32.u64 a, V",        "neg.s64 W, V",       "setp.lt.s64 p, W, V",
                                          "setp.ge.u64 p, W, V",     "selp.b64 W, W, V, p"};
  std::mt19937 random(static_cast<unsigned>(10 * std::stod(GetParam())));
  std::vector<std::string> pieces(is_thorough() ? 250 : 25);
  for (std::string& piece : pieces) {
    for (int n = 0; n < 8; ++n) {
      std::string step = steps[random() % steps.size()];
      std::ranges::replace(step, 'W', "ABC"[random() % 3]);
      std::ranges::replace(step, 'V', "ABC"[random() % 3]);
      piece += std::array{"@p ", "@!p ", "", "", "", ""}[random() % 6] + step + "; ";
    }
    if (random() % 2 == 0)
      piece =
          "{ and.b32 y, y, 3; L: .pragma \"nounroll\"; " + piece + "sub.s32 y, y, 1; setp.gt.s32 q, y, 0; @q bra L; }";
    piece += "add.s64 X, A, B; xor.b64 X, X, C";
  }
  expect_the_same_results(pieces, GetParam());
}

using Written = std::map<std::pair<std::uint32_t, std::uint64_t>, std::vector<std::byte>>;

Written written_by(const Case& work, OutputCaveats& caveats) {
  Written written;
  caveats = compute_outputs(work, [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    written[{buffer, offset}].assign(bytes.begin(), bytes.end());
  });
  return written;
}

// A few blocks of each launch show all of its code.
Case with_small_grids(Case work, bool as_ptx) {
  work.steps.resize(std::min<std::size_t>(work.steps.size(), 3));
  for (auto& step : work.steps) {
    Launch* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) continue;
    if (as_ptx) launch->machine_code = nullptr;
    if (launch->grid.count() > 16 && !launch->cooperative)
      launch->grid = {std::min(launch->grid.x, 2 * launch->cluster.x), launch->cluster.y, launch->cluster.z};
  }
  return work;
}

// These differ in their last bits: the hardware's steps are not the PTX's one, or ptxas fuses what the PTX leaves
// apart.
bool is_approximate(const Case& work) {
  return std::ranges::any_of(work.steps, [](const auto& step) {
    const Launch* launch = std::get_if<Launch>(&step);
    return launch != nullptr &&
           std::ranges::any_of(launch->module->find(launch->kernel)->body, [](const ptx::Statement& own) {
             return own.has("approx") || own.has("full") || own.has("tf32") || own.opcode == "call" ||
                    (own.opcode == "mul" && (own.has("f32") || own.has("f64")) && !own.has("rn"));
           });
  });
}

TEST_P(MachineResults, OfOurOwnKernels) {
  if (!toolkit::find_tool("nvcc") || (!is_thorough() && GetParam() != "9.0"))
    GTEST_SKIP() << "needs nvcc and WARPCAST_THOROUGH";
  std::vector<std::filesystem::path> files{project_root() / "tests/validate/live/language.toml"};
  for (const char* folder : {"gpu", "tests/validate/live"})
    for (const auto& entry : std::filesystem::recursive_directory_iterator(project_root() / folder))
      if (is_thorough() && entry.path().extension() == ".toml") files.push_back(entry);
  for (const std::filesystem::path& file : files) {
    for (const InputCase& one : Input::from_file(file).cases({.code = CodeChoice::sass})) {
      std::shared_ptr<const Case> work;
      std::array<OutputCaveats, 2> caveats;
      Written wanted;
      try {
        work = one.load(GetParam()).work;
        wanted = written_by(with_small_grids(*work, /*as_ptx=*/true), caveats[0]);
      } catch (const Error&) {
        ASSERT_TRUE(is_thorough()) << one.name;
        continue;  // it is for a newer GPU, or needs its whole grid
      }
      const Written found = written_by(with_small_grids(*work, /*as_ptx=*/false), caveats[1]);
      const bool may_differ =
          !caveats[0].order_dependent.empty() || !caveats[0].undefined.empty() || caveats[0].reordered_floats;
      EXPECT_TRUE(found == wanted || may_differ || is_approximate(*work)) << one.name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Gpus, MachineResults, ::testing::ValuesIn(tested_gpus()));

}  // namespace
}  // namespace warpcast::testing
