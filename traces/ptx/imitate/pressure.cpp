#include "traces/ptx/imitate/pressure.hpp"

#include <algorithm>
#include <unordered_map>

namespace warpcast::ptx {

std::vector<std::uint8_t> register_sizes(const Code& code) {
  std::vector<std::uint8_t> sizes(code.registers.size());
  for (const Block& block : code.blocks)
    for (const Node& node : block.nodes)
      for (const Instruction& instruction : node.machine)
        for (const Register r : instruction.writes)
          if (instruction.unit != Unit::uniform && instruction.unit != Unit::parameter && !code.is_predicate(r))
            sizes[r] = static_cast<std::uint8_t>((code.registers[r].bytes + 3) / 4);
  return sizes;
}

Pressure::Pressure(const std::vector<Item>& items, const std::vector<std::uint8_t>& sizes,
                   const std::vector<Register>& live_in, const std::vector<Register>& live_out)
    : flows_(items.size()) {
  std::unordered_map<Register, std::uint32_t> current;
  std::vector<std::uint32_t> writers;
  const auto write = [&](Register r, std::uint32_t item) {
    if (sizes[r] == 0) return;
    current[r] = static_cast<std::uint32_t>(values_.size());
    values_.push_back({sizes[r]});
    writers.push_back(item);
  };
  for (const Register r : live_in) write(r, no_index);
  for (std::uint32_t n = 0; n < items.size(); ++n) {
    if (items[n].instruction == nullptr) continue;
    for (const Register r : items[n].instruction->reads) {
      if (const auto value = current.find(r); value != current.end()) {
        ++values_[value->second].readers;
        flows_[n].reads.push_back(value->second);
      }
    }
    for (const Register r : items[n].instruction->writes) write(r, n);
  }
  for (const Register r : live_out)
    if (const auto value = current.find(r); value != current.end()) ++values_[value->second].readers;
  for (std::size_t n = 0; n < values_.size(); ++n)
    if (values_[n].readers != 0) (writers[n] == no_index ? now_ : flows_[writers[n]].written) += values_[n].size;
  peak_ = now_;
}

int Pressure::growth(std::uint32_t item) const {
  int change = flows_[item].written;
  for (const std::uint32_t value : flows_[item].reads) change -= values_[value].readers == 1 ? values_[value].size : 0;
  return change;
}

void Pressure::issue(std::uint32_t item) {
  now_ += growth(item);
  for (const std::uint32_t value : flows_[item].reads) --values_[value].readers;
  peak_ = std::max(peak_, now_);
}

}  // namespace warpcast::ptx
