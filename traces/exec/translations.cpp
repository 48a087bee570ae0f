#include "traces/exec/translations.hpp"

#include <algorithm>

namespace warpcast::exec {

std::shared_ptr<const KeptKernel> Translations::find(const KernelKey& key, std::span<const Address> places) {
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<const KeptKernel>& kept : kernels_[key]) {
    const auto stays = [&](const NamedOrigin& named) {
      return named.parameter || kept->places[named.index] == places[named.index];
    };
    if (std::ranges::all_of(kept->graph.named_origins, stays)) return kept;
  }
  return nullptr;
}

void Translations::keep(const KernelKey& key, KeptKernel kernel) {
  constexpr std::size_t most_layouts = 8;
  const std::lock_guard lock(mutex_);
  auto& kept = kernels_[key];
  if (kept.size() == most_layouts) kept.erase(kept.begin());
  kept.push_back(std::make_shared<const KeptKernel>(std::move(kernel)));
}

}  // namespace warpcast::exec
