// Lowering must not change results: seeded random kernels are run, and compared with a thread-by-thread evaluation.
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <numeric>
#include <random>

#include "tests/helpers/machine_code.hpp"
#include "tests/traces/ptx/kernels.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using Word = std::uint32_t;
constexpr unsigned variables = 6, array_words = 16;
constexpr Word parameter = 9;

struct Thread {
  std::array<Word, 16> r{};
  std::array<std::array<Word, array_words>, 3> arrays{};  // global, shared, local
  bool breaking = false;
};

// The same code twice.
struct Fragment {
  std::string text;
  std::function<void(Thread&)> run;
};

struct Value {
  std::string text;
  std::function<Word(const Thread&)> get;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed), indexes_locals_(seed % 2 == 0) {}

  Fragment sequence(unsigned depth, const std::string& way_out) {
    std::string text;
    std::vector<Fragment> parts;
    for (unsigned n = 1 + pick(depth == 0 ? 14 : 5); n > 0; --n)
      text += parts.emplace_back(statement(depth, way_out)).text;
    return {text, [parts](Thread& t) {
              for (const Fragment& part : parts)
                if (!t.breaking) part.run(t);
            }};
  }

 private:
  Word pick(Word count) { return static_cast<Word>(random_() % count); }
  std::string label() { return text_of("L{}", labels_++); }

  Value value(unsigned depth) {
    if (pick(3) != 0) {
      const Word r = depth > 0 && pick(4) == 0 ? 8 + pick(depth) : pick(variables);
      return {text_of("r{}", r), [r](const Thread& t) { return t.r[r]; }};
    }
    const Word constant = std::array<Word, 8>{0, 1, 2, 4, 7, 16, 0xFFFFFFFF, 0x80000000}[pick(8)];
    return {std::to_string(constant), [constant](const Thread&) { return constant; }};
  }

  Value condition(unsigned depth) {
    const Value a = value(depth), b = value(depth);
    if (pick(2) == 0)
      return {text_of("setp.lt.s32 p0, {}, {};\n", a.text, b.text),
              [a, b](const Thread& t) { return Word{int(a.get(t)) < int(b.get(t))}; }};
    return {text_of("and.b32 r20, {}, 3; setp.ne.u32 p0, r20, 0;\n", a.text),
            [a](const Thread& t) { return Word{(a.get(t) & 3) != 0}; }};
  }

  Fragment arithmetic(unsigned depth, const std::string& guard) {
    using Operation = std::pair<const char*, Word (*)(Word, Word)>;
    static const Operation operations[] = {{"add.s32", [](Word a, Word b) { return a + b; }},
                                           {"sub.s32", [](Word a, Word b) { return a - b; }},
                                           {"mul.lo.s32", [](Word a, Word b) { return a * b; }},
                                           {"and.b32", [](Word a, Word b) { return a & b; }},
                                           {"or.b32", [](Word a, Word b) { return a | b; }},
                                           {"xor.b32", [](Word a, Word b) { return a ^ b; }},
                                           {"max.s32", [](Word a, Word b) { return int(a) > int(b) ? a : b; }},
                                           {"shl.b32", [](Word a, Word b) { return b > 31 ? 0 : a << b; }},
                                           {"shr.s32", [](Word a, Word b) { return Word(int(a) >> std::min(b, 31U)); }},
                                           {"mov.b32", [](Word a, Word) { return a; }}};
    const Word to = pick(variables), which = std::min(pick(13), 9U);
    const Operation operation = operations[which];
    const Value a = value(depth), b = value(depth);
    return {text_of("{} {} r{}, {}{};\n", guard, operation.first, to, a.text, which == 9 ? "" : ", " + b.text),
            [=](Thread& t) { t.r[to] = operation.second(a.get(t), b.get(t)); }};
  }

  Fragment access(unsigned depth, const std::string& guard) {
    const Word space = pick(3), lanes = std::array<Word, 4>{1, 1, 1, 2}[pick(4)] << pick(2),
               first = pick(variables - 3);
    const bool store = pick(2) == 0, computed = pick(3) == 0 && (space != 2 || indexes_locals_);
    const Value index = value(depth);
    const Word fixed = pick(8) / lanes * lanes, mask = computed ? 8 - lanes : 0;
    std::string text = text_of("and.b32 r21, {}, {};\n", index.text, mask), data = text_of("r{}", first);
    text += space == 1 ? "mad.lo.u32 r22, r21, 4, s;"
                       : text_of("mul.wide.u32 d1, r21, 4; add.s64 d1, d1, {};", space == 0 ? "own" : "d0");
    for (Word n = 1; n < lanes; ++n) data += text_of(", r{}", first + n);
    if (lanes > 1) data = "{" + data + "}";
    const std::string address = text_of("[{}+{}]", space == 1 ? "r22" : "d1", 4 * fixed);
    text +=
        text_of("{} {}.{}{}.u32 {}, {};\n", guard, store ? "st" : "ld", std::array{"global", "shared", "local"}[space],
                lanes > 1 ? text_of(".v{}", lanes) : "", store ? address : data, store ? data : address);
    return {text, [=](Thread& t) {
              Word* words = &t.arrays[space][fixed + (index.get(t) & mask)];
              for (Word n = 0; n < lanes; ++n) (store ? words[n] : t.r[first + n]) = store ? t.r[first + n] : words[n];
            }};
  }

  Fragment choice(unsigned depth, const std::string& way_out) {
    const Value test = condition(depth);
    const Fragment yes = sequence(depth + 1, way_out),
                   no = pick(2) == 0 ? sequence(depth + 1, way_out) : Fragment{"", [](Thread&) {}};
    const std::string other = label(), join = label();
    return {text_of("{0}@!p0 bra {1};\n{2}bra {3};\n{1}:\n{4}{3}:\n", test.text, other, yes.text, join, no.text),
            [=](Thread& t) { (test.get(t) != 0 ? yes : no).run(t); }};
  }

  Fragment loop(unsigned depth) {
    const Word counter = 8 + depth, bound = 12 + depth, kind = pick(3), stride = 1 + pick(3);
    const bool rises = pick(2) == 0, is_signed = pick(2) == 0, known = pick(2) == 0;
    const Word step = rises ? stride : 0 - stride, fixed = 1 + pick(11);
    const Word start = std::array<Word, 4>{0, 100, 0x7FFFFFF8, 0xFFFFFFFD}[pick(4)];
    // The bound stays short of where the counter would wrap.
    const Word edge = (is_signed ? 0x80000000 : 0) - (rises ? 1 : 0),
               first = (rises ? edge - start : start - edge) < 64 ? edge - 20 * step : start;
    const Value turns = known ? Value{std::to_string(fixed), [fixed](const Thread&) { return fixed; }} : value(depth);
    const std::string top = label(), end = label();
    const Fragment body = sequence(depth + 1, pick(3) == 0 ? end : "");
    const char* test = kind == 0 ? "ne" : kind == 1 ? (rises ? "lt" : "gt") : (rises ? "le" : "ge");
    const std::string text = text_of(
        "and.b32 r{1}, {2}, 15; add.s32 r{1}, r{1}, {3}; mad.lo.s32 r{1}, r{1}, {4}, {5}; mov.u32 r{0}, {5};\n{6}:\n{7}"
        "add.s32 r{0}, r{0}, {4}; setp.{8}.{9}32 p1, r{0}, r{1}; @p1 bra {6};\n{10}:\n",
        counter, bound, turns.text, kind == 0 ? 1 : 0, step, first, top, body.text, test, is_signed ? 's' : 'u', end);
    return {text, [=](Thread& t) {
              const Word count = std::max((turns.get(t) & 15) + (kind == 1 ? 0 : 1), 1U);
              t.r[counter] = first;
              for (Word n = 0; n < count && (body.run(t), !t.breaking); ++n) t.r[counter] += step;
              t.breaking = false;
            }};
  }

  Fragment statement(unsigned depth, const std::string& way_out) {
    const Word kind = pick(depth < 3 ? 16 : 12);
    if (kind >= 12) return kind < 14 ? choice(depth, way_out) : loop(depth);
    const Value test = condition(depth);
    if (kind == 0 && !way_out.empty())
      return {test.text + "@!p0 bra " + way_out + ";\n", [test](Thread& t) { t.breaking = test.get(t) == 0; }};
    const std::string guard = kind < 3 ? "@p0" : "";
    const Fragment inner = kind % 2 == 0 ? arithmetic(depth, guard) : access(depth, guard);
    if (guard.empty()) return inner;
    return {test.text + inner.text, [=](Thread& t) {
              if (test.get(t) != 0) inner.run(t);
            }};
  }

  std::mt19937 random_;
  bool indexes_locals_;
  unsigned labels_ = 0;
};

