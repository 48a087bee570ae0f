// Global memory. A page costs nothing until live accesses write it or keep reading it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "traces/record/trace.hpp"

namespace warpcast::exec {

// The first contents of a buffer or a module variable.
struct Contents {
  std::function<void(std::uint64_t offset, std::span<std::byte> out)> fill;  // empty for zeros
  std::vector<std::pair<std::uint64_t, std::uint64_t>> pointers;             // offset and value, by rising offset

  [[nodiscard]] bool zeros() const { return !fill && pointers.empty(); }
  void generate(std::uint64_t offset, std::span<std::byte> out) const;
};

class Allocation {
 public:
  Address address = 0;
  std::uint64_t bytes = 0;
  std::string name;
  Contents contents;

  // Null unless it was given one.
  [[nodiscard]] std::byte* storage() const { return storage_; }

 private:
  friend class Memory;
  struct Page {
    std::atomic<const std::byte*> current;
    const std::byte* first;  // kept over a rewind
    std::byte* written;
    std::atomic<std::uint64_t> generated;  // bytes of it so far, while it is not kept
  };

  std::atomic<Page*> pages_ = nullptr;
  std::byte* storage_ = nullptr;
  unsigned page_bits_ = 12;
  std::uint64_t serial_ = 0;  // no other allocation ever has it
};

// Any number of threads may read while none writes.
class Memory {
 public:
  // The longest stretch that view() gives, and the smallest page.
  static constexpr std::uint64_t page_bytes = 4096;

  explicit Memory(std::uint64_t limit) : limit_(limit) {}

  // One with no address, such as a constant variable, is not part of the global space.
  Allocation& add(std::string name, Address address, std::uint64_t bytes, Contents contents);
  // From now on its bytes are these, whatever its contents say. rewind() leaves them as they are.
  void keep_in(Allocation& allocation, std::byte* storage);
  [[nodiscard]] Allocation& operator[](std::size_t index) const { return *allocations_[index]; }
  [[nodiscard]] std::size_t size() const { return allocations_.size(); }
  [[nodiscard]] Allocation* find(Address address) const;
  [[nodiscard]] Allocation* nearest(Address address) const;

  // Bytes that lie within one page. They may be put in `spare`.
  [[nodiscard]] const std::byte* view(Allocation& from, std::uint64_t offset, std::span<std::byte> spare) {
    if (const Allocation::Page* pages = from.pages_.load(std::memory_order_acquire))
      if (const std::byte* page = pages[offset >> from.page_bits_].current.load(std::memory_order_acquire))
        return page + (offset & ((std::uint64_t{1} << from.page_bits_) - 1));
    return view_fresh(from, offset, spare);
  }
  // Valid to the end of the page.
  [[nodiscard]] std::byte* edit(Allocation& to, std::uint64_t offset) {
    const Allocation::Page* pages = to.pages_.load(std::memory_order_relaxed);
    std::byte* page = pages != nullptr ? pages[offset >> to.page_bits_].written : nullptr;
    return (page != nullptr ? page : edit_fresh(to, offset)) + (offset & ((std::uint64_t{1} << to.page_bits_) - 1));
  }

  void read(Allocation& from, std::uint64_t offset, std::span<std::byte> out);
  void write(Allocation& to, std::uint64_t offset, std::span<const std::byte> bytes);
  void copy(Allocation& from, std::uint64_t from_offset, Allocation& to, std::uint64_t to_offset, std::uint64_t bytes);
  void assign(Allocation& to, const Allocation& first_contents_of);
  void rewind();

  using Visit = std::function<void(std::uint64_t offset, std::span<const std::byte> bytes)>;
  void for_written(const Allocation& allocation, const Visit& visit) const;

  // Counts other state of the simulated program against the limit too. Throws InputError past it.
  void charge(std::int64_t bytes, const char* what);

 private:
  const std::byte* view_fresh(Allocation& from, std::uint64_t offset, std::span<std::byte> spare);
  const std::byte* keep_page(Allocation& from, Allocation::Page& page, std::uint64_t offset);
  std::byte* edit_fresh(Allocation& to, std::uint64_t offset);
  Allocation::Page& page_of(Allocation& allocation, std::uint64_t offset);
  std::byte* take(std::uint64_t bytes, bool cleared = false);

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  struct WrittenPage {
    Allocation* allocation;
    Allocation::Page* page;
  };

  std::vector<std::unique_ptr<Allocation>> allocations_;
  std::vector<Allocation*> by_address_;
  std::vector<WrittenPage> written_;
  std::array<std::vector<std::byte*>, 64> spare_pages_;  // by page_bits_

  std::mutex mutex_;
  std::vector<std::unique_ptr<void, Free>> slabs_;
  std::span<std::byte> slab_rest_;
  std::uint64_t limit_;
  std::atomic<std::uint64_t> generated_ = 0;
  std::atomic<std::int64_t> held_ = 0;
};

}  // namespace warpcast::exec
