#include <algorithm>
#include <bit>

#include "traces/exec/ops/mbarrier.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using In = const Inputs&;
using How = const Mode&;
__extension__ using UnsignedHuge = unsigned __int128;

Huge whole_input(In in, unsigned n, How mode) { return integer_of(in[n], mode.type); }
Wide raw(In in, unsigned n, How mode) { return in[n] & low_bits(bits_of(mode.type)); }
Wide fitted(Huge value, How mode) { return mode.saturate ? saturated(value, mode.type) : static_cast<Wide>(value); }
Wide rectified(Huge value, How mode) { return mode.relu && value < 0 ? 0 : static_cast<Wide>(value); }
Huge magnitude(Huge value) { return value < 0 ? -value : value; }

Wide high_product(In in, How mode) {
  const auto product =
      static_cast<UnsignedHuge>(whole_input(in, 0, mode)) * static_cast<UnsignedHuge>(whole_input(in, 1, mode));
  return static_cast<Wide>(product >> bits_of(mode.type));
}

Wide product24(In in, How mode, unsigned shift) {
  const auto narrow = [&](Wide value) { return integer_of(value << 8, mode.type) >> 8; };
  return static_cast<Wide>(narrow(in[0]) * narrow(in[1]) >> shift);
}

Wide plus_third(Wide value, In in, How mode) {
  return fitted(integer_of(value, mode.type) + whole_input(in, 2, mode), mode);
}

Wide extract_field(In in, How mode) {
  const Wide bits = bits_of(mode.type), start = in[1] & 0xFF, length = in[2] & 0xFF;
  if (length == 0) return 0;
  const Wide present = start >= bits ? 0 : std::min(length, bits - start);
  const Wide field = present == 0 ? 0 : in[0] >> start & low_bits(present);
  const bool negative = is_signed(mode.type) && (in[0] >> std::min(start + length - 1, bits - 1) & 1) != 0;
  return negative ? field | ~low_bits(present) : field;
}

Wide insert_field(In in, How mode) {
  const Wide start = in[2] & 0xFF;
  if (start >= bits_of(mode.type)) return in[1];
  const Wide mask = low_bits(in[3] & 0xFF) << start;
  return (in[1] & ~mask) | (in[0] << start & mask);
}

Wide find_top_bit(In in, How mode, bool as_shift) {
  const Huge value = whole_input(in, 0, mode);
  const auto bits = static_cast<Wide>(value < 0 ? ~value : value);
  if (bits == 0) return none;
  const unsigned top = 63 - std::countl_zero(bits);
  return as_shift ? bits_of(mode.type) - 1 - top : top;
}

Wide reverse_bits(In in, How mode) {
  Wide result = 0;
  for (unsigned n = 0; n < bits_of(mode.type); ++n) result = result << 1 | (in[0] >> n & 1);
  return result;
}

Wide find_nth_bit(In in, How) {
  const auto base = static_cast<int>(in[1] & 31);
  const Huge offset = integer_of(in[2], Type::s32);
  if (offset == 0) return (in[0] >> base & 1) != 0 ? base : none;
  Huge left = magnitude(offset);
  for (int at = base; at >= 0 && at<32; at += offset> 0 ? 1 : -1)
    if ((in[0] >> at & 1) != 0 && --left == 0) return at;
  return none;
}

Wide joined_words(In in) { return (in[0] & none) | in[1] << 32; }

Wide permute(In in, Wide selectors) {
  Wide result = 0;
  for (unsigned n = 0; n < 4; ++n, selectors >>= 4) {
    const Wide byte = joined_words(in) >> (selectors & 7) * 8 & 0xFF;
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xFF : byte) << n * 8;
  }
  return result;
}

// The fixed modes of prmt: four selector words, of which the third source picks one.
template <Wide Selectors>
Wide permute_fixed(In in, How) {
  return permute(in, Selectors >> (in[2] & 3) * 16);
}

Wide lookup3(In in, How) {
  Wide result = 0;
  for (unsigned n = 0; n < 8; ++n)
    if ((in[3] >> n & 1) != 0)
      result |= ((n & 4) ? in[0] : ~in[0]) & ((n & 2) ? in[1] : ~in[1]) & ((n & 1) ? in[2] : ~in[2]);
  return result;
}

Wide clamped_count(Wide count) { return std::min<Wide>(count & none, 32); }

Wide extend_bits(Wide value, Wide count, How mode) {
  return count == 0 ? 0 : static_cast<Wide>(integer_of(value << (32 - count), mode.type) >> (32 - count));
}

