#include "traces/live/idle_launches.hpp"

namespace warpcast::live {
namespace {

// After so many changes the launch is taken for a step of an iteration, whose memory is not worth comparing.
constexpr unsigned most_changes = 4;
constexpr std::size_t most_histories = 4096;

std::string arguments_of(const Launch& launch) {
  std::string bytes(reinterpret_cast<const char*>(&launch.grid), sizeof launch.grid);
  for (const Argument& argument : launch.arguments)
    bytes.append(reinterpret_cast<const char*>(argument.bytes.data()), argument.bytes.size());
  return bytes;
}

std::string state_of(const Device& device, const KernelLaunch& launch, Reach reach) {
  const Snapshot snapshot = take_snapshot(device, launch, reach);
  LaunchUse everything{.buffers = {snapshot.origins.size(), {{.steers = true}}}};
  for (const Argument& argument : launch.arguments) everything.steering_bytes.emplace_back(argument.bytes.size(), true);
  return arguments_of(launch) + snapshot.fingerprint(everything);
}

}  // namespace

bool IdleLaunches::compute(Device& device, const KernelLaunch& launch, Reach reach,
                           const std::function<void(std::string_view)>& print) {
  if (by_arguments_.size() == most_histories) by_arguments_.clear();
  const auto [found, fresh] = by_arguments_.try_emplace(std::hash<std::string>{}(arguments_of(launch)));
  History& history = found->second;
  const std::string before = fresh || history.changes == most_changes ? "" : state_of(device, launch, reach);
  if (!before.empty() && before == history.idle_state) return false;
  bool printed = false;
  device.compute(launch, [&](std::string_view text) {
    printed = true;
    print(text);
  });
  if (before.empty()) return true;
  if (!printed && before == state_of(device, launch, reach))
    history.idle_state = before;
  else
    ++history.changes;
  return true;
}

}  // namespace warpcast::live
