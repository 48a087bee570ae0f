// The readers of cubins and listings. The cubins are those of tests/fuzz/features.cu.
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "tests/helpers/paths.hpp"
#include "traces/sass/cubin.hpp"
#include "traces/sass/listing.hpp"
#include "traces/sass/operand_text.hpp"
#include "traces/support/error.hpp"
#include "traces/support/files.hpp"

namespace warpcast::sass {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using OperandForm = Operand::Form;

constexpr std::string_view two_functions = R"(	.target	sm_90a
//--------------------- .text.k2 --------------------------
	.section	.text.k2,"ax",@progbits
 /*0040*/ nonsense
//--------------------- .text.k --------------------------
	.section	.text.k,"ax",@progbits
 .type k,@function
k:
	//## File "a, b.cuh", line 7 inlined at "k.cu", line 11
	//## File "k.cu", line 11
	//## File ".nv_debug_ptx_txt", line 157
 /*0000*/ @!P2 LDG.E.64 R2, desc[UR4][R2.64+-0x10] ; /* 0x0000000402027981 */
 /* 0x001ea2000c1e1900 */
.L_x_0:
	//## File ".nv_debug_ptx_txt", line 160
 /*0010*/ BRX R2 -0x20 (*"BRANCH_TARGETS .L_x_1,.L_x_0"*); /* 0xfffffd7004007949 */
 /* 0x084fca0008000007 */
.L_x_1:
	//## File "k.cu", line 12
 /*0020*/ CALL.REL.NOINC `($k$f) ; /* 0x0000093000007944 */
 /* 0x000fea0003800000 */
 .type $k$f,@function
$k$f:
 /*0030*/ RET.REL.NODEC R2 `(k) ; /* 0xfffff57002007950 */
 /* 0x000fea0003800000 */
)";

Operand only_operand(std::string_view text) {
  const std::vector<Operand> operands = read_operands(text);
  EXPECT_EQ(operands.size(), 1U) << text;
  return operands.at(0);
}

std::string seed_bytes(const std::string& name) {
  return read_binary_file(testing::project_root() / "tests/fuzz/seeds" / name);
}

TEST(ListingText, AnInstructionHasItsPartsAndControlBits) {
  const Listing listing = parse_listing(two_functions, "k", "k.cu");
  EXPECT_EQ(listing.target, "sm_90a");
  const Statement& load = listing.statements.at(0);
  EXPECT_EQ(load.text, "@!P2 LDG.E.64 R2, desc[UR4][R2.64+-0x10]");
  EXPECT_TRUE(load.guard.value().inverted);
  EXPECT_EQ(load.guard.value().index, 2U);
  EXPECT_EQ(load.opcode, "LDG");
  EXPECT_THAT(load.modifiers, ElementsAre("E", "64"));
  EXPECT_THAT(load.words, ElementsAre(0x402027981U, 0x001ea2000c1e1900U));
  EXPECT_EQ(load.encoding, (Encoding{.stall = 1, .waits = 1, .write_counter = 2}));
  EXPECT_EQ(listing.statements.at(1).encoding,
            (Encoding{.address = 16, .stall = 5, .yields = true, .waits = 4, .reuse = 2}));
}

TEST(ListingText, LabelsBecomeAddresses) {
  const Listing listing = parse_listing(two_functions, "k", "k.cu");
  EXPECT_THAT(listing.functions, ElementsAre(FieldsAre("k", 0), FieldsAre("$k$f", 0x30)));
  EXPECT_THAT(listing.statements.at(1).targets, ElementsAre(0x20, 0x10));
  EXPECT_EQ(listing.statements.at(1).operands.at(1).value, -0x20);
  EXPECT_EQ(listing.statements.at(2).operands.at(0).form, OperandForm::label);
  EXPECT_EQ(listing.statements.at(2).operands.at(0).value, 0x30);
}

TEST(ListingText, APositionHoldsUntilTheNextOrAnotherFunction) {
  const Listing listing = parse_listing(two_functions, "k", "k.cu");
  const auto source = [&](std::size_t n) { return listing.sources.at(listing.statements.at(n).source); };
  EXPECT_THAT(listing.files, ElementsAre("a, b.cuh", "k.cu"));
  EXPECT_THAT(source(1), ElementsAre(SourcePosition{0, 7}, SourcePosition{1, 11}));
  EXPECT_THAT(source(2), ElementsAre(SourcePosition{1, 12}));
  EXPECT_THAT(source(3), ElementsAre());
  EXPECT_EQ(listing.statements.at(0).ptx_line, 157U);
  EXPECT_EQ(listing.statements.at(2).ptx_line, 160U);
}

