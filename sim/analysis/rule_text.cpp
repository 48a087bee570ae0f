#include "sim/analysis/rule_text.hpp"

#include "sim/rules/image_layout.hpp"
#include "sim/rules/transactions.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

std::string group_in_words(unsigned size) {
  if (size == warp_size) return "the whole warp";
  return size == warp_size / 2 ? "each half-warp" : text_of("each group of {} lanes", size);
}

std::string coalescing_rule(const CapturedAccess& captured, unsigned group, const GpuModel& gpu) {
  const Site& site = captured.site;
  std::string text = site.space == Space::local ? "Local memory interleaves the lanes word by word. " : "";
  if (gpu.coalescer.rule == Coalescing::strict_half_warps) {
    return text +
           "A half-warp makes one transaction only if lane k uses word k of an aligned run of 4, 8 or 16-byte "
           "words; otherwise every lane makes its own, of 32 bytes.";
  }
  if (gpu.coalescer.rule == Coalescing::shrinking_segments) {
    return text + text_of(
                      "A half-warp makes one transaction for each {}-byte segment that it touches, halved down to 32 "
                      "bytes while one half is unused.",
                      std::min(captured.instruction.width * sector_bytes, line_bytes));
  }
  const bool lines =
      moves_whole_lines(site.op, route_of(site.space, site.op, captured.instruction, gpu), gpu.coalescer.rule);
  const bool segments = gpu.coalescer.rule == Coalescing::lines || gpu.coalescer.rule == Coalescing::segments;
  text += text_of("For {}, each {} that it touches is moved once, in any order of lanes.", group_in_words(group),
                  lines      ? "128-byte line"
                  : segments ? "32-byte segment"
                             : "32-byte sector");
  return site.op == Op::atomic ? text + " Lanes on one address take turns." : text;
}

std::string bank_rule(const CapturedAccess& captured, unsigned group, const BankSpec& banks) {
  const std::string judged = group_in_words(group);
  if (captured.site.op == Op::atomic) {
    return text_of(
        "{} banks; for {}, the updates of one bank take turns, and where the banks cannot do the operation "
        "each turn is a load and a conditional store.",
        banks.count, judged);
  }
  if (banks.rule == Banking::one_broadcast) {
    return text_of(
        "{} banks of 4 bytes; a pass serves a half-warp with one broadcast word and one lane in each other "
        "bank, and wider elements go a word at a time.",
        banks.count);
  }
  if (banks.rule == Banking::double_wide) {
    return text_of(
        "{} banks in {}-byte mode, each giving its 8 bytes of one {}-byte row a pass; {} takes as many passes "
        "as its busiest bank has rows.",
        banks.count, banks.word, 8 * banks.count, judged);
  }
  std::string text = text_of("{} banks of 4 bytes; {} takes as many passes as its busiest bank has different words.",
                             banks.count, judged);
  const unsigned width = captured.instruction.width;
  if (banks.rule == Banking::multicast && width >= 16) {
    text = text_of(
        "{} banks of 4 bytes; a 128-bit access conflicts one way more than its worst quarter-warp, and takes at least "
        "two "
        "passes a way.",
        banks.count);
  }
  if (banks.rule == Banking::paired && width > 4 && captured.site.op == Op::load && !captured.instruction.matrix) {
    text += group * width > 4 * banks.count
                ? " The groups are doubled because every lane shares its address with lane xor 1 or xor 2."
                : " The groups would double if every lane shared its address with lane xor 1, or with xor 2.";
  }
  return text;
}

std::string texel_rule(const CapturedAccess& captured, unsigned group, const GpuModel& gpu) {
  const ImageLayout layout(*captured.image, gpu.layout);
  const std::string_view filter = captured.image->filtered ? " Filtering reads each texel's neighbours too." : "";
  if (layout.in_square_blocks()) {
    return text_of(
        "The array lies in blocks of {0} by {0} texels; each group of {1} lanes looks up the blocks that it "
        "touches, and a miss brings a whole one.{2}",
        layout.cell_width(), group, filter);
  }
  return text_of(
      "A 32-byte sector holds {} by {} texels; each group of {} lanes is one request for the sectors that it "
      "touches.{}",
      layout.cell_width(), layout.cell_height(), group, filter);
}

}  // namespace

std::string rule_in_words(const CapturedAccess& captured, const Explanation& explanation, const GpuModel& gpu) {
  const unsigned group = explanation.group_size;
  switch (explanation.kind) {
    case Explanation::Kind::banks: return bank_rule(captured, group, gpu.banks);
    case Explanation::Kind::texels: return texel_rule(captured, group, gpu);
    case Explanation::Kind::constant:
      return text_of("The constant cache takes one pass for each different address in {}.", group_in_words(group));
    default: return coalescing_rule(captured, group, gpu);
  }
}

std::string path_in_words(const CapturedAccess& captured, const GpuModel& gpu) {
  const Site& site = captured.site;
  if (site.space == Space::shared) return "";
  if (site.space == Space::constant) return "Through the constant cache.";
  const Route route = route_of(site.space, site.op, captured.instruction, gpu);
  const std::string_view unit = route.texture_unit ? "By way of the texture unit, " : "By way of the load-store unit, ";
  const std::string_view beyond = route.l2 ? "L2" : "DRAM";
  if (route.cache == Route::Cache::none) return text_of("{}straight to {}.", unit, beyond);
  const std::string_view kept = route.keep == Route::Keep::evict_first ? ", first in line for eviction"
                                : route.keep == Route::Keep::never     ? ", leaving no copy"
                                                                       : "";
  return text_of("{}through {}{}, then {}.", unit, route.cache == Route::Cache::l1 ? "L1" : "the texture cache", kept,
                 beyond);
}

std::string verdict_in_words(const Explanation& explanation) {
  std::string unit = explanation.unit;
  if (explanation.actual == 1) unit.pop_back();
  std::string text = explanation.actual <= explanation.ideal
                         ? text_of("{} {}, as few as these lanes can take", explanation.actual, unit)
                         : text_of("{} {} where {} would do", explanation.actual, unit, explanation.ideal);
  if (explanation.bytes_wasted != 0) {
    text += text_of("; {} of the {} bytes moved are wasted", explanation.bytes_wasted, explanation.bytes_moved);
  }
  return text + ".";
}

}  // namespace warpcast
