// A sketch as PTX that both the executor and a real GPU run with every access kept.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "traces/ptx/parse/module.hpp"
#include "traces/sketch/code.hpp"
#include "traces/sketch/layout.hpp"

namespace warpcast::sketch {

// What the launch must pass for one parameter of the kernel.
struct Slot {
  enum class Kind : std::uint8_t { zero, value, pointer, texture, surface };

  Kind kind = Kind::zero;
  std::size_t array = 0;
  std::string name;  // of a value
  unsigned bytes = 8;
};

struct CompiledSketch {
  std::string kernel, ptx;
  std::vector<Slot> slots;
  std::uint32_t dynamic_shared_bytes = 0;
  decltype(ptx::Module::sketched) accesses;
};

// The values that differ between the launches which share the code. They are passed as parameters.
using Spread = std::map<std::string, Range, std::less<>>;

// `origin` is the sketch's file. Throws InputError with the line and column.
[[nodiscard]] CompiledSketch compile(const Sketch& sketch, const Layout& layout, const Spread& spread,
                                     const std::string& origin);

}  // namespace warpcast::sketch
