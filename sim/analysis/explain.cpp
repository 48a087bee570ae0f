#include "sim/analysis/explain.hpp"

#include <algorithm>
#include <map>

#include "sim/analysis/accesses.hpp"
#include "sim/analysis/explain_bulk.hpp"
#include "sim/analysis/rule_text.hpp"
#include "sim/rules/coalescer.hpp"
#include "sim/rules/image_layout.hpp"
#include "sim/rules/sampler.hpp"
#include "sim/rules/transactions.hpp"

namespace warpcast {
namespace {

// Marks the bytes of a lane's element that lie in the transaction.
bool serve(Explanation::Transaction& transaction, unsigned lane, Address address, unsigned width) {
  const Address first = std::max(address, transaction.address);
  const Address end = std::min(address + width, transaction.address + transaction.bytes);
  for (Address byte = first; byte < end; ++byte) {
    if (!transaction.used[byte - transaction.address]) ++transaction.bytes_used;
    transaction.used[byte - transaction.address] = true;
  }
  if (first < end) transaction.lanes |= 1U << lane;
  return first < end;
}

Explanation::Transaction& add_transaction(Explanation& out, Address address, unsigned bytes, Address base,
                                          LaneMask group) {
  return out.transactions.emplace_back(Explanation::Transaction{address, static_cast<std::int64_t>(address - base),
                                                                bytes, 0, std::vector<bool>(bytes), 0,
                                                                lowest_of(group) / out.group_size});
}

// A lane is served by the first transaction over its bytes, except that lanes which take turns use one each.
void list_transactions(const CapturedAccess& captured, const LaneAddresses& lanes, unsigned width, const GpuModel& gpu,
                       Explanation& out) {
  const Site& site = captured.site;
  const Route route = route_of(site.space, site.op, captured.instruction, gpu);
  const Address base = site.space == Space::local ? 0 : captured.array_base;
  for_each_group(captured.access.active, out.group_size, [&](LaneMask group) {
    const Transactions all = transactions_of(lanes, group, width, site.op, route, gpu.coalescer.rule);
    const bool one_each = gpu.coalescer.rule == Coalescing::strict_half_warps && all.list[0].bytes == sector_bytes;
    LaneMask waiting = group;
    for (const Transaction& listed : all) {
      Explanation::Transaction& transaction = add_transaction(out, listed.address, listed.bytes, base, group);
      for_each_bit(one_each ? waiting & (0U - waiting) : waiting, [&](unsigned n) {
        const Address byte = lanes[n] - listed.address;
        if (site.op == Op::atomic && byte < listed.bytes && transaction.used[byte]) return;
        if (serve(transaction, n, lanes[n], width) && (one_each || site.op == Op::atomic)) waiting &= ~(1U << n);
      });
    }
  });
}

void explain_addresses(const CapturedAccess& captured, const GpuModel& gpu, Explanation& out) {
  const bool local = captured.site.space == Space::local;
  const unsigned width = std::clamp(out.width, 1U, local ? word_bytes : 64U);
  out.group_size = coalescing_group_size(gpu.coalescer.rule, width);
  LaneAddresses lanes = lanes_of(captured);
  for (unsigned done = 0; done < (local ? out.width : 1); done += word_bytes) {
    for (unsigned n = 0; local && n < warp_size; ++n) lanes[n] = interleaved(out.lanes[n].address + done, n);
    list_transactions(captured, lanes, width, gpu, out);
  }
  const bool sectors = gpu.coalescer.rule == Coalescing::sectors || gpu.coalescer.rule == Coalescing::lane_groups;
  out.unit = sectors ? "sectors" : "transactions";
}

void explain_texels(const CapturedAccess& captured, const GpuModel& gpu, Explanation& out) {
  const Image& image = *captured.image;
  const Sampler sampler(captured.access, captured.words.data(), image);
  const ImageLayout layout(image, gpu.layout);
  out.kind = Explanation::Kind::texels;
  out.unit = layout.in_square_blocks() ? "blocks" : "sectors";
  out.width = image.texel_bytes;
  out.group_size = texel_group_size(image, captured.site.space);
  for_each_group(captured.access.active, out.group_size, [&](LaneMask group) {
    std::map<Address, std::size_t> cells;
    for (unsigned c = 0; c < sampler.corner_count(); ++c) {
      const Sampler::Corner corner = sampler.corner(c);
      for_each_bit(corner.inside & group, [&](unsigned n) {
        const Texel texel{corner.x[n], corner.y[n], corner.z[n]};
        const Address address = layout.address_of(texel), cell = address - layout.byte_in_cell(texel.x, texel.y);
        if (c == 0)
          out.lanes[n] = {true, address, static_cast<std::int64_t>(address - image.base), {texel.x, texel.y, texel.z}};
        if (cells.try_emplace(cell, out.transactions.size()).second) {
          Explanation::Transaction& added = add_transaction(out, cell, layout.cell_bytes(), image.base, group);
          added.width = layout.cell_width();
          added.height = layout.cell_height();
          added.x = texel.x - texel.x % added.width;
          added.y = texel.y - texel.y % added.height;
          added.z = texel.z;
        }
        serve(out.transactions[cells[cell]], n, address, image.texel_bytes);
      });
    }
  });
}

// The waiting lanes that one pass can serve: each bank gives one row.
LaneMask next_pass(const CapturedAccess& captured, const LaneAddresses& lanes, LaneMask waiting,
                   const BankSpec& banks) {
  const Op op = captured.site.op;
  if (banks.rule == Banking::one_broadcast && op != Op::atomic)
    return one_broadcast_pass(lanes, waiting, op, banks.count);
  const bool shares =
      op != Op::atomic || (captured.instruction.atomic == AtomicKind::increment && banks.rule == Banking::paired);
  const std::uint64_t row_bytes = banks.count * (banks.rule == Banking::double_wide ? 2 * word_bytes : word_bytes);
  std::map<std::uint64_t, Address> rows;
  LaneMask served = 0;
  for_each_bit(waiting, [&](unsigned n) {
    const auto [row, free] = rows.try_emplace(lanes[n] / banks.word % banks.count, lanes[n] / row_bytes);
    if (free || (shares && row->second == lanes[n] / row_bytes)) served |= 1U << n;
  });
  return served;
}

void add_pass(Explanation& out, LaneMask served, unsigned first_word, unsigned words) {
  Explanation::Pass& pass = out.passes.emplace_back(Explanation::Pass{lowest_of(served) / out.group_size, served});
  pass.by_bank.resize(out.bank_count);
  for_each_bit(served, [&](unsigned n) {
    for (unsigned word = first_word; word < first_word + words; ++word)
      pass.by_bank[(out.lanes[n].bank + word) % out.bank_count] |= 1U << n;
  });
}

BankCost explain_banks(const CapturedAccess& captured, const BankSpec& banks, Explanation& out) {
  const LaneAddresses lanes = lanes_of(captured);
  const LaneMask active = captured.access.active;
  out.kind = Explanation::Kind::banks;
  out.width = captured.instruction.matrix ? 16 : out.width;
  out.bank_count = banks.count;
  out.bank_bytes = static_cast<std::uint32_t>(banks.word);
  out.group_size = bank_group_size(lanes, active, captured.instruction, captured.site.op, banks);
  for (unsigned n = 0; n < warp_size; ++n) out.lanes[n].bank = lanes[n] / banks.word % banks.count;
  const unsigned words = (out.width + out.bank_bytes - 1) / out.bank_bytes;
  const unsigned at_once =
      banks.rule == Banking::one_broadcast && captured.site.op != Op::atomic ? 1 : std::max(words, 1U);
  for_each_group(active, out.group_size, [&](LaneMask group) {
    for (unsigned word = 0; word < words; word += at_once) {
      for (LaneMask waiting = group; waiting != 0; waiting &= ~out.passes.back().lanes) {
        add_pass(out, next_pass(captured, lanes, waiting, banks), word, at_once);
      }
    }
  });
  const BankCost cost = shared_passes(lanes, active, captured.instruction, captured.site.op, banks);
  while (out.passes.size() < cost.wavefronts) out.passes.push_back({0, 0, std::vector<LaneMask>(banks.count)});
  return cost;
}

BankCost explain_constant(const CapturedAccess& captured, const BankSpec& banks, Explanation& out) {
  const LaneAddresses lanes = lanes_of(captured);
  out.kind = Explanation::Kind::constant;
  out.group_size = banks.rule == Banking::one_broadcast ? warp_size / 2 : warp_size;
  for_each_group(captured.access.active, out.group_size, [&](LaneMask waiting) {
    for (; waiting != 0; waiting &= ~out.passes.back().lanes) {
      const unsigned first = lowest_of(waiting);
      LaneMask& served = out.passes.emplace_back(Explanation::Pass{first / out.group_size}).lanes;
      for_each_bit(waiting, [&](unsigned n) { served |= lanes[n] == lanes[first] ? 1U << n : 0; });
    }
  });
  return constant_passes(lanes, captured.access.active, out.width, banks);
}

template <class Part>
void number_parts(const std::vector<Part>& parts, Explanation& out) {
  for (auto i = static_cast<std::uint32_t>(parts.size()); i-- > 0;) {
    for_each_bit(parts[i].lanes, [&](unsigned n) { out.lanes[n].part = i; });
  }
}

}  // namespace

Explanation explain(const CapturedAccess& captured, const GpuModel& gpu) {
  if (captured.access.run != 0) return explain_bulk_copy(captured, gpu);
  Explanation out{.gpu = gpu.name, .width = captured.instruction.width};
  const Space space = captured.site.space;
  if (!captured.image) {
    const LaneAddresses lanes = lanes_of(captured);
    const Address base = space == Space::local ? 0 : captured.array_base;
    for_each_bit(captured.access.active, [&](unsigned n) {
      out.lanes[n] = {true, lanes[n], static_cast<std::int64_t>(lanes[n] - base)};
    });
  }
  if (is_banked(space)) {
    const BankCost cost = (space == Space::shared ? explain_banks : explain_constant)(captured, gpu.banks, out);
    out.unit = "wavefronts";
    out.actual = cost.wavefronts;
    out.ideal = cost.ideal_wavefronts;
    out.bytes_used = cost.bytes_used;
    number_parts(out.passes, out);
  } else {
    (captured.image ? explain_texels : explain_addresses)(captured, gpu, out);
    const Footprint footprint = footprint_of(captured, gpu);
    out.actual = footprint.transactions;
    out.ideal = footprint.ideal_transactions;
    out.bytes_used = footprint.bytes_used;
    out.bytes_moved = footprint.bytes_moved;
    out.bytes_wasted = out.bytes_moved - std::min(out.bytes_moved, out.bytes_used);
    number_parts(out.transactions, out);
  }
  for (unsigned n = 0; n < warp_size; ++n) out.lanes[n].group = n / out.group_size;
  out.rule = rule_in_words(captured, out, gpu);
  out.path = path_in_words(captured, gpu);
  out.verdict = verdict_in_words(out);
  return out;
}

}  // namespace warpcast
