#include "traces/language/formula.hpp"

#include <algorithm>
#include <type_traits>

#include "traces/support/format.hpp"

namespace warpcast::launch {
namespace {

bool is_random(const Node& node) {
  return node.kind == Node::Kind::call && node.name == "random" && node.operands.size() == 1;
}

bool varies(const Node& node) {
  return (node.kind == Node::Kind::name && node.name == "i") || is_random(node) ||
         std::ranges::any_of(node.operands, varies);
}

// a && b is a ? b != 0 : 0, so that b's faults count only where C would compute it.
Node as_choice(const Node& node) {
  const Node truth = make_operation(Operator::not_equal, {node.operands[1], {.value = std::int64_t{0}}}, node.place);
  const Node fixed{.value = std::int64_t{node.op == Operator::either}};
  const bool both = node.op == Operator::both;
  return {.kind = Node::Kind::choice, .operands = {node.operands[0], both ? truth : fixed, both ? fixed : truth}};
}

template <Operator op, class Number>
void compute_all(Number* left, const Number* right, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) left[i] = compute(op, left[i], right[i]);
}

}  // namespace

Formula::Formula(const Node& node, const Scope& scope, RandomStream stream)
    : op_(node.op), stream_(stream), place_(node.place) {
  const auto cast =
      node.kind == Node::Kind::call && node.operands.size() == 1 ? element_named(node.name) : std::nullopt;
  if (node.kind == Node::Kind::operation && (op_ == Operator::both || op_ == Operator::either)) {
    *this = Formula(as_choice(node), scope, stream);
  } else if (node.kind == Node::Kind::name && node.name == "i") {
    kind_ = Kind::index;
  } else if (varies(node) &&
             (node.kind == Node::Kind::operation || node.kind == Node::Kind::choice || cast || is_random(node))) {
    kind_ = cast                              ? Kind::cast
            : is_random(node)                 ? Kind::random
            : node.kind == Node::Kind::choice ? Kind::choice
                                              : Kind::operation;
    for (const Node& operand : node.operands) operands_.emplace_back(operand, scope, stream);
    real_operands_ = operands_.back().real_ || operands_[kind_ == Kind::choice ? 1 : 0].real_;
    if (real_operands_ && (kind_ == Kind::random || (kind_ == Kind::operation && needs_integers(op_))))
      throw InputError{place_, "this needs whole numbers", "round them with floor or ceil"};
    real_operands_ = real_operands_ || (kind_ == Kind::operation && gives_real(op_));
    real_ = cast ? is_floating(cast->type) : real_operands_ && !(kind_ == Kind::operation && gives_integer(op_));
  } else {
    constant_ = number_of(node, scope);
    real_ = real_operands_ = std::holds_alternative<double>(constant_);
  }
}

void Formula::write(ScalarType type, std::uint64_t first, std::size_t count, std::byte* out) const {
  Numbers<bool> wanted;
  wanted.fill(true);
  const auto write_as = [&](auto numbers) {
    run({first, count, wanted.data()}, numbers);
    store_scalars(type, numbers.data(), count, out);
  };
  real_ ? write_as(Numbers<double>{}) : write_as(Numbers<std::int64_t>{});
}

template <class Number>
void Formula::run(const Batch& batch, Numbers<Number>& out) const {
  if (real_operands_ == std::is_floating_point_v<Number> && real_ == real_operands_) return run_own(batch, out);
  if (real_operands_) {
    Numbers<double> own;
    run_own(batch, own);
    for (std::size_t i = 0; i < batch.count; ++i)
      out[i] = real_ && std::is_floating_point_v<Number> ? static_cast<Number>(own[i])
                                                         : static_cast<Number>(truncated(own[i]));
  } else {
    Numbers<std::int64_t> own;
    run_own(batch, own);
    for (std::size_t i = 0; i < batch.count; ++i) out[i] = static_cast<Number>(own[i]);
  }
}

template <class Number>
void Formula::run_own(const Batch& batch, Numbers<Number>& out) const {
  switch (kind_) {
    case Kind::constant: std::fill_n(out.begin(), batch.count, std::get<Number>(constant_)); return;
    case Kind::index:
      for (std::size_t i = 0; i < batch.count; ++i) out[i] = static_cast<Number>(batch.first + i);
      return;
    case Kind::random:
      operands_[0].run(batch, out);
      for (std::size_t i = 0; i < batch.count; ++i)
        out[i] =
            out[i] < 1 ? 0 : static_cast<Number>(stream_.draw(batch.first + i) % static_cast<std::uint64_t>(out[i]));
      return;
    case Kind::cast: return operands_[0].run(batch, out);
    case Kind::choice: return run_choice(batch, out);
    case Kind::operation: return run_operation(batch, out);
  }
}

template <class Number>
void Formula::run_choice(const Batch& batch, Numbers<Number>& out) const {
  Numbers<double> condition;
  Numbers<bool> wanted;
  Numbers<Number> otherwise;
  operands_[0].run(batch, condition);
  for (const bool taken : {true, false}) {
    for (std::size_t i = 0; i < batch.count; ++i) wanted[i] = batch.wanted[i] && (condition[i] != 0) == taken;
    operands_[taken ? 1 : 2].run({batch.first, batch.count, wanted.data()}, taken ? out : otherwise);
  }
  for (std::size_t i = 0; i < batch.count; ++i) out[i] = condition[i] != 0 ? out[i] : otherwise[i];
}

template <class Number>
void Formula::run_operation(const Batch& batch, Numbers<Number>& out) const {
  Numbers<Number> right{};
  operands_[0].run(batch, out);
  if (operands_.size() > 1) operands_[1].run(batch, right);
  for (std::size_t i = 0; std::is_integral_v<Number> && divides(op_) && i < batch.count; ++i) {
    if (right[i] != 0) continue;
    if (batch.wanted[i])
      throw InputError{place_, text_of("this divides by zero at i = {}", batch.first + i), "guard it with ?:"};
    right[i] = 1;
  }
  // The commonest get a loop of their own, with no switch inside.
  switch (op_) {
    case Operator::add: return compute_all<Operator::add>(out.data(), right.data(), batch.count);
    case Operator::subtract: return compute_all<Operator::subtract>(out.data(), right.data(), batch.count);
    case Operator::multiply: return compute_all<Operator::multiply>(out.data(), right.data(), batch.count);
    default:
      for (std::size_t i = 0; i < batch.count; ++i) out[i] = compute(op_, out[i], right[i]);
  }
}

}  // namespace warpcast::launch
