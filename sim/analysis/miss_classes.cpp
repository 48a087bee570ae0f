#include "sim/analysis/miss_classes.hpp"

#include <algorithm>
#include <map>

#include "sim/analysis/accesses.hpp"
#include "sim/analysis/hooked_workload.hpp"
#include "sim/analysis/shadow_cache.hpp"
#include "sim/rules/image_layout.hpp"
#include "sim/rules/transactions.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

// These bound the time and the memory of watching, to a few seconds and about 300 MB.
constexpr std::uint64_t most_lookups = 40'000'000, most_lines_seen = 5'000'000;
constexpr std::uint32_t most_map_cells = 64;
constexpr std::size_t most_maps = 8;
constexpr Address first_local_address = Address{1} << 48;

struct SeenEnough {};

std::uint32_t divided_up(std::uint32_t size, std::uint32_t unit) { return (size + unit - 1) / unit; }

TextureMap empty_map(const std::string& array, const Image& image, const ImageLayout& layout) {
  TextureMap map{array, image.width, image.height, layout.cell_width(), layout.cell_height()};
  for (unsigned byte = 0; byte < line_bytes && !layout.in_square_blocks(); byte += image.texel_bytes) {
    const Texel texel = layout.texel_at(image.base + byte).value_or(Texel{});
    map.block_width = std::max(map.block_width, texel.x + 1);
    map.block_height = std::max(map.block_height, texel.y + 1);
  }
  map.cell_width = map.block_width * divided_up(divided_up(image.width, map.block_width), most_map_cells);
  map.cell_height = map.block_height * divided_up(divided_up(image.height, map.block_height), most_map_cells);
  map.columns = divided_up(image.width, map.cell_width);
  map.rows = divided_up(image.height, map.cell_height);
  map.cells.resize(std::size_t{map.columns} * map.rows);
  return map;
}

// One report in the making.
struct Tally {
  std::map<std::pair<std::string, std::uint32_t>, ArrayMisses> arrays;  // by name and unit
  std::map<std::pair<std::string, std::string>, std::uint64_t> evictions;
  std::map<Address, TextureMap> maps;

  CacheReport report(bool partial) const {
    CacheReport result{.partial = partial};
    for (const auto& entry : arrays) {
      result.arrays.push_back(entry.second);
      for (const auto count :
           {&MissClasses::hits, &MissClasses::compulsory, &MissClasses::capacity, &MissClasses::conflict}) {
        result.total.*count += entry.second.*count;
      }
    }
    for (const auto& [names, lines] : evictions) result.evictions.push_back({names.first, names.second, lines});
    for (const auto& entry : maps) result.maps.push_back(entry.second);
    std::ranges::stable_sort(result.arrays, std::greater{}, &MissClasses::misses);
    std::ranges::stable_sort(result.evictions, std::greater{}, &Evictions::lines);
    return result;
  }
};

class MissClassifier final : public CacheObserver {
 public:
  MissClassifier(const GpuModel& gpu, bool each_launch_apart) : gpu_(gpu), apart_(each_launch_apart) {}

  void restart() {
    tallies_.clear();
    lookups_ = 0;
  }

  [[nodiscard]] std::vector<CacheReport> reports(bool cut_short) const {
    std::vector<CacheReport> result;
    for (const Tally& tally : tallies_) result.push_back(tally.report(cut_short && &tally == &tallies_.back()));
    return result;
  }

  void on_launch(const LaunchInfo& launch) override {
    if (apart_ || tallies_.empty()) tallies_.emplace_back();
    launch_ = launch;
    shadows_.clear();
    streams_.clear();
    lines_seen_ = 0;
  }

  void on_lookup(const CacheLookup& lookup) override {
    if (++lookups_ > most_lookups || lines_seen_ > most_lines_seen) throw SeenEnough{};
    ShadowCache& shadow = shadows_[lookup.cache];
    lines_seen_ -= shadow.lines_seen();
    const auto sector = static_cast<std::uint8_t>(1U << lookup.address % line_bytes / sector_bytes);
    const ShadowCache::MissClass kind =
        shadow.use(lookup.address / line_bytes, sector, lookup.capacity_bytes / line_bytes);
    lines_seen_ += shadow.lines_seen();
    if (!lookup.hit && (unit_miss_ == nullptr || kind == &MissClasses::compulsory)) unit_miss_ = kind;

    // A line or a block is looked up sector by sector, and counts once, at its last.
    Stream& stream = stream_of(lookup);
    if ((lookup.address + sector_bytes - stream.origin) % stream.misses->unit_bytes != 0) return;
    ++(stream.misses->*(unit_miss_ != nullptr ? unit_miss_ : &MissClasses::hits));
    if (stream.map != nullptr) mark(stream, lookup.address, unit_miss_ == nullptr);
    unit_miss_ = nullptr;
  }

