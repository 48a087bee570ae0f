// The types of CUDA 13's runtime API, as far as we serve it. They are declared here so that building needs no toolkit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "traces/record/trace.hpp"

namespace warpcast::cudart {

// NOLINTBEGIN(performance-enum-size): the API passes each as an int

enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_configuration = 9,
  invalid_pitch = 12,
  invalid_symbol = 13,
  invalid_channels = 20,
  invalid_direction = 21,
  invalid_filter = 26,
  invalid_norm = 27,
  missing_configuration = 52,
  invalid_function = 98,
  invalid_device = 101,
  invalid_handle = 400,
  illegal_state = 401,
  out_of_resources = 701,
  assertion = 710,
  already_registered = 712,
  not_registered = 713,
  cooperative_too_large = 720,
  not_supported = 801,
  capture_unsupported = 900,
  capture_invalidated = 901,
  capture_merge = 902,
  capture_unmatched = 903,
  capture_unjoined = 904,
  captured_event = 907,
  update_failure = 910,
  invalid_cluster = 912,
};

enum class Direction : int { host_to_host, host_to_device, device_to_host, device_to_device, inferred };

struct Extent {
  std::size_t width = 0, height = 0, depth = 0;
};
using Position = Extent;

struct PitchedPointer {
  void* start = nullptr;
  std::size_t pitch = 0, width = 0, height = 0;
};

struct Channels {
  enum Kind : int { signed_integer, unsigned_integer, floating };

  // With no defaults, since a function of C returns it.
  std::array<int, 4> bits;
  Kind kind;
};

struct CopyDescription {
  const void* from_array = nullptr;
  Position from_position;
  PitchedPointer from;
  const void* to_array = nullptr;
  Position to_position;
  PitchedPointer to;
  Extent extent;
  Direction direction = Direction::inferred;
};

struct FillDescription {
  void* start = nullptr;
  std::size_t pitch = 0;
  unsigned value = 0, element_bytes = 1;
  std::size_t width = 0, height = 1;
};

struct Resource {
  enum Kind : int { array, mipmapped, linear, pitched };

  Kind kind = array;
  void* start = nullptr;  // or the array
  Channels channels{};
  std::size_t width = 0;  // in bytes, if linear
  std::size_t height = 0, pitch = 0;
  std::array<int, 18> reserved{};
  unsigned flags = 0;
};

struct Sampling {
  enum Mode : int { wrap, clamp, mirror, border };

  std::array<Mode, 3> modes{};
  int filtered = 0, read_float = 0, srgb = 0;
  std::array<float, 4> border_colour{};
  int normalized = 0;
  std::array<int, 7> of_mipmaps{};
};

struct PointerAttributes {
  enum Kind : int { unregistered, host, device, managed };

  Kind kind = unregistered;
  int ordinal = 0;
  const void *on_device = nullptr, *on_host = nullptr;
  std::array<long, 8> reserved{};
};

struct FunctionAttributes {
  std::size_t shared_bytes = 0, constant_bytes = 0, local_bytes = 0;
  int max_threads = 0, registers = 0, ptx_version = 0, binary_version = 0, caches_in_l1 = 0;
  int max_dynamic_shared = 0, carveout = -1, needs_cluster = 0;
  Dim3 cluster{0, 0, 0};
  int cluster_policy = 0, large_clusters = 0;
  std::array<int, 16> reserved{};
};

struct LaunchAttribute {
  enum Id : int { cooperative = 2, cluster = 4, carveout = 14 };

  Id id = cooperative;
  alignas(8) std::array<unsigned, 16> value{};
};

struct LaunchConfiguration {
  Dim3 grid, block;
  std::size_t shared_bytes = 0;
  const void* stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

struct KernelNode {
  const void* function = nullptr;
  Dim3 grid, block;
  unsigned shared_bytes = 0;
  void **arguments = nullptr, **extra = nullptr;
};

struct HostNode {
  void (*function)(void*) = nullptr;
  void* data = nullptr;
};

struct FatBinaryWrapper {
  int magic = 0, version = 0;
  const void* data = nullptr;
};

// NOLINTEND(performance-enum-size)

}  // namespace warpcast::cudart

// Begins the definition of a function of the API. A program that is built with a default stream for each thread asks
// for it under one of the two other names.
#define WARPCAST_CUDA(name, ...)                                    \
  extern "C" Status name(__VA_ARGS__);                              \
  extern "C" [[gnu::alias(#name)]] Status name##_ptsz(__VA_ARGS__); \
  extern "C" [[gnu::alias(#name)]] Status name##_ptds(__VA_ARGS__); \
  extern "C" Status name(__VA_ARGS__)
