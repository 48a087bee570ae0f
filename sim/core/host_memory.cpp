#include "sim/core/host_memory.hpp"

#include <sys/mman.h>

#include <new>

namespace warpcast {
namespace {

constexpr std::size_t huge_page = 2 << 20;

class HugePages final : public std::pmr::memory_resource {
  static std::align_val_t alignment_for(std::size_t bytes, std::size_t least) {
    return std::align_val_t{bytes < huge_page ? least : huge_page};
  }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* memory = ::operator new(bytes, alignment_for(bytes, alignment));
#ifdef MADV_HUGEPAGE
    if (bytes >= huge_page) ::madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    ::operator delete(memory, alignment_for(bytes, alignment));
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource* huge_pages() {
  static HugePages resource;
  return &resource;
}

}  // namespace warpcast
