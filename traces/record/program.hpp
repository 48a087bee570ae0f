// The static half of a trace: the machine-like instructions of a kernel, in issue order. It knows no GPU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast {

using SiteId = std::uint32_t;
using SegmentId = std::uint32_t;
using Register = std::uint32_t;

enum class Space : std::uint8_t { global, shared, local, constant, texture, surface };
enum class Op : std::uint8_t { load, store, atomic };

[[nodiscard]] constexpr std::string_view name_of(Space space) {
  constexpr std::string_view names[] = {"global", "shared", "local", "constant", "texture", "surface"};
  return names[static_cast<int>(space)];
}

[[nodiscard]] constexpr std::string_view name_of(Op op) {
  constexpr std::string_view names[] = {"load", "store", "atomic"};
  return names[static_cast<int>(op)];
}

// One source position, chain of callers, space and operation. Unrolled copies share a site.
struct Site {
  std::string file;  // as shown to users: "apps.cu"
  std::uint32_t line = 0, column = 0;
  Space space = Space::global;
  Op op = Op::load;
  std::string text;                  // the source line, where it could be read
  std::vector<std::string> callers;  // the lines that it was inlined at, innermost first: "apps.cu:5"

  [[nodiscard]] std::string source() const { return line == 0 ? file : file + ":" + std::to_string(line); }
};

// What executes an instruction.
enum class Unit : std::uint8_t {
  alu,               // integer add, logic, shift, compare, select, min and max, float-to-half packing
  fma,               // float add, multiply and fused multiply-add
  multiply,          // integer multiply-add, dot products
  wide_multiply,     // 32 by 32 bits to 64
  move,              // goes to whichever of alu and fma is free
  half,              // packed 16-bit float arithmetic
  fp64,              // double arithmetic
  special,           // reciprocal, root, exponential, sine, bit counts, conversions between integer and float
  tensor,            // one matrix multiply-add
  uniform,           // once a warp, on the scalar path
  special_register,  // reads threadIdx or blockIdx
  parameter,         // loads a kernel parameter into a vector register
  shuffle,           // shuffles, matches and redux: 1 + `amount` passes of the shared-memory crossbar
  control,           // a branch, exit, or reconvergence point
  fence,             // waits for the warp's earlier stores; `amount` is 0 within the block and 1 beyond it
  async_commit,      // closes a group of asynchronous copies
  async_wait,        // waits until at most `amount` groups are in flight
  sleep,             // `amount` nanoseconds
  barrier,           // has an Access
  memory,            // has one Access or more
  guard,             // on the ALU, a comparison whose result switches other instructions on or off
};

enum class CacheHint : std::uint8_t {
  none,
  all_levels,   // .ca
  read_only,    // .nc
  l2_only,      // .cg, .cv, .wt, volatile, and relaxed or acquire beyond the block
  streaming,    // .cs, .lu, L1::evict_first
  no_allocate,  // L1::no_allocate
  keep,         // L1::evict_last
};

// How long L2 keeps what an access brings in.
enum class Retention : std::uint8_t { normal, evict_first, evict_last };

// The type of a matrix product's inputs, or of its sums.
enum class TensorType : std::uint8_t { f16, bf16, tf32, f32, f64, f8, i8, i4, b1, i32 };

// Decides how lanes on one address combine, and whether shared memory needs a compare-and-swap loop.
enum class AtomicKind : std::uint8_t { integer, increment, floating, exchange, compare_swap };

// One machine instruction. An input instruction becomes none, one or several of these.
struct Instruction {
  Unit unit = Unit::alu;
  std::vector<Register> reads, writes;

  // Memory instructions. An atomic that writes no register is a reduction.
  std::uint8_t width = 0;  // bytes a lane; for a texture fetch, the bytes of registers that it fills
  CacheHint hint = CacheHint::none;
  bool non_coherent = false;  // .nc, whatever the hint
  AtomicKind atomic = AtomicKind::integer;
  bool asynchronous =
      false;  // cp.async: a global load continued by a shared store. Or an arrival at an mbarrier, whose
  // signal follows the warp's earlier copies
  bool matrix = false;        // ldmatrix, stmatrix: each active lane names a 16-byte row
  bool prefetch = false;      // fills a cache and no register
  bool value_unused = false;  // a sketch's bare load, which is there only for its cost
  Retention retention = Retention::normal;
  std::uint16_t l2_fetch_bytes = 0;  // L2::128B and the like: a miss brings in the aligned stretch of this size

  TensorType tensor_input = TensorType::f16, tensor_sum = TensorType::f16;

  bool arrive_only = false;  // a barrier that does not wait
  std::uint32_t amount = 0;  // see Unit; for `tensor`, m * n * k * bits of an input element / 16

  bool operator==(const Instruction&) const = default;
};

// Instructions that a warp issues back to back. A barrier may only stand last.
struct Segment {
  std::vector<Instruction> instructions;
  std::uint32_t input_instructions = 0;  // how many PTX instructions or trace lines this stands for
};

// Append-only: a reader that meets new code adds to it as blocks are pulled.
struct Program {
  std::vector<Segment> segments;
  std::vector<Site> sites;  // in program order
};

}  // namespace warpcast
