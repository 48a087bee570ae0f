#include "sim/analysis/stored_values.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <numeric>

namespace warpcast {
namespace {

using Form = ptx::Operand::Form;

struct IndexField {
  std::string_view name;
  unsigned first, bits;  // the last stands for all higher ones too

  [[nodiscard]] IndexBits bit(unsigned n) const { return IndexBits{1} << (first + std::min(n, bits - 1)); }
};

constexpr IndexField index_fields[] = {{"%tid.x", 0, 11},    {"%tid.y", 11, 8},    {"%tid.z", 19, 6},
                                       {"%ctaid.x", 25, 21}, {"%ctaid.y", 46, 10}, {"%ctaid.z", 56, 6},
                                       {"%laneid", 0, 5}};
constexpr IndexBits of_lane = 31, of_thread = (IndexBits{1} << 25) - 1;
// These two only mark what a value has been through.
constexpr IndexBits shuffled = IndexBits{1} << 62, from_memory = IndexBits{1} << 63;

IndexBits differing(const IndexField* fields, const std::array<std::uint32_t, 3>& a,
                    const std::array<std::uint32_t, 3>& b) {
  IndexBits bits = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis)
    for (unsigned n = 0; n < 32; ++n) bits |= ((a[axis] ^ b[axis]) >> n & 1) != 0 ? fields[axis].bit(n) : 0;
  return bits;
}

// What each bit of a value follows. The last stands for all higher ones too.
using Follows = std::array<IndexBits, 32>;

IndexBits any_of_bits(const Follows& value) {
  return std::accumulate(value.begin(), value.end(), IndexBits{0}, std::bit_or{});
}

Follows every_bit(IndexBits bits) {
  Follows value;
  value.fill(bits);
  return value;
}

bool is_one_of(const ptx::Statement& statement, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::count(opcodes, statement.opcode) != 0;
}

bool in_space(const ptx::Statement& statement, std::string_view space) {
  return std::ranges::any_of(statement.modifiers, [&](const std::string& own) { return own.starts_with(space); });
}

// Follows the indices through the registers, in no order of statements.
class IndexFlow {
 public:
  explicit IndexFlow(const ptx::Function& kernel) : registers_(kernel.registers.size()) {
    constexpr int most_rounds = 16;
    for (int round = 0; round < most_rounds && std::exchange(changed_, false); ++round)
      for (const ptx::Statement& statement : kernel.body) follow(statement);
  }

  [[nodiscard]] Follows value_of(const ptx::Operand& operand) const {
    if (operand.form == Form::reg) return registers_[operand.index];
    Follows value{};
    const auto* field = std::ranges::find(index_fields, operand.name, &IndexField::name);
    if (operand.form == Form::special && field != std::end(index_fields))
      for (unsigned n = 0; n < value.size(); ++n) value[n] = field->bit(n);
    for (const ptx::Operand& part : operand.parts) value = every_bit(value[0] | any_of_bits(value_of(part)));
    return value;
  }

 private:
  void follow(const ptx::Statement& statement) {
    if (statement.operands.size() < 2) return;
    if (statement.operands[0].form != Form::address) return add(statement.operands[0], result_of(statement));
    const IndexBits stored = any_of_bits(value_of(statement.operands[1]));
    if (in_space(statement, "shared")) add(in_shared_, stored & ~of_thread);
    if (statement.has("local")) add(in_local_, stored);
  }

  void add(IndexBits& to, IndexBits more) {
    changed_ = changed_ || (more & ~to) != 0;
    to |= more;
  }

  void add(const ptx::Operand& target, const Follows& more) {
    for (std::size_t n = 0; target.form == Form::reg && n < more.size(); ++n) add(registers_[target.index][n], more[n]);
    for (const ptx::Operand& part : target.parts) add(part, every_bit(any_of_bits(more)));
  }

