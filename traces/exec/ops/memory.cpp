#include "traces/exec/ops/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::exec {
namespace {

constexpr std::uint64_t huge_page_bytes = 2 << 20;
// Larger buffers get larger pages, so that no page table has more entries than this.
constexpr unsigned most_table_bits = 20;

constexpr std::uint64_t passes_before_keeping = 3, always_kept_bytes = 256 << 10;

// Each thread remembers a little of what it generated, for lanes that walk through data an element at a time.
struct RecentStretch {
  static constexpr std::uint64_t bytes = 256;
  std::uint64_t serial = 0, start = 0;
  std::array<std::byte, bytes> contents;
};

RecentStretch& recent_stretch(std::uint64_t serial, std::uint64_t start) {
  thread_local std::vector<RecentStretch> stretches(1024);
  return stretches[(start / RecentStretch::bytes + (serial << 40)) * 0x9E3779B97F4A7C15 >> 54];
}

constexpr std::byte zero_page[Memory::page_bytes] = {};

std::uint64_t to_page_end(std::uint64_t offset) { return Memory::page_bytes - offset % Memory::page_bytes; }

void generate_padded(const Allocation& allocation, std::uint64_t offset, std::span<std::byte> out) {
  const std::uint64_t present =
      std::min<std::uint64_t>(out.size(), allocation.bytes - std::min(offset, allocation.bytes));
  if (present != 0) allocation.contents.generate(offset, out.first(present));
  std::memset(out.data() + present, 0, out.size() - present);
}

}  // namespace

void Contents::generate(std::uint64_t offset, std::span<std::byte> out) const {
  if (fill)
    fill(offset, out);
  else
    std::memset(out.data(), 0, out.size());
  auto pointer =
      std::partition_point(pointers.begin(), pointers.end(), [&](const auto& at) { return at.first + 8 <= offset; });
  for (; pointer != pointers.end() && pointer->first < offset + out.size(); ++pointer)
    for (unsigned n = 0; n < 8; ++n)
      if (pointer->first + n - offset < out.size())
        out[pointer->first + n - offset] = static_cast<std::byte>(pointer->second >> 8 * n);
}

Allocation& Memory::add(std::string name, Address address, std::uint64_t bytes, Contents contents) {
  Allocation& added = *allocations_.emplace_back(std::make_unique<Allocation>());
  static std::atomic<std::uint64_t> serials = 0;
  added.serial_ = ++serials;
  added.name = std::move(name);
  added.address = address;
  added.bytes = bytes;
  added.contents = std::move(contents);
  added.page_bits_ = std::max<unsigned>(std::bit_width(bytes >> most_table_bits), added.page_bits_);
  if (address != 0) {
    const auto before = [&](const Allocation* other) { return other->address < address; };
    by_address_.insert(std::partition_point(by_address_.begin(), by_address_.end(), before), &added);
  }
  return added;
}

void Memory::keep_in(Allocation& allocation, std::byte* storage) {
  constexpr unsigned one_page = 63;
  allocation.page_bits_ = one_page;
  Allocation::Page& page = page_of(allocation, 0);
  page.current = page.written = allocation.storage_ = storage;
}

Allocation* Memory::nearest(Address address) const {
  const auto after = std::partition_point(by_address_.begin(), by_address_.end(),
                                          [&](const Allocation* other) { return other->address <= address; });
  if (after == by_address_.begin()) return by_address_.empty() ? nullptr : *after;
  Allocation* before = after[-1];
  const Address end = before->address + before->bytes;
  return after == by_address_.end() || address < end || address - end <= (*after)->address - address ? before : *after;
}

Allocation* Memory::find(Address address) const {
  Allocation* found = nearest(address);
  return found != nullptr && address - found->address < found->bytes ? found : nullptr;
}

void Memory::charge(std::int64_t bytes, const char* what) {
  const auto held = static_cast<std::uint64_t>(held_ += bytes);
  if (bytes <= 0 || held <= limit_) return;
  held_ -= bytes;
  throw InputError(
      {}, text_of("the case needs more than {} of host memory for {}", format_bytes(static_cast<double>(limit_)), what),
      "use a smaller input, look for an endless loop, or raise --max-memory");
}

std::byte* Memory::take(std::uint64_t bytes, bool cleared) {
  const auto keep = [&](void* slab) {
    if (slab == nullptr) throw std::bad_alloc();
    slabs_.push_back(std::unique_ptr<void, Free>(slab));
    return static_cast<std::byte*>(slab);
  };
  if (cleared) return keep(std::calloc(bytes, 1));
  charge(static_cast<std::int64_t>(bytes), "the data that steers it");
  if (slab_rest_.size() < bytes) {
    // Huge pages save most of the faults, but would cost a small case more than they save.
    const bool large = static_cast<std::uint64_t>(held_) > huge_page_bytes / 2;
    const std::uint64_t unit = large ? huge_page_bytes : 16 * page_bytes, size = std::max(bytes, unit);
    slab_rest_ = {keep(std::aligned_alloc(large ? unit : page_bytes, size)), size};
#ifdef MADV_HUGEPAGE
    if (large) madvise(slab_rest_.data(), size, MADV_HUGEPAGE);
#endif
  }
  return std::exchange(slab_rest_, slab_rest_.subspan(bytes)).data();
}

