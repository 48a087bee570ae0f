#include "traces/launch/build_kernel.hpp"

#include <algorithm>
#include <utility>

#include "traces/launch/kernels.hpp"
#include "traces/launch/suitability.hpp"
#include "traces/support/format.hpp"

namespace warpcast::launch {
namespace {

BuiltKernel find_built(const Sources& sources, const SourceFile& source, const toolkit::CompileRequest& request,
                       Text name) {
  const std::shared_ptr<const Built> built = sources.build(source, request);
  if (!built->compiled.instance.empty()) name.text = built->compiled.instance;
  return {built, &find_kernel(built->compiled.module, name), built->notes};
}

// For a second try, after which it is the first one's error that should be told.
std::optional<BuiltKernel> try_built(const Sources& sources, const SourceFile& source,
                                     const toolkit::CompileRequest& request, const Text& name) {
  try {
    return find_built(sources, source, request, name);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// A template over a lambda or a local type cannot be instantiated from outside, but the source may do that itself.
BuiltKernel find_instance(const Sources& sources, const SourceFile& source, toolkit::CompileRequest request,
                          const Text& name) try {
  return find_built(sources, source, request, name);
} catch (const InputError&) {
  if (std::exchange(request.instance, "").empty()) throw;
  if (auto found = try_built(sources, source, request, name)) return std::move(*found);
  throw;
}

// CUDA's headers hide what an architecture lacks, so nvcc's error seldom names it. The code for a newer one does.
BuiltKernel find_for_gpu(const Sources& sources, const SourceFile& source, toolkit::CompileRequest request,
                         const Text& name) try {
  return find_instance(sources, source, request, name);
} catch (const InputError& error) {
  const toolkit::Architecture newer = toolkit::default_architecture;
  if (source.language != Language::cuda || request.arch || !request.gpu || request.gpu->number >= newer.number) throw;
  request.arch = newer;
  std::optional<BuiltKernel> found = try_built(sources, source, request, name);
  if (!found) throw;
  check_instructions(*found->built, *found->function, *request.gpu);
  if (request.gpu->number >= first_strict_architecture) throw;
  found->notes.push_back(text_of("the source is compiled for {}, since it fails for the oldest target ({}: {})",
                                 newer.name(), error.place().text(), error.cause()));
  return std::move(*found);
}

}  // namespace

BuiltKernel build_kernel(const Sources& sources, const SourceFile& source, const toolkit::CompileRequest& request,
                         const Text& name) {
  BuiltKernel kernel = find_for_gpu(sources, source, request, name);
  if (request.gpu)
    std::ranges::move(check_instructions(*kernel.built, *kernel.function, *request.gpu),
                      std::back_inserter(kernel.notes));
  return kernel;
}

}  // namespace warpcast::launch
