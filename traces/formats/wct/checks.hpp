// A checksum shows that a .wct is as it was written, not that it makes sense. The simulator trusts what passes here.
#pragma once

#include <memory>
#include <vector>

#include "traces/formats/wct/layout.hpp"

namespace warpcast::wct {

// Each throws through `place`.
void check_launch(const LaunchRecord& launch, const ByteReader& place);

class CheckedProgram {
 public:
  CheckedProgram(Program program, const ByteReader& place);

  [[nodiscard]] const Program& program() const { return program_; }
  void check(const WarpTrace& chunk, const LaunchInfo& launch, const ByteReader& place) const;

 private:
  [[nodiscard]] bool is_sound(const Access& access, const WarpTrace& chunk, const LaunchInfo& launch) const;

  Program program_;
  std::vector<std::vector<Unit>> traced_;  // each segment's instructions that take an Access
};

}  // namespace warpcast::wct