  [[nodiscard]] Follows result_of(const ptx::Statement& statement) const {
    Follows value{};
    for (std::size_t n = 1; n < statement.operands.size(); ++n)
      std::ranges::transform(value, value_of(statement.operands[n]), value.begin(), std::bit_or{});
    const IndexBits all = any_of_bits(value);
    if (statement.opcode == "atom") return every_bit(~IndexBits{0});
    if (is_one_of(statement, {"ld", "ldu", "tex"}) && !statement.has("param"))
      return every_bit(all | from_memory | (in_space(statement, "shared") ? in_shared_ : 0) |
                       (statement.has("local") ? in_local_ : 0));
    if (is_one_of(statement, {"shfl", "redux", "vote"})) return every_bit(all | shuffled);
    if (is_one_of(statement, {"mov", "cvta", "or", "xor", "not"})) return value;
    if (in_space(statement, "f") || in_space(statement, "bf") || statement.has("hi")) return every_bit(all);
    if (is_one_of(statement, {"add", "sub", "mul", "mad", "neg"})) {
      std::partial_sum(value.begin(), value.end(), value.begin(), std::bit_or{});
      return value;
    }
    return statement.opcode == "cvt" ? value : moved_bits(statement, value);
  }

  static Follows moved_bits(const ptx::Statement& statement, const Follows& value) {
    const ptx::Operand& last = statement.operands.back();
    if (last.form != Form::integer || !is_one_of(statement, {"and", "shl", "shr"}))
      return statement.opcode == "and" ? value : every_bit(any_of_bits(value));
    const auto number = static_cast<std::uint64_t>(last.value);
    const std::size_t top = value.size() - 1;
    Follows moved{};
    for (std::size_t n = 0; n <= top; ++n) {
      if (statement.opcode == "and") moved[n] = (n == top ? number >> n : number >> n & 1) != 0 ? value[n] : 0;
      if (statement.opcode == "shl") moved[std::min(n + std::min(number, top), top)] |= value[n];
      if (statement.opcode == "shr") moved[n] = value[std::min(n + std::min(number, top), top)];
    }
    return moved;
  }

  std::vector<Follows> registers_;
  IndexBits in_shared_ = 0, in_local_ = 0;
  bool changed_ = true;
};

}  // namespace

IndexBits threads_differ(const LaunchInfo& launch, std::uint64_t a, std::uint64_t b) {
  const auto index = [block = launch.block](std::uint64_t thread) {
    const auto n = static_cast<std::uint32_t>(thread);
    return std::array{n % block.x, n / block.x % block.y, n / block.x / block.y};
  };
  return differing(index_fields, index(a), index(b));
}

IndexBits blocks_differ(const LaunchInfo& launch, std::uint64_t a, std::uint64_t b) {
  return differing(index_fields + 3, launch.block_index(a), launch.block_index(b));
}

StoredValues::StoredValues(const Launch& launch) {
  const ptx::Function* kernel = launch.module ? launch.module->find(launch.kernel) : nullptr;
  if (kernel == nullptr) return;
  const ptx::Module& module = *launch.module;
  const IndexFlow flow(*kernel);
  for (const ptx::Statement& statement : kernel->body) {
    if (!is_one_of(statement, {"ld", "st"}) || statement.operands.size() < 2 || statement.has("param") ||
        statement.has("local"))
      continue;
    const bool stores = statement.opcode == "st";
    const ptx::SourcePosition& at = statement.position;
    const ptx::SketchedAccess* sketched = module.sketched_at(at);
    const IndexBits address = any_of_bits(flow.value_of(statement.operands[stores ? 0 : 1]));
    const IndexBits value = stores && (sketched == nullptr || !sketched->value_unused)
                                ? any_of_bits(flow.value_of(statement.operands[1]))
                                : 0;
    const std::string file = std::filesystem::path(at.line != 0 ? module.files[at.file] : module.origin).filename();
    for (const Space space : {Space::global, Space::shared}) {
      if (in_space(statement, space == Space::global ? "shared" : "global")) continue;
      Line& line = lines_[{file, at.line != 0 ? at.line : statement.line, space, stores ? Op::store : Op::load}];
      // Lanes mostly exchange values in order to end with the same.
      line.value_only &= value & ~address & ~((value & shuffled) != 0 ? of_lane : 0);
      line.fixed = line.fixed && (value & ~from_memory & ~shuffled) == 0;
      line.indirect = line.indirect || (address & from_memory) != 0;
    }
  }
}

const StoredValues::Line* StoredValues::of(const Site& site) const {
  const auto found = lines_.find({site.file, site.line, site.space, site.op});
  return found == lines_.end() ? nullptr : &found->second;
}

}  // namespace warpcast
