#include "gpu/runtime/counters.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/runtime/worker.hpp"

namespace warpcast::gpu {
namespace {

// No hardware counter gives this exactly, so CUPTI patches the machine code for one pass.
constexpr const char* shared_wavefronts = "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared.sum";
constexpr const char* active_cycles = "sm__cycles_active.avg";

constexpr const char* wanted_counters[] = {
    shared_wavefronts,
    "smsp__inst_executed.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum",
    "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_local_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum",
    "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
    "l1tex__t_output_wavefronts_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_tex_mem_texture.sum",
    "l1tex__t_requests_pipe_tex_mem_surface_op_ld.sum",
    "l1tex__t_requests_pipe_tex_mem_surface_op_st.sum",
    "l1tex__t_sectors_pipe_tex_mem_texture.sum",
    "l1tex__t_sectors_pipe_tex_mem_surface_op_ld.sum",
    "l1tex__t_sectors_pipe_tex_mem_surface_op_st.sum",
    "l1tex__t_sectors_pipe_tex_mem_texture_lookup_hit.sum",
    "l1tex__data_pipe_lsu_wavefronts.sum",
    "l1tex__data_pipe_tex_wavefronts.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom.sum",
    "smsp__inst_executed_op_shared_ld.sum",
    "smsp__inst_executed_op_shared_st.sum",
    "idc__requests.sum",
    "l1tex__m_xbar2l1tex_read_sectors.sum",
    "lts__t_requests_srcunit_tex.sum",
    "lts__t_sectors_srcunit_tex_op_read.sum",
    "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
    "lts__t_sectors_srcunit_tex_op_write.sum",
    "lts__t_sectors_srcunit_ltcfabric.sum",
    "dram__bytes_read.sum",
    "dram__bytes_write.sum",
    active_cycles,
    "sm__inst_executed_pipe_alu.avg.pct_of_peak_sustained_active",
    "sm__inst_executed_pipe_fma.avg.pct_of_peak_sustained_active",
    "sm__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_active",
    "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active",
    "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active",
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
    "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_branch_resolving_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_dispatch_stall_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_drain_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_gmma_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_imc_miss_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_lg_throttle_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_math_pipe_throttle_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_membar_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_mio_throttle_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_misc_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_no_instruction_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_not_selected_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_selected_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_short_scoreboard_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_sleeping_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_tex_throttle_per_issue_active.ratio",
    "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio",
};

constexpr int most_passes = 500;
constexpr double patching_slowdown = 10;

}  // namespace

Counters over_the_launch(Counters counters, std::optional<double> cycles) {
  constexpr std::string_view ending = "active";
  const auto active = counters.find(active_cycles);
  if (active == counters.end() || cycles.value_or(0) == 0) return counters;
  Counters elapsed;
  for (const auto& [name, percent] : counters)
    if (name.ends_with(".pct_of_peak_sustained_active"))
      elapsed[name.substr(0, name.size() - ending.size()) + "elapsed"] =
          percent * std::min(active->second / *cycles, 1.0);
  counters.merge(elapsed);
  return counters;
}

RangeProfiler::RangeProfiler(const cupti::Library& library, const Context& context, std::uint64_t l2_bytes)
    : library_(library), flusher_(l2_bytes), names_(std::begin(wanted_counters), std::end(wanted_counters)) {
  constexpr const char* get_availability = "cuptiProfilerGetCounterAvailability";
  availability_.resize(library_.call(get_availability, cupti::Availability{{}, context.handle()}).bytes);
  library_.call(get_availability,
                cupti::Availability{{}, context.handle(), availability_.size(), availability_.data()});

  const std::string chip = library_.chip(context.ordinal());
  if (!start_host(chip, names_)) {
    std::erase_if(names_, [&](const char* name) { return !start_host(chip, {name}); });
    if (names_.empty() || !start_host(chip, names_)) throw MissingError("CUPTI knows none of them for " + chip, "");
  }
  config_.resize(library_.call("cuptiProfilerHostGetConfigImageSize", cupti::SizeOfObject{{}, host_}).bytes);
  library_.call("cuptiProfilerHostGetConfigImage", cupti::FillImage{{}, host_, config_.size(), config_.data()});
  profiler_ = library_.call("cuptiRangeProfilerEnable", cupti::Enable{{}, context.handle()}).profiler;
  const cupti::DataSize one_range{{}, profiler_, names_.data(), names_.size(), 1, 1};
  data_.resize(library_.call("cuptiRangeProfilerGetCounterDataSize", one_range).bytes);
}

RangeProfiler::~RangeProfiler() {
  cupti::OnObject profiler{{}, profiler_};
  library_.attempt("cuptiRangeProfilerDisable", profiler);
  stop_host();
}

// One name that the chip lacks spoils the host object, so each try starts a new one.
bool RangeProfiler::start_host(const std::string& chip, std::vector<const char*> names) {
  stop_host();
  host_ = library_.call("cuptiProfilerHostInitialize", cupti::HostInitialize{{}, 0, chip.c_str(), availability_.data()})
              .host;
  cupti::AddMetrics metrics{{}, host_, names.data(), names.size()};
  return library_.attempt("cuptiProfilerHostConfigAddMetrics", metrics) == 0;
}

void RangeProfiler::stop_host() {
  cupti::OnObject host{{}, host_};
  if (host_ != nullptr) library_.attempt("cuptiProfilerHostDeinitialize", host);
  host_ = nullptr;
}

Counters RangeProfiler::count(DeviceCase& work, double timeout_s) {
  using namespace cupti;
  library_.call("cuptiRangeProfilerCounterDataImageInitialize", FillImage{{}, profiler_, data_.size(), data_.data()});
  library_.call("cuptiRangeProfilerSetConfig", Configure{{},
                                                         profiler_,
                                                         config_.size(),
                                                         config_.data(),
                                                         data_.size(),
                                                         data_.data(),
                                                         user_range,
                                                         user_replay,
                                                         1,
                                                         1,
                                                         1,
                                                         0,
                                                         1});
  bool finished = false;
  for (int pass = 0; !finished; ++pass) {
    if (pass == most_passes) throw MissingError("CUPTI asks for passes without end", "");
    const Deadline deadline(patching_slowdown * timeout_s);
    work.rewind();
    CacheFlusher::release_kept_lines();
    flusher_.flush();
    synchronize();
    library_.call("cuptiRangeProfilerStart", OnObject{{}, profiler_});
    library_.call("cuptiRangeProfilerPushRange", PushRange{{}, profiler_, "case"});
    work.resume();
    library_.call("cuptiRangeProfilerPopRange", OnObject{{}, profiler_});
    finished = library_.call("cuptiRangeProfilerStop", Stop{{}, profiler_}).all_passes_done != 0;
    synchronize();
  }
  if (library_.call("cuptiRangeProfilerDecodeData", Decode{{}, profiler_}).dropped != 0)
    throw MissingError("CUPTI dropped its data", "");

  std::vector<double> values(names_.size());
  library_.call("cuptiProfilerHostEvaluateToGpuValues",
                Evaluate{{}, host_, data_.data(), data_.size(), 0, names_.data(), names_.size(), values.data()});
  Counters counters;
  for (std::size_t n = 0; n < names_.size(); ++n)
    if (std::isfinite(values[n]))
      counters[names_[n] == shared_wavefronts ? "memory_l1_wavefronts_shared" : names_[n]] = values[n];
  return counters;
}

}  // namespace warpcast::gpu
