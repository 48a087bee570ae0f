// Loads, stores and atomics, written so that ptxas can neither merge nor repeat nor move them out of a loop.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "traces/sketch/keeper.hpp"
#include "traces/sketch/kernel_frame.hpp"
#include "traces/sketch/numbers.hpp"

namespace warpcast::sketch {

// What one subscript names.
struct Item {
  std::size_t array = 0;
  std::vector<Sum> indices;
  std::vector<Number> coordinates;  // in their place, where it is sampled
  launch::Element element;          // the array's, or one lane of it
  unsigned offset = 0;              // of that lane, in bytes
  Place place;
};

class Accesses {
 public:
  Accesses(Code& code, Integers& integers, Arithmetic& arithmetic, KernelFrame& frame, Keeper& keeper,
           const Layout& layout);

  // A `bare` load is waited for by the statements after it. One that `polls` sees what other blocks write.
  Numbers load(const Item& item, bool bare, bool polls);
  void store(const Item& item, const Numbers& value);
  void store_bare(const Item& item);
  // Adds `amount`, and gives the old value if it is wanted.
  Numbers add(const Item& item, const Number& amount, bool wants_old);

 private:
  struct Location {
    Operand base;
    std::int64_t offset = 0;

    [[nodiscard]] std::string text(unsigned more = 0) const;
  };

  struct Tap {
    Sum first, second;
    Number weight;
  };

  [[nodiscard]] const Array& array_of(const Item& item) const { return layout_.arrays[item.array]; }
  [[nodiscard]] Sum flat_index(const Item& item) const;
  [[nodiscard]] std::vector<Sum> separate_indices(const Item& item);
  [[nodiscard]] Sum position(const Item& item, bool is_fetched);
  [[nodiscard]] bool could_merge(const Item& item, bool loads);
  [[nodiscard]] Sum drift();
  [[nodiscard]] Location locate(const Item& item, const Sum& hidden_zero);
  [[nodiscard]] std::vector<Operand> coordinates(const Item& item, const Sum& hidden_zero, bool for_surface);
  [[nodiscard]] std::vector<Operand> new_words(std::size_t count, const std::vector<Operand>& sources);
  void emit(const Item& item, const std::string& text, const std::vector<Operand>& reads,
            const std::vector<Operand>& writes = {});
  [[nodiscard]] Numbers fetch(const Item& item, const Sum& hidden_zero, std::vector<Operand>& words);
  [[nodiscard]] Numbers sample(Item item, bool bare);
  [[nodiscard]] Numbers sample_by_loads(const Item& item, bool bare);
  [[nodiscard]] Numbers blend(const std::vector<Tap>& taps, Item texel);
  void store_words(const Item& item, const std::vector<Operand>& words);
  void store_texel(const Item& item, const std::vector<Operand>& words, const Sum& hidden_zero);
  void refuse_writing(const Item& item) const;

  Code& code_;
  Integers& integers_;
  Arithmetic& arithmetic_;
  KernelFrame& frame_;
  Keeper& keeper_;
  const Layout& layout_;
  Operand drift_;
  // For each array and each sum of registers, the constants that have been added to it, and whether by a store.
  std::map<std::pair<std::size_t, std::vector<Term>>, std::map<std::int64_t, bool>> touched_;
};

}  // namespace warpcast::sketch
