#include "traces/exec/launch_run.hpp"

#include <algorithm>

#include "traces/exec/decode/names.hpp"
#include "traces/exec/ops/warp_ops.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

// What cooperative groups keep in the shared memory that the driver reserves for each block. Occupancy counts it there.
constexpr Word group_scratch_bytes = 288;

void add_regions(std::vector<Region>& regions, const std::vector<ptx::Variable>& variables,
                 const std::vector<std::uint32_t>& offsets, std::uint32_t dynamic_bytes) {
  for (std::size_t n = 0; n < variables.size(); ++n) {
    const ptx::Variable& variable = variables[n];
    if (offsets[n] == ptx::no_index || variable.space == ptx::StateSpace::param ||
        variable.space == ptx::StateSpace::global)
      continue;
    const bool shared = variable.space == ptx::StateSpace::shared;
    regions.push_back({variable_name(variable.name),
                       shared                                     ? Space::shared
                       : variable.space == ptx::StateSpace::local ? Space::local
                                                                  : Space::constant,
                       offsets[n], shared && variable.external ? dynamic_bytes : variable.bytes});
  }
}

}  // namespace

LaunchRun::LaunchRun(Plan& plan, std::size_t step, BlockPool& pool, Audit* audit)
    : plan_(plan),
      step_(plan.steps[step]),
      launch_(std::get<Launch>(plan.work.steps[step])),
      kernel_(*step_.binding->kernel),
      info_(describe_launch(plan, step)) {
  const ptx::LoweredKernel& lowered = kernel_.lowered;
  Memory& memory = plan.objects.memory;
  state_.place = launch_.place;
  state_.name = function_name(launch_.kernel);
  state_.outline = &lowered;
  state_.checks = &kernel_.graph.checks;
  state_.info = &info_;
  state_.textures = &plan.work.textures;
  state_.memory = &memory;
  state_.audit = audit;
  state_.limits = plan.options.limits;
  const Wide shared = launch_.shared_bytes == 0 ? lowered.static_shared_bytes
                                                : Wide{lowered.dynamic_shared_offset} + launch_.shared_bytes;
  Word shared_end = state_.own_shared_bytes = static_cast<Word>(std::min<Wide>(shared, 1 << 30));
  if (kernel_.graph.uses_reserved_shared) {
    shared_end = state_.reserved_shared_offset() + group_scratch_bytes;
    info_.regions.push_back({"reserved", Space::shared, state_.reserved_shared_offset(), group_scratch_bytes});
  }
  state_.area_bytes = {0, shared_end, kernel_.graph.frame_bytes, lowered.constant_bytes, kernel_.graph.parameter_bytes};
  state_.grid_workspace = launch_.cooperative ? memory[plan.objects.workspace].address : 0;
  for (const auto& [variable, buffer] : step_.symbols) memory.assign(memory[variable], memory[buffer]);
  state_.parameters = plan.parameters_of(kernel_, launch_);
  set_constants();

  instance_.emplace(kernel_.code_of(*step_.run), state_, pool, plan.isa);
  if (step_.ordered) {
    std::unique_ptr<FixedSchedule> fixed = in_fixed_order(*instance_);
    fixed_ = fixed.get();
    schedule_ = std::move(fixed);
  } else {
    schedule_ = info_.cluster_size() == 1 ? on_demand(*instance_) : by_cluster(*instance_);
  }
}

LaunchInfo describe_launch(const Plan& plan, std::size_t step) {
  const Launch& launch = std::get<Launch>(plan.work.steps[step]);
  const ptx::LoweredKernel& lowered = plan.steps[step].binding->kernel->lowered;
  LaunchInfo info{.kernel = launch.kernel,
                  .grid = launch.grid,
                  .block = launch.block,
                  .registers = lowered.registers,
                  .registers_estimated = !launch.resources && lowered.program->architecture.empty(),
                  .static_shared_bytes = lowered.static_shared_bytes,
                  .dynamic_shared_bytes = launch.shared_bytes,
                  .local_bytes = lowered.local_bytes,
                  .barriers = lowered.barriers,
                  .carveout_percent = launch.carveout_percent,
                  .cooperative = launch.cooperative,
                  .regions = plan.objects.regions(),
                  .cluster = launch.cluster};
  for (const Texture& texture : plan.work.textures) info.images.push_back(texture.image);
  add_regions(info.regions, launch.module->variables, lowered.module_variable_offsets, launch.shared_bytes);
  add_regions(info.regions, lowered.function.variables, lowered.variable_offsets, launch.shared_bytes);
  return info;
}

void LaunchRun::set_constants() {
  const auto reads_them = [&](Variant* variant) {
    return variant != nullptr && (kernel_.code_of(*variant).moves_data_in & origin::of(origin::constant)) != 0;
  };
  if (!reads_them(step_.run) && !reads_them(step_.effects) && !kernel_.graph.prints) return;
  Memory& memory = plan_.objects.memory;
  state_.constants = kernel_.graph.constants;
  state_.constants.resize(kernel_.lowered.constant_bytes + widest_access);
  const std::vector<Object>& objects = plan_.objects.of(*launch_.module).objects;
  for (std::size_t n = 0; n < objects.size(); ++n)
    if (launch_.module->variables[n].space == ptx::StateSpace::constant &&
        kernel_.lowered.module_variable_offsets[n] != ptx::no_index)
      memory.read(memory[objects[n]], 0,
                  {state_.constants.data() + kernel_.lowered.module_variable_offsets[n], memory[objects[n]].bytes});
}

void LaunchRun::complete() {
  if (fixed_ != nullptr && (step_.needed || state_.audit != nullptr)) fixed_->complete();
  if (step_.effects == nullptr) return;
  state_.instructions = 0;
  const Instance effects(kernel_.code_of(*step_.effects), state_, instance_->pool, plan_.isa);
  in_fixed_order(effects)->complete();
}

std::vector<std::string> LaunchRun::notes() const {
  std::vector<std::string> notes = kernel_.lowered.notes;
  for (const Object buffer : step_.unfilled) {
    notes.push_back(
        text_of("The unfilled buffer '{}' decides a branch or an address, and was taken as all zeros; give it real "
                "data, such as =random(N) or =@file.npy.",
                plan_.work.buffers[buffer].name));
  }
  if (kernel_.graph.prints)
    notes.emplace_back("The cost of printf itself is left out; it prints only under 'warpcast run'.");
  if (reads_clock_or_place(kernel_, step_.run->liveness))
    notes.emplace_back(
        "A clock or %smid decides a branch or an address; clocks here count instructions, and blocks go round 128 SMs "
        "in order.");
  return notes;
}

bool reads_clock_or_place(const Kernel& kernel, const Liveness& liveness) {
  for (std::size_t n = 0; n < kernel.graph.nodes.size(); ++n) {
    const MicroOp& op = kernel.graph.nodes[n].op;
    const auto which = static_cast<Special>(op.mode.variant);
    if (op.run == read_special && (which == Special::clock || which == Special::multiprocessor) && liveness.live[n])
      return true;
  }
  return false;
}

}  // namespace warpcast::exec
