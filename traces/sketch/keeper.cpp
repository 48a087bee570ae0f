#include "traces/sketch/keeper.hpp"

#include <utility>

#include "traces/support/format.hpp"

namespace warpcast::sketch {
namespace {

const char* type_of(Pipe pipe) { return pipe == Pipe::f64 ? "f64" : pipe == Pipe::f16 ? "f16x2" : "f32"; }

}  // namespace

Keeper::Keeper(Code& code, const Operand& zero)
    : code_(code), zero_(zero), carry_(code.fresh(Width::word)), bodies_(1) {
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

std::vector<Operand> Keeper::multiply_add(Pipe pipe, const Operand& a, const Operand& b,
                                          const std::vector<Operand>& sums) {
  std::vector<Operand> results;
  while (results.size() < sums.size()) results.push_back(code_.fresh(pipe == Pipe::f64 ? Width::wide : Width::word));
  if (pipe != Pipe::tensor) {
    code_.assign(text_of("fma.rn.{}", type_of(pipe)), results[0], {a, b, sums[0]});
    return results;
  }
  std::vector<Operand> reads = sums;
  reads.insert(reads.end(), {a, b});
  code_.emit(text_of("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {}, {}, {}, {};", bundle_text(results).text,
                     bundle_text({a, a, a, a}).text, bundle_text({b, b}).text, bundle_text(sums).text),
             reads, results);
  return results;
}

Operand Keeper::widened(const Operand& word, Pipe pipe) {
  if (pipe != Pipe::f64) return word;
  const Operand wide = code_.fresh(Width::wide);
  code_.assign("mov.b64", wide, {word, word});
  return wide;
}

void Keeper::work(std::int64_t count, Pipe pipe, const std::vector<Operand>& inputs) {
  fold_awaited();
  // Four chains keep a lone warp issuing, as the independent work of a real kernel would. Additions join them.
  const std::size_t chains = count >= (pipe == Pipe::tensor ? 4 : 16) ? 4 : 1;
  const std::int64_t joins = pipe == Pipe::tensor ? 0 : static_cast<std::int64_t>(chains) - 1;
  std::vector values(chains, std::vector(accumulators_of(pipe), widened(carry_, pipe)));
  for (std::size_t done = 0; static_cast<std::int64_t>(done) < count - joins; ++done) {
    std::vector<Operand>& sums = values[done % chains];
    Operand factor{text_of("0{}BF{}{}", pipe == Pipe::f64 ? 'd' : 'f', done % chains,
                           pipe == Pipe::f64 ? "0000000000000" : "00000")};
    if (pipe >= Pipe::f16) factor = code_.compute("mov.b32", Width::word, {factor});
    const Operand& first = done < inputs.size() ? inputs[done] : pipe == Pipe::tensor ? carry_ : sums[0];
    sums = multiply_add(pipe, first, factor, sums);
  }
  Operand result = values[0][0];
  for (std::size_t chain = 1; chain < chains; ++chain) {
    const Operand before = std::exchange(result, code_.fresh(code_.facts(result.id).width));
    code_.assign(text_of("add.rn.{}", type_of(pipe)), result, {before, values[chain][0]});
  }
  code_.assign(pipe == Pipe::f64 ? "cvt.u32.u64" : "mov.b32", carry_, {result});
  unsettled_ = true;
}

// The same value, which ptxas must take for another.
Operand Keeper::disguised(const Operand& value, std::int64_t number) {
  const Width width = code_.facts(value.id).width;
  const Operand result = code_.fresh(width);
  code_.assign(width == Width::wide ? "mad.wide.u32" : "mad.lo.u32", result, {zero_, Operand::literal(number), value});
  return result;
}

std::vector<Operand> Keeper::renew(std::vector<Operand> values, Pipe pipe) {
  fold_awaited();
  const Operand word = code_.fresh(Width::word);
  code_.assign("and.b32", word, {carry_, zero_});
  const Operand nothing = widened(word, pipe);
  std::unordered_set<RegisterId> seen;
  for (Operand& value : values)
    if (!seen.insert(value.id).second) value = disguised(value, &value - values.data() + 1);
  std::vector<Operand> results;
  const auto each = static_cast<std::ptrdiff_t>(accumulators_of(pipe));
  for (auto first = values.begin(); first != values.end(); first += each) {
    for (const Operand& result : multiply_add(pipe, nothing, nothing, {first, first + each})) {
      Facts& facts = code_.facts(result.id);
      facts.loops = code_.open_loops();
      facts.per_thread = facts.loaded = facts.unforeseen = true;
      watch(result);
      results.push_back(result);
    }
  }
  return results;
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
    if (!used.contains(word.id))
      await(code_.facts(word.id).width == Width::wide ? code_.compute("cvt.u32.u64", Width::word, {word}) : word);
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
