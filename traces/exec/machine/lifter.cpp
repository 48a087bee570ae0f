// The walk over a kernel's blocks, which renames its registers.
#include "traces/exec/machine/lifter.hpp"

#include <algorithm>
#include <utility>

#include "traces/exec/machine/lane_ops.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/ptx/normalise/instructions.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec::machine {
namespace {

constexpr std::size_t most_facts = 8;

bool is_stack_pointer(const Operand& operand) {
  return operand.form == Form::reg && operand.index == variable::stack_pointer;
}

// Whether the frame is only ever reached by whole words at fixed places.
bool keeps_frame_private(const sass::Statement& statement) {
  const bool local = statement.opcode == "LDL" || statement.opcode == "STL";
  if (local && std::ranges::any_of(statement.modifiers,
                                   [](const std::string& word) { return word[0] == 'U' || word[0] == 'S'; }))
    return false;
  if (!local && !statement.operands.empty() && is_stack_pointer(statement.operands[0])) return true;
  return std::ranges::all_of(statement.operands, [&](const Operand& operand) {
    if (local && operand.form == Form::address) return operand.parts.size() == 1 && is_stack_pointer(operand.parts[0]);
    return !is_stack_pointer(operand) && std::ranges::none_of(operand.parts, is_stack_pointer);
  });
}

// The compiler's subroutines for the rare operands of a division, a reciprocal or a root.
bool in_slow_path(const Binary& binary, const Blocks& blocks, BlockId block) {
  if (block == no_index || blocks.spans[block].call == no_index) return false;
  const auto callee = std::ranges::find(
      binary.listing.functions, blocks.calls[blocks.spans[block].call].callee * Encoding::bytes, &sass::Label::address);
  const auto is_named = [&](std::string_view part) { return callee->name.find(part) != std::string::npos; };
  return callee != binary.listing.functions.end() && callee->name.starts_with("$__internal") &&
         std::ranges::any_of(std::array{"_slowpath", "_mediumpath", "_full"}, is_named);
}

// Whether the block's branch lies in a slow path, or decides on calling one.
bool picks_method(const Binary& binary, const Blocks& blocks, BlockId block) {
  const auto is_slow = [&](BlockId to) {
    return in_slow_path(binary, blocks, to) ||
           (to != no_index && blocks.spans[to].targets.empty() && in_slow_path(binary, blocks, blocks.spans[to].next));
  };
  return in_slow_path(binary, blocks, block) || is_slow(blocks.spans[block].next) ||
         std::ranges::any_of(blocks.spans[block].targets, is_slow);
}

Width width_of_variable(Variable which) {
  return which >= variable::first_predicate && which < variable::barrier_result ? Width::predicate : Width::word;
}

}  // namespace

Lifter::Lifter(const Binary& own_binary, const Blocks& own_blocks, const ptx::LoweredKernel& own_outline,
               Places& places, const Survey& own_survey, Isa own_isa, Lifted& own_lifted)
    : binary(own_binary),
      blocks(own_blocks),
      outline(own_outline),
      survey(own_survey),
      isa(own_isa),
      lifted(own_lifted),
      terms(lifted.terms),
      graph(lifted.graph),
      places_(places),
      frame_is_private_(std::ranges::all_of(binary.listing.statements, keeps_frame_private)),
      exits_(blocks.spans.size()),
      facts_(blocks.spans.size()),
      branches_(blocks.spans.size(), none),
      open_phis_(blocks.spans.size()) {
  has_shared_pointers = std::ranges::any_of(binary.listing.statements, [](const sass::Statement& statement) {
    return std::ranges::count(statement.operands, "SR_SWINHI", &Operand::name) != 0;
  });
  lifted.written.resize(blocks.spans.size());
  lifted.tracing.resize(outline.blocks.back().end);
}

void Lifter::run() {
  for (block_ = 0; block_ < blocks.spans.size(); ++block_) {
    enter_block();
    if (span().kind != CodeSpan::Kind::plain) lift_empty_block();
    for (std::uint32_t n = span().first; n < span().end; ++n) {
      begin(n);
      row_->meaning(*this);
      finish();
    }
    graph.blocks.back().end = static_cast<std::uint32_t>(lifted.effects.size());
    lifted.segments.back().input_instructions = span().end - span().first;
    branches_[block_] = std::exchange(taken, none);
    exits_[block_] = std::move(state_);
  }
  if (!survey.written.empty()) close_loops();
}

