// Copies and fills. Each is brought to the most general form: a box between two pitched memories.
#include <cstring>

#include "cli/cudart/runtime.hpp"

namespace warpcast::cudart {
namespace {

// Where a box starts, and how far apart its rows and slices lie.
struct Side {
  const live::Allocation* allocation = nullptr;
  std::byte* start = nullptr;
  std::size_t pitch = 0, slice = 0;

  [[nodiscard]] std::byte* row(std::size_t y, std::size_t z) const { return start + y * pitch + z * slice; }
  [[nodiscard]] bool on_device() const { return allocation != nullptr && !allocation->in_host_memory(); }
};

bool is_empty(const Extent& box) { return box.width == 0 || box.height == 0 || box.depth == 0; }

Side side_of(Runtime& runtime, const PitchedPointer& pointer, const Position& at, const Extent& box) {
  const bool one_row = box.height == 1 && box.depth == 1;
  require(one_row || at.width + box.width <= pointer.pitch, Status::invalid_pitch);
  require(pointer.start != nullptr && (box.depth == 1 || at.height + box.height <= pointer.height));
  const std::size_t slice = pointer.pitch * pointer.height;
  const Address first = address_of(pointer.start) + at.width + at.height * pointer.pitch + at.depth * slice;
  const __uint128_t reach =
      box.width + __uint128_t{box.height - 1} * pointer.pitch + __uint128_t{box.depth - 1} * slice;
  const live::Allocation* found = runtime.memory().holding(first);
  const bool fits = found != nullptr && first - found->address + reach <= found->data.size();
  if (fits) return {found, &found->data[first - found->address], pointer.pitch, slice};
  require(found == nullptr && (first < live::DeviceMemory::first_address || first >= live::DeviceMemory::end_address));
  return {nullptr, static_cast<std::byte*>(pointer_to(first)), pointer.pitch, slice};
}

PitchedPointer rows_of(const Array& array) {
  const Image& image = array.texture.image;
  return {pointer_to(array.memory->address), std::size_t{image.width} * image.texel_bytes, image.width,
          std::max<std::size_t>(array.extent.height, 1)};
}

// An array counts texels where other memory counts bytes.
CopyDescription without_arrays(Runtime& runtime, CopyDescription copy) {
  std::size_t texel_bytes = 1;
  const auto convert = [&](const void* handle, PitchedPointer& pointer, Position& at) {
    if (handle == nullptr) return;
    const Array& array = runtime.arrays.at(handle);
    pointer = rows_of(array);
    at.width *= texel_bytes = array.texture.image.texel_bytes;
    require(at.width + copy.extent.width * texel_bytes <= pointer.pitch);
  };
  convert(std::exchange(copy.from_array, nullptr), copy.from, copy.from_position);
  convert(std::exchange(copy.to_array, nullptr), copy.to, copy.to_position);
  copy.extent.width *= texel_bytes;
  return copy;
}

std::pair<Side, Side> sides_of(Runtime& runtime, const CopyDescription& copy) {
  using enum Direction;
  const Side to = side_of(runtime, copy.to, copy.to_position, copy.extent),
             from = side_of(runtime, copy.from, copy.from_position, copy.extent);
  require(to.allocation != nullptr || (copy.direction != host_to_device && copy.direction != device_to_device));
  require(from.allocation != nullptr || (copy.direction != device_to_host && copy.direction != device_to_device));
  return {to, from};
}

double run_copy(Runtime& runtime, const CopyDescription& copy) {
  const auto [to, from] = sides_of(runtime, copy);
  const Extent& box = copy.extent;
  for (std::size_t z = 0; z < box.depth; ++z)
    for (std::size_t y = 0; y < box.height; ++y) std::memmove(to.row(y, z), from.row(y, z), box.width);
  return runtime.profiler.copy(to.allocation, from.allocation, box.width * box.height * box.depth);
}

Side filled_side(Runtime& runtime, const FillDescription& fill) {
  const Side side = side_of(runtime, {fill.start, fill.pitch}, {}, {fill.width * fill.element_bytes, fill.height, 1});
  require(side.allocation != nullptr);
  return side;
}

double run_fill(Runtime& runtime, const FillDescription& fill) {
  const Side side = filled_side(runtime, fill);
  const std::size_t bytes = fill.width * fill.element_bytes;
  for (std::size_t y = 0; y < fill.height; ++y) {
    std::memset(side.row(y, 0), static_cast<int>(fill.value), bytes);
    for (std::size_t x = 0; fill.element_bytes > 1 && x < bytes; x += fill.element_bytes)
      std::memcpy(side.row(y, 0) + x, &fill.value, fill.element_bytes);
  }
  return runtime.profiler.fill(*side.allocation, bytes * fill.height);
}

// With no stream, the host waits for the copy.
using Queue = std::optional<const void*>;

Status copy_made_by(Queue stream, const std::function<CopyDescription(Runtime&)>& describe) {
  return serve([&](Runtime& runtime) {
    runtime.submit(stream.value_or(nullptr), copy_work(runtime, describe(runtime)));
    if (!stream) runtime.wait_for(runtime.timeline.stream(nullptr).end);
  });
}

Status copy_box(Queue stream, const CopyDescription& copy) {
  return copy_made_by(stream, [&](Runtime&) { return copy; });
}

CopyDescription flat_copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, Extent box,
                          Direction direction) {
  return {.from = {const_cast<void*>(from), from_pitch}, .to = {to, to_pitch}, .extent = box, .direction = direction};
}

void* within_symbol(Runtime& runtime, const void* symbol, std::size_t offset, std::size_t bytes) {
  const live::Allocation& variable = runtime.variable(symbol);
  require(offset <= variable.data.size() && bytes <= variable.data.size() - offset);
  return pointer_to(variable.address + offset);
}

// `x` and `width` count bytes. A copy of no stated width may run on over the ends of rows.
PitchedPointer within_array(Runtime& runtime, const void* array, std::size_t x, std::size_t y, std::size_t width = 0) {
  PitchedPointer rows = rows_of(runtime.arrays.at(array));
  require(x + width <= rows.pitch && y < rows.height);
  rows.start = pointer_to(address_of(rows.start) + x + y * rows.pitch);
  return rows;
}

Status to_symbol(Queue stream, const void* symbol, const void* from, std::size_t bytes, std::size_t offset,
                 Direction direction) {
  return copy_made_by(stream, [&](Runtime& runtime) {
    require(direction != Direction::device_to_host && direction != Direction::host_to_host, Status::invalid_direction);
    return linear_copy(within_symbol(runtime, symbol, offset, bytes), from, bytes, direction);
  });
}

Status from_symbol(Queue stream, void* to, const void* symbol, std::size_t bytes, std::size_t offset,
                   Direction direction) {
  return copy_made_by(stream, [&](Runtime& runtime) {
    require(direction != Direction::host_to_device && direction != Direction::host_to_host, Status::invalid_direction);
    return linear_copy(to, within_symbol(runtime, symbol, offset, bytes), bytes, direction);
  });
}

Status to_array(Queue stream, const void* array, Position at, const void* from, std::size_t pitch, Extent box,
                Direction direction) {
  return copy_made_by(stream, [&](Runtime& runtime) {
    const PitchedPointer to = within_array(runtime, array, at.width, at.height, pitch != 0 ? box.width : 0);
    return flat_copy(to.start, to.pitch, from, pitch, box, direction);
  });
}

Status from_array(Queue stream, void* to, std::size_t pitch, const void* array, Position at, Extent box,
                  Direction direction) {
  return copy_made_by(stream, [&](Runtime& runtime) {
    const PitchedPointer from = within_array(runtime, array, at.width, at.height, pitch != 0 ? box.width : 0);
    return flat_copy(to, pitch, from.start, from.pitch, box, direction);
  });
}

}  // namespace

