// Streams, events, and the host's functions that they call.
#include <algorithm>

#include "cli/cudart/runtime.hpp"

namespace warpcast::cudart {
namespace {

using AttributeValue = std::array<unsigned, 16>;

constexpr int lowest_priority = 0, highest_priority = -5;

Mark mark_of(Runtime& runtime, const void* event) {
  const Mark mark = runtime.timeline.events.at(event).mark->value_or(Mark{});
  require(!mark.captured(), Status::captured_event);
  return mark;
}

}  // namespace

Work host_work(Runtime& runtime, HostNode call) {
  require(call.function != nullptr);
  return {Engine::none, [&runtime, call](double) {
            runtime.flush_printed();
            call.function(call.data);
            return 0.0;
          }};
}

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

WARPCAST_CUDA(cudaStreamCreateWithPriority, Stream** stream, unsigned flags, int priority) {
  return serve([&](Runtime& runtime) {
    require(stream != nullptr && flags <= Stream::non_blocking);
    *stream = runtime.timeline.streams.add({flags, std::clamp(priority, highest_priority, lowest_priority)});
  });
}

WARPCAST_CUDA(cudaStreamCreateWithFlags, Stream** stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
WARPCAST_CUDA(cudaStreamCreate, Stream** stream) { return cudaStreamCreateWithFlags(stream, 0); }

WARPCAST_CUDA(cudaStreamDestroy, const void* stream) {
  return serve([&](Runtime& runtime) { runtime.timeline.streams.remove(stream); });
}

WARPCAST_CUDA(cudaDeviceGetStreamPriorityRange, int* lowest, int* highest) {
  if (lowest != nullptr) *lowest = lowest_priority;
  if (highest != nullptr) *highest = highest_priority;
  return Status::success;
}

WARPCAST_CUDA(cudaStreamGetPriority, const void* stream, int* priority) {
  return serve([&](Runtime& runtime) { give(priority, runtime.timeline.stream(stream).priority); });
}

WARPCAST_CUDA(cudaStreamGetFlags, const void* stream, unsigned* flags) {
  return serve([&](Runtime& runtime) { give(flags, runtime.timeline.stream(stream).flags); });
}

WARPCAST_CUDA(cudaStreamGetId, const void* stream, std::uint64_t* id) {
  return serve([&](Runtime& runtime) { give(id, address_of(&runtime.timeline.stream(stream))); });
}

WARPCAST_CUDA(cudaStreamGetDevice, const void* /*stream*/, int* device) {
  return serve([&](Runtime&) { give(device, 0); });
}

WARPCAST_CUDA(cudaStreamSetAttribute, const void* stream, int attribute, const AttributeValue* value) {
  return serve([&](Runtime& runtime) { runtime.timeline.stream(stream).attributes[attribute] = given(value); });
}

WARPCAST_CUDA(cudaStreamGetAttribute, const void* stream, int attribute, AttributeValue* value) {
  return serve([&](Runtime& runtime) { give(value, runtime.timeline.stream(stream).attributes[attribute]); });
}

WARPCAST_CUDA(cudaStreamSynchronize, const void* stream) {
  return serve([&](Runtime& runtime) { runtime.wait_for(runtime.timeline.stream(stream).end); });
}

// The work is always done, so to ask is to wait.
WARPCAST_CUDA(cudaStreamQuery, const void* stream) { return cudaStreamSynchronize(stream); }

WARPCAST_CUDA(cudaDeviceSynchronize) {
  return serve([](Runtime& runtime) { runtime.wait_for_all(); });
}

WARPCAST_CUDA(cudaLaunchHostFunc, const void* stream, void (*function)(void*), void* data) {
  return serve([&](Runtime& runtime) { runtime.submit(stream, host_work(runtime, {function, data})); });
}

WARPCAST_CUDA(cudaStreamAddCallback, const void* stream, void (*function)(const void*, Status, void*), void* data) {
  return serve([&](Runtime& runtime) {
    require(function != nullptr);
    require(!runtime.timeline.stream(stream).end.captured(), Status::capture_unsupported);
    runtime.flush_printed();
    function(stream, Status::success, data);
  });
}

WARPCAST_CUDA(cudaEventCreateWithFlags, Event** event, unsigned flags) {
  return serve([&](Runtime& runtime) { give(event, runtime.timeline.events.add({flags})); });
}

WARPCAST_CUDA(cudaEventCreate, Event** event) { return cudaEventCreateWithFlags(event, 0); }

WARPCAST_CUDA(cudaEventDestroy, const void* event) {
  return serve([&](Runtime& runtime) { runtime.timeline.events.remove(event); });
}

// In a capture it only marks a place, unless it is external: then the graph records it.
WARPCAST_CUDA(cudaEventRecordWithFlags, const void* event, const void* stream, unsigned external) {
  return serve([&](Runtime& runtime) {
    const auto mark = runtime.timeline.events.at(event).mark;
    if (const Mark& end = runtime.timeline.stream(stream).end; end.captured() && external == 0)
      *mark = end;
    else
      runtime.submit(stream, {Engine::none, [mark](double now) { return *mark = Mark{now}, 0.0; }});
  });
}

WARPCAST_CUDA(cudaEventRecord, const void* event, const void* stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

WARPCAST_CUDA(cudaStreamWaitEvent, const void* stream, const void* event) {
  return serve([&](Runtime& runtime) {
    Timeline& timeline = runtime.timeline;
    timeline.follow(timeline.stream(stream), timeline.events.at(event).mark->value_or(Mark{}));
  });
}

WARPCAST_CUDA(cudaEventSynchronize, const void* event) {
  return serve([&](Runtime& runtime) { runtime.wait_for(mark_of(runtime, event)); });
}

WARPCAST_CUDA(cudaEventQuery, const void* event) { return cudaEventSynchronize(event); }

WARPCAST_CUDA(cudaEventElapsedTime, float* milliseconds, const void* start, const void* end) {
  return serve([&](Runtime& runtime) {
    for (const void* handle : {start, end}) {
      const Event& event = runtime.timeline.events.at(handle);
      require(event.mark->has_value() && (event.flags & Event::untimed) == 0, Status::invalid_handle);
    }
    give(milliseconds, static_cast<float>((mark_of(runtime, end).time - mark_of(runtime, start).time) / 1e3));
  });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
