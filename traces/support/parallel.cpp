#include "traces/support/parallel.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace warpcast {

unsigned usable_cores(std::uint64_t bytes_each) {
  cpu_set_t allowed;
  std::uint64_t cores = std::thread::hardware_concurrency();
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = static_cast<unsigned>(CPU_COUNT(&allowed));
  const auto memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes_each != 0) cores = std::min(cores, memory / bytes_each);
  return static_cast<unsigned>(std::max<std::uint64_t>(cores, 1));
}

void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t index)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (std::size_t index = next++; index < count && !failed; index = next++) work(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const std::size_t wanted = std::min<std::size_t>(count, threads == 0 ? usable_cores() : threads);
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < wanted) helpers.emplace_back(drain);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work
  }
  drain();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace warpcast