CopyDescription linear_copy(void* to, const void* from, std::size_t bytes, Direction direction) {
  return flat_copy(to, bytes, from, bytes, {bytes, 1, 1}, direction);
}

Work copy_work(Runtime& runtime, const CopyDescription& given_copy) {
  require(given_copy.direction >= Direction::host_to_host && given_copy.direction <= Direction::inferred,
          Status::invalid_direction);
  const CopyDescription copy = without_arrays(runtime, given_copy);
  if (is_empty(copy.extent)) return {};
  const auto [to, from] = sides_of(runtime, copy);
  const Engine crossing = to.on_device() ? Engine::upload : Engine::download,
               staying = to.on_device() ? Engine::kernels : Engine::none;
  return {to.on_device() != from.on_device() ? crossing : staying,
          [&runtime, copy](double) { return run_copy(runtime, copy); }};
}

Work fill_work(Runtime& runtime, const FillDescription& fill) {
  require(fill.element_bytes == 1 || fill.element_bytes == 2 || fill.element_bytes == 4);
  if (fill.width == 0 || fill.height == 0) return {};
  filled_side(runtime, fill);
  return {Engine::kernels, [&runtime, fill](double) { return run_fill(runtime, fill); }};
}

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
using Size = std::size_t;

WARPCAST_CUDA(cudaMemcpy, void* to, const void* from, Size bytes, Direction direction) {
  return copy_box({}, linear_copy(to, from, bytes, direction));
}

WARPCAST_CUDA(cudaMemcpyAsync, void* to, const void* from, Size bytes, Direction direction, const void* stream) {
  return copy_box(stream, linear_copy(to, from, bytes, direction));
}

WARPCAST_CUDA(cudaMemcpy2D, void* to, Size to_pitch, const void* from, Size from_pitch, Size width, Size height,
              Direction direction) {
  return copy_box({}, flat_copy(to, to_pitch, from, from_pitch, {width, height, 1}, direction));
}

WARPCAST_CUDA(cudaMemcpy2DAsync, void* to, Size to_pitch, const void* from, Size from_pitch, Size width, Size height,
              Direction direction, const void* stream) {
  return copy_box(stream, flat_copy(to, to_pitch, from, from_pitch, {width, height, 1}, direction));
}

