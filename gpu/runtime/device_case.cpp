#include "gpu/runtime/device_case.hpp"

#include <algorithm>
#include <cstring>

#include "traces/exec/executor.hpp"
#include "traces/support/format.hpp"

namespace warpcast::gpu {
namespace {

bool has_changed(const Snapshot& snapshot) {
  const DeviceSpan span = snapshot.span();
  const std::uint64_t piece = std::min(span.bytes, std::uint64_t{4} << 20);
  std::vector<std::byte> now(piece), before(piece);
  for (std::uint64_t offset = 0; offset < span.bytes; offset += piece) {
    const std::uint64_t bytes = std::min(piece, span.bytes - offset);
    check(driver().download(now.data(), span.start + offset, bytes), "downloading");
    check(driver().download(before.data(), snapshot.copy() + offset, bytes), "downloading");
    if (std::memcmp(now.data(), before.data(), bytes) != 0) return true;
  }
  return false;
}

// The GPU can run code that the executor refuses.
std::vector<BufferUse> uses_or_worst(const Case& work) {
  try {
    return buffer_uses(work);
  } catch (const InputError&) {
    return std::vector<BufferUse>(work.buffers.size(), {true, true});
  }
}

bool has_array(const Case& work, const Reference& reference) {
  const bool direct = reference.kind == Reference::Kind::buffer;
  const std::uint32_t buffer = direct ? reference.index : work.textures[reference.index].buffer;
  return std::any_of(work.textures.begin(), work.textures.end(), [&](const Texture& texture) {
    return texture.buffer == buffer && texture.image.memory == ImageMemory::array;
  });
}

}  // namespace

DeviceCase::DeviceCase(Context& context, const Case& work) : context_(context), work_(work), memory_(work) {
  for (const auto& step : work.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    launches_.push_back(launch != nullptr ? make_ready(*launch) : ReadyLaunch{});
  }
  for (const Buffer& buffer : work.buffers)
    for (const Reference& reference : buffer.references)
      if (has_array(work, reference)) indirect_.push_back(reference);
}

CachedModule& DeviceCase::module_of(const Launch& launch) {
  std::shared_ptr<CachedModule>& module = modules_[launch.module.get()];
  if (!module) {
    module = context_.module(launch);
    module->reset_variables();
  }
  return *module;
}

DeviceCase::ReadyLaunch DeviceCase::make_ready(const Launch& launch) {
  DeviceModule& code = module_of(launch).code;
  ReadyLaunch ready{&code.kernel(launch.kernel), {}, {}};
  for (const Argument& argument : launch.arguments)
    memory_.resolve(argument.references, ready.arguments.emplace_back(argument.bytes));
  for (const Symbol& symbol : launch.symbols) {
    const std::optional<DeviceSpan> variable = code.variable(symbol.name);
    if (!variable) continue;  // no kernel reads it
    const std::uint64_t bytes = work_.buffers[symbol.buffer].bytes;
    DeviceMemory& contents = symbol_contents_[symbol.buffer];
    if (contents.get() == 0) {
      contents = allocate(bytes, "the symbol " + symbol.name);
      memory_.fill(symbol.buffer, {contents.get(), bytes});
    }
    ready.symbols.push_back({{variable->start, std::min(variable->bytes, bytes)}, contents.get()});
  }
  return ready;
}

unsigned DeviceCase::registers() const {
  unsigned most = 0;
  for (const ReadyLaunch& ready : launches_)
    if (ready.kernel != nullptr) most = std::max(most, ready.kernel->registers());
  return most;
}

std::vector<std::string> DeviceCase::notes() const {
  std::vector<std::string> all;
  for (const auto& entry : modules_)
    if (!entry.second->note.empty()) all.push_back(entry.second->note);
  return all;
}

void DeviceCase::prepare(std::size_t step) {
  const auto* launch = std::get_if<Launch>(&work_.steps[step]);
  if (launch == nullptr) return memory_.prepare(std::get<Copy>(work_.steps[step]));
  launches_[step].kernel->configure(launch->shared_bytes, launch->carveout_percent);
  for (const SymbolValue& symbol : launches_[step].symbols)
    copy_on_device(symbol.contents, symbol.variable.start, symbol.variable.bytes);
  // Textures first: where a launch also has a pointer to the same buffer, it is the pointer that may write.
  for (const Reference::Kind kind : {Reference::Kind::texture, Reference::Kind::buffer}) {
    const auto use = [&](const std::vector<Reference>& references) {
      for (const Reference& reference : references)
        if (reference.kind == kind) memory_.will_use(reference);
    };
    use(indirect_);
    for (const Argument& argument : launch->arguments) use(argument.references);
  }
}

void DeviceCase::issue(std::size_t step) {
  const auto* launch = std::get_if<Launch>(&work_.steps[step]);
  if (launch == nullptr) return memory_.run(std::get<Copy>(work_.steps[step]));
  std::vector<void*> arguments;
  for (std::vector<std::byte>& bytes : launches_[step].arguments) arguments.push_back(bytes.data());
  const int code = launches_[step].kernel->launch(*launch, arguments.data());
  if (code != 0)
    check(code, text_of("launching {} in {} blocks of {} threads", launch->kernel, launch->grid.count(),
                        launch->block.count()));
}

void DeviceCase::resume() {
  for (std::size_t step = 0; step < steps(); ++step) {
    if (step > 0) prepare(step);
    issue(step);
  }
}

void DeviceCase::run() {
  rewind();
  resume();
}

std::vector<DeviceCase::Kept> DeviceCase::steering_inputs() {
  std::vector<Kept> inputs;
  const std::vector<BufferUse> uses = uses_or_worst(work_);
  for (std::uint32_t buffer = 0; buffer < uses.size(); ++buffer)
    if (uses[buffer].steers && uses[buffer].written) inputs.push_back({buffer, Snapshot(memory_.span(buffer))});
  for (const auto& entry : modules_)
    for (const CachedModule::Variable& variable : entry.second->variables)
      if (variable.writable) inputs.push_back({std::nullopt, Snapshot(variable.span)});
  return inputs;
}

void DeviceCase::rehearse() {
  std::vector<Kept> inputs = steering_inputs();
  run();
  synchronize();
  // Putting back what did not change would only disturb a warm L2.
  for (Kept& input : inputs) {
    if (input.buffer) memory_.will_read(*input.buffer);
    if (has_changed(input.first)) kept_.push_back(std::move(input));
  }
}

void DeviceCase::rewind() {
  for (const Kept& input : kept_) {
    input.first.restore();
    if (input.buffer) memory_.was_overwritten(*input.buffer);
  }
  if (steps() > 0) prepare(0);
}

}  // namespace warpcast::gpu
