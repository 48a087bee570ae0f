#include "cli/options.hpp"

namespace warpcast::cli {
namespace {

constexpr std::uint64_t most_threads = 1024;

}  // namespace

OptionGroup gpu_group(Repeat gpus) {
  const std::string_view help =
      gpus == Repeat::many ? "A name from 'warpcast gpus' (default h100) or a model file; several with commas, or all"
                           : "A name from 'warpcast gpus' (default h100), or a model file";
  return {"GPU",
          {{"gpu", "NAME", help, gpus},
           {"set", "KEY=VALUE", "Override one value of the model: l2.size=32MiB", Repeat::many}}};
}

GpuChoice gpu_choice(const Arguments& arguments) { return {arguments.values("gpu"), arguments.values("set")}; }

OptionGroup simulation_group() {
  return {"Simulation",
          {{"cache", "cold|warm", "L2 empty at the start (default), or as the same launch left it"},
           {"exact", "", "Time every block; without it one may stand for others that do the same"},
           {"threads", "N", "Host threads (default: all cores); the result never depends on it"}}};
}

unsigned threads_of(const Arguments& arguments) {
  return static_cast<unsigned>(arguments.count("threads", most_threads).value_or(0));
}

Request request_of(const Arguments& arguments, const Monitor& monitor) {
  return {.input = input_options(arguments),
          .gpus = gpu_choice(arguments),
          .cache = arguments.value("cache") == "warm" ? CacheState::warm : CacheState::cold,
          .exact = arguments.has("exact"),
          .threads = threads_of(arguments),
          .monitor = monitor,
          .keeps_cold = arguments.value("cache") == "cold"};
}

}  // namespace warpcast::cli
