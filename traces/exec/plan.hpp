// What each step of a case must really compute, worked out backwards from its last step.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "traces/exec/executor.hpp"
#include "traces/exec/graph/code.hpp"
#include "traces/exec/graph/pruning.hpp"
#include "traces/exec/objects.hpp"
#include "traces/exec/translations.hpp"
#include "traces/ptx/normalise/lowered.hpp"

namespace warpcast::exec {

// A kernel's code for one purpose, laid out when it is first run.
struct Variant {
  Purpose purpose = Purpose::trace;
  const Aliases* aliases = nullptr;
  Liveness liveness;
  std::unique_ptr<const Code> code;
};

// Decoded once for all the launches of a case.
struct Kernel {
  const ptx::LoweredKernel& lowered;
  Graph graph;
  Flow flow;
  std::map<std::tuple<Aliases, Origins, Purpose>, Variant> variants;
  std::map<std::vector<Fate>, Kernel*> pruned;  // the same without the code that some launches never reach

  Variant& variant(const Aliases& aliases, Origins wanted, Purpose purpose);
  const Code& code_of(Variant& variant) const;
};

// A kernel with its pointers leading to certain objects.
struct Binding {
  Kernel *kernel = nullptr, *whole = nullptr;  // the first lacks the code that its launches never reach
  std::array<std::vector<Object>, origin_count> objects;
  Aliases aliases;
};

struct StepPlan {
  Binding* binding = nullptr;
  Variant* run = nullptr;
  // Where blocks are independent but a later step needs what they store, this runs afterwards, over the whole grid.
  // So the traced run stores nothing, and may be sampled and spread over threads.
  Variant* effects = nullptr;
  bool ordered = false;                                   // a live load reads what the launch writes
  bool needed = false;                                    // a later step needs what this one writes
  std::vector<std::pair<Object, std::uint32_t>> symbols;  // the live ones, with their buffers
  std::vector<Object> unfilled;                           // buffers that steer with zeros that nobody chose
};

class Plan {
 public:
  Plan(const Case& own_work, ExecutorOptions own_options, Purpose purpose);

  // The contents of the parameter space.
  [[nodiscard]] std::vector<std::byte> parameters_of(const Kernel& kernel, const Launch& launch) const;

  const Case& work;
  const ExecutorOptions options;
  const Isa isa;
  Objects objects;
  std::vector<StepPlan> steps;
  std::vector<bool> steers, written;  // by object

 private:
  Kernel decode_ptx(const Launch& launch);
  Kernel decode_machine_code(const Launch& launch);
  Kernel decode(const Launch& launch);
  Kernel decode_once(const KernelKey& key, const Launch& launch);
  Kernel& kernel_of(const Launch& launch);
  Kernel& reached_part(Kernel& whole, const Launch& launch);
  Binding& bind(const Launch& launch);
  void resolve_loaded_pointers();
  void plan_launch(const Launch& launch, StepPlan& step, Purpose purpose);
  void follow_writes();

  Patterns patterns_;
  std::deque<ptx::LoweredKernel> lowered_;
  std::vector<std::shared_ptr<const KeptKernel>> borrowed_;
  std::map<KernelKey, Kernel> kernels_;
  std::deque<Kernel> pruned_;
  std::map<std::pair<const Kernel*, std::vector<Object>>, Binding> bindings_;
};

}  // namespace warpcast::exec
