// The points of a sweep: its axes crossed, under its restrictions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/core/options.hpp"
#include "sim/sweep/options.hpp"
#include "traces/input.hpp"
#include "traces/support/monitor.hpp"

namespace warpcast::sweeps {

// Everything that an axis can change.
struct Setting {
  InputOptions input;
  std::string gpu;
  std::vector<std::string> overrides;  // of the model: key=value
  CacheState cache = CacheState::cold;
};

class SweepSpace {
 public:
  SweepSpace(const Input& input, Setting base);

  // Each of these throws InputError. Call them in this order.
  [[nodiscard]] std::vector<std::string> add_listed_points(const ListedPoints& listed);  // says what it left out
  void add_axis(const std::string& name, const std::vector<std::string>& values);
  void restrict_to(const std::vector<std::string>& conditions, Activity& activity);

  [[nodiscard]] const Setting& base() const { return base_; }
  [[nodiscard]] std::vector<std::string> axes() const;
  [[nodiscard]] bool chooses_gpu() const;
  [[nodiscard]] std::uint64_t size() const { return kept_.size(); }
  [[nodiscard]] std::uint64_t excluded() const { return crossed_ - kept_.size(); }

  [[nodiscard]] std::vector<std::string> values(std::uint64_t point) const { return values_at(kept_[point]); }
  // Throws InputError for a value that its axis cannot take.
  [[nodiscard]] Setting setting(std::uint64_t point) const;

 private:
  enum class Kind : std::uint8_t { define, place, model, gpu, kernel, grid, block, shared, arch, cache, case_name };

  struct Dimension {
    std::string name, target;  // `target` is the name without "place."
    Kind kind = Kind::define;
  };
  // Axes that move together: one after --axis, or the columns of --points.
  using Group = std::vector<std::vector<std::string>>;

  [[nodiscard]] std::optional<Dimension> resolve(const std::string& name) const;
  [[nodiscard]] std::optional<Dimension> resolve_title(const std::string& title) const;
  [[noreturn]] void refuse_name(const std::string& name, const Place& place, const std::string& or_else = {}) const;
  void add_dimension(const Dimension& added, const Place& place);
  void add_group(Group rows);
  [[nodiscard]] std::vector<std::string> values_at(std::uint64_t index) const;
  static void apply(const Dimension& dimension, const std::string& value, Setting& setting);

  Setting base_;
  Variables variables_;
  std::vector<Dimension> dimensions_;
  std::vector<Group> groups_;
  std::uint64_t crossed_ = 1;
  std::vector<std::uint64_t> kept_;
};

}  // namespace warpcast::sweeps