void Lifter::enter_block() {
  terms.block = block_;
  number_ = outline.blocks[block_].first;
  graph.blocks.push_back(
      {.first = static_cast<std::uint32_t>(lifted.effects.size()), .next = span().next, .targets = span().targets});
  lifted.segments.emplace_back();
  for (Node& node : std::exchange(opening, {})) lifted.effects.push_back({std::move(node), 0});
  state_.assign(variable::first_slot, none);
  if (block_ == 0) return;
  std::vector<Fact>& facts = facts_[block_];
  facts = span().before.size() == 1 ? facts_on_edge(span().before[0], block_) : facts_[blocks.dominators[block_]];
  if (facts.size() > most_facts) facts.erase(facts.begin());
  if (span().before.size() == 1)
    state_ = exits_[span().before[0]];
  else
    merge_states();
}

std::vector<Fact> Lifter::facts_on_edge(BlockId from, BlockId to) const {
  std::vector<Fact> facts = facts_[from];
  const CodeSpan& source = blocks.spans[from];
  if (branches_[from] != none && source.targets[0] != source.next)
    facts.push_back(terms.fact(branches_[from], to != source.next));
  return facts;
}

Id Lifter::value_on_edge(BlockId from, const std::vector<Fact>& facts, Variable which) const {
  return which < exits_[from].size() ? terms.given(exits_[from][which], facts) : none;
}

// A loop's header has a phi for all that the loop writes. Only those that something reads are ever computed.
void Lifter::merge_states() {
  const std::vector<BlockId>& before = span().before;
  const std::vector<BlockId> latches = blocks.latches(block_);
  std::set<Variable> carried;
  if (!survey.written.empty())
    for (const BlockId id : blocks.between({block_}, latches))
      carried.insert(survey.written[id].begin(), survey.written[id].end());
  carried.erase(variable::stack_pointer);
  std::vector<std::vector<Fact>> facts;
  for (std::size_t n = 0; n < before.size() - latches.size(); ++n) {
    facts.push_back(facts_on_edge(before[n], block_));
    state_.resize(std::max(state_.size(), exits_[before[n]].size()), none);
  }
  if (!carried.empty()) state_.resize(std::max<std::size_t>(state_.size(), *carried.rbegin() + 1), none);
  std::vector<Id> values(facts.size());
  const std::vector<Fact> no_facts;
  for (Variable which = 0; which < state_.size(); ++which) {
    for (std::size_t n = 0; n < values.size(); ++n) values[n] = value_on_edge(before[n], no_facts, which);
    state_[which] = values[0];
    if (std::ranges::count(values, values[0]) == std::ssize(values) && !carried.contains(which)) continue;
    for (std::size_t n = 0; n < values.size(); ++n) values[n] = value_on_edge(before[n], facts[n], which);
    state_[which] = terms.fresh(Term::Kind::phi, width_of_variable(which), which);
    terms.incoming(state_[which]) = values;
    if (!latches.empty()) open_phis_[block_].push_back(state_[which]);
  }
}

void Lifter::close_loops() {
  for (BlockId header = 0; header < blocks.spans.size(); ++header) {
    for (const BlockId latch : blocks.latches(header)) {
      if (exits_[latch][variable::stack_pointer] != exits_[blocks.spans[header].before[0]][variable::stack_pointer])
        throw Unsupported("its stack grows in a loop");
      const std::vector<Fact> facts = facts_on_edge(latch, header);
      for (const Id phi : open_phis_[header])
        terms.incoming(phi).push_back(value_on_edge(latch, facts, static_cast<Variable>(terms[phi].immediate)));
    }
  }
}

void Lifter::lift_empty_block() {
  guard = none;
  known_ = facts_[block_];
  if (span().kind == CodeSpan::Kind::too_deep)
    return refuse_when_reached("its recursion is too deep to simulate",
                               "make the recursion shallower, or write it as a loop");
  const Id members = read(variable::members);
  end_block(Ending::branch, {},
            terms.inverse(terms.apply(VectorOp::equal, members, observe(read_first_lane, Width::word, {members}))));
}