Allocation::Page& Memory::page_of(Allocation& allocation, std::uint64_t offset) {
  if (allocation.pages_ == nullptr) {
    const std::lock_guard lock(mutex_);
    const std::uint64_t count = (allocation.bytes >> allocation.page_bits_) + 1;
    if (allocation.pages_ == nullptr)
      allocation.pages_ = reinterpret_cast<Allocation::Page*>(take(count * sizeof(Allocation::Page), /*cleared=*/true));
  }
  return allocation.pages_.load()[offset >> allocation.page_bits_];
}

const std::byte* Memory::keep_page(Allocation& from, Allocation::Page& page, std::uint64_t offset) {
  const std::uint64_t size = std::uint64_t{1} << from.page_bits_;
  std::unique_lock lock(mutex_);
  std::byte* fresh = take(size);
  generated_ += size;
  lock.unlock();
  generate_padded(from, offset & ~(size - 1), {fresh, size});
  const std::byte* other = nullptr;
  if (page.current.compare_exchange_strong(other, fresh)) page.first = fresh;
  return fresh + (offset & (size - 1));
}

// Fresh host memory costs more than generating its contents, so data that streams past is not kept.
const std::byte* Memory::view_fresh(Allocation& from, std::uint64_t offset, std::span<std::byte> spare) {
  if (from.contents.zeros()) return zero_page;
  const std::uint64_t within = offset % RecentStretch::bytes, start = offset - within;
  RecentStretch* recent = spare.size() < RecentStretch::bytes / 2 && within + spare.size() <= RecentStretch::bytes
                              ? &recent_stretch(from.serial_, start)
                              : nullptr;
  if (recent == nullptr || recent->serial != from.serial_ || recent->start != start) {
    Allocation::Page& page = page_of(from, offset);
    const std::uint64_t size = std::uint64_t{1} << from.page_bits_,
                        so_far = page.generated.load(std::memory_order_relaxed);
    if ((so_far >= passes_before_keeping * size || from.bytes <= always_kept_bytes) && generated_ + size <= limit_ / 4)
      return keep_page(from, page, offset);
    page.generated.store(so_far + (recent != nullptr ? RecentStretch::bytes : spare.size()), std::memory_order_relaxed);
    if (recent == nullptr) {
      generate_padded(from, offset, spare);
      return spare.data();
    }
    recent->serial = 0;
    generate_padded(from, start, recent->contents);
    recent->serial = from.serial_;
    recent->start = start;
  }
  if (spare.size() == 4)
    std::memcpy(spare.data(), &recent->contents[within], 4);
  else
    std::memcpy(spare.data(), &recent->contents[within], spare.size());
  return spare.data();
}

std::byte* Memory::edit_fresh(Allocation& to, std::uint64_t offset) {
  const std::uint64_t size = std::uint64_t{1} << to.page_bits_;
  Allocation::Page& page = page_of(to, offset);
  std::vector<std::byte*>& spare = spare_pages_[to.page_bits_];
  if (spare.empty()) spare.push_back(take(size));
  std::byte* fresh = spare.back();
  if (page.first != nullptr)
    std::memcpy(fresh, page.first, size);
  else
    generate_padded(to, offset & ~(size - 1), {fresh, size});
  spare.pop_back();
  written_.push_back({&to, &page});
  page.current = page.written = fresh;
  return fresh;
}

void Memory::read(Allocation& from, std::uint64_t offset, std::span<std::byte> out) {
  while (!out.empty()) {
    const std::span<std::byte> part = out.first(std::min<std::uint64_t>(out.size(), to_page_end(offset)));
    std::memmove(part.data(), view(from, offset, part), part.size());
    offset += part.size();
    out = out.subspan(part.size());
  }
}

void Memory::write(Allocation& to, std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::uint64_t size = std::min<std::uint64_t>(bytes.size(), to_page_end(offset));
    std::memmove(edit(to, offset), bytes.data(), size);
    offset += size;
    bytes = bytes.subspan(size);
  }
}

void Memory::copy(Allocation& from, std::uint64_t from_offset, Allocation& to, std::uint64_t to_offset,
                  std::uint64_t bytes) {
  if (from.contents.zeros() && to.contents.zeros() && from.pages_ == nullptr && to.pages_ == nullptr) return;
  const bool backwards = &from == &to && to_offset > from_offset;
  std::byte buffer[page_bytes];
  for (std::uint64_t done = 0; done < bytes; done += page_bytes) {
    const std::span<std::byte> part(buffer, std::min(page_bytes, bytes - done));
    const std::uint64_t at = backwards ? bytes - done - part.size() : done;
    read(from, from_offset + at, part);
    write(to, to_offset + at, part);
  }
}

void Memory::assign(Allocation& to, const Allocation& first_contents_of) {
  const std::uint64_t bytes = std::min(to.bytes, first_contents_of.bytes);
  for (std::uint64_t offset = 0; offset < bytes; offset += page_bytes)
    first_contents_of.contents.generate(offset, {edit(to, offset), std::min(page_bytes, bytes - offset)});
}

void Memory::rewind() {
  for (const WrittenPage& own : written_) {
    spare_pages_[own.allocation->page_bits_].push_back(std::exchange(own.page->written, nullptr));
    own.page->current = own.page->first;
  }
  written_.clear();
}

void Memory::for_written(const Allocation& allocation, const Visit& visit) const {
  const Allocation::Page* pages = allocation.pages_;
  const std::uint64_t size = std::uint64_t{1} << allocation.page_bits_;
  for (std::uint64_t offset = 0; pages != nullptr && offset < allocation.bytes; offset += size)
    if (const std::byte* page = pages[offset >> allocation.page_bits_].written)
      visit(offset, {page, std::min(size, allocation.bytes - offset)});
}

}  // namespace warpcast::exec