std::string framed(const std::string& body) {
  std::string start = "mov.u64 d0, frame; mov.u32 r0, t; mov.u32 r1, n; mul.lo.u32 r2, t, 12345;\n", end;
  for (unsigned r = 3; r < 12; ++r) start += text_of("mov.u32 r{}, 0;\n", r);
  for (unsigned n = 0; n < array_words; ++n) {
    start += text_of("st.shared.u32 [s+{0}], r3; st.local.u32 [d0+{0}], r3;\n", 4 * n);
    end += text_of(
        "ld.shared.u32 r20, [s+{0}]; st.global.u32 [own+{1}], r20; ld.local.u32 r20, [d0+{0}]; st.global.u32 "
        "[own+{2}], r20;\n",
        4 * n, 64 + 4 * n, 128 + 4 * n);
  }
  for (unsigned r = 0; r < variables; ++r) end += text_of("st.global.u32 [own+{}], r{};\n", 192 + 4 * r, r);
  return start + body + end;
}

std::vector<Word> evaluate(const Fragment& kernel) {
  std::vector<Word> words(threads * words_a_thread);
  std::iota(words.begin(), words.end(), 0);
  for (Word id = 0; id < threads; ++id) {
    Thread thread{.r = {id, parameter, id * 12345}};
    auto own = words.begin() + id * words_a_thread;
    std::copy_n(own, array_words, thread.arrays[0].begin());
    kernel.run(thread);
    for (const auto& array : thread.arrays) own = std::copy(array.begin(), array.end(), own);
    std::copy_n(thread.r.begin(), variables, own);
  }
  return words;
}

