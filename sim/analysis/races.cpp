#include "sim/analysis/races.hpp"

#include <algorithm>

#include "sim/analysis/barrier_rounds.hpp"
#include "sim/analysis/block_overlaps.hpp"
#include "sim/analysis/causes.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t usual_turns = 4;
// In segments and accesses, and in runs of addresses. Blocks with no special claim are added up to the first; all work
// ends at the second.
constexpr std::uint64_t usual_events = 40'000, most_events = 1'000'000;
constexpr std::size_t most_runs = 1 << 18, most_runs_of_every_block = 1 << 23;

template <class Test>
bool has_instruction(const Program& program, const Test& test) {
  return std::ranges::any_of(program.segments,
                             [&](const Segment& segment) { return std::ranges::any_of(segment.instructions, test); });
}

// Other tools' traces name no arrays. They may hold nothing but accesses, and they never say who waited for whom.
bool shows_all_order(const Program& program, const LaunchInfo& launch) {
  if (!launch.regions.empty()) return true;
  const auto hides_order = [](const Instruction& own) {
    return own.arrive_only || own.asynchronous || own.unit == Unit::fence || own.unit == Unit::sleep ||
           own.queue != Queue::copies;
  };
  return launch.barriers <= 1 && std::ranges::count(program.sites, Op::atomic, &Site::op) == 0 &&
         has_instruction(program, [](const Instruction& own) { return own.unit != Unit::memory; }) &&
         !has_instruction(program, hides_order);
}

BarrierRules rules_of(const Launch* code, const LaunchInfo& launch) {
  const ptx::Function* kernel = code != nullptr && code->module ? code->module->find(code->kernel) : nullptr;
  if (kernel == nullptr) return {.operands_known = code != nullptr || !launch.regions.empty()};
  const auto is_loose = [](const ptx::Statement& own) { return own.opcode == "barrier" && !own.has("aligned"); };
  return {
      .aligned = std::ranges::none_of(
          code->module->functions, [&](const ptx::Function& own) { return std::ranges::any_of(own.body, is_loose); }),
      .all_come = code->as_written && std::ranges::count(kernel->body, "ret", &ptx::Statement::opcode) == 1};
}

// Neighbours along each axis and the ends of the grid meet if any blocks do; so do blocks a power of two apart.
std::vector<std::uint64_t> likeliest_blocks(const LaunchInfo& launch, const RaceLead& lead) {
  const Dim3 grid = launch.grid;
  std::vector<std::uint64_t> blocks = {0, 1, grid.count() - 1, grid.x, std::uint64_t{grid.x} * grid.y};
  blocks.insert(blocks.end(), lead.blocks.begin(), lead.blocks.end());
  return blocks;
}

const char* verb_of(Op op) { return op == Op::load ? "reads" : op == Op::store ? "writes" : "updates"; }

class LaunchCheck {
 public:
  LaunchCheck(KernelTrace& trace, const Launch* code, const RaceLead& lead, const RaceSearch& search)
      : trace_(trace),
        info_(trace.info()),
        code_(code),
        lead_(lead),
        search_(search),
        rules_(rules_of(code, info_)),
        shared_(info_, conflicts_),
        overlaps_(info_, lead.written, conflicts_) {
    const std::shared_ptr<const Program> program = trace.program();
    within_ =
        code == nullptr || info_.barriers != 0 || std::ranges::count(program->sites, Space::shared, &Site::space) != 0;
    between_ = info_.grid.count() > 1 && !lead.written.empty() && !may_order_blocks(*program, info_);
  }

  std::vector<Finding> run() {
    if (!within_ && !between_) return {};
    check_blocks();
    const std::shared_ptr<const Program> program = trace_.program();
    if (code_ == nullptr && !shows_all_order(*program, info_)) return {};
    if (between_) overlaps_.finish(*program);
    std::vector<Finding> findings;
    if (skipped_) findings.push_back(finding_of(*skipped_, *program));
    // One for each array is enough to show what is missing.
    std::set<std::pair<Space, std::uint32_t>> arrays;
    for (const bool reads : {true, false}) {
      for (const auto& [sites, conflict] : conflicts_.by_sites) {
        const Site &writer = program->sites[sites.first], &other = program->sites[sites.second];
        if ((other.op == Op::load) == reads && is_harmful(conflict, writer, other) &&
            arrays.emplace(writer.space, array_at(info_, writer.space, conflict.address).index).second)
          findings.push_back(finding_of(conflict, writer, other));
      }
    }
    return findings;
  }

 private:
  void check_blocks() {
    const std::uint64_t blocks = info_.grid.count();
    // Otherwise a later block costs as much as all before it.
    if (trace_.concurrent() && !search_.every_block) {
      for (const std::uint64_t block : likeliest_blocks(info_, lead_)) check_block(block);
      check_block(blocks / 2);
      for (std::uint64_t block = 2; block < blocks && has_time(); block *= 2) check_block(block);
    }
    for (std::uint64_t block = 0; block < blocks && (block < 2 || has_time()); ++block) check_block(block);
  }

  [[nodiscard]] bool has_time() const { return search_.every_block || events_ + overlaps_.runs() < usual_events; }

  void check_block(std::uint64_t block) {
    if (block >= info_.grid.count() ||
        (!search_.every_block && (events_ >= most_events || !seen_.insert(block).second)))
      return;
    const std::unique_ptr<BlockStream> stream = trace_.open(block);
    BarrierRounds rounds(info_, rules_, shared_, block);
    chunk_.resize(info_.warps_per_block());
    for (bool more = true; more && (search_.every_block || events_ < most_events); ++events_) {
      more = stream->next(chunk_);
      const std::shared_ptr<const Program> program = trace_.program();
      if (within_) rounds.follow(*program, chunk_);
      for (const WarpTrace& warp : chunk_) {
        events_ += warp.segments.size() + warp.accesses.size();
        if (between_ && overlaps_.runs() < (search_.every_block ? most_runs_of_every_block : most_runs))
          overlaps_.follow(block, *program, warp);
      }
    }
    if (!skipped_) skipped_ = rounds.skipped();
  }

