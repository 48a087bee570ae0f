// Tensor rates against the data sheets, and the notes on what a GPU lacks.
#include <gmock/gmock.h>

#include "models/catalog.hpp"
#include "sim/schedule/lacking.hpp"
#include "sim/schedule/tensor_rate.hpp"
#include "sim/simulate.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/input.hpp"

namespace warpcast {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using enum TensorType;

// 2048 multiply-adds.
Instruction product_of(TensorType input, TensorType sum) {
  const std::map<TensorType, unsigned> bits = {{f16, 16}, {bf16, 16}, {tf32, 32}, {f64, 64}, {f8, 8}, {i8, 8}, {i4, 4}};
  return {.unit = Unit::tensor, .tensor_input = input, .tensor_sum = sum, .amount = 2048 * bits.at(input) / 16};
}

// Dense, in 10^12 operations a second. From Hopper's data centre GPUs on, mma.sync reaches only a part of them.
TEST(TensorRates, ComeNearTheDataSheetsAndNeverPassThem) {
  const struct {
    const char* model;
    TensorType input, sum;
    double peak, least_share = 0.9;
  } sheets[] = {{"v100", f16, f32, 112},       {"t4", f16, f32, 65},          {"t4", i8, i32, 130},
                {"t4", i4, i32, 260},          {"a100", f16, f16, 312},       {"a100", bf16, f32, 312},
                {"a100", tf32, f32, 156},      {"a100", f64, f64, 19.5},      {"a100", i8, i32, 624},
                {"a100", i4, i32, 1248},       {"rtx3090", f16, f16, 142},    {"rtx3090", f16, f32, 71},
                {"rtx3090", tf32, f32, 35.6},  {"rtx3090", i8, i32, 284},     {"rtx4090", f16, f16, 330.3},
                {"rtx4090", bf16, f32, 165.2}, {"rtx4090", tf32, f32, 82.6},  {"rtx4090", f8, f16, 660.6},
                {"rtx4090", f8, f32, 330.3},   {"rtx4090", i8, i32, 660.6},   {"rtx4090", f64, f64, 1.3},
                {"rtx5090", f16, f32, 209.5},  {"rtx5090", f8, f16, 838},     {"h100", f64, f64, 67},
                {"h100", f16, f32, 989, 0.6},  {"h100", tf32, f32, 494, 0.6}, {"h100", i8, i32, 1979, 0.6},
                {"h100", f8, f32, 1979, 0.3},  {"b200", f16, f32, 2250, 0.4}, {"b200", f64, f64, 37},
                {"a6000", bf16, f32, 154.8},   {"a10", bf16, f32, 125}};
  for (const auto& sheet : sheets) {
    SCOPED_TRACE(std::string(sheet.model) + " " + std::string(tensor_type_name(sheet.input)));
    const GpuModel gpu = load_model(sheet.model);
    const TensorCost cost = tensor_cost(product_of(sheet.input, sheet.sum), gpu);
    const double rate = 2 * 2048 / cost.interval * gpu.sm.count * gpu.sm.schedulers * gpu.sm.clock_mhz *
                        gpu.sm.tensor_clock_share / 1e6;
    EXPECT_TRUE(cost.native);
    EXPECT_LE(rate, sheet.peak);
    EXPECT_GE(rate, sheet.least_share * sheet.peak);
  }
}

TEST(Lacking, AProductThatTheTensorCoresCannotDoIsNamedAndCostedElsewhere) {
  const Program program{.segments = {{{product_of(bf16, f32), product_of(bf16, f32), product_of(f64, f64)}}}};
  EXPECT_THAT(lacking_notes(program, load_model("a100")), IsEmpty());
  EXPECT_THAT(
      lacking_notes(program, load_model("v100")),
      ElementsAre(AllOf(HasSubstr("of bf16"), HasSubstr("bits of f16")), HasSubstr("multiply-adds of doubles")));
  const GpuModel old = load_model("gtx980");
  EXPECT_THAT(lacking_notes(program, old), Contains(HasSubstr("multiply-adds of floats")));
  EXPECT_EQ(tensor_cost(product_of(f16, f32), old).interval, 2048 / 32.0 * old.issue.fma_interval);
}

TEST(Lacking, TheReportNamesAtomicsAndDoublesWhereTheGpuHasNone) {
  const LoadedCase sketch =
      Input::from_text("global f64 a[32]; global i32 n[1]; a[tid] = a[tid] * a[tid]; atomic n[0]").load();
  const auto notes_on = [&](const char* gpu) { return simulate(*sketch.workload(), load_model(gpu)).notes; };
  EXPECT_THAT(notes_on("8800gtx"), AllOf(Contains(HasSubstr("no global atomics; they are costed as")),
                                         Contains(HasSubstr("no doubles; they are costed as"))));
  EXPECT_THAT(notes_on("gtx280"), Not(Contains(HasSubstr("has no"))));
}

TEST(Lacking, WhatLoadingNotedReachesTheReport) {
  const testing::ScratchFolder folder;
  const auto file = folder.write("k.ptx",
                                 ".version 8.0 .target sm_80 .address_size 64\n"
                                 ".entry k() { .reg .b32 r; mov.u32 r, 1; redux.sync.add.s32 r, r, -1; }");
  const LoadedCase loaded = Input::from_file(file).load({.grid = "1", .block = "32"});
  EXPECT_THAT(simulate(*loaded.workload(), load_model("v100")).notes, Contains(HasSubstr("lacks redux.sync")));
}

}  // namespace
}  // namespace warpcast
