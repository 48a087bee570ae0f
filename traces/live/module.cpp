#include "traces/live/module.hpp"

#include <algorithm>
#include <cstring>

#include "traces/exec/in_place.hpp"
#include "traces/launch/suitability.hpp"
#include "traces/live/fat_binary.hpp"
#include "traces/ptx/normalise/call_graph.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast::live {
namespace {

using toolkit::Architecture;

template <class Suits>
const CodeImage* nearest_image(const std::vector<CodeImage>& images, Architecture gpu, Suits suits) {
  std::vector<Architecture> targets;
  for (const CodeImage& image : images)
    if (suits(image)) targets.push_back(image.target);
  if (targets.empty()) return nullptr;
  const Architecture best = toolkit::nearest_target(targets, gpu);
  return &*std::ranges::find_if(images, [&](const CodeImage& image) { return suits(image) && image.target == best; });
}

launch::SourceFile file_of(const CodeImage& image, const std::string& origin) {
  // A linked image names all its sources.
  const std::string_view source = image.source.substr(0, image.source.find(' '));
  std::filesystem::path name = std::filesystem::path(source.empty() ? origin : source).filename();
  name.replace_extension(image.is_ptx ? ".ptx" : ".cubin");
  return {name, image.is_ptx ? launch::Language::ptx : launch::Language::cubin, image.unpacked(origin)};
}

}  // namespace

bool calls_through_pointer(const ptx::Module& module, const ptx::Function& kernel) {
  const ptx::CallGraph calls(module, static_cast<std::uint32_t>(&kernel - module.functions.data()));
  const auto is_indirect = [](const ptx::Statement& statement) {
    const ptx::Operand* callee = statement.opcode == "call" ? ptx::Call(statement).callee : nullptr;
    return callee != nullptr && callee->form == ptx::Operand::Form::reg;
  };
  return std::ranges::any_of(calls.reachable(), [&](std::uint32_t index) {
    return std::ranges::any_of(module.functions[index].body, is_indirect);
  });
}

ModuleSource choose_code(std::string_view fat_binary, Architecture gpu, CodeChoice code, const std::string& origin) {
  const std::vector<CodeImage> images = images_in(fat_binary, origin);
  const CodeImage* cubin = code == CodeChoice::ptx ? nullptr : nearest_image(images, gpu, [&](const CodeImage& image) {
    return !image.is_ptx && gpu.loads(image.target);
  });
  // PTX for another architecture may be other code altogether.
  const CodeImage* ptx = nearest_image(images, gpu, [&](const CodeImage& image) {
    return image.is_ptx && (cubin == nullptr || image.target.number == cubin->target.number);
  });
  if (ptx == nullptr && cubin == nullptr) cubin = nearest_image(images, gpu, [](const CodeImage&) { return true; });
  if (ptx == nullptr && cubin == nullptr)
    throw InputError({origin}, "it holds neither PTX nor machine code", "link it without -dlto");
  if (ptx == nullptr) return {file_of(*cubin, origin), nullptr, cubin->target};
  if (cubin == nullptr) return {file_of(*ptx, origin), nullptr, gpu};
  return {file_of(*ptx, origin), std::make_shared<const std::string>(cubin->unpacked(origin)), cubin->target};
}

bool ModuleVariable::changed() const {
  const auto is_set = [](std::byte byte) { return byte != std::byte{}; };
  return !std::ranges::equal(first_contents, memory->data.first(first_contents.size())) ||
         std::ranges::any_of(memory->data.subspan(first_contents.size()), is_set);
}

Module::Module(ModuleSource source, Architecture gpu, CodeChoice code, DeviceMemory& memory,
               const std::set<std::string>& managed)
    : source_(std::move(source)),
      gpu_(gpu),
      needs_machine_code_(code == CodeChoice::sass || source_.file.language == launch::Language::cubin),
      built_(launch::Sources(source_.file, {})
                 .build(source_.file, {.gpu = gpu, .machine_code = code != CodeChoice::ptx, .cubin = source_.cubin})) {
  if (needs_machine_code_) built_->machine.require();
  add_variables(memory, managed);
}

void Module::add_variables(DeviceMemory& memory, const std::set<std::string>& managed) {
  Case work;
  Launch launch{.module = {built_, &code()}};
  for (const ptx::Variable& variable : code().variables) {
    if (variable.space != ptx::StateSpace::global && variable.space != ptx::StateSpace::constant) continue;
    Allocation* made =
        memory.allocate(managed.contains(variable.name) ? MemoryKind::managed : MemoryKind::device, variable.bytes);
    if (made == nullptr)
      throw InputError({code().origin}, text_of("there is no room for '{}'", readable_name(variable.name)),
                       "make it smaller");
    made->variable = readable_name(variable.name);
    launch.symbols.push_back({variable.name, static_cast<std::uint32_t>(work.buffers.size())});
    work.buffers.push_back({.bytes = variable.bytes, .address = made->address, .storage = made->data.data()});
    variables_.push_back({variable.name, made});
  }
  work.steps.emplace_back(std::move(launch));
  std::vector<std::vector<std::byte>> contents = first_contents_of_symbols(work);
  for (std::size_t n = 0; n < variables_.size(); ++n) {
    variables_[n].first_contents = std::move(contents[n]);
    std::ranges::copy(variables_[n].first_contents, variables_[n].memory->data.begin());
  }
}

void Module::reset_variables() const {
  for (const ModuleVariable& variable : variables_) {
    if (!variable.changed()) continue;
    std::ranges::fill(variable.memory->data, std::byte{});
    std::ranges::copy(variable.first_contents, variable.memory->data.begin());
  }
}

Launch Module::launch_of(const std::string& kernel) const {
  const ptx::Function* function = code().find(kernel);
  if (function == nullptr)
    throw InputError({code().origin},
                     text_of("its code for {} lacks '{}'", source_.target.name(), readable_name(kernel)),
                     "define the kernel whatever __CUDA_ARCH__ is");
  launch::check_instructions(*built_, *function, gpu_);
  Launch launch{.place = {code().origin},
                .module = {built_, &code()},
                .kernel = kernel,
                .machine_code = built_->machine.code,
                .machine_code_required = needs_machine_code_,
                .cluster = function->cluster.value_or(Dim3{})};
  if (const auto found = built_->assembly.kernels.find(kernel); found != built_->assembly.kernels.end())
    launch.resources = found->second;
  // Values are computed from the PTX, so the function pointers in memory are those of the PTX.
  if (calls_through_pointer(code(), *function)) launch.machine_code = nullptr;
  for (std::uint32_t n = 0; n < function->parameter_count; ++n)
    launch.arguments.push_back({std::vector<std::byte>(function->variables[n].bytes)});
  return launch;
}

}  // namespace warpcast::live
