// What the reference solution makes of one case, with the teacher's data and with other data.
#pragma once

#include <optional>

#include "traces/case/case.hpp"
#include "validate/grade/assignment.hpp"

namespace warpcast::grading {

class Answer {
 public:
  // `seed` chooses the other data. Throws InputError if the answer cannot tell a solution from none.
  Answer(const Assignment& assignment, Case reference, std::uint64_t seed, const Limits& limits);

  // Why the solution's results are not the reference's. Throws InputError if it faults.
  [[nodiscard]] std::optional<std::string> fault_of(const Case& solution) const;
  // The solution with the data of the last trial, which its author has never seen.
  [[nodiscard]] Case with_hidden_data(const Case& solution) const { return with_data(solution, trials_.back()); }

 private:
  using Bytes = std::vector<std::byte>;
  struct Trial {
    Case work;
    std::vector<Bytes> expected;  // by buffer; empty for one that is no output
  };

  // The solution's buffer for each of the reference's.
  [[nodiscard]] std::vector<std::optional<std::size_t>> matching(const Case& solution) const;
  [[nodiscard]] Case with_data(Case solution, const Trial& trial) const;
  [[nodiscard]] std::optional<std::string> fault_in(const Case& solution, const Trial& trial) const;
  [[nodiscard]] bool is_output(const Buffer& buffer) const;
  // Returns whether the reference changed an output.
  bool add_trial(Case work);

  const Assignment& assignment_;
  Limits limits_;
  std::vector<bool> is_input_;  // by buffer: the reference never writes it
  std::vector<Trial> trials_;
};

}  // namespace warpcast::grading
