// Forms that ptxas takes and compilers seldom write. The expected values are those of ptxas 13.
#include <gmock/gmock.h>

#include <bit>

#include "tests/traces/ptx/kernels.hpp"
#include "traces/ptx/parse/dump.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Operand constant_of(const std::string& text) {
  return parse(".entry k() { op " + text + "; }", "k.ptx").functions[0].body[0].operands.at(0);
}

TEST(Grammar, IntegerConstantsAreSignedOrNotAsInPtxas) {
  const std::pair<const char*, std::int64_t> cases[] = {{"-1 >> 60", -1},
                                                        {"(.u64)-1 >> 60", 15},
                                                        {"(.s64)0xFFFFFFFFFFFFFFFF >> 60", -1},
                                                        {"0xFFFFFFFFFFFFFFFF >> 60", 15},
                                                        {"~0 >> 60", 15},
                                                        {"-8 >> 1U", -4},
                                                        {"-7 / 2", -3},
                                                        {"-7 / 2U", 0x7FFFFFFFFFFFFFFC},
                                                        {"-7 % 3", 0},
                                                        {"(7 % 3 - 5) >> 62", 3},
                                                        {"1 << 65", 2},
                                                        {"-1 < 0", 1},
                                                        {"-1 < 0U", 0},
                                                        {"!0 + 1", 2},
                                                        {"1 | 2 ^ 3 & 4", 3},
                                                        {"1 < 2 == 1", 1},
                                                        {"2 >= 3 || 4 != 4", 0},
                                                        {"2 <= 2 && 3 > 2", 1},
                                                        {"0 ? 2 : 3 ? 4 : 5", 4},
                                                        {"(1 ? -1 : 0U) >> 60", -1},
                                                        {"1.5 < 2.5", 1}};
  for (const auto& [text, value] : cases) EXPECT_EQ(constant_of(text).value, value) << text;
}

TEST(Grammar, FloatingConstantsHaveArithmetic) {
  EXPECT_EQ(std::bit_cast<double>(constant_of(".5 * 3. - 1e1 / 0d4010000000000000").value), -1.0);
  EXPECT_EQ(std::bit_cast<double>(constant_of("-.25e+1").value), -2.5);
}

// What thread 3 of 4 leaves in %r. It starts with its index in %t.
std::uint32_t result_in(const std::string& text) {
  const Launch launch{.module = std::make_shared<Module>(parse(text, "k.ptx")),
                      .kernel = "k",
                      .block = {4},
                      .arguments = {{std::vector<std::byte>(8), {Reference{}}}}};
  return testing::run(launch).at(3);
}

std::string kernel_around(const std::string& statements, const char* head = "(.param .u64 out) {") {
  return text_of(
      ".entry k{} .reg .b32 %r, %t; .reg .b64 %a, %o; .reg .pred %p; mov.u32 %t, %tid.x;\n{}\n"
      "ld.param.u64 %o, [out]; mad.wide.u32 %o, %t, 4, %o; st.global.u32 [%o], %r; ret; }}\n",
      head, statements);
}

std::uint32_t result_of(const std::string& statements, const std::string& declarations = "") {
  return result_in(declarations + kernel_around(statements));
}

TEST(Grammar, ARegisterTakesAConstant) {
  EXPECT_EQ(result_of("add.u32 %r, %t+1<<2, %laneid+-1;"), 9U);
  EXPECT_EQ(result_of("cvt.u64.u32 %a, %t; shr.u64 %a, %a+0x4FFFFFFFD, 32; cvt.u32.u64 %r, %a;"), 5U);
  EXPECT_EQ(result_of("mov.u32 %r, 0; L: mov.u32 %r, %r+2; setp.lt.u32 %p, %r, %t+4; @%p bra L;"), 8U);
}

