#include "sim/schedule/tensor_rate.hpp"

#include <algorithm>

#include "traces/record/trace.hpp"

namespace warpcast {
namespace {

struct TensorFormat {
  std::string_view name;
  unsigned bits;
};

// In the order of TensorType.
constexpr TensorFormat tensor_formats[] = {{"f16", 16}, {"bf16", 16}, {"tf32", 32}, {"f32", 32}, {"f64", 64},
                                           {"f8", 8},   {"i8", 8},    {"i4", 4},    {"b1", 1},   {"i32", 32}};

double macs_a_cycle(const Instruction& product, const GpuModel& gpu) {
  const TensorSpec& rates = gpu.tensor;
  const double base = gpu.issue.tensor_macs;
  const bool half_sums = product.tensor_sum == TensorType::f16;
  switch (product.tensor_input) {
    case TensorType::f16: return half_sums ? base * rates.f16_sum_f16 : base;
    case TensorType::bf16: return base * rates.bf16;
    case TensorType::tf32: return base * rates.tf32;
    case TensorType::f8: return base * (half_sums ? rates.f8_sum_f16 : rates.f8);
    case TensorType::i8: return base * rates.i8;
    case TensorType::i4: return base * rates.i4;
    case TensorType::b1: return base * rates.b1;
    case TensorType::f64: return base > 0 ? rates.f64_macs : 0;
    default: return 0;
  }
}

}  // namespace

double multiply_adds(const Instruction& product) {
  return 16.0 * product.amount / tensor_formats[static_cast<int>(product.tensor_input)].bits;
}

TensorCost tensor_cost(const Instruction& product, const GpuModel& gpu) {
  const IssueSpec& issue = gpu.issue;
  if (product.queue == Queue::products && gpu.warpgroup.present)
    return {Unit::tensor, std::max(product.amount / gpu.warpgroup.macs, gpu.warpgroup.least_interval), true,
            product.amount / gpu.warpgroup.macs};
  const double macs = multiply_adds(product);
  const bool doubles = product.tensor_input == TensorType::f64;
  if (const double rate = macs_a_cycle(product, gpu); rate > 0)
    return {Unit::tensor, std::max(macs / rate, doubles ? gpu.tensor.f64_interval : 0), true,
            gpu.warpgroup.present && !doubles ? macs / rate * issue.tensor_macs / gpu.warpgroup.macs : macs / rate};
  if (doubles) return {Unit::fp64, macs / warp_size * issue.fp64_interval, false};
  if (issue.tensor_macs <= 0) return {Unit::fma, macs / warp_size * issue.fma_interval, false};
  return {Unit::tensor, product.amount / issue.tensor_macs, false};
}

std::string_view tensor_type_name(TensorType type) { return tensor_formats[static_cast<int>(type)].name; }

}  // namespace warpcast