void Lifter::begin(std::uint32_t index) {
  index_ = index;
  cursor_ = 0;
  row_ = row_of(statement());
  if (row_ == nullptr) refuse();
  taken_modifiers_.assign(statement().modifiers.size(), false);
  taken_suffixes_.clear();
  sources_.clear();
  described = {.unit = is(statement().opcode) ? row_->unit : Unit::uniform, .encoding = statement().encoding};
  described.line = places_.line(index_, span().call);
  known_ = facts_[block_];
  guard = none;
  if (!statement().guard) return;
  guard = words(*statement().guard, 1)[0];
  if (statement().guard->inverted) guard = terms.inverse(guard);
  known_.push_back(terms.fact(guard));
}

void Lifter::finish() {
  for (std::size_t n = 0; n < taken_modifiers_.size(); ++n)
    if (!taken_modifiers_[n] && !ptx::lists(row_->idle_modifiers, statement().modifiers[n]))
      refuse(text_of("the modifier .{}", statement().modifiers[n]));
  if (operands_left() != 0) refuse("the last operand");
  const auto check_suffixes = [&](const Operand& operand) {
    for (const std::string& suffix : operand.suffixes)
      if (!taken_suffixes_.contains(&suffix)) refuse(text_of("the suffix .{}", suffix));
  };
  for (const Operand& operand : statement().operands) {
    check_suffixes(operand);
    std::ranges::for_each(operand.parts, check_suffixes);
  }
  commit_writes();
  describe_sources();
  lifted.tracing[number_].traced = described.unit == Unit::memory || described.unit == Unit::barrier;
  lifted.segments.back().instructions.push_back(std::move(described));
  ++number_;
}

void Lifter::commit_writes() {
  const bool guarded = guard != none;
  if (guard != none) known_.back().holds = !known_.back().holds;
  for (const auto& [which, value] : std::exchange(writes_, {})) {
    if (which >= state_.size()) state_.resize(which + 1, none);
    const Id old = guarded ? terms.given(state_[which], known_) : none;
    state_[which] = old == none ? value : terms.select(guard, value, old);
    lifted.written[block_].insert(which);
  }
  if (state_[variable::stack_pointer] == none) return;
  const std::optional<Wide> stack = terms.value_of(state_[variable::stack_pointer]);
  if (!stack) refuse("the stack's new size");
  lifted.lowest_stack = std::min<std::int64_t>(lifted.lowest_stack, static_cast<std::int32_t>(*stack));
}

// A lone source goes in the second slot.
void Lifter::describe_sources() {
  if (!described.encoding) return;
  Encoding& encoding = *described.encoding;
  encoding.reuse = 0;
  std::size_t slot = sources_.size() == 1 ? 1 : 0;
  for (const auto& [operand, width] : sources_) {
    if (slot < encoding.sources.size() && operand->form == Form::reg && operand->index != Operand::zero) {
      encoding.sources[slot] = static_cast<std::uint8_t>(operand->index);
      encoding.pairs |= static_cast<std::uint8_t>((width == Width::wide ? 1 : 0) << slot);
      encoding.reuse |= static_cast<std::uint8_t>((operand->reuse ? 1 : 0) << slot);
    }
    ++slot;
  }
}

void Lifter::refuse(const std::string& why) const {
  throw Unsupported(text_of("{}'{}' has no meaning here yet", why.empty() ? "" : why + " of ", statement().text));
}

void Lifter::refuse_when_reached(const std::string& cause, const std::string& remedy) {
  const kernel::SourceLine at = places_.position(span().first + number_ - outline.blocks[block_].first, span().call);
  add(refuse_if_reached, Role::required, {}, {}).op.immediate = graph.checks.refusals.size();
  graph.checks.refusals.emplace_back(Place{places_.files[at.file], at.line}, cause, remedy);
}

Id Lifter::read(Variable which) {
  if (which < variable::barrier_result && std::ranges::count(described.reads, which) == 0)
    described.reads.push_back(which);
  const Id value = which < state_.size() ? terms.given(state_[which], known_) : none;
  return value != none ? value : terms.constant(0, width_of_variable(which));
}

