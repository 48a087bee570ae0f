// A forked process that does the GPU's work, so that a fault, a hang or a crash costs one job and no more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace warpcast::gpu {

using Message = std::vector<std::string>;

struct Reply {
  Message message;
  std::string error;  // empty if the job returned
};

// Runs in the worker, on that process's own copy of whatever it captures, which lasts from job to job.
using Job = std::function<Message(std::size_t index)>;

// Runs jobs 0 to count - 1 on so many workers, and hands each reply to `done` in this process: in order if there is one
// worker. A job that throws an InputError fails alone; after anything worse its worker is replaced. A MissingError
// ends them all and is thrown again here.
void run_jobs(std::size_t count, unsigned workers, const Job& job,
              const std::function<void(std::size_t index, Reply reply)>& done);

// Within a job: ends the worker, and with it the kernels that it runs, unless destroyed in time.
class Deadline {
 public:
  explicit Deadline(double seconds);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();
};

}  // namespace warpcast::gpu
