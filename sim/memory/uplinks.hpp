// Each SM's ports to the crossbar, and the buffer in which its requests to one line merge.
#pragma once

#include <array>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/hashing.hpp"
#include "sim/core/host_memory.hpp"
#include "sim/memory/interfaces.hpp"

namespace warpcast {

class Uplinks final : public Link {
 public:
  struct Counts {
    Bytes fetched, stored, updated;
  };

  Uplinks(const GpuModel& gpu, Network& network);
  void connect(Network& network) { network_ = &network; }

  Tick fetch(const Caller& caller, LineId line, Sectors sectors) override;
  Reply store(const Caller& caller, LineId line, Sectors sectors, std::uint32_t words, unsigned spacing) override;
  Reply update(const Caller& caller, const Update& update) override;
  [[nodiscard]] Tick drained_at(std::uint32_t sm) const override { return sms_[sm].stores.free_at(); }

  void foresee(std::uint32_t sm) const { hint_host(&sms_[sm]); }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  // How long each of the SM's ports has worked.
  [[nodiscard]] std::array<Tick, 3> busy(std::uint32_t sm) const {
    return {sms_[sm].misses.busy(), sms_[sm].fills.busy(), sms_[sm].stores.busy()};
  }

 private:
  static constexpr std::uint32_t buffer_places = 96;

  struct PendingRead {
    Tick leaves;
    std::uint32_t tag = 0;
    std::uint16_t number = 0;
    Sectors sectors;
  };

  struct PendingStore {
    LineId line{};
    Tick leaves, done;
    std::uint32_t number = 0;  // among its SM's stores
    std::uint32_t words = 0;
    Sectors sectors;
    bool atomic = false;  // no store joins it
  };

  struct alignas(64) Sm {
    Port misses, fills, stores;
    std::uint32_t fill_port = 0;  // the SM whose `fills` this one uses
    std::uint32_t stores_made = 0;
    std::uint16_t reads_made = 0;
  };

  static std::uint32_t place_of(LineId line) { return deal(number_of(line), buffer_places); }
  // `filling` is how long the way back is taken.
  bool joins_earlier_read(const Caller& caller, LineId line, Sectors sectors, Tick filling);
  Reply join_store(const Caller& caller, PendingStore& earlier, Sectors sectors, std::uint32_t words);
  void count_stored(const Caller& caller, Sectors sectors);

  Network* network_;
  std::vector<Sm> sms_;
  // By SM. They are kept apart, so that the ports stay in the host's cache.
  std::vector<std::array<PendingStore, buffer_places>> pending_stores_;
  std::vector<std::array<PendingRead, buffer_places>> pending_reads_;
  Counts counts_;
  std::uint32_t merged_lines_;
  Tick miss_, fill_sector_, store_sector_, merge_window_;
};

}  // namespace warpcast
