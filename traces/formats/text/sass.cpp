#include "traces/formats/text/sass.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "traces/formats/io/lines.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

struct UnitOpcodes {
  Unit unit;
  std::string_view names;
};

constexpr UnitOpcodes unit_opcodes[] = {
    {Unit::alu,
     "IADD IADD3 IADD32I VIADD VIADDMNMX VIMNMX VIMNMX3 IABS IMNMX ISCADD ISCADD32I ISET ISETP ICMP LEA LOP LOP3 "
     "LOP32I "
     "SHF SHL SHR SEL PRMT BMSK SGXT BFE BFI VABSDIFF VABSDIFF4 FSEL FSET FSETP FCMP FMNMX FMNMX3 FCHK FSWZADD F2FP "
     "I2FP F2IP I2IP PLOP3 PSETP PSET P2R R2P CSET CSETP VOTE CS2R B2R R2B LEPC RPCMOV RRO GETLMEMBASE ELECT"},
    {Unit::fma, "FADD FADD32I FMUL FMUL32I FFMA FFMA32I FADD2 FMUL2 FFMA2"},
    {Unit::multiply, "IMAD IMAD32I IMUL IMUL32I XMAD IDP IDP4A"},
    {Unit::move, "MOV MOV32I"},
    {Unit::half, "HADD2 HADD2_32I HMUL2 HMUL2_32I HFMA2 HFMA2_32I HSET2 HSETP2 HMNMX2 VHMNMX"},
    {Unit::fp64, "DADD DMUL DFMA DSET DSETP DMNMX"},
    {Unit::special, "MUFU F2F F2I I2F I2I FRND POPC FLO BREV"},
    {Unit::tensor, "HMMA IMMA BMMA DMMA QMMA HGMMA IGMMA BGMMA QGMMA"},
    {Unit::uniform,
     "ULDC LDCU UMOV UIADD3 UIMAD UISETP ULEA ULOP ULOP3 ULOP32I UPLOP3 UPSETP UPRMT USEL USGXT USHF USHL USHR UBMSK "
     "UBREV UCLEA UFLO UPOPC UP2UR UR2UP UF2FP R2UR VOTEU NOP PMTRIG"},
    {Unit::special_register, "S2R S2UR"},
    {Unit::shuffle, "SHFL MATCH REDUX MOVM"},
    {Unit::control,
     "BRA BRX BRXU JMP JMX JMXU CALL CAL JCAL RET PRET EXIT KILL BPT BSSY BSYNC BREAK BMOV SSY SYNC PBK BRK PCNT CONT "
     "WARPSYNC YIELD ERRBAR CGAERRBAR ENDCOLLECTIVE"},
    {Unit::fence, "MEMBAR FENCE"},
    {Unit::async_commit, "LDGDEPBAR"},
    {Unit::async_wait, "DEPBAR"},
    {Unit::sleep, "NANOSLEEP"},
    {Unit::barrier, "BAR"},
};

struct MemoryOpcodes {
  Space space;
  Op op;
  std::string_view names;
};

constexpr MemoryOpcodes memory_opcodes[] = {
    {Space::global, Op::load, "LDG LD LDGSTS UTMALDG UTMAPF UBLKCP UBLKPF"},
    {Space::global, Op::store, "STG ST UTMASTG"},
    {Space::global, Op::atomic, "ATOMG ATOM RED REDG UTMAREDG UBLKRED"},
    {Space::shared, Op::load, "LDS LDSM"},
    {Space::shared, Op::store, "STS STSM"},
    {Space::shared, Op::atomic, "ATOMS"},
    {Space::local, Op::load, "LDL"},
    {Space::local, Op::store, "STL"},
    {Space::constant, Op::load, "LDC"},
    {Space::texture, Op::load, "TEX TEXS TLD TLDS TLD4 TLD4S TXD"},
    {Space::surface, Op::load, "SULD"},
    {Space::surface, Op::store, "SUST SURED SUATOM"},
};

bool is_listed(std::string_view name, std::string_view names) {
  for (Words words(names); !words.empty();)
    if (words.word("") == name) return true;
  return false;
}

