// The part of CUPTI that we use, as of CUDA 12.6. A test checks it against the toolkit's headers where they exist.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "gpu/runtime/shared_library.hpp"

namespace warpcast::gpu::cupti {

// Every call takes one structure, which starts with its own size up to the end of its last field.
struct Header {
  std::size_t size;
  void* reserved;
};

enum Code : int { insufficient_privileges = 35, virtual_insufficient_privileges = 40 };
enum Mode : int { user_range = 2, user_replay = 3 };

// clang-format off
struct Initialize { Header header; };
struct ChipName { Header header; std::size_t device; const char* name; };
struct Availability { Header header; void* context; std::size_t bytes; std::uint8_t* image; };

struct HostInitialize { Header header; int type; const char* chip; const std::uint8_t* availability; void* host; };
struct OnObject { Header header; void* object; };
struct AddMetrics { Header header; void* host; const char** names; std::size_t count; };
struct SizeOfObject { Header header; void* object; std::size_t bytes; };
struct FillImage { Header header; void* object; std::size_t bytes; std::uint8_t* image; };
struct Evaluate {
  Header header; void* host; const std::uint8_t* data; std::size_t data_bytes, range;
  const char** names; std::size_t count; double* values;
};

struct Enable { Header header; void* context; void* profiler; };
struct DataSize {
  Header header; void* profiler; const char** names; std::size_t count, ranges; std::uint32_t nodes; std::size_t bytes;
};
struct Configure {
  static constexpr std::size_t padding = 6;
  Header header; void* profiler; std::size_t config_bytes; const std::uint8_t* config;
  std::size_t data_bytes; std::uint8_t* data; Mode range, replay; std::size_t ranges_per_pass;
  std::uint16_t levels, first_level; std::size_t pass; std::uint16_t target_level;
};
struct PushRange { Header header; void* profiler; const char* name; };
struct Stop {
  static constexpr std::size_t padding = 7;
  Header header; void* profiler; std::size_t pass, target_level; std::uint8_t all_passes_done;
};
struct Decode { Header header; void* object; std::size_t dropped; };
// clang-format on

template <class Parameters>
[[nodiscard]] constexpr std::size_t declared_size() {
  if constexpr (requires { Parameters::padding; }) return sizeof(Parameters) - Parameters::padding;
  return sizeof(Parameters);
}

// Whatever keeps counters from being read is a MissingError, since timing can go on without them.
class Library {
 public:
  Library();

  // Fills in the header, and returns the structure as CUPTI left it.
  template <class Parameters>
  Parameters call(const char* function, Parameters parameters) const {
    if (const int code = attempt(function, parameters); code != 0) fail(function, code);
    return parameters;
  }

  template <class Parameters>
  int attempt(const char* function, Parameters& parameters) const {
    int (*entry)(Parameters*) = nullptr;
    library_.require(entry, function, "it takes the CUPTI of CUDA 12.6 or later");
    parameters.header = {declared_size<Parameters>(), nullptr};
    return entry(&parameters);
  }

  [[nodiscard]] std::string chip(unsigned ordinal) const;

 private:
  [[noreturn]] void fail(const char* function, int code) const;

  SharedLibrary library_;
};

}  // namespace warpcast::gpu::cupti
