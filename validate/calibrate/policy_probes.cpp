// What L1 keeps, and how much of it the driver leaves.
#include "traces/support/format.hpp"
#include "validate/calibrate/probes.hpp"

namespace warpcast::calibration {
namespace {

Probe walk_of(unsigned threads, unsigned size_kib, std::uint32_t carveout_percent) {
  const std::vector<std::string> arguments = {"u32[1024]", text_of("u32[{}]", 256 * size_kib), std::to_string(size_kib),
                                              "n"};
  return {{"plain_walk", "1", threads, arguments, 0, carveout_percent},
          {2, 18},
          static_cast<double>(size_kib),
          "step",
          {{2, 8}}};
}

// Beside the most shared memory, every pooled L1 has about 30 KiB.
void add_edges(const Device& device, ProbeList& list) {
  list.add_curve("l1_edge", "KiB", {18, 20, 22, 24, 26, 28, 30}, [](unsigned x) { return walk_of(32, x, 100); });
  const auto most_shared = static_cast<unsigned>(device.attribute("max_shared_memory_per_multiprocessor") / 1024);
  const auto short_of_pool = [&](unsigned x) { return std::clamp(most_shared + 28, x + 8, 1024U) - x; };
  const std::string axis = "KiB short of the pool";
  for (const unsigned threads : {32U, 1024U})
    list.add_curve(text_of("l1_whole_{}", threads), axis, {8, 16, 24, 32, 40},
                   [&](unsigned x) { return walk_of(threads, short_of_pool(x), 0); });
}

}  // namespace

void add_policy_probes(const Device& device, ProbeList& list) {
  add_edges(device, list);
  list.add("read_back",
           {{"read_back", "1", 32, {"u32[32*n+32]", "0", "n"}}, {128, 1152}, 1, "step", {{32, 96}}, CacheState::warm});
  list.add("local_stores", flood("local_stores", {"u32[1024]", "0", "n"}, 8));
  list.add("many_misses",
           {{"many_misses", "1", 1024, {"u32[1]", "u32[32768*n]", "n"}}, {2, 34}, 1024, "load", {{2, 8}}});
}

}  // namespace warpcast::calibration