std::optional<std::uint32_t> number_in(std::string_view text) {
  std::uint32_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

class Opcode {
 public:
  explicit Opcode(std::string_view text) {
    const auto fits = [](char c) { return c > ' ' && c <= '~'; };
    if (text.empty() || text.size() > 200 || text[0] < 'A' || text[0] > 'Z' ||
        !std::all_of(text.begin(), text.end(), fits))
      throw BadLine{"expected an opcode, found " + quoted_word(text)};
    name = text.substr(0, text.find('.'));
    for (text.remove_prefix(name.size()); !text.empty(); text.remove_prefix(modifiers.back().size() + 1))
      modifiers.push_back(text.substr(1, text.find('.', 1) - 1));
  }

  [[nodiscard]] bool is(std::string_view names) const { return is_listed(name, names); }
  [[nodiscard]] bool has(std::string_view names) const {
    return std::any_of(modifiers.begin(), modifiers.end(), [&](std::string_view m) { return is_listed(m, names); });
  }

  std::string_view name;
  std::vector<std::string_view> modifiers;
};

// Adds `count` registers from the one named on, leaving out those that are constants.
void add_registers(std::string_view name, unsigned count, std::vector<Register>& registers) {
  struct File {
    std::string_view prefix;
    Register first, constant;
  };
  constexpr File files[] = {{"R", 0, 255}, {"UR", 256, 63}, {"P", 512, 7}, {"UP", 768, 7}};
  for (const File& file : files) {
    if (!name.starts_with(file.prefix)) continue;
    const std::string_view rest = name.substr(file.prefix.size());
    if (rest == "Z" || rest == "T") return;
    const std::optional<std::uint32_t> number = number_in(rest);
    if (!number || *number > 255) break;
    if (file.prefix.ends_with('P')) count = 1;
    for (Register n = *number; n < *number + count && n != file.constant && n != 255; ++n)
      registers.push_back(file.first + n);
    return;
  }
  throw BadLine{"expected a register, found " + quoted_word(name)};
}

// The trace's own width is wrong for .S8, .S16, .F64 and LDSM.
std::uint8_t width_of(const Opcode& opcode) {
  if (opcode.has("8 U8 S8")) return 1;
  if (opcode.has("16 U16 S16")) return 2;
  if (opcode.has("64 U64 S64 F64 F32x2")) return 8;
  if (opcode.has("128 F32x4")) return 16;
  return opcode.has("256") ? 32 : 4;
}

CacheHint hint_of(const Opcode& opcode) {
  // Volta and Turing write .SYS alone on ordinary accesses.
  if (opcode.has("CG CV WT BYPASS MMIO") || (opcode.has("STRONG") && opcode.has("GPU SYS"))) return CacheHint::l2_only;
  if (opcode.has("EF CS LU")) return CacheHint::streaming;
  if (opcode.has("NA")) return CacheHint::no_allocate;
  if (opcode.has("EL")) return CacheHint::keep;
  return opcode.has("CONSTANT CI") ? CacheHint::read_only : CacheHint::none;
}

// .EF and .EL rank a line in L1, but an access that streams is the first to leave L2 as well.
Retention retention_of(const Opcode& opcode) {
  if (opcode.has("ELL2")) return Retention::evict_last;
  return opcode.has("EFL2 EF CS") ? Retention::evict_first : Retention::normal;
}

std::uint16_t l2_fetch_bytes_of(const Opcode& opcode) {
  if (opcode.has("LTC64B")) return 64;
  if (opcode.has("LTC128B")) return 128;
  return opcode.has("LTC256B") ? 256 : 0;
}

AtomicKind atomic_kind_of(const Opcode& opcode) {
  if (opcode.has("CAS CAST")) return AtomicKind::compare_swap;
  if (opcode.has("EXCH")) return AtomicKind::exchange;
  if (opcode.has("POPC")) return AtomicKind::increment;
  return opcode.has("F32 F64 F16x2 BF16x2 F32x2 F32x4") ? AtomicKind::floating : AtomicKind::integer;
}

TensorType tensor_input_of(const Opcode& opcode) {
  switch (opcode.name[0]) {
    case 'D': return TensorType::f64;
    case 'B': return TensorType::b1;
    case 'Q': return TensorType::f8;
    case 'I': return opcode.has("S4 U4") ? TensorType::i4 : TensorType::i8;
    default: break;
  }
  if (opcode.has("TF32")) return TensorType::tf32;
  return opcode.has("BF16") ? TensorType::bf16 : TensorType::f16;
}

TensorType tensor_sum_of(const Opcode& opcode) {
  if (opcode.name[0] == 'D') return TensorType::f64;
  if (opcode.name[0] == 'B' || opcode.name[0] == 'I') return TensorType::i32;
  return opcode.has("F16") && !opcode.has("F32") ? TensorType::f16 : TensorType::f32;
}

unsigned bits_of(TensorType input) {
  switch (input) {
    case TensorType::f64: return 64;
    case TensorType::tf32: return 32;
    case TensorType::f8:
    case TensorType::i8: return 8;
    case TensorType::i4: return 4;
    case TensorType::b1: return 1;
    default: return 16;
  }
}

std::uint32_t tensor_work(const Opcode& opcode) {
  struct Shape {
    std::string_view name;
    std::uint32_t work;
  };
  constexpr Shape shapes[] = {{"884", 256},    {"1684", 512},     {"1688", 1024},   {"16816", 2048},
                              {"16832", 4096}, {"16864", 8192},   {"8816", 1024},   {"8832", 2048},
                              {"88128", 8192}, {"168128", 16384}, {"168256", 32768}};
  std::uint64_t work = 2048;
  for (const Shape& shape : shapes)
    if (opcode.has(shape.name)) work = shape.work;
  for (const std::string_view modifier : opcode.modifiers) {
    const std::size_t first = modifier.find('x'), last = modifier.rfind('x');
    if (first == last) continue;
    const auto side = [](std::string_view digits, unsigned most) {
      return std::min(number_in(digits).value_or(8), most);
    };
    // Of MxNxK a warp has 16 rows at most: four warps share 64.
    work = std::uint64_t{side(modifier.substr(0, first), 16)} *
           side(modifier.substr(first + 1, last - first - 1), 256) * side(modifier.substr(last + 1), 256);
  }
  return static_cast<std::uint32_t>(work * bits_of(tensor_input_of(opcode)) / 16);
}

// How many registers an operand takes.
struct Widths {
  unsigned written = 1, first_read = 1, later_read = 1;
};

Widths decode_memory(const Opcode& opcode, const SassLine& line, Operation& operation) {
  Instruction& instruction = operation.instruction;
  const bool is_global = operation.site.space == Space::global;
  instruction.unit = Unit::memory;
  instruction.width = width_of(opcode);
  instruction.hint = is_global ? hint_of(opcode) : CacheHint::none;
  instruction.retention = is_global ? retention_of(opcode) : Retention::normal;
  instruction.l2_fetch_bytes = l2_fetch_bytes_of(opcode);
  instruction.non_coherent = is_global && opcode.has("CONSTANT CI");
  if (operation.site.op == Op::atomic) instruction.atomic = atomic_kind_of(opcode);
  operation.generic = opcode.is("LD ST ATOM RED");
  const unsigned words = std::max(1U, instruction.width / 4U);
  Widths widths{words, opcode.has("E") ? 2U : 1U, words};
  if (!line.has_addresses)
    operation.assumption = text_of(
        "the trace has no addresses for {}: neighbouring lanes were taken to use neighbouring "
        "elements, the same ones every time",
        opcode.name);
  if (opcode.is("LDSM STSM")) {
    const unsigned matrices = opcode.has("4") ? 4 : (opcode.has("2") ? 2 : 1);
    instruction.matrix = true;
    instruction.width = 16;
    operation.lanes = all_lanes >> (warp_size - 8 * matrices);
    widths = {matrices, 1, matrices};
  } else if (opcode.is("LDGSTS")) {
    instruction.asynchronous = true;
    if (!line.has_copy_target)
      operation.assumption = "the shared-memory side of LDGSTS was taken to be free of bank conflicts";
    widths = {0, 1, 2};
  } else if (is_bulk_opcode(line.opcode)) {
    if (opcode.is("UBLKCP") && !opcode.modifiers.empty() && opcode.modifiers[0] == "G") operation.site.op = Op::store;
    instruction.width = 16;
    instruction.hint = CacheHint::l2_only;
    operation.bulk = operation.ends_segment = true;
    operation.assumption = "TMA transfers were taken as 16-byte accesses past the L1 that no warp waits for";
    widths = {};
  }
  return widths;
}

Widths decode_arithmetic(const Opcode& opcode, const SassLine& line, Operation& operation) {
  Instruction& instruction = operation.instruction;
  if (instruction.unit == Unit::multiply && opcode.has("MOV IADD SHL")) instruction.unit = Unit::move;
  if (instruction.unit == Unit::multiply && opcode.has("WIDE HI")) instruction.unit = Unit::wide_multiply;
  if (instruction.unit == Unit::fence) instruction.amount = opcode.has("GPU SYS GL") ? 1 : 0;
  if (instruction.unit == Unit::async_wait || instruction.unit == Unit::sleep) instruction.amount = line.immediate;
  operation.ends_segment = instruction.unit == Unit::control || instruction.unit == Unit::barrier;
  if (instruction.unit == Unit::barrier) {
    instruction.arrive_only = opcode.has("ARV");
    if (instruction.arrive_only || line.immediate != 0)
      operation.assumption = "named barriers were all taken as one barrier of the whole block";
  }
  if (instruction.unit == Unit::fp64) return {2, 2, 2};
  if (instruction.unit == Unit::tensor) {
    instruction.amount = tensor_work(opcode);
    instruction.tensor_input = tensor_input_of(opcode);
    instruction.tensor_sum = tensor_sum_of(opcode);
    if (opcode.name.ends_with("GMMA"))
      operation.assumption =
          text_of("{} was taken as a warp's own multiply-add, without its shared-memory reads", opcode.name);
    return {instruction.tensor_sum == TensorType::f16 ? 2U : 4U, 2, 2};
  }
  return {opcode.has("WIDE 64") ? 2U : 1U, 1, 1};
}

Widths classify(const Opcode& opcode, const SassLine& line, Operation& operation) {
  if (opcode.is("LDC") && !line.has_addresses) {
    operation.instruction.unit = Unit::parameter;
    operation.assumption = "the trace has no addresses for LDC: each was taken to read one cached constant";
    return {std::max(1U, width_of(opcode) / 4U), 1, 1};
  }
  for (const MemoryOpcodes& entry : memory_opcodes) {
    if (!opcode.is(entry.names)) continue;
    operation.site.space = entry.space;
    operation.site.op = entry.op;
    return decode_memory(opcode, line, operation);
  }
  for (const UnitOpcodes& entry : unit_opcodes) {
    if (!opcode.is(entry.names)) continue;
    operation.instruction.unit = entry.unit;
    return decode_arithmetic(opcode, line, operation);
  }
  operation.assumption = opcode.is("REPLAY_START REPLAY_END")
                             ? "spin loops take as many turns as were recorded"
                             : text_of("{} is not modelled: it was counted as one integer instruction{}", opcode.name,
                                       line.has_addresses ? ", without its addresses" : "");
  return {};
}

}  // namespace

bool is_bulk_opcode(std::string_view opcode) {
  return is_listed(opcode.substr(0, opcode.find('.')), "UTMALDG UTMASTG UTMAPF UTMAREDG UBLKCP UBLKPF UBLKRED");
}

Operation decode_sass(const SassLine& line) {
  Operation operation;
  const Widths widths = classify(Opcode(line.opcode), line, operation);
  Instruction& instruction = operation.instruction;
  for (const std::string_view name : line.writes) add_registers(name, widths.written, instruction.writes);
  for (std::size_t n = 0; n < line.reads.size(); ++n)
    add_registers(line.reads[n], n == 0 ? widths.first_read : widths.later_read, instruction.reads);
  operation.site.text = line.opcode;
  const char* separator = " ";
  for (const auto* names : {&line.writes, &line.reads})
    for (const std::string_view name : *names) operation.site.text.append(std::exchange(separator, ", ")).append(name);
  return operation;
}

}  // namespace warpcast
