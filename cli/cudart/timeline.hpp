// When the work of streams and graphs would run. Each piece is done as soon as it is given; only its time is queued.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "cli/cudart/abi.hpp"

namespace warpcast::cudart {

// Thrown to end a call with one of CUDA's errors.
struct Refusal {
  Status status = Status::invalid_value;
};

inline void require(bool holds, Status otherwise = Status::invalid_value) {
  if (!holds) throw Refusal{otherwise};
}

// The objects of one kind that a program holds by their addresses.
template <class Object>
class Handles {
 public:
  Object* add(Object object) {
    auto held = std::make_unique<Object>(std::move(object));
    return (objects_[held.get()] = std::move(held)).get();
  }
  [[nodiscard]] Object& at(const void* handle, Status otherwise = Status::invalid_handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), otherwise);
    return *found->second;
  }
  void remove(const void* handle) { require(objects_.erase(handle) != 0, Status::invalid_handle); }
  void clear() { objects_.clear(); }
  [[nodiscard]] auto begin() const { return objects_.begin(); }
  [[nodiscard]] auto end() const { return objects_.end(); }

 private:
  std::map<const void*, std::unique_ptr<Object>> objects_;
};

// Each does one thing at a time.
enum class Engine : std::uint8_t { none, kernels, upload, download };

struct Work {
  Engine engine = Engine::none;
  // Given when it starts, it does the work and returns how long that takes, in microseconds.
  std::function<double(double start)> run = [](double) { return 0.0; };
};

struct GraphNode {
  Work work;
  std::set<std::size_t> after;  // nodes
};
using Graph = std::vector<GraphNode>;

struct Stream;

struct Capture {
  Graph graph;
  const Stream* origin = nullptr;
  std::uint64_t id = 0;
  bool open = true, spoilt = false;
};

// A point in a stream: a time, or the nodes of a capture.
struct Mark {
  double time = 0;
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> nodes;

  [[nodiscard]] bool captured() const { return capture && capture->open; }
};

struct Stream {
  static constexpr unsigned non_blocking = 1;

  unsigned flags = 0;
  int priority = 0;
  Mark end;
  std::map<int, std::array<unsigned, 16>> attributes;
};

struct Event {
  static constexpr unsigned untimed = 2;

  unsigned flags = 0;
  std::shared_ptr<std::optional<Mark>> mark = std::make_shared<std::optional<Mark>>();
};

class Timeline {
 public:
  // Also takes the handles of the default streams.
  [[nodiscard]] Stream& stream(const void* handle);
  // Runs the work, or adds it to the stream's capture.
  void submit(Stream& stream, Work work);
  // Runs its nodes from this time on, and returns how long they take.
  double run(const Graph& graph, double start);
  void follow(Stream& stream, const Mark& mark);

  // The host's clock moves only by waiting.
  void wait_for(const Mark& mark);
  void wait_for_all();

  void begin_capture(Stream& stream);
  [[nodiscard]] Graph end_capture(Stream& stream);

  Handles<Stream> streams;
  Handles<Event> events;

 private:
  double run(const Work& work, double earliest);

  Stream legacy_;
  double host_ = 0, blocking_end_ = 0, end_ = 0;
  std::array<double, 4> free_at_{};  // by Engine
  std::uint64_t captures_ = 0;
};

}  // namespace warpcast::cudart