TEST(Grammar, AnIndexCountsElements) {
  const std::string arrays =
      ".global .u32 g[] = {10, 11, 12, 13, 14}; .const .u16 c[] = {1, 2, 3, 4}; .shared .u32 s[8];";
  EXPECT_EQ(result_of("ld.global.u32 %r, g[2];", arrays), 12U);
  EXPECT_EQ(result_of("ld.u32 %r, g[%t+1];", arrays), 14U);
  EXPECT_EQ(result_of("sub.u32 %r, %t, 9; ld.global.u8 %r, g[%r+9];", arrays), 13U);
  EXPECT_EQ(result_of("cvt.u64.u32 %a, %t; ld.u16 %r, c[%a];", arrays), 4U);
  EXPECT_EQ(result_of("st.shared.u32 s[%laneid], %t+5; bar.sync 0; ld.shared.u32 %r, s[1];", arrays), 6U);
  EXPECT_EQ(result_of("st.u32 s[%t], %t; cvta.shared.u64 %a, s[%t]; ld.u32 %r, [%a];", arrays), 3U);
  EXPECT_EQ(result_of("mov.u64 %a, g[%t]; ld.global.u32 %r, [%a+4].unified;", arrays), 14U);
  EXPECT_EQ(result_of(".local .u32 l[4]; st.local.u32 l[%t], 7; ld.local.u32 %r, l[%t];"), 7U);
}

TEST(Grammar, SpecialRegistersAreVectors) {
  EXPECT_EQ(result_of("mov.u32 %r, %ntid.g;"), 1U);
  EXPECT_EQ(result_of("mov.u32 %r, %ntid .r;"), 4U);
  EXPECT_EQ(result_of("mov.u32 %r, %tid.w;"), 0U);
  EXPECT_EQ(result_of(".reg .v4 .u32 v; mov.v4.u32 v, %ntid; mad.lo.u32 %r, v.x, 10, v .b;"), 41U);
}

TEST(Grammar, NumberedNamesServeVariablesAndLabels) {
  EXPECT_EQ(result_of(".local .u32 l<3>; st.local.u32 [l1], 5; st.local.u32 [l2], 6; ld.local.u32 %r, [l1];"), 5U);
  EXPECT_EQ(result_of("T: .branchtargets A<4>; mov.u32 %r, 1; brx.idx %t, T; A3: mov.u32 %r, 9; A0: A1: A2:"), 9U);
}

TEST(Grammar, AModulesRegistersAreSharedByItsFunctions) {
  EXPECT_EQ(result_of("mov.u32 %m1, 3; mov.u32 %r, %m1;", ".reg .u32 %m<4>;"), 3U);
  const std::string functions = R"(.reg .u32 %m<4>;
    .func twice { add.u32 %m1, %m1, %m1; ret; }
    .func (.reg .u32 r) outer(.reg .u32 %m1) { call twice; add.u32 r, %m1, 100; ret; })";
  EXPECT_EQ(result_of("mov.u32 %m1, %t; call twice; call (%r), outer, ((2 + 3) * 4); add.u32 %r, %r, %m1;", functions),
            132U);
}

TEST(Grammar, AnAliasMayFollowItsCalls) {
  const std::string functions =
      ".func (.reg .u32 r) f() { mov.u32 r, 7; ret; } .func (.reg .u32 r) a(); .global .u64 p = a;";
  for (const char* call :
       {"call (%r), a;", "ld.global.u64 %a, [p]; P: .callprototype (.reg .u32 _) _ (); call (%r), %a, P;"})
    EXPECT_EQ(result_in(functions + kernel_around(call) + ".alias a, f;"), 7U) << call;
}

TEST(Grammar, TheOldestKernelsDeclareParametersInTheirBodies) {
  const std::string kernel =
      kernel_around(".shared .u32 s[4]; .param .u64 out; st.u32 s[%t], 8; ld.u32 %r, s[%t];", " {");
  EXPECT_EQ(result_in(".version 1.3\n.target sm_13\n.const[1] .u32 c;\n@@DWARF .byte \"\n" + kernel), 8U);
}

