// Keeps ptxas from dropping a load whose value nothing uses, and makes bare statements wait for bare loads.
//
// Such values are folded into one register, the carry. Bare stores write it, `flops` works on it, and in the end it
// decides whether a performance-monitor event fires: an effect that ptxas must keep, and that touches no memory and
// takes no branch.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/sketch/code.hpp"
#include "traces/sketch/sketch.hpp"

namespace warpcast::sketch {

// The registers that one instruction adds to.
[[nodiscard]] constexpr std::size_t accumulators_of(Pipe pipe) { return pipe == Pipe::tensor ? 4 : 1; }

class Keeper {
 public:
  struct Body {
    std::vector<Operand> watched, awaited;
  };

  // `zero` holds a 0 that ptxas cannot see.
  Keeper(Code& code, const Operand& zero);

  // A loaded word that an expression may or may not use.
  void watch(const Operand& word) { bodies_.back().watched.push_back(word); }
  // A loaded word that the next store, `flops` or `sync` waits for.
  void await(const Operand& word);
  void fold_awaited();

  // What a bare store writes: never 0, so that it can raise a flag.
  [[nodiscard]] Operand stored_word();
  // `count` fused multiply-adds in a row, of which the first read `inputs`.
  void work(std::int64_t count, Pipe pipe, const std::vector<Operand>& inputs);
  // The same values again, from multiply-adds that follow all earlier work.
  [[nodiscard]] std::vector<Operand> renew(std::vector<Operand> values, Pipe pipe);
  // Nothing after this starts before the bare loads are done.
  void settle();

  void open() { bodies_.emplace_back(); }
  [[nodiscard]] Body suspend();
  void resume(Body body) { bodies_.push_back(std::move(body)); }
  // Returns the words that are still awaited, which the caller must pass on.
  [[nodiscard]] std::vector<Operand> close();
  void close_folding();
  void finish();

 private:
  void fold(const Operand& word);
  void await_unused();
  // a * b + sums
  [[nodiscard]] std::vector<Operand> multiply_add(Pipe pipe, const Operand& a, const Operand& b,
                                                  const std::vector<Operand>& sums);
  [[nodiscard]] Operand widened(const Operand& word, Pipe pipe);
  [[nodiscard]] Operand disguised(const Operand& value, std::int64_t number);

  Code& code_;
  Operand zero_, carry_;
  std::vector<Body> bodies_;
  bool unsettled_ = false;
};

}  // namespace warpcast::sketch