// `mode.type` gives the signedness of the first source and `mode.from` that of the second.
template <unsigned Count, unsigned FirstByte>
Wide dot_product(In in, How mode) {
  constexpr unsigned bits = 32 / Count;
  const Type first =
      bits == 8 ? (is_signed(mode.type) ? Type::s8 : Type::u8) : (is_signed(mode.type) ? Type::s16 : Type::u16);
  Wide sum = in[2];
  for (unsigned n = 0; n < Count; ++n)
    sum += extended(in[0] >> n * bits, first) *
           extended(in[1] >> (FirstByte + n) * 8, is_signed(mode.from) ? Type::s8 : Type::u8);
  return sum;
}

// Sources: the word, arrivals, bytes to expect, and by how many fewer arrivals later phases complete.
Wide update_mbarrier(In in, How) {
  Mbarrier barrier = Mbarrier::of(in[0]);
  barrier.update(in[1], in[2], in[3]);
  return barrier.word();
}

constexpr ScalarOp integer_table[] = {
    {"add", "tt", [](In in, How m) { return fitted(whole_input(in, 0, m) + whole_input(in, 1, m), m); }},
    {"sub", "tt", [](In in, How m) { return fitted(whole_input(in, 0, m) - whole_input(in, 1, m), m); }},
    {"mul.hi", "tt", high_product},
    {"mad.hi", "ttt", [](In in, How m) { return plus_third(high_product(in, m), in, m); }},
    {"mul24.lo", "tt", [](In in, How m) { return product24(in, m, 0); }},
    {"mul24.hi", "tt", [](In in, How m) { return product24(in, m, 16); }},
    {"mad24.lo", "ttt", [](In in, How m) { return product24(in, m, 0) + in[2]; }},
    {"mad24.hi", "ttt", [](In in, How m) { return plus_third(product24(in, m, 16), in, m); }},
    {"sad", "ttt",
     [](In in, How m) { return in[2] + static_cast<Wide>(magnitude(whole_input(in, 0, m) - whole_input(in, 1, m))); }},
    {"div", "tt",
     [](In in, How m) {
       return raw(in, 1, m) == 0 ? ~Wide{0} : static_cast<Wide>(whole_input(in, 0, m) / whole_input(in, 1, m));
     }},
    {"rem", "tt",
     [](In in, How m) {
       return raw(in, 1, m) == 0 ? in[0] : static_cast<Wide>(whole_input(in, 0, m) % whole_input(in, 1, m));
     }},
    {"abs", "t", [](In in, How m) { return static_cast<Wide>(magnitude(whole_input(in, 0, m))); }},
    {"min", "tt", [](In in, How m) { return rectified(std::min(whole_input(in, 0, m), whole_input(in, 1, m)), m); }},
    {"max", "tt", [](In in, How m) { return rectified(std::max(whole_input(in, 0, m), whole_input(in, 1, m)), m); }},
    {"and", "tt", [](In in, How) { return in[0] & in[1]; }},
    {"or", "tt", [](In in, How) { return in[0] | in[1]; }},
    {"xor", "tt", [](In in, How) { return in[0] ^ in[1]; }},
    {"cnot", "t", [](In in, How m) -> Wide { return raw(in, 0, m) == 0; }},
    {"popc", "t", [](In in, How m) -> Wide { return std::popcount(raw(in, 0, m)); }},
    {"clz", "t", [](In in, How m) -> Wide { return std::countl_zero(raw(in, 0, m)) - (64 - bits_of(m.type)); }},
    {"bfind", "t", [](In in, How m) { return find_top_bit(in, m, false); }},
    {"bfind.shiftamt", "t", [](In in, How m) { return find_top_bit(in, m, true); }},
    {"brev", "t", reverse_bits},
    {"fns", "www", find_nth_bit},
    {"bfe", "tww", extract_field},
    {"bfi", "ttww", insert_field},
    {"bmsk.clamp", "ww", [](In in, How) { return low_bits(clamped_count(in[1])) << clamped_count(in[0]); }},
    {"bmsk.wrap", "ww", [](In in, How) { return low_bits(in[1] & 31) << (in[0] & 31); }},
    {"szext.clamp", "tw", [](In in, How m) { return extend_bits(in[0], clamped_count(in[1]), m); }},
    {"szext.wrap", "tw", [](In in, How m) { return extend_bits(in[0], in[1] & 31, m); }},
    {"shf.l.clamp", "www", [](In in, How) { return joined_words(in) << clamped_count(in[2]) >> 32; }},
    {"shf.l.wrap", "www", [](In in, How) { return joined_words(in) << (in[2] & 31) >> 32; }},
    {"shf.r.clamp", "www", [](In in, How) { return joined_words(in) >> clamped_count(in[2]); }},
    {"shf.r.wrap", "www", [](In in, How) { return joined_words(in) >> (in[2] & 31); }},
    {"lop3", "wwww", lookup3},
    {"prmt", "www", [](In in, How) { return permute(in, in[2]); }},
    {"prmt.f4e", "www", permute_fixed<0x6543'5432'4321'3210>},
    {"prmt.b4e", "www", permute_fixed<0x0123'7012'6701'5670>},
    {"prmt.rc8", "www", permute_fixed<0x3333'2222'1111'0000>},
    {"prmt.ecl", "www", permute_fixed<0x3333'3222'3211'3210>},
    {"prmt.ecr", "www", permute_fixed<0x3210'2210'1110'0000>},
    {"prmt.rc16", "www", permute_fixed<0x3232'1010'3232'1010>},
    {"dp4a", "www", dot_product<4, 0>},
    {"dp2a.lo", "www", dot_product<2, 0>},
    {"dp2a.hi", "www", dot_product<2, 2>},

    // Parts of other instructions. No opcode starts with a colon.
    {":carry", "ttt",
     [](In in, How m) {
       return static_cast<Wide>((Huge{raw(in, 0, m)} + raw(in, 1, m) + (in[2] & 1)) >> bits_of(m.type));
     }},
    {":exch", "tt", [](In in, How) { return in[1]; }},
    {":cas", "ttt", [](In in, How m) { return raw(in, 0, m) == raw(in, 1, m) ? in[2] : in[0]; }},
    {":inc", "tt", [](In in, How m) { return raw(in, 0, m) >= raw(in, 1, m) ? 0 : in[0] + 1; }},
    {":dec", "tt",
     [](In in, How m) { return raw(in, 0, m) == 0 || raw(in, 0, m) > raw(in, 1, m) ? in[1] : in[0] - 1; }},
    {":first_bytes", "www", [](In in, How) { return in[1] <= in[2] ? 0 : in[0] & low_bits(8 * (in[1] - in[2])); }},
    {":in_area", "t", [](In in, How m) -> Wide { return area_of(in[0]) == static_cast<Area>(m.variant); }},
    {":mbarrier_init", "w", [](In in, How) { return Mbarrier{.pending = in[0], .expected = in[0]}.word(); }},
    {":mbarrier_update", "twww", update_mbarrier},
    {":mbarrier_pending", "t", [](In in, How) { return Mbarrier::of(in[0]).pending; }},
    {":mbarrier_passed", "tt", [](In in, How) { return (in[0] ^ in[1]) >> 63; }},
    {":mbarrier_parity_passed", "tw", [](In in, How) { return (in[0] >> 63 ^ in[1]) & 1; }},
};

Huge video_part(const Video& how, Huge a, Huge b) {
  const auto count = static_cast<unsigned>(how.wrap ? b & 31 : std::clamp<Huge>(b, 0, 32));
  switch (how.operation) {
    case Video::Operation::add: return a + b;
    case Video::Operation::subtract: return a - b;
    case Video::Operation::difference: return magnitude(a - b);
    case Video::Operation::minimum: return std::min(a, b);
    case Video::Operation::maximum: return std::max(a, b);
    case Video::Operation::average: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case Video::Operation::left: return a * (Huge{1} << count);
    default: return a >> count;
  }
}

}  // namespace

const ScalarOp* integer_op(std::string_view name) {
  for (const ScalarOp& op : integer_table)
    if (op.name == name) return &op;
  return nullptr;
}

Wide video(const Inputs& in, const Mode&) {
  const auto how = std::bit_cast<Video>(in[3]);
  const unsigned bits = 32 / how.parts;
  const auto type = [&](bool has_sign) {
    if (bits == 32) return has_sign ? Type::s32 : Type::u32;
    return bits == 16 ? (has_sign ? Type::s16 : Type::u16) : (has_sign ? Type::s8 : Type::u8);
  };
  Huge total = integer_of(in[2], how.signed_result ? Type::s32 : Type::u32);
  Wide packed = 0;
  for (unsigned shift = 0; shift < 32; shift += bits) {
    Huge part =
        video_part(how, integer_of(in[0] >> shift, type(how.signed_a)), integer_of(in[1] >> shift, type(how.signed_b)));
    if (how.saturate) part = integer_of(saturated(part, type(how.signed_result)), type(how.signed_result));
    packed |= (static_cast<Wide>(part) & low_bits(bits)) << shift;
    total = how.then == Video::Then::add       ? total + part
            : how.then == Video::Then::minimum ? std::min(total, part)
                                               : std::max(total, part);
  }
  return how.then == Video::Then::nothing ? packed : static_cast<Wide>(total);
}

}  // namespace warpcast::exec