TEST(Lowering, KeepsTheResultsOfRandomKernels) {
  const char* wanted = std::getenv("WARPCAST_RANDOM_KERNELS");
  for (unsigned seed = 0; seed < (wanted != nullptr ? std::stoul(wanted) : 200); ++seed) {
    const Fragment kernel = Generator(seed).sequence(0, "");
    Launch launch = launch_of(framed(kernel.text), "", parameter);
    if (seed % 5 == 1)
      launch.resources = {.registers = 24, .stack_bytes = 96, .spill_store_bytes = 40, .spill_load_bytes = 60};
    if (seed % 5 == 2) launch.resources = {.registers = 64};
    launch.as_written = seed % 7 == 3;
    ASSERT_TRUE(run(launch) == evaluate(kernel)) << "seed " << seed << "\n" << kernel.text;
  }
}

// They share a module, since nvdisasm takes long to start. Every third has so few registers that it may spill.
std::shared_ptr<const ptx::Module> module_of(const std::vector<Fragment>& kernels) {
  std::string text;
  for (std::size_t n = 0; n < kernels.size(); ++n) {
    std::string own = launch_of(framed(kernels[n].text)).module->text;
    own.insert(own.find('{'), n % 3 == 0 ? ".maxnreg 24 " : "");
    own.insert(own.find('('), std::to_string(n));
    text += own.substr(n == 0 ? 0 : own.find(".visible"));
  }
  return std::make_shared<const ptx::Module>(ptx::parse(text, "k.ptx"));
}

TEST(MachineCode, KeepsTheResultsOfRandomKernels) {
  if (!has_machine_tools()) GTEST_SKIP() << "needs ptxas and nvdisasm";
  unsigned seed = 0;
  for (const std::string& gpu : tested_gpus()) {
    std::vector<Fragment> kernels;
    while (kernels.size() < (is_thorough() ? 150U : 8U)) kernels.push_back(Generator(seed++).sequence(0, ""));
    Launch launch = launch_of("", "", parameter);
    launch.module = module_of(kernels);
    launch.machine_code = machine_code_for(*launch.module, gpu);
    launch.machine_code_required = true;
    for (std::size_t n = 0; n < kernels.size(); ++n) {
      launch.kernel = text_of("k{}", n);
      EXPECT_TRUE(run(launch) == evaluate(kernels[n])) << launch.kernel << " for " << gpu << "\n" << kernels[n].text;
    }
  }
}

}  // namespace
}  // namespace warpcast::testing