WARPCAST_CUDA(cudaMemcpy3D, const CopyDescription* copy) {
  return copy_made_by({}, [&](Runtime&) { return given(copy); });
}

WARPCAST_CUDA(cudaMemcpy3DAsync, const CopyDescription* copy, const void* stream) {
  return copy_made_by(stream, [&](Runtime&) { return given(copy); });
}

WARPCAST_CUDA(cudaMemcpyToSymbol, const void* symbol, const void* from, Size bytes, Size offset, Direction direction) {
  return to_symbol({}, symbol, from, bytes, offset, direction);
}

WARPCAST_CUDA(cudaMemcpyToSymbolAsync, const void* symbol, const void* from, Size bytes, Size offset,
              Direction direction, const void* stream) {
  return to_symbol(stream, symbol, from, bytes, offset, direction);
}

WARPCAST_CUDA(cudaMemcpyFromSymbol, void* to, const void* symbol, Size bytes, Size offset, Direction direction) {
  return from_symbol({}, to, symbol, bytes, offset, direction);
}

WARPCAST_CUDA(cudaMemcpyFromSymbolAsync, void* to, const void* symbol, Size bytes, Size offset, Direction direction,
              const void* stream) {
  return from_symbol(stream, to, symbol, bytes, offset, direction);
}

WARPCAST_CUDA(cudaMemcpyToArray, const void* array, Size x, Size y, const void* from, Size bytes, Direction direction) {
  return to_array({}, array, {x, y}, from, 0, {bytes, 1, 1}, direction);
}

WARPCAST_CUDA(cudaMemcpy2DToArray, const void* array, Size x, Size y, const void* from, Size pitch, Size width,
              Size height, Direction direction) {
  return to_array({}, array, {x, y}, from, pitch, {width, height, 1}, direction);
}

WARPCAST_CUDA(cudaMemcpy2DToArrayAsync, const void* array, Size x, Size y, const void* from, Size pitch, Size width,
              Size height, Direction direction, const void* stream) {
  return to_array(stream, array, {x, y}, from, pitch, {width, height, 1}, direction);
}

WARPCAST_CUDA(cudaMemcpyFromArray, void* to, const void* array, Size x, Size y, Size bytes, Direction direction) {
  return from_array({}, to, 0, array, {x, y}, {bytes, 1, 1}, direction);
}

WARPCAST_CUDA(cudaMemcpy2DFromArray, void* to, Size pitch, const void* array, Size x, Size y, Size width, Size height,
              Direction direction) {
  return from_array({}, to, pitch, array, {x, y}, {width, height, 1}, direction);
}

WARPCAST_CUDA(cudaMemcpy2DFromArrayAsync, void* to, Size pitch, const void* array, Size x, Size y, Size width,
              Size height, Direction direction, const void* stream) {
  return from_array(stream, to, pitch, array, {x, y}, {width, height, 1}, direction);
}

WARPCAST_CUDA(cudaMemcpy2DArrayToArray, const void* to, Size to_x, Size to_y, const void* from, Size from_x,
              Size from_y, Size width, Size height, Direction direction) {
  return copy_made_by({}, [&](Runtime& runtime) {
    return CopyDescription{.from = within_array(runtime, from, from_x, from_y, width),
                           .to = within_array(runtime, to, to_x, to_y, width),
                           .extent = {width, height, 1},
                           .direction = direction};
  });
}

WARPCAST_CUDA(cudaMemset2DAsync, void* start, Size pitch, unsigned value, Size width, Size height, const void* stream) {
  return serve([&](Runtime& runtime) {
    runtime.submit(stream, fill_work(runtime, {start, pitch, value, 1, width, height}));
  });
}

WARPCAST_CUDA(cudaMemset2D, void* start, Size pitch, unsigned value, Size width, Size height) {
  return cudaMemset2DAsync(start, pitch, value, width, height, nullptr);
}

WARPCAST_CUDA(cudaMemsetAsync, void* start, unsigned value, Size bytes, const void* stream) {
  return cudaMemset2DAsync(start, bytes, value, bytes, 1, stream);
}

WARPCAST_CUDA(cudaMemset, void* start, unsigned value, Size bytes) {
  return cudaMemsetAsync(start, value, bytes, nullptr);
}

WARPCAST_CUDA(cudaMemset3DAsync, PitchedPointer memory, unsigned value, Extent box, const void* stream) {
  const bool whole_slices = box.height == memory.height;
  Status status = Status::success;
  for (Size z = 0; status == Status::success && z < (whole_slices ? 1 : box.depth); ++z)
    status = cudaMemset2DAsync(pointer_to(address_of(memory.start) + z * memory.pitch * memory.height), memory.pitch,
                               value, box.width, box.height * (whole_slices ? box.depth : 1), stream);
  return status;
}

WARPCAST_CUDA(cudaMemset3D, PitchedPointer memory, unsigned value, Extent box) {
  return cudaMemset3DAsync(memory, value, box, nullptr);
}

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
