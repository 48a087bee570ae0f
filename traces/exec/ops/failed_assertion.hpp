// Unlike a fault, a failed assert is something that a program goes on after.
#pragma once

#include <stdexcept>

namespace warpcast {

// what() has a line for each thread of the first warp that failed, as CUDA prints them.
class FailedAssertion : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpcast
