#include "sim/core/host_memory.hpp"

#include <sys/mman.h>

#include <memory>
#include <new>

namespace warpcast {
namespace {

constexpr std::size_t huge_page = 2 << 20;

class HugePages final : public std::pmr::memory_resource {
  // Aligned by hand: glibc does not reuse a freed block for an aligned one of the same size, so the heap would grow
  // with every launch. The block's own start is kept just below what is handed out.
  void* do_allocate(std::size_t bytes, std::size_t least_alignment) override {
    const std::size_t alignment = bytes < huge_page ? least_alignment : huge_page;
    std::size_t room = bytes + alignment;
    void** const block = static_cast<void**>(::operator new(sizeof(void*) + room));
    void* memory = block + 1;
    std::align(alignment, bytes, memory, room);
    static_cast<void**>(memory)[-1] = block;
#ifdef MADV_HUGEPAGE
    if (bytes >= huge_page) ::madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    ::operator delete(static_cast<void**>(memory)[-1]);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource* huge_pages() {
  static HugePages resource;
  return &resource;
}

}  // namespace warpcast
