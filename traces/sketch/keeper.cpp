#include "traces/sketch/keeper.hpp"

#include <utility>

#include "traces/support/format.hpp"

namespace warpcast::sketch {

Keeper::Keeper(Code& code, const Operand& zero) : code_(code), carry_(code.fresh(Width::word)), bodies_(1) {
  code_.assign("mov.b32", carry_, {zero});
}

void Keeper::fold(const Operand& word) {
  code_.assign("xor.b32", carry_, {carry_, word});
  unsettled_ = true;
}

void Keeper::await(const Operand& word) {
  constexpr std::size_t most_in_flight = 16;  // more would cost registers, and so occupancy
  if (bodies_.back().awaited.size() == most_in_flight) fold_awaited();
  bodies_.back().awaited.push_back(word);
}

void Keeper::fold_awaited() {
  for (const Operand& word : std::exchange(bodies_.back().awaited, {})) fold(word);
}

Operand Keeper::stored_word() {
  fold_awaited();
  const Operand word = code_.fresh(Width::word);
  code_.assign("or.b32", word, {carry_, Operand::literal(1)});
  if (bodies_.size() == 1) unsettled_ = false;
  return word;
}

void Keeper::work(std::int64_t count) {
  fold_awaited();
  // Four chains keep a lone warp issuing, as the independent work of a real kernel would.
  const std::size_t chains = count >= 16 ? 4 : 1;
  std::vector<Operand> values(chains, carry_);
  for (std::size_t done = 0; static_cast<std::int64_t>(done + chains - 1) < count; ++done) {
    Operand& value = values[done % chains];
    const Operand next = code_.fresh(Width::word);
    code_.assign("fma.rn.f32", next, {value, {text_of("0fBF{}00000", done % chains)}, value});
    value = next;
  }
  code_.assign("mov.b32", carry_, {values[0]});
  for (std::size_t chain = 1; chain < chains; ++chain) code_.assign("add.rn.f32", carry_, {carry_, values[chain]});
  unsettled_ = true;
}

void Keeper::settle() {
  fold_awaited();
  if (!unsettled_) return;
  const Operand fires = code_.fresh(Width::predicate);
  code_.assign("setp.eq.u32", fires, {carry_, Operand::literal(0x5EED5EED)});
  code_.emit(text_of("@{} pmevent 0;", fires.text), {fires});
  if (bodies_.size() == 1) unsettled_ = false;
}

void Keeper::await_unused() {
  const auto used = bodies_.back().watched.empty() ? std::unordered_set<RegisterId>{} : code_.surely_used();
  for (const Operand& word : std::exchange(bodies_.back().watched, {}))
    if (!used.contains(word.id)) await(word);
}

Keeper::Body Keeper::suspend() {
  Body body = std::move(bodies_.back());
  bodies_.pop_back();
  return body;
}

std::vector<Operand> Keeper::close() {
  await_unused();
  return suspend().awaited;
}

void Keeper::close_folding() {
  for (const Operand& word : close()) fold(word);
}

void Keeper::finish() {
  await_unused();
  settle();
}

}  // namespace warpcast::sketch
