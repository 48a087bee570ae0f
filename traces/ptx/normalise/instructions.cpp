#include "traces/ptx/normalise/instructions.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "traces/ptx/normalise/product_shape.hpp"

namespace warpcast::ptx {
namespace {

using Family = std::vector<InstructionKind>;

InstructionKind since(unsigned first, InstructionKind kind, unsigned last = ~0U) {
  kind.first_architecture = first;
  kind.last_architecture = last;
  return kind;
}

InstructionKind without_result(InstructionKind kind) {
  kind.has_result = false;
  return kind;
}

struct CommonWords {
  std::string spaces = "global shared shared::cta shared::cluster local const param param::entry param::func ";
  std::string vectors = "v2 v4 v8 ";
  std::string orders = "weak volatile relaxed acquire release acq_rel mmio cta cluster gpu sys ";
};

// clang-format off
Family arithmetic_kinds() {
  const auto [spaces, vectors, orders] = CommonWords{};
  using enum Opcode;
  using enum CostClass;
  constexpr Effect pure = Effect::pure;
  const std::string rounding = "rn rz rm rp ftz ", packed = "sat f32x2 ",
                    tests = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz",
                    extreme = "ftz NaN xorsign abs relu", videos = "sat add min max clamp wrap";
  return {
      {"mov", mov, pure, 2, {plain, "V", "vV"}, vectors},
      {"add", add, pure, 3, {plain, "V", "AV"}, rounding + packed + "cc"},
      {"sub", sub, pure, 3, {plain, "V", "AV"}, rounding + packed + "cc"},
      {"mul", mul, pure, 3, {product}, rounding + packed + "lo hi wide"},
      {"mad", mad, pure, 4, {product}, rounding + "sat lo hi wide cc"},
      {"fma", fma, pure, 4, {}, rounding + packed + "relu"},
      {"div", div, pure, 3, {quotient}, rounding, "approx full"},
      {"rem", rem, pure, 3, {quotient}},
      {"neg", neg, pure, 2, {plain, "V", "AV"}, "ftz"},
      {"abs", abs, pure, 2, {plain, "A", "AaVaA"}, "ftz"},
      {"min", min, pure, 3, {ordering, "A", "AAaA"}, extreme},
      {"max", max, pure, 3, {ordering, "A", "AAaA"}, extreme},
      {"and", bit_and, pure, 3},
      {"or", bit_or, pure, 3},
      {"xor", bit_xor, pure, 3},
      {"not", bit_not, pure, 2},
      {"shl", shl, pure, 3, {plain, "V", "aV"}},
      {"shr", shr, pure, 3},
      {"addc subc", with_carry, Effect::carry, 0, {}, "cc"},
      {"madc", with_carry, Effect::carry, 0, {plain, "W", "WWWaAW"}, "lo hi cc"},
      {"mul24 mad24", arithmetic, pure, 0, {plain, "aAM", "aAM"}, "lo hi sat"},
      since(61, {"dp4a dp2a", arithmetic, pure, 0, {plain, "M", "M"}, "lo hi"}),
      {"sad", arithmetic, pure},
      {"popc", arithmetic, pure, 0, {plain, "S", "sSA"}},
      {"clz", arithmetic, pure, 0, {plain, "SA", "AASAA"}},
      {"bfind", arithmetic, pure, 0, {plain, "S", "AASA"}, "shiftamt"},
      {"fns", arithmetic, pure, 0, {plain, "AASAASAASAASAA", "A"}},
      {"brev", arithmetic, pure, 0, {plain, "S", "sS"}},
      {"bfe", bfe, pure, 0, {plain, "AA", "aAaA"}},
      {"bfi", arithmetic, pure, 0, {plain, "AA", "aAaA"}},
      {"szext bmsk shf", arithmetic, pure, 0, {}, "l r clamp wrap"},
      {"cnot", arithmetic, pure, 0, {plain, "AA", "AAA"}},
      {"lop3", lop3, pure, 0, {}, "and or"},
      {"prmt", arithmetic, pure, 0, {}, "f4e b4e rc8 ecl ecr rc16"},
      {"copysign", arithmetic, pure, 0, {selection}},
      {"rcp", rcp, pure, 0, {special}, rounding, "approx"},
      {"sqrt", sqrt, pure, 0, {special}, rounding, "approx"},
      {"rsqrt lg2 ex2", arithmetic, pure, 0, {special}, "ftz", "approx"},
      {"sin cos", sine, pure, 0, {special}, "ftz", "approx"},
      since(75, {"tanh", tanh, pure, 0, {special}, "", "approx"}),
      {"vadd vsub vabsdiff vmin vmax vshl vshr vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vadd4 vsub4 vavrg4 vabsdiff4 "
       "vmin4 vmax4", video, pure, 0, {}, videos},
      {"setp", setp, pure, 3, {comparison, "A", "AA"}, tests},
      {"set", set, pure, 0, {comparison, "AA", "AAA"}, tests},
      {"testp", testp, pure, 0, {comparison}, "finite infinite number notanumber normal subnormal"},
      {"selp", selp, pure, 4, {selection}},
      {"slct", slct, pure, 0, {selection, "AA", "AaA"}, "ftz"},
      {"cvt", cvt, pure, 2, {}, rounding + "rna rni rzi rmi rpi sat satfinite relu pack u4 s4"},
      {"cvta", cvta, pure, 2, {plain, "V", "AV"}, spaces + "to"},
      {"isspacep", isspacep, pure, 0, {plain, "A", "A"}, spaces},
  };
}

Family memory_kinds() {
  const auto [spaces, vectors, orders] = CommonWords{};
  using enum Opcode;
  using enum Path;
  constexpr Effect load = Effect::load, store = Effect::store;
  const std::string fetch_sizes = "L2::64B L2::128B L2::256B ",
                    l2_priorities = "L2::evict_normal L2::evict_first L2::evict_last ",
                    evictions = l2_priorities + "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "
                                                "L1::no_allocate L2::cache_hint ",
                    operations = "add min max and or xor inc dec exch cas", shapes = "1d 2d 3d a1d a2d ",
                    matrices = spaces + "m8n8 x1 x2 x4 trans", landing = "async mbarrier::complete_tx::bytes ",
                    bulk = "bulk bulk_group read tensor 1d 2d 3d 4d 5d tile im2col im2col_no_offs multicast::cluster "
                           "prefetch L2 reduce ";
  const Cost query{CostClass::plain, "P", "P"};
  return {
      {"ld", ld, load, 2, {}, spaces + vectors, orders + evictions + fetch_sizes + "ca cg cs lu cv nc"},
      {"ldu", ld, load, 2, {}, spaces + vectors, "", read_only},
      {"st", st, store, 2, {}, spaces + vectors + landing, orders + evictions + "wb cg cs wt"},
      {"atom", atom, Effect::atomic, 3, {}, spaces + vectors + operations, orders + "noftz L2::cache_hint"},
      {"red", atom, Effect::atomic, 2, {}, spaces + vectors + landing + operations, orders + "noftz L2::cache_hint"},
      {"prefetch prefetchu", prefetch, store, 0, {}, spaces + "L1 L2 tensormap", l2_priorities, read_only},
      since(80, {"cp", cp, Effect::fence, 0, {},
                 spaces + landing + bulk + "commit_group wait_group wait_all mbarrier arrive noinc " + operations,
                 fetch_sizes + "ca cg noftz L2::cache_hint", shared}),
      since(90, {"tensormap", tensormap, Effect::fence, 0, {},
                 spaces + "replace cp_fenceproxy tile b1024 global_address rank box_dim global_dim global_stride "
                          "element_stride elemtype interleave_layout swizzle_mode fill_mode",
                 orders + "tensormap::generic sync aligned"}),
      since(90, {"mapa getctarank", rank, Effect::pure, 2, {CostClass::plain, "A", "A"}, spaces}),
      since(80, {"mbarrier", mbarrier, Effect::fence, 0, {},
                 spaces + "init inval arrive arrive_drop expect_tx complete_tx test_wait try_wait pending_count parity "
                          "noComplete", orders, shared}),
      {"ldmatrix", ldmatrix, load, 0, {}, matrices, "sync aligned", shared},
      since(90, {"stmatrix", stmatrix, store, 0, {}, matrices, "sync aligned", shared}),
      since(80, {"createpolicy", createpolicy, Effect::pure, 0, {CostClass::plain, "U", "U"}, "",
                 l2_priorities + "L2::evict_unchanged fractional range cvt global L2"}),
      {"tex", tex, load, 0, {}, shapes + "cube acube v4 base level grad", "", texture},
      {"tld4", tld4, load, 0, {}, shapes + "v4 r g b a", "", texture},
      {"suld", suld, load, 0, {}, shapes + vectors + "b trap clamp zero", "ca cg cs cv", surface},
      {"sust", sust, store, 0, {}, shapes + vectors + "b trap clamp zero", "wb cg cs wt", surface},
      {"txq suq", image_query, Effect::pure, 0, query,
       "width height depth array_size num_mipmap_levels normalized_coords filter_mode level", "", texture},
  };
}

Family warp_and_control_kinds() {
  const auto [spaces, vectors, orders] = CommonWords{};
  using enum Opcode;
  using enum CostClass;
  constexpr Effect collective = Effect::collective, ordered = Effect::fence;
  const Cost crossbar{plain, "X", "X"};
  std::string products = "mma_async fence commit_group wait_group sp satfinite b1 and popc";
  for (const ProductShape& shape : product_shapes()) products += " " + shape.name;
  return {
      {"shfl", shfl, collective, 0, crossbar, "up down bfly idx", "sync"},
      {"vote", vote, collective, 0, {}, "all any uni ballot", "sync"},
      since(70, {"match", match, collective, 0, crossbar, "any all", "sync"}),
      since(80, {"redux", redux, collective, 0, {plain, "XV", "XV"}, "add min max and or xor NaN", "sync"}),
      since(90, {"elect", elect, collective, 0, {}, "", "sync"}),
      {"activemask", activemask, collective},
      {"mma", mma, collective, 0, {}, "m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m8n8k4 m8n8k16 m8n8k32 row col "
                                      "satfinite u4 s4 rn rz rm rp", "sync aligned"},
      {"wmma", wmma, collective, 0, {}, spaces + "load store mma a b c d row col m16n16k16 m32n8k16 m8n32k16 m16n16k8 "
                                                 "m8n8k4 satfinite rn", "sync aligned"},
      since(75, {"movmatrix", movmatrix, collective, 0, crossbar, "m8n8 trans", "sync aligned"}),
      {"bar barrier", barrier, ordered, 0, {}, "warp cluster arrive wait red popc and or",
       "sync cta aligned release acquire relaxed"},
      {"bra", bra, ordered, 1, {}, "", "uni"},
      without_result({"brx", brx, ordered, 2, {}, "idx", "uni"}),
      without_result({"call", call, ordered, 1, {plain, "vvvC", "vvvC"}, "", "uni"}),
      {"ret", ret, ordered, 0, {}, "", "uni"},
      {"exit", exit},
      {"trap", trap},
      {"brkpt", breakpoint},
      {"membar fence", fence, ordered, 0, {}, "",
       orders + spaces + "gl sc proxy alias async async::generic tensormap::generic mbarrier_init "
                           "sync_restrict::shared::cta sync_restrict::shared::cluster"},
      without_result({"nanosleep", nanosleep}),
      without_result({"pmevent", advice, ordered, 0, {}, "", "mask"}),
      since(80, {"applypriority discard", advice, ordered, 0, {}, "", "global L2 L2::evict_normal"}),
      since(90, {"griddepcontrol", advice, ordered, 0, {}, "", "launch_dependents wait"}),
      since(90, {"setmaxnreg", advice, ordered, 0, {}, "", "inc dec sync aligned"}),
      since(90, {"wgmma", wgmma, ordered, 0, {}, products, "sync aligned"}, 90),
      since(100, {"tcgen05", tensor_memory}, 119),
      since(100, {"clusterlaunchcontrol", unsupported}),
      since(90, {"multimem", unsupported}),
      {"sured alloca stacksave vmad vset vset2 vset4 istypep", unsupported},
      without_result({"stackrestore", unsupported}),
  };
}

// An empty list of names, or modifier, asks nothing.
struct Approximation {
  std::string_view names, modifier, note;
};

constexpr Approximation approximations[] = {
    {"applypriority discard", "", "applypriority and discard leave L2 as it was."},
    {"griddepcontrol", "", "griddepcontrol is passed at once: launches do not overlap here."},
    {"membar fence", "sys", "A fence for the whole system is timed as one for the GPU."},
    {"", "mmio", "An .mmio access is timed as a volatile one."},
    {"", "L1::evict_unchanged", "An L1::evict_unchanged access is cached as a plain one."},
    {"match", "any", "match.any takes longer the more its values differ; it is timed for 16 different ones."},
    {"tex", "grad", "A fetch with gradients is timed as a plain one."},
};
// clang-format on

template <class Visit>
void for_each_word(std::string_view list, Visit visit) {
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(' ', start), list.size());
    visit(list.substr(start, end - start));
  }
}

}  // namespace

const InstructionKind& kind_named(std::string_view name) {
  static const Family families[] = {arithmetic_kinds(), memory_kinds(), warp_and_control_kinds()};
  static const InstructionKind unknown;
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const InstructionKind*> index;
    for (const Family& family : families)
      for (const InstructionKind& kind : family)
        for_each_word(kind.names, [&](std::string_view own) { index[own] = &kind; });
    return index;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? unknown : *found->second;
}

bool lists(std::string_view list, std::string_view word) {
  bool found = false;
  for_each_word(list, [&](std::string_view own) { found |= own == word; });
  return found;
}

std::optional<std::string_view> approximation_of(const Statement& statement) {
  for (const Approximation& row : approximations)
    if ((row.names.empty() || lists(row.names, statement.opcode)) &&
        (row.modifier.empty() || statement.has(row.modifier)))
      return row.note;
  return std::nullopt;
}

std::string spelling_of(const Statement& statement) {
  std::string name = statement.opcode;
  for (const std::string& word : statement.modifiers) name += "." + word;
  return name;
}

}  // namespace warpcast::ptx
