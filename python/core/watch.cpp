#include "python/core/watch.hpp"

#include <chrono>
#include <future>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace warpcast::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds look_interval{50};

// What the library has said since the last look. Of its progress, only the latest counts.
class Inbox {
 public:
  [[nodiscard]] Monitor monitor(std::stop_token stop) {
    const auto progress = [this](const Progress& now) {
      const std::lock_guard lock(mutex_);
      news_.progress = now;
      news_.activity = now.activity;
      news_.detail = now.detail;
    };
    return {progress, poster("warning"), poster("notice"), std::move(stop)};
  }

  void deliver(nb::handle watcher) {
    const News news = take();
    for (const auto& [kind, text] : news.messages) watcher(kind, message_text(text));
    if (!news.activity.empty())
      watcher("progress", message_text(news.activity), news.progress.fraction, news.progress.done, news.progress.total,
              message_text(news.detail));
  }

 private:
  struct News {
    Progress progress;  // its texts are the next two
    std::string activity, detail;
    std::vector<std::pair<const char*, std::string>> messages;
  };

  std::function<void(std::string_view)> poster(const char* kind) {
    return [this, kind](std::string_view message) {
      const std::lock_guard lock(mutex_);
      news_.messages.emplace_back(kind, message);
    };
  }

  News take() {
    const std::lock_guard lock(mutex_);
    News news = news_;
    news_.messages.clear();
    return news;
  }

  std::mutex mutex_;
  News news_;
};

bool ends_soon(const std::future<void>& running) {
  const nb::gil_scoped_release unlocked;
  return running.wait_for(look_interval) == std::future_status::ready;
}

}  // namespace

void run_watched(Monitor& monitor, nb::handle watcher, const std::function<void()>& work) {
  Inbox inbox;
  std::stop_source source;
  monitor = inbox.monitor(source.get_token());
  std::future<void> running = std::async(std::launch::async, work);
  try {
    for (bool ended = false; !ended;) {
      ended = ends_soon(running);
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      inbox.deliver(watcher);
    }
  } catch (...) {
    source.request_stop();
    while (!ends_soon(running)) continue;
    throw;
  }
  running.get();
}

nb::str message_text(std::string_view message) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

}  // namespace warpcast::python