  void on_eviction(std::uint32_t /*cache*/, Address victim, Address incoming) override {
    ++tallies_.back().evictions[{name_at(incoming), name_at(victim)}];
  }

 private:
  // The look-ups of one array by one path.
  struct Stream {
    ArrayMisses* misses = nullptr;
    Address origin = 0;
    TextureMap* map = nullptr;
    std::optional<ImageLayout> layout;
  };

  [[nodiscard]] std::string name_at(Address address) const {
    if (address >= first_local_address) return "local memory";
    // An array need not start on a line.
    const Region* region = region_at(launch_, Space::global, address);
    if (region == nullptr) region = region_at(launch_, Space::global, address | (line_bytes - 1));
    return region != nullptr ? region->name : "unnamed memory";
  }

  [[nodiscard]] const Image* image_at(Address address) const {
    for (const Image& image : launch_.images) {
      const std::uint64_t span = image.memory == ImageMemory::array ? array_span(image) : image.pitch * image.height;
      if (image.dimensions > 1 && address - image.base < span) return &image;
    }
    return nullptr;
  }

  Stream& stream_of(const CacheLookup& lookup) {
    const Image* image = is_image(lookup.site->space) ? image_at(lookup.address) : nullptr;
    const Address address = image != nullptr ? image->base : lookup.address;
    const bool in_l1 = lookup.cache < gpu_.sm.count && !is_image(lookup.site->space);
    const bool by_lines = in_l1 && moves_whole_lines(Op::load, {Route::Cache::l1}, gpu_.coalescer.rule);
    Stream& stream =
        streams_[{region_at(launch_, Space::global, address), image, by_lines, address >= first_local_address}];
    if (stream.misses != nullptr) return stream;

    Tally& tally = tallies_.back();
    ArrayMisses fresh{{}, name_at(address), by_lines ? "lines" : "sectors", by_lines ? line_bytes : sector_bytes};
    if (image != nullptr) {
      const ImageLayout& layout = stream.layout.emplace(*image, gpu_.layout);
      if (layout.in_square_blocks() && layout.cell_bytes() >= sector_bytes) {
        fresh.unit = text_of("{0}x{0} blocks", gpu_.layout.block_side);
        fresh.unit_bytes = layout.cell_bytes();
        stream.origin = image->base;
      }
      if (tally.maps.size() < most_maps || tally.maps.contains(image->base)) {
        stream.map = &tally.maps.try_emplace(image->base, empty_map(fresh.array, *image, layout)).first->second;
      }
    }
    stream.misses = &tally.arrays.try_emplace({fresh.array, fresh.unit_bytes}, fresh).first->second;
    return stream;
  }

  static void mark(const Stream& stream, Address last_sector, bool hit) {
    const std::optional<Texel> texel = stream.layout->texel_at(last_sector + sector_bytes - stream.misses->unit_bytes);
    TextureMap& map = *stream.map;
    if (!texel || texel->x >= map.width || texel->y >= map.height) return;
    TextureMap::Cell& cell =
        map.cells[std::size_t{texel->y / map.cell_height} * map.columns + texel->x / map.cell_width];
    ++(hit ? cell.hits : cell.misses);
  }

  const GpuModel& gpu_;
  bool apart_;
  std::vector<Tally> tallies_;
  LaunchInfo launch_;
  std::unordered_map<std::uint32_t, ShadowCache> shadows_;
  std::map<std::tuple<const Region*, const Image*, bool, bool>, Stream> streams_;
  ShadowCache::MissClass unit_miss_ = nullptr;
  std::uint64_t lookups_ = 0, lines_seen_ = 0;
};

}  // namespace

std::vector<CacheReport> classify_misses(Workload& workload, const GpuModel& gpu, SimulationOptions options) {
  MissClassifier classifier(gpu, workload.reports_each_launch());
  // A warm run goes through the workload twice, and only the last pass counts.
  HookedWorkload watched(workload, {.rewound = [&] { classifier.restart(); }});
  options.observer = &classifier;
  options.exact = true;
  try {
    static_cast<void>(simulate(watched, gpu, options));
  } catch (const SeenEnough&) {
    return classifier.reports(true);
  }
  return classifier.reports(false);
}

}  // namespace warpcast
