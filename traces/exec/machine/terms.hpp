// What a thread's registers hold, as expressions in static single assignment. Terms are simplified as they are made.
#pragma once

#include <array>
#include <deque>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "traces/exec/graph/graph.hpp"
#include "traces/exec/ops/warp_ops.hpp"

namespace warpcast::exec::machine {

using Id = std::uint32_t;

struct Term {
  enum class Kind : std::uint8_t {
    constant,
    parameter,  // at the offset `immediate`
    bank_word,  // of __constant__ data, likewise
    special,    // Mode::variant is the Special
    vector,
    function,
    phi,       // a wide one stands for the two in `in`
    result,    // of the effect that `immediate` numbers
    variable,  // written by several effects
  };

  Kind kind = Kind::constant;
  Width width = Width::word;
  VectorOp op = VectorOp::move;
  Mode mode;
  LaneFunction function = nullptr;
  Wide immediate = 0;
  Origins origins = 0;
  std::array<Id, 4> in{none, none, none, none};
  std::uint32_t block = 0;            // that computes it
  std::uint8_t varies = launch_bank;  // Bank bits

  [[nodiscard]] bool is(VectorOp wanted) const { return kind == Kind::vector && op == wanted; }
};

// A predicate, and the value that it has.
struct Fact {
  Id term = none;
  bool holds = true;
};

// The adder negates by inverting and adding one, so a negated zero carries.
struct Addend {
  Id value = none;
  bool negated = false;
};
using Addends = std::array<Addend, 3>;

class Terms {
 public:
  Terms();

  [[nodiscard]] const Term& operator[](Id id) const { return terms_[id]; }
  [[nodiscard]] Id size() const { return static_cast<Id>(terms_.size()); }
  [[nodiscard]] std::optional<Wide> value_of(Id id) const;
  // False for a constant that is part of a pointer.
  [[nodiscard]] bool equals(Id id, Wide value) const;

  Id constant(Wide value, Width width = Width::word, Origins origins = 0);
  Id truth(bool value) { return constant(value ? 1 : 0, Width::predicate); }
  Id parameter(Word offset, Width width);
  Id bank_word(Word offset);
  Id special(Special which, std::uint8_t varies, Wide immediate = 0);
  Id vector(VectorOp op, Type type, Id a, Id b = none, Id c = none);
  Id function(LaneFunction compute, const Mode& mode, Width result, std::initializer_list<Id> inputs);
  // A term that equals no other.
  Id fresh(Term::Kind kind, Width width, Wide immediate = 0);

  // Of unsigned words, wide numbers or predicates, as the first operand is.
  Id apply(VectorOp op, Id a, Id b) { return vector(op, type_of(a), a, b); }
  Id with(VectorOp op, Id a, Wide number);
  Id inverse(Id a);
  Id negative(Id a) { return apply(VectorOp::subtract, constant(0, terms_[a].width), a); }
  Id select(Id which, Id yes, Id no) { return vector(VectorOp::select, type_of(yes), yes, no, which); }
  Id bit(Id predicate) { return select(predicate, constant(1), constant(0)); }
  Id nonzero(Id a) { return inverse(with(VectorOp::equal, a, 0)); }
  Id look_up(std::uint8_t table, std::array<Id, 3> inputs);
  // `outcomes` is a set of Outcome.
  Id compare(unsigned outcomes, const Mode& mode, Id a, Id b);

  // Without any negation round its term.
  [[nodiscard]] Fact fact(Id predicate, bool holds = true) const;
  // What the value is in the threads for which the facts hold.
  [[nodiscard]] Id given(Id value, std::span<const Fact> facts) const;

  // Pairs of registers.
  Id low(Id wide);
  Id high(Id wide);
  Id pair(Id low, Id high);
  Id sum(Addends addends);
  // Whether the sum, with `incoming` added, carries at least once, and at least twice.
  std::array<Id, 2> carries(const Addends& addends, Id incoming, bool both);
  // The upper half of a sum whose lower half gave these carries.
  Id upper_sum(std::array<Id, 3> highs, Id first, Id second);
  Id upper_shifted_left(Id low, Id high, Id count);
  // Goes on from the comparison of the lower halves.
  Id upper_compare(unsigned outcomes, Type type, Id a, Id b, Id lower);

  // A phi's value from each predecessor of its block; `none` where it has none.
  std::vector<Id>& incoming(Id phi);

  std::uint32_t block = 0;  // where new terms are computed

 private:
  using Key = std::array<Wide, 8>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };

  [[nodiscard]] Type type_of(Id id) const;
  [[nodiscard]] std::optional<bool> decided(Id predicate, Fact known, unsigned depth) const;
  [[nodiscard]] int affinity(Id low, Id high) const;
  Id intern(Term term);
  Id folded(const Term& term);
  Id simplified(const Term& term);
  Id simplified_arithmetic(const Term& term);
  Id simplified_logic(const Term& term);
  Id simplified_choice(const Term& term);
  Id fused(Id low, Id high);
  Id wide_sum(const Term& carry, std::array<Id, 3> highs);
  void remember(Id low, Id high, Id wide);

  std::deque<Term> terms_;
  std::unordered_map<Key, Id, KeyHash> known_;
  std::map<std::pair<Id, Id>, Id> pairs_;
  std::unordered_map<Id, std::pair<Id, Id>> halves_;
  std::unordered_map<Id, std::vector<Id>> incoming_;
  unsigned pairing_depth_ = 0;
};

}  // namespace warpcast::exec::machine