  [[nodiscard]] const StoredValues::Line* line_of(const Site& site) {
    if (code_ != nullptr && !values_) values_.emplace(*code_);
    return values_ ? values_->of(site) : nullptr;
  }

  [[nodiscard]] bool is_harmful(const Conflict& conflict, const Site& writer, const Site& other) {
    if (writer.op == Op::atomic || other.op == Op::atomic)
      return other.op != Op::load || !conflicts_.peeks.contains(conflict.other.site);
    const StoredValues::Line *first = line_of(writer), *second = line_of(other);
    // Marking what a search has reached: all store the same, and reading the old value only repeats some work.
    if (other.op == Op::load)
      return first == nullptr || !first->fixed || !(first->indirect || (second != nullptr && second->indirect));
    return first != nullptr && second != nullptr &&
           (first->fixed != second->fixed || ((first->value_only | second->value_only) & conflict.differing) != 0);
  }

  [[nodiscard]] Finding finding_of(const Conflict& conflict, const Site& writer, const Site& other) const {
    const Region* array = region_at(info_, writer.space, conflict.address);
    const std::string place =
        array != nullptr ? text_of("byte {} of {}", conflict.address - array->base, array_in_words(array->name))
                         : text_of("{} address {:#x}", name_of(writer.space), conflict.address);
    const std::string second = writer.source() == other.source() ? "" : writer.source();
    const char* differently = other.op == Op::store && writer.op == Op::store ? " with another value" : "";
    if (writer.space == Space::shared)
      return {"race", other.source(), second,
              text_of("thread {} of block {} {} {}, which thread {} of another warp {}{} at {} with no barrier between "
                      "them; the result depends on which comes first",
                      conflict.other.who, conflict.block, verb_of(other.op), place, conflict.writer.who,
                      verb_of(writer.op), differently, writer.source()),
              "put a barrier of the block between the two, in loops also between a turn's reads and the next turn's "
              "writes; or use atomics, or an element for each thread"};
    return {"race", other.source(), second,
            text_of("block {} {} {}, which block {} {}{} at {}; blocks run in no set order, so the result depends on "
                    "which comes first",
                    conflict.other.who, verb_of(other.op), place, conflict.writer.who, verb_of(writer.op), differently,
                    writer.source()),
            "use atomics, give each block elements of its own, or write another array and read it in the next launch"};
  }

  [[nodiscard]] Finding finding_of(const SkippedBarrier& barrier, const Program& program) const {
    const bool placed = barrier.line < program.lines.size();
    const std::string source = placed           ? program.lines[barrier.line].source()
                               : barrier.before ? program.sites[*barrier.before].source()
                                                : info_.kernel;
    return {"divergent-barrier", source, "",
            text_of("thread {} of block {} waits at {}, while thread {} {}; a GPU may hang there, or go on too early",
                    barrier.waiting, barrier.block,
                    placed           ? "this barrier"
                    : barrier.before ? "the next barrier"
                                     : "a barrier",
                    barrier.absent, barrier.at_another ? "waits at another" : "goes past it"),
            "move the barrier out of the branch, or give every thread the same number of turns of its loop"};
  }

  KernelTrace& trace_;
  const LaunchInfo& info_;
  const Launch* code_;
  const RaceLead& lead_;
  const RaceSearch& search_;
  BarrierRules rules_;
  Conflicts conflicts_;
  SharedRaces shared_;
  BlockOverlaps overlaps_;
  bool within_ = false, between_ = false;  // what there is to check: within blocks, and between them
  std::optional<SkippedBarrier> skipped_;
  std::optional<StoredValues> values_;
  std::set<std::uint64_t> seen_;
  std::vector<WarpTrace> chunk_;
  std::uint64_t events_ = 0;
};

}  // namespace

std::vector<Hazard> find_races(Workload& workload, const RaceSearch& search, std::vector<std::string>& notes) {
  std::map<std::uint64_t, RaceLead> leads = search.leads;
  std::erase_if(leads, [&](const auto& lead) { return lead.second.turn >= usual_turns && !search.every_block; });
  if (leads.empty()) return {};
  std::vector<const Launch*> code;
  for (std::size_t step = 0; search.work != nullptr && step < search.work->steps.size(); ++step)
    if (const auto* launch = std::get_if<Launch>(&search.work->steps[step])) code.push_back(launch);
  std::vector<Hazard> hazards;
  std::set<std::tuple<std::uint64_t, std::string, std::string>> reported;
  try {
    for_each_launch(workload, [&](std::uint64_t launch, KernelTrace& trace) {
      const auto lead = leads.find(launch);
      if (lead == leads.end()) return true;
      if (search.progress) search.progress(1);  // the search is brief, but can be cancelled
      for (Finding& finding :
           LaunchCheck(trace, launch < code.size() ? code[launch] : nullptr, lead->second, search).run())
        if (reported.emplace(search.each_launch_apart ? launch : 0, finding.kind, finding.source).second)
          hazards.push_back({launch, std::move(finding)});
      return launch != leads.rbegin()->first;
    });
  } catch (const InputError& error) {
    // The launch has run once, so only a limit can stop it now: blocks that wait for each other are held longer here.
    if (search.every_block) throw;
    notes.push_back(text_of("The search for races ended early: {}.", error.cause()));
  }
  return hazards;
}

}  // namespace warpcast
