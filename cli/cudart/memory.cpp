// Allocating and freeing, and what a pointer is.
#include "cli/cudart/runtime.hpp"

namespace warpcast::cudart {
namespace {

using live::MemoryKind;

constexpr std::size_t pitch_alignment = 512;

void* allocate(Runtime& runtime, MemoryKind kind, std::size_t bytes, unsigned flags = 0) {
  if (bytes == 0) return nullptr;
  live::Allocation* made = runtime.memory().allocate(kind, bytes);
  require(made != nullptr, Status::out_of_memory);
  made->flags = flags;
  return pointer_to(made->address);
}

Status allocate_into(void** pointer, MemoryKind kind, std::size_t bytes, unsigned flags = 0) {
  return serve([&](Runtime& runtime) {
    give(pointer, nullptr);
    *pointer = allocate(runtime, kind, bytes, flags);
  });
}

void release(Runtime& runtime, const void* pointer, MemoryKind kind, Status otherwise = Status::invalid_value) {
  if (pointer == nullptr) return;
  const live::Allocation* found = runtime.memory().holding(address_of(pointer));
  require(found != nullptr && found->address == address_of(pointer) && found->variable.empty(), otherwise);
  require(found->kind == kind || (kind == MemoryKind::device && found->kind == MemoryKind::managed), otherwise);
  runtime.memory().release(*found);
}

const live::Allocation& host_allocation(Runtime& runtime, const void* pointer) {
  const live::Allocation* found = runtime.memory().holding(address_of(pointer));
  require(found != nullptr && found->host_addresses_it());
  return *found;
}

Status check_managed(const void* pointer, std::size_t bytes) {
  return serve([&](Runtime& runtime) {
    const live::Allocation& found = host_allocation(runtime, pointer);
    require(bytes <= found.address + found.data.size() - address_of(pointer));
  });
}

// Every pool is the device's memory, which keeps nothing back.
void* the_pool() {
  static int pool = 0;
  return &pool;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

WARPCAST_CUDA(cudaMalloc, void** pointer, std::size_t bytes) {
  return allocate_into(pointer, MemoryKind::device, bytes);
}

WARPCAST_CUDA(cudaMallocManaged, void** pointer, std::size_t bytes, unsigned flags) {
  return allocate_into(pointer, MemoryKind::managed, bytes, flags);
}

WARPCAST_CUDA(cudaHostAlloc, void** pointer, std::size_t bytes, unsigned flags) {
  return allocate_into(pointer, MemoryKind::pinned, bytes, flags);
}

WARPCAST_CUDA(cudaMallocHost, void** pointer, std::size_t bytes) { return cudaHostAlloc(pointer, bytes, 0); }

WARPCAST_CUDA(cudaMalloc3D, PitchedPointer* pointer, Extent extent) {
  return serve([&](Runtime& runtime) {
    const std::size_t pitch = (extent.width + pitch_alignment - 1) / pitch_alignment * pitch_alignment;
    std::size_t bytes = 0;
    require(pointer != nullptr && pitch >= extent.width);
    require(
        !__builtin_mul_overflow(pitch, extent.height, &bytes) && !__builtin_mul_overflow(bytes, extent.depth, &bytes),
        Status::out_of_memory);
    *pointer = {allocate(runtime, MemoryKind::device, bytes), pitch, extent.width, extent.height};
  });
}

WARPCAST_CUDA(cudaMallocPitch, void** pointer, std::size_t* pitch, std::size_t width, std::size_t height) {
  PitchedPointer made;
  const Status status = cudaMalloc3D(pointer != nullptr && pitch != nullptr ? &made : nullptr, {width, height, 1});
  if (status == Status::success) std::tie(*pointer, *pitch) = std::tie(made.start, made.pitch);
  return status;
}

WARPCAST_CUDA(cudaFree, void* pointer) {
  return serve([&](Runtime& runtime) {
    if (pointer != nullptr) runtime.wait_for_all();
    release(runtime, pointer, MemoryKind::device);
  });
}

WARPCAST_CUDA(cudaFreeHost, void* pointer) {
  return serve([&](Runtime& runtime) { release(runtime, pointer, MemoryKind::pinned); });
}

WARPCAST_CUDA(cudaHostRegister, void* pointer, std::size_t bytes, unsigned flags) {
  return serve([&](Runtime& runtime) {
    require(pointer != nullptr && bytes != 0);
    live::Allocation* made = runtime.memory().adopt({static_cast<std::byte*>(pointer), bytes});
    require(made != nullptr, Status::already_registered);
    made->flags = flags;
  });
}

WARPCAST_CUDA(cudaHostUnregister, void* pointer) {
  return serve([&](Runtime& runtime) { release(runtime, pointer, MemoryKind::registered, Status::not_registered); });
}

WARPCAST_CUDA(cudaHostGetDevicePointer, void** on_device, void* on_host, unsigned /*flags*/) {
  return serve([&](Runtime& runtime) {
    host_allocation(runtime, on_host);
    give(on_device, on_host);
  });
}

WARPCAST_CUDA(cudaHostGetFlags, unsigned* flags, void* pointer) {
  return serve([&](Runtime& runtime) { give(flags, host_allocation(runtime, pointer).flags); });
}

WARPCAST_CUDA(cudaPointerGetAttributes, PointerAttributes* attributes, const void* pointer) {
  return serve([&](Runtime& runtime) {
    using enum PointerAttributes::Kind;
    constexpr int no_device = -2;
    const live::Allocation* found = runtime.memory().holding(address_of(pointer));
    if (found == nullptr) return give(attributes, PointerAttributes{unregistered, no_device, nullptr, pointer});
    if (!found->host_addresses_it()) return give(attributes, PointerAttributes{device, 0, pointer});
    give(attributes, PointerAttributes{found->in_host_memory() ? host : managed, 0, pointer, pointer});
  });
}

WARPCAST_CUDA(cudaMemGetInfo, std::size_t* free, std::size_t* total) {
  return serve([&](Runtime& runtime) {
    if (free != nullptr) *free = runtime.memory().free_bytes();
    if (total != nullptr) *total = runtime.gpu().dram.size;
  });
}

// Pages are never moved, so advice on them is only checked.
WARPCAST_CUDA(cudaMemPrefetchAsync, const void* pointer, std::size_t bytes) { return check_managed(pointer, bytes); }
WARPCAST_CUDA(cudaMemAdvise, const void* pointer, std::size_t bytes) { return check_managed(pointer, bytes); }

WARPCAST_CUDA(cudaStreamAttachMemAsync, const void* /*stream*/, const void* pointer, std::size_t bytes) {
  return check_managed(pointer, bytes);
}

WARPCAST_CUDA(cudaMallocAsync, void** pointer, std::size_t bytes, const void* /*stream*/) {
  return cudaMalloc(pointer, bytes);
}

WARPCAST_CUDA(cudaMallocFromPoolAsync, void** pointer, std::size_t bytes) { return cudaMalloc(pointer, bytes); }

// A graph's allocation has one address for all its launches, so it stays.
WARPCAST_CUDA(cudaFreeAsync, void* pointer, const void* stream) {
  return serve([&](Runtime& runtime) {
    if (!runtime.timeline.stream(stream).end.captured()) release(runtime, pointer, MemoryKind::device);
  });
}

WARPCAST_CUDA(cudaDeviceGetDefaultMemPool, void** pool, int device) {
  return serve([&](Runtime&) {
    require_device(device);
    give(pool, the_pool());
  });
}

WARPCAST_CUDA(cudaDeviceGetMemPool, void** pool, int device) { return cudaDeviceGetDefaultMemPool(pool, device); }
WARPCAST_CUDA(cudaMemPoolCreate, void** pool) { return cudaDeviceGetDefaultMemPool(pool, 0); }

WARPCAST_CUDA(cudaMemPoolDestroy, const void* pool) {
  return serve([&](Runtime&) { require(pool == the_pool()); });
}

WARPCAST_CUDA(cudaMemPoolTrimTo, const void* pool) { return cudaMemPoolDestroy(pool); }
WARPCAST_CUDA(cudaMemPoolSetAttribute, const void* pool) { return cudaMemPoolDestroy(pool); }
WARPCAST_CUDA(cudaDeviceSetMemPool, int /*device*/, const void* pool) { return cudaMemPoolDestroy(pool); }

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
