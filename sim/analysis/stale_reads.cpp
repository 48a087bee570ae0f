#include "sim/analysis/stale_reads.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "sim/analysis/causes.hpp"
#include "sim/rules/image_layout.hpp"
#include "sim/rules/line_bytes.hpp"
#include "sim/rules/sampler.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr unsigned lines_a_page = 8, blocks_between_reports = 64;
constexpr std::size_t most_pages = 1 << 21;  // 2 GiB of written memory, in about 400 MB

// The bytes that each launch writes, and for each line the first site to write it.
class WrittenBytes {
 public:
  struct Line {
    LineBytes bytes;
    SiteId writer = 0;
  };

  void add(std::uint64_t launch, Address address, unsigned width, SiteId writer) {
    Line* line = find(launch, address, pages_.size() < most_pages);
    if (line == nullptr) {
      overflowed_ = true;
      return;
    }
    if (line->bytes.count() == 0) line->writer = writer;
    line->bytes.add(bytes_of(address, width));
  }

  [[nodiscard]] std::optional<SiteId> writer_of(std::uint64_t launch, Address address, unsigned width) {
    const Line* line = find(launch, address, false);
    if (line == nullptr || !line->bytes.overlaps(bytes_of(address, width))) return std::nullopt;
    return line->writer;
  }

  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  using Page = std::array<Line, lines_a_page>;

  static LineBytes bytes_of(Address address, unsigned width) {
    const auto first = static_cast<unsigned>(address % line_bytes);
    return LineBytes::run(first, std::clamp(width, 1U, std::min(line_bytes - first, 64U)));
  }

  Line* find(std::uint64_t launch, Address address, bool create) {
    const std::uint64_t key = launch << 40 ^ address / line_bytes / lines_a_page;
    if (key != last_key_ || (create && last_ == nullptr)) {
      const auto found = create ? pages_.try_emplace(key).first : pages_.find(key);
      last_key_ = key;
      last_ = found == pages_.end() ? nullptr : &found->second;
    }
    return last_ == nullptr ? nullptr : &(*last_)[address / line_bytes % lines_a_page];
  }

  std::unordered_map<std::uint64_t, Page> pages_;
  std::uint64_t last_key_ = ~std::uint64_t{0};
  Page* last_ = nullptr;
  bool overflowed_ = false;
};

// Calls visit(lane, address, bytes) for each element or texel. Any one layout of arrays shows the same overlaps.
template <class Visit>
void for_each_element(const Access& access, const Instruction& instruction, const WarpTrace& warp,
                      const LaunchInfo& launch, Visit&& visit) {
  if (access.form != Access::Form::texels) {
    LaneAddresses lanes;
    expand(access, warp.words.data(), lanes);
    // A bulk copy's rows are whole elements of its width.
    const std::uint32_t step = std::max<std::uint32_t>(instruction.width, 1), bytes = std::max(access.run, 1U);
    for_each_bit(access.active, [&](unsigned n) {
      for (std::uint32_t done = 0; done < bytes; done += step) visit(n, lanes[n] + done, instruction.width);
    });
    return;
  }
  const Image& image = launch.images[access.base];
  const Sampler sampler(access, warp.words.data(), image);
  const ImageLayout layout(image, {});
  for (unsigned c = 0; c < sampler.corner_count(); ++c) {
    const Sampler::Corner corner = sampler.corner(c);
    for_each_bit(corner.inside, [&](unsigned n) {
      visit(n, layout.address_of({corner.x[n], corner.y[n], corner.z[n]}), image.texel_bytes);
    });
  }
}

class StaleReadFinder {
 public:
  explicit StaleReadFinder(const StaleReadSearch& search) : search_(search) {}

  std::vector<Hazard> run(Workload& workload) {
    scan(workload, &StaleReadFinder::note_write);
    scan(workload, &StaleReadFinder::note_read);
    std::vector<Hazard> results;
    for (const auto& entry : readers_) {
      if (entry.second.stale != 0) results.push_back({entry.second.launch, finding_of(entry.second)});
    }
    return results;
  }