TEST(Grammar, InitialisersAreLaidOutAsPtxasDoes) {
  const Module module = parse(R"(.align 8 .global .u8 rows[][2] = {{1}, {2, 3}, {4}};
    .attribute(.managed, .unified(19, 95)) .global .u8 generic[] = {WARP_SZ, 0xFF00(1000 + 546)};
    .global .texref t = {width = 4, filter_mode = nearest};
    .global .u64 p = generic;)",
                              "k.ptx");
  EXPECT_THAT(module.variables[0].initial, ElementsAre(std::byte{1}, std::byte{2}, std::byte{3}, std::byte{4}));
  EXPECT_EQ(module.variables[0].bytes, 6U);
  EXPECT_EQ(module.variables[0].alignment, 8U);
  EXPECT_THAT(module.variables[1].initial, ElementsAre(std::byte{32}, std::byte{6}));
  EXPECT_EQ(module.variables[3].pointers.at(0).target, "generic");
}

TEST(Grammar, DirectivesMayStandWherePtxasAllows) {
  const Module module = parse(R"(# 1 "k.ptx"
    .file 1 "k.cu",
      1, 2 .func .attribute(.unified(1, 2)) f() .language "ptx" .local_maxnreg 32 { ret; }
    .entry k() .language 3, "cuda c++" .maxntid WARP_SZ {
      .target sm_80
      .extern .func g();
      #line 7 "k.ptx"
      .loc 1 2 3, function_name A+4, inlined_at 1 1 1 call g;
    })",
                              "k.ptx");
  const Function& kernel = *module.find("k");
  EXPECT_EQ(kernel.max_threads, 32U);
  EXPECT_EQ(module.functions.at(kernel.body.at(0).operands.at(0).index).name, "g");
  EXPECT_EQ(kernel.body[0].line, 8U);
}

TEST(Grammar, WhatPtxasRefusesIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"mov.u32 %r, 1 % 0;", "divided by zero"},
      {"mov.u32 %r, 1 + 1.5;", "mixes an integer"},
      {"mov.u32 %r, 1.0 << 2.0;", "needs integers"},
      {"mov.u32 %r, (.u32)1;", "use .s64 or .u64"},
      {"mov.u32 %r+1, 1;", "plain register"},
      {"selp.u32 %r, 1, 2, %p+1;", "only to an integer register"},
      {".local .u32 l<4000000000>;", "too many names"},
      {".func f() { ret; }", "inside another function"},
      {"st.global.u32 [%t], 1;", "only 64-bit PTX"},
      {".global .u32 a; .global .u32 b[2] = {a, 1};", "needs 64 bits"}};
  for (const auto& one : cases)
    EXPECT_THAT([&] { return parse(kernel_around(one.first), "k.ptx"); },
                ThrowsMessage<InputError>(HasSubstr(one.second)));
}

std::string dumped(int architecture, const char* kernel) {
  return text_of(
      "\nFatbin elf code:\n================\narch = sm_{0}\n\nFatbin ptx code:\n================\narch = sm_{0}\n"
      "code version = [9,0]\nidentifier = é.cu\n\n.version 9.0\n.target sm_{0}\n{1}\n",
      architecture, kernel);
}

TEST(Dump, GivesTheModuleThatTheGpuWouldTake) {
  const std::string dump =
      "member a.a:k.o:\n" + dumped(80, ".entry k() {}") + dumped(90, ".visible .entry k() {}") + dumped(90, "");
  const Module newest = parse(dump, "k.ptx");
  EXPECT_EQ(newest.target, "sm_90");
  EXPECT_EQ(newest.functions.at(0).line, 29U);
  EXPECT_THAT(newest.text, ::testing::Not(HasSubstr("Fatbin")));
  for (const unsigned gpu : {75U, 80U, 89U})
    EXPECT_EQ(parse(module_in_dump(dump, "k.ptx", gpu), "k.ptx").target, "sm_80");
  EXPECT_THAT([&] { return parse(dump + dumped(90, ".entry j() {}"), "k.ptx"); },
              ThrowsMessage<InputError>(HasSubstr("-xptx")));
  EXPECT_THAT([&] { return parse(dumped(90, ""), "k.ptx"); },
              ThrowsMessage<InputError>(HasSubstr("no PTX of a kernel")));
}

}  // namespace
}  // namespace warpcast::ptx