TEST(ListingText, DamageIsNamed) {
  const auto refuses = [](std::string_view text, const char* function, const char* cause) {
    EXPECT_THAT([&] { return parse_listing(text, function, "k.cu"); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refuses(two_functions, "other", "no function other");
  refuses(two_functions, "k2", "out of sequence");
  refuses(two_functions.substr(0, two_functions.rfind("/*")), "k", "128 raw bits");
  refuses(two_functions.substr(0, two_functions.find(".L_x_1:")), "k", "branch target is not defined");
}

TEST(OperandText, RegistersKeepTheirMarks) {
  const Operand marked = only_operand("-|R12|.reuse.H0_H0");
  EXPECT_TRUE(marked.negated && marked.absolute && marked.reuse && !marked.inverted);
  EXPECT_EQ(marked.index, 12U);
  EXPECT_THAT(marked.suffixes, ElementsAre("H0_H0"));
  EXPECT_TRUE(only_operand("~UR4").inverted);
  EXPECT_EQ(only_operand("URZ").index, Operand::zero);
  EXPECT_EQ(only_operand("!UPT").index, Operand::always);
  const std::pair<const char*, OperandForm> forms[] = {
      {"RZ", OperandForm::reg},      {"UR63", OperandForm::uniform},     {"P6", OperandForm::predicate},
      {"B1", OperandForm::barrier},  {"SB5", OperandForm::counter},      {"UP0", OperandForm::uniform_predicate},
      {"SRZ", OperandForm::special}, {"SR_TID.X", OperandForm::special}, {"PR", OperandForm::word},
      {"2D", OperandForm::word},     {"{3,2}", OperandForm::word},       {"R255", OperandForm::word}};
  for (const auto& [text, form] : forms) EXPECT_EQ(only_operand(text).form, form) << text;
}

TEST(OperandText, NumbersAreIntegersInHexadecimalAndRealsOtherwise) {
  EXPECT_EQ(only_operand("0xffffffff").value, 0xffffffff);
  EXPECT_EQ(only_operand("1").real, 1);
  EXPECT_EQ(only_operand("-2.5e-01").real, -0.25);
  EXPECT_EQ(only_operand("+INF ").real, HUGE_VAL);
  EXPECT_TRUE(std::isnan(only_operand("-QNAN").real));
  EXPECT_TRUE(std::signbit(only_operand("-0.0").real));
}

TEST(OperandText, BracketsHoldRegistersAndAnOffset) {
  const Operand shared = only_operand("[R3.X4+UR6+0x80]");
  EXPECT_TRUE(shared.part(OperandForm::reg)->has("X4"));
  EXPECT_EQ(shared.part(OperandForm::uniform)->index, 6U);
  EXPECT_EQ(shared.value, 0x80);
  EXPECT_EQ(only_operand("desc[UR8][R2.64+-0x4]").descriptor, 8U);
  EXPECT_EQ(only_operand("desc[UR8][R2.64+-0x4]").value, -4);
  const Operand constant = only_operand("-|c[0x3] [R1+0x10]|.H1_H1");
  EXPECT_TRUE(constant.form == OperandForm::constant && constant.negated && constant.absolute && constant.has("H1_H1"));
  EXPECT_EQ(constant.index, 3U);
  EXPECT_EQ(constant.value, 0x10);
  const Operand matrices = only_operand("gdesc[UR4].tnspB");
  EXPECT_TRUE(matrices.form == OperandForm::descriptor && matrices.name == "gdesc" && matrices.has("tnspB"));
  const Operand half = only_operand("32@hi((table + 0x8))");
  EXPECT_TRUE(half.form == OperandForm::symbol && half.name == "table" && half.value == 8 && half.has("hi"));
}

class CubinFile : public ::testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] const Variable& variable(const std::string& name) const {
    return cubin.variables.at(std::ranges::find(cubin.variables, name, &Variable::name) - cubin.variables.begin());
  }

  std::string bytes = seed_bytes("cubin/" + GetParam());
  Cubin cubin = parse_cubin(bytes, "k.cubin");
};

TEST_P(CubinFile, AKernelHasItsParametersAndResources) {
  const bool hopper = GetParam() == "sm_90a";
  EXPECT_EQ(cubin.architecture, GetParam());
  ASSERT_EQ(cubin.kernels.size(), 1U);
  const Kernel& kernel = *cubin.find("k");
  EXPECT_EQ(kernel.parameter_base, hopper ? 0x210U : 0x160U);
  EXPECT_THAT(kernel.parameters, ElementsAre(FieldsAre(0, 8), FieldsAre(8, 1), FieldsAre(16, 16)));
  EXPECT_EQ(kernel.shared_bytes, hopper ? 1024U + 256U : 256U);
  EXPECT_EQ(kernel.barriers, 1U);
  EXPECT_EQ(kernel.max_block, Dim3{64});
  EXPECT_THAT(kernel.registers, ::testing::AllOf(::testing::Ge(8), ::testing::Le(16)));
}

TEST_P(CubinFile, VariablesHaveTheirValuesAndPointers) {
  const Kernel& kernel = cubin.kernels.at(0);
  float third = 0;
  std::memcpy(&third, &cubin.bank(kernel, 3)->bytes.at(variable("table").offset + 8), sizeof third);
  EXPECT_EQ(third, 3);
  EXPECT_EQ(variable("table").space, ptx::StateSpace::constant);
  EXPECT_EQ(variable("values").initial.at(4), std::byte{6});
  EXPECT_EQ(variable("zeros").bytes, 120U);
  EXPECT_THAT(variable("zeros").initial, ElementsAre());
  EXPECT_THAT(variable("second").relocations, ElementsAre(FieldsAre(0, "values", 4, true)));
  EXPECT_THAT(cubin.bank(kernel, 4)->relocations, ::testing::Contains(::testing::Field(&Relocation::target, "zeros")));
}

TEST_P(CubinFile, OtherElfFilesAndCutsAreRefused) {
  const auto refuses = [](const std::string& damaged, const char* cause) {
    EXPECT_THAT([&] { return parse_cubin(damaged, "k.cubin"); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refuses("text", "no ELF file");
  refuses(bytes.substr(0, 20), "cut short");
  refuses(bytes.substr(0, bytes.size() / 2), "cut short");
  refuses(std::string(bytes).replace(16, 1, "\1"), "not linked");
  refuses(std::string(bytes).replace(18, 1, ">"), "cuobjdump");
}

INSTANTIATE_TEST_SUITE_P(OldAndNew, CubinFile, ::testing::Values("sm_75", "sm_90a"));

}  // namespace
}  // namespace warpcast::sass
