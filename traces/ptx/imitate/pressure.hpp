// Counts the vector registers that are alive as a block's instructions are issued in any order.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/ptx/imitate/dependences.hpp"

namespace warpcast::ptx {

// How many 32-bit vector registers each value takes.
[[nodiscard]] std::vector<std::uint8_t> register_sizes(const Code& code);

class Pressure {
 public:
  Pressure(const std::vector<Item>& items, const std::vector<std::uint8_t>& sizes, const std::vector<Register>& live_in,
           const std::vector<Register>& live_out);

  [[nodiscard]] int growth(std::uint32_t item) const;
  void issue(std::uint32_t item);

  [[nodiscard]] int now() const { return now_; }
  [[nodiscard]] int peak() const { return peak_; }

 private:
  // What one write leaves in a register.
  struct Value {
    int size = 0;
    std::uint32_t readers = 0;
  };
  struct Flow {
    std::vector<std::uint32_t> reads;
    int written = 0;
  };

  std::vector<Value> values_;
  std::vector<Flow> flows_;  // by item
  int now_ = 0, peak_ = 0;
};

}  // namespace warpcast::ptx
