// Results that are made once, however many cases or threads ask for them.
#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace warpcast::launch {

// A failure is remembered too. Only the latest results are kept, because a sweep may make thousands.
template <class T>
class Memo {
 public:
  template <class Make>
  std::shared_ptr<const T> get(const std::string& key, Make make) {
    std::packaged_task<std::shared_ptr<const T>()> task([&make] { return std::make_shared<const T>(make()); });
    std::unique_lock lock(mutex_);
    const auto [entry, added] = results_.try_emplace(key, task.get_future());
    const auto result = entry->second;
    if (added) order_.push_back(entry);
    if (order_.size() > most_kept) {
      results_.erase(order_.front());
      order_.pop_front();
    }
    lock.unlock();
    if (added) task();
    return result.get();
  }

 private:
  static constexpr std::size_t most_kept = 64;
  using Results = std::map<std::string, std::shared_future<std::shared_ptr<const T>>>;

  std::mutex mutex_;
  Results results_;
  std::deque<typename Results::iterator> order_;
};

}  // namespace warpcast::launch