void Lifter::write(Variable which, Id value) {
  if (terms[value].width != width_of_variable(which)) refuse("the destination");
  if (which < variable::barrier_result) described.writes.push_back(which);
  writes_.emplace_back(which, value);
}

void Lifter::write_where(Id condition) {
  guard = condition;
  known_ = facts_[block_];
  known_.push_back(terms.fact(condition));
}

std::optional<Variable> Lifter::spill_slot(const Operand& address, Id base) {
  if (!frame_is_private_ && !statement().spills) return std::nullopt;
  const std::optional<Wide> fixed = terms.value_of(base);
  const std::int64_t depth = survey.stack_top - (static_cast<std::int32_t>(fixed.value_or(0)) + address.value);
  if (!fixed || depth <= 0 || depth > 1 << 24 || depth % 4 != 0) refuse("the address");
  return variable::first_slot + static_cast<Variable>(depth / 4 + widest_access / 4);
}

std::vector<Id> Lifter::results(std::size_t count, Width width) {
  std::vector<Id> made;
  while (made.size() < count) made.push_back(terms.fresh(Term::Kind::result, width, lifted.effects.size()));
  return made;
}

Id Lifter::late_result(Width width) {
  if (span().next != block_ + 1 || blocks.spans[span().next].before.size() != 1) refuse("a branch to the end");
  terms.block = block_ + 1;
  return terms.fresh(Term::Kind::result, width, lifted.effects.size() - 1);
}

Node& Lifter::add_unguarded(Handler handler, Role role, std::vector<Id> outputs, std::vector<Id> inputs) {
  const Id own = std::exchange(guard, none);
  Node& node = add(handler, role, std::move(outputs), std::move(inputs));
  guard = own;
  return node;
}

Node& Lifter::add(Handler handler, Role role, std::vector<Id> outputs, std::vector<Id> inputs, Id also) {
  return add({.op = {.run = handler}, .role = role, .outputs = std::move(outputs), .inputs = std::move(inputs)}, also);
}

Node& Lifter::add(Node made, Id also) {
  const Id condition = also == none ? guard : guard == none ? also : terms.apply(VectorOp::bit_and, guard, also);
  Node& node = lifted.effects.emplace_back(Effect{std::move(made), terms.size()}).node;
  node.op.statement = number_;
  if (condition == none || (terms.equals(condition, 1) && node.role != Role::ending)) return node;
  const Fact fact = terms.fact(condition);
  node.guard = fact.term;
  node.op.guard_flip = fact.holds ? 0 : all_lanes;
  return node;
}

Id Lifter::observe(Handler handler, Width width, std::vector<Id> inputs, unsigned variant) {
  const std::vector<Id> result = results(1, width);
  add(handler, Role::in_place, result, std::move(inputs)).op.mode.variant = static_cast<std::uint8_t>(variant);
  return result[0];
}

Node& Lifter::end_block(Ending ending, std::vector<Id> inputs, Id also) {
  graph.blocks.back().ending = ending;
  Node& node = add(nullptr, Role::ending, {}, std::move(inputs), also);
  if (ending == Ending::branch) taken = node.op.guard_flip != 0 ? terms.inverse(node.guard) : node.guard;
  node.picks_method = ending == Ending::branch && picks_method(binary, blocks, block_);
  graph.has_exchanges |= ending == Ending::exchange;
  graph.has_barriers |= ending == Ending::barrier;
  return node;
}

Id Lifter::exchange_token() {
  std::string kind = statement().opcode;
  if (row_->transfer == Transfer::exchange)
    for (const std::string& modifier : statement().modifiers) kind += "." + modifier;
  const auto [found, added] = exchange_tokens_.try_emplace(kind);
  return added ? found->second = terms.fresh(Term::Kind::variable, Width::word) : found->second;
}

SiteId Lifter::site(Space space, Op op) {
  return lifted.tracing[number_].site[static_cast<std::size_t>(space)] = places_.site(index_, span().call, space, op);
}

}  // namespace warpcast::exec::machine
