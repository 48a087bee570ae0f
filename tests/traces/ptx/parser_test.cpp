#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstring>

#include "traces/ptx/parse/module.hpp"
#include "traces/support/error.hpp"

namespace warpcast::ptx {
namespace {

using Form = Operand::Form;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<Statement> body_of(const std::string& text) {
  return parse(".entry k() {" + text + "}", "k.ptx").functions[0].body;
}

std::string complaint(const std::string& text) {
  try {
    (void)parse(text, "k.ptx");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Parser, ReadsAnInstructionsParts) {
  const auto body =
      body_of(".reg .pred %p; .reg .f32 %f<3>; .reg .b64 a;\n @!%p ld.global.L1::no_allocate.v2.f32 {%f2, _}, [a+-8];");
  ASSERT_EQ(body.size(), 1);
  EXPECT_THAT(body[0].modifiers, ElementsAre("global", "L1::no_allocate", "v2", "f32"));
  EXPECT_TRUE(body[0].guard->negated);
  EXPECT_EQ(body[0].operands[0].parts[1].form, Form::sink);
  EXPECT_EQ(body[0].operands[1].value, -8);
  EXPECT_EQ(body[0].line, 2);
  EXPECT_EQ(body[0].column, 2);
}

TEST(Parser, ReadsEveryKindOfConstant) {
  const auto operands =
      body_of("op 0x1F, 017, 0b101, 7U, -(1 << 4) | 1, WARP_SZ, -0f3F800000, 1.5e-1, %tid.y;")[0].operands;
  std::vector<std::int64_t> values;
  for (const Operand& operand : operands) values.push_back(operand.value);
  EXPECT_THAT(values, ElementsAre(31, 15, 5, 7, -15, 32, 0xBF800000, std::bit_cast<std::int64_t>(0.15), 0));
  EXPECT_EQ(operands.back().name, "%tid.y");
}

TEST(Parser, KeepsTheNamesOfScopesApart) {
  const auto body = body_of(
      ".reg .b32 x; { .reg .b32 x; A: mov.b32 x, 1; bra A; } { bra A; A: mov.b32 x, 2; bra B; } mov.b32 x, 3; B:");
  EXPECT_NE(body[0].operands[0].index, body[3].operands[0].index);
  EXPECT_EQ(body[3].operands[0].index, body[5].operands[0].index);
  EXPECT_EQ(body[1].operands[0].index, 0);
  EXPECT_EQ(body[2].operands[0].index, 3);
  EXPECT_EQ(body[4].operands[0].index, body.size());
}

TEST(Parser, SplitsVectorRegisters) {
  const auto body = body_of(".reg .v4 .f32 v; ld.v4.f32 v, [0]; neg.f32 v.x, v.w;");
  ASSERT_EQ(body[0].operands[0].parts.size(), 4);
  EXPECT_EQ(body[1].operands[1].index, body[0].operands[0].parts[3].index);
}

TEST(Parser, ReadsInitialisers) {
  const Module module = parse(R"(.const .f32 a[2][2] = {{1.0, 0.0}, {0f40000000, 3}};
    .global .u64 p[] = {0, generic(a)+4};
    .global .u8 packed[9] = {7, 0xFF(a), 0xFF00(a)};)",
                              "k.ptx");
  std::array<float, 4> values{};
  ASSERT_EQ(module.variables[0].initial.size(), sizeof values);
  std::memcpy(values.data(), module.variables[0].initial.data(), sizeof values);
  EXPECT_THAT(values, ElementsAre(1, 0, 2, 3));
  EXPECT_EQ(module.variables[1].bytes, 16);
  const Variable::Pointer& pointer = module.variables[1].pointers.at(0);
  EXPECT_EQ(std::tie(pointer.offset, pointer.target, pointer.addend, pointer.generic),
            std::make_tuple(8, "a", 4, true));
  ASSERT_EQ(module.variables[2].pointers.size(), 1);
  EXPECT_EQ(module.variables[2].pointers[0].offset, 1);
}

TEST(Parser, PlacesInlinedToolkitCodeAtTheUsersLine) {
  const Module module = parse(R"(.entry k() .maxntid 16, 8 {
    .loc 1 20 3
    .loc 1 7 5, function_name $L__a, inlined_at 1 20 3
    .loc 2 99 1, function_name $L__b+4, inlined_at 1 7 5
    ret; }
    .file 1 "/home/ren\303\251/k.cu", 0, 0
    .file 2 "/usr/local/cuda/targets/x86_64-linux/include/cuda_fp16.hpp"
    .section .debug_str { $L__a: .b8 1,0 })",
                              "k.ptx");
  const SourcePosition position = module.functions[0].body[0].position;
  EXPECT_EQ(module.files[position.file], "/home/ren\xC3\xA9/k.cu");
  EXPECT_EQ(position.line, 7);
  EXPECT_EQ(module.functions[0].max_threads, 128);
}

TEST(Parser, AcceptsWindowsFilesAndNvrtcsLastByte) {
  using namespace std::string_literals;
  EXPECT_EQ(
      parse("\xEF\xBB\xBF.version 8.0\r\n.target sm_90a, debug\r\n/* a\r\n*/.entry k {\r\n\tret;\r\n}\r\n\0"s, "k.ptx")
          .functions.at(0)
          .body.at(0)
          .line,
      5);
}

TEST(Parser, SaysWhereAndWhatIsWrong) {
  EXPECT_THAT(complaint(".entry k() {\n  .reg .b32 r;\n  add.s32 r, r r;\n}"),
              HasSubstr("k.ptx:3:16: PTX syntax error: expected ';'"));
  EXPECT_THAT(complaint(".entry k() { .reg .b32 r<2>; neg.s32 r1, r2; }"), HasSubstr("'r2' is not declared"));
  EXPECT_THAT(complaint(".entry k() { bra nowhere; }"), HasSubstr("'nowhere' is not defined"));
  EXPECT_THAT(complaint(".entry k() { ret;"), HasSubstr("cut off"));
  EXPECT_THAT(complaint(".entry k() {} .entry k() {}"), HasSubstr("defined twice"));
  EXPECT_THAT(complaint(".global .b8 a[2] = {1, 2, 3};"), HasSubstr("larger than 'a'"));
  EXPECT_THAT(complaint(".global .b8 a[4294967295][4294967295];"), HasSubstr("larger than any GPU"));
  EXPECT_THAT(complaint(".entry k() " + std::string(1000, '{')), HasSubstr("nested more than"));
  EXPECT_THAT(complaint(".address_size 32"), HasSubstr("64-bit"));
}

}  // namespace
}  // namespace warpcast::ptx
