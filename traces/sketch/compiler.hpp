// Walks a sketch's statements. Its parts are in expressions.cpp, statements.cpp, held.cpp, flops.cpp, joins.cpp and
// loops.cpp.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "traces/sketch/accesses.hpp"

namespace warpcast::sketch {

// Registers that hold a variable's value where control flow joins.
struct Holder {
  Number::Kind kind = Number::Kind::integer;
  Range range;
  std::size_t lanes = 1;
  bool loaded = false;
  std::vector<Operand> registers;
};

class Compiler {
 public:
  Compiler(const Sketch& sketch, const Layout& layout, const Spread& spread, const std::string& origin);
  [[nodiscard]] CompiledSketch run() &&;

 private:
  struct Variable {
    Numbers value;
    bool counts = false;  // a `for` sets it
  };
  using Statements = std::vector<Statement>;
  using Arm = std::function<std::vector<Numbers>()>;

  Numbers evaluate(const Node& node);
  Number evaluate_number(const Node& node);
  Sum evaluate_integer(const Node& node);
  Numbers evaluate_name(const Node& node);
  Numbers evaluate_operation(const Node& node);
  Numbers evaluate_choice(const Node& condition, const Node& chosen, const Node& otherwise, bool as_truth);
  Numbers evaluate_call(const Node& node);
  Numbers evaluate_atomic(const Node& node, bool wants_old);
  Numbers combine(Operator op, const Numbers& a, const Numbers& b, const Place& place);
  // A vector that goes into something narrower is summed, so that all of it still counts.
  Numbers summed_into(Numbers value, std::size_t lanes, const Place& place);
  // What is only `read` may have real coordinates.
  Item item_of(const Node& node, bool read = false);
  [[nodiscard]] Variable* find_variable(std::string_view name);
  [[noreturn]] void undefined(const Node& node) const;

  void run_block(const Statements& statements);
  void show(const Statements* statements) {
    if (shown_.insert(statements).second) shown_order_.push_back(statements);
  }
  void run_statement(const Statement& statement);
  void declare(const Statement& statement, Variable variable);
  void assign(const Statement& statement);
  void choose(const Statement& statement);
  void show_unreached(const Statement& owner, const Statements& statements, const std::function<void()>& run);
  void spend(const Place& place);
  // Runs the first arm where the predicate holds and the second elsewhere, and joins their values.
  std::vector<Numbers> branch(const Operand& predicate, const Arm& first, const Arm& second);
  [[nodiscard]] std::vector<std::string> assigned_in(const Statement& statement);
  [[nodiscard]] std::vector<Numbers> values_of(const std::vector<std::string>& names);
  void set_values(const std::vector<std::string>& names, std::vector<Numbers> values);

  void hold(const Statement& statement);
  // The variables of a register array, if it is in scope.
  [[nodiscard]] std::vector<std::string> elements_of(const HeldArray& array);
  [[nodiscard]] static Numbers first_value(const HeldArray& array, std::uint64_t index);
  [[nodiscard]] Numbers converted(const Numbers& value, launch::Element element);
  [[nodiscard]] Sum held_index(const Node& node);
  [[nodiscard]] Variable& held_element(const Node& node);
  [[nodiscard]] Numbers look_up(const HeldArray& table, const Sum& index);
  Numbers evaluate_held(const Node& node);
  void assign_held(const Statement& statement);
  // Whether an index of a table or a register array follows the loop's turns.
  [[nodiscard]] bool must_unroll(const Statement& loop, std::int64_t turns);

  void work(const Statement& statement);
  void work_in_runs(const Statement& statement, const Sum& total);
  [[nodiscard]] std::vector<std::string> worked_on(Pipe pipe);
  void renew(const std::vector<Number*>& elements, std::int64_t count, Pipe pipe);

  [[nodiscard]] Holder holder_for(const Numbers& value);
  bool widen(Holder& holder, const Numbers& value);
  void allocate(Holder& holder);
  void move_into(const std::vector<Holder>& holders, const std::vector<Numbers>& values);
  [[nodiscard]] Numbers held_by(const Holder& holder);
  void watch(const Holder& holder);

  struct Count;
  struct Loop;
  // How a turn ends: with a predicate for going on, unless it always does, and perhaps a counter's next value.
  struct TurnEnd {
    Operand again, counter, next;
  };
  using Turn = std::function<TurnEnd(const std::string& exit)>;
  void count(const Statement& statement);
  void count_exactly(Count& count, std::int64_t turns);
  void count_at_run_time(Count& count);
  [[nodiscard]] Loop counted_loop(const Count& count, const Sum& first, const Sum& end, std::int64_t copies,
                                  bool by_vote);
  [[nodiscard]] Operand goes_on(const Count& count, const Sum& next, const Sum& end, bool by_vote);
  void run_turn(const Count& count, const Sum& value);
  void repeat(const Statement& statement);
  void narrow_by(const Node& condition, const std::vector<std::string>& changing);
  // Writes a loop's body, again with wider registers for as long as a variable outgrows its own.
  [[nodiscard]] Loop write_loop(const Statement& statement, const Turn& turn);
  void keep_loop(Loop loop, const Operand& enters, bool may_unroll);

  const Sketch& sketch_;
  const Layout& layout_;
  Code code_;
  Integers integers_{code_};
  Arithmetic arithmetic_{code_, integers_};
  KernelFrame frame_;
  Keeper keeper_;
  Accesses accesses_;

  std::map<std::string, std::size_t, std::less<>> arrays_;
  std::map<std::string, const HeldArray*, std::less<>> held_;
  std::vector<std::map<std::string, Variable, std::less<>>> scopes_;
  std::map<std::pair<const Statement*, std::string>, Holder> widened_;  // what earlier attempts at a loop learned
  std::vector<const Statements*> shown_order_;
  std::set<const Statements*> shown_;   // bodies whose accesses already have their place among the sites
  std::int64_t size_ = 0, effort_ = 0;  // operations kept, and operations ever written
  std::size_t next_renewed_ = 0;
  bool polling_ = false, unreached_ = false;
};

[[nodiscard]] bool has_access(const Node& node);
// These throw InputError.
[[nodiscard]] std::size_t lane_named(std::string_view member, std::size_t lanes, const Place& place);
void require_indices(const Node& subscript, const launch::Shape& shape);
[[nodiscard]] Sum as_index(const Number& number, Arithmetic& arithmetic, const Place& place);
// Whether any of the statements, or any within them, is of one of these kinds.
[[nodiscard]] bool has_kind(const std::vector<Statement>& statements, std::initializer_list<Statement::Kind> kinds);

}  // namespace warpcast::sketch