 private:
  struct Visit {
    std::uint64_t launch;
    const LaunchInfo& info;
    const Program& program;
    const WarpTrace& warp;
  };

  struct Reader {
    Site site, writer;
    std::string array;
    std::uint64_t launch = 0, reads = 0, stale = 0;
  };

  void scan(Workload& workload, void (StaleReadFinder::*note)(const Visit&, const Access&, const Instruction&)) {
    for_each_launch(workload, [&](std::uint64_t launch, KernelTrace& trace) {
      if (!search_.launches.contains(launch)) return true;
      by_site_.clear();
      const auto visit = [&](const Program& program, std::uint32_t /*number*/, const WarpTrace& warp) {
        for_each_access(program, warp, [&](const Access& access, const Instruction& instruction) {
          (this->*note)({launch, trace.info(), program, warp}, access, instruction);
        });
      };
      const std::uint64_t grid = trace.info().grid.count();
      for (std::uint64_t block = 0; block < grid; ++block) {
        if (search_.progress && block % blocks_between_reports == 0)
          search_.progress(static_cast<double>(block) / static_cast<double>(grid));
        for_each_chunk(trace, block, visit);
      }
      return launch != *search_.launches.rbegin();
    });
  }

  void note_write(const Visit& at, const Access& access, const Instruction& instruction) {
    if (!writes_device_memory(at.program.sites[access.site])) return;
    // A recorded trace may number its sites only as it meets them, so the writer is kept by its own number.
    const SiteId writer = by_site_.try_emplace(access.site, static_cast<SiteId>(writers_.size())).first->second;
    if (writer == writers_.size()) writers_.push_back(at.program.sites[access.site]);
    for_each_element(access, instruction, at.warp, at.info, [&](unsigned /*lane*/, Address address, unsigned width) {
      written_.add(at.launch, address, width, writer);
    });
  }

  void note_read(const Visit& at, const Access& access, const Instruction& instruction) {
    const Site& site = at.program.sites[access.site];
    if (!reads_incoherently(site, instruction)) return;
    Reader& reader = readers_[{search_.each_launch_apart ? at.launch : 0, site.file, site.line}];
    LaneMask stale = 0;
    for_each_element(access, instruction, at.warp, at.info, [&](unsigned lane, Address address, unsigned width) {
      const std::optional<SiteId> writer = written_.writer_of(at.launch, address, width);
      if (!writer) return;
      if (reader.stale == 0 && stale == 0) {
        const Region* region = region_at(at.info, site.space, address);
        reader = {site, writers_[*writer], region != nullptr ? region->name : "", at.launch, reader.reads};
      }
      stale |= 1U << lane;
    });
    reader.reads += count_of(access.active);
    reader.stale += count_of(stale);
  }

  [[nodiscard]] Finding finding_of(const Reader& reader) const {
    const std::string_view path = reader.site.space == Space::global ? "read-only" : name_of(reader.site.space);
    return {
        "stale-texture-read", reader.site.source(), reader.writer.source(),
        text_of("{} of the {} {} reads of {}{} could return old data: the same launch writes those addresses at {}, "
                "and this path's cache does not see its stores",
                reader.stale, reader.reads, path, array_in_words(reader.array),
                written_.overflowed() ? ", or more," : "", reader.writer.source()),
        "write to another array and swap the two between launches, or read with plain loads after a barrier"};
  }

  const StaleReadSearch& search_;
  WrittenBytes written_;
  std::vector<Site> writers_;
  std::map<SiteId, SiteId> by_site_;  // of the current launch, into writers_
  std::map<std::tuple<std::uint64_t, std::string, std::uint32_t>, Reader> readers_;
};

}  // namespace

std::vector<Hazard> find_stale_reads(Workload& workload, const StaleReadSearch& search) {
  if (search.launches.empty()) return {};
  return StaleReadFinder(search).run(workload);
}

}  // namespace warpcast
