#include "tests/fuzz/targets.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "models/catalog.hpp"
#include "sim/report/sweep_output.hpp"
#include "sim/simulate.hpp"
#include "sim/sweep/values.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/case/case.hpp"
#include "traces/formats/trace_file.hpp"
#include "traces/formats/wct/layout.hpp"
#include "traces/input.hpp"
#include "traces/language/data_file.hpp"
#include "traces/ptx/imitate/lower.hpp"
#include "traces/sass/listing.hpp"
#include "traces/support/files.hpp"
#include "validate/compare/recording.hpp"

namespace warpcast::testing {
namespace {

// Small enough that no input takes long.
constexpr Limits limits = {.file_bytes = 1 << 20,
                           .buffer_bytes = 1 << 22,
                           .memory_bytes = 1 << 25,
                           .warp_instructions = 5'000,
                           .launch_instructions = 100'000,
                           .launches = 16};
constexpr std::uint64_t most_blocks = 64;

constexpr std::string_view plain_kernel = R"(.version 8.0
.target sm_90
.address_size 64
.const .u32 table[4];
.visible .entry k(.param .u64 a, .param .align 8 .b8 b[16], .param .u32 n) { ret; }
)";

// The only files that a target sees.
const ScratchFolder& folder() {
  static const ScratchFolder scratch;
  return scratch;
}

// An input that could name a file outside that folder is left alone.
void require_local(std::string_view text) {
  const auto starts_path = [&](std::size_t slash) {
    const std::size_t before = text.substr(0, slash).find_last_not_of(" \t\n");
    return before == std::string_view::npos || std::string_view("\"'@.}").find(text[before]) != std::string_view::npos;
  };
  for (std::size_t at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1))
    if (starts_path(at)) throw InputError({}, "the input may name a path", "");
  if (text.find('\\') != std::string_view::npos) throw InputError({}, "the input may spell a path with escapes", "");
}

void simulate_if_small(Workload& workload) {
  // It has every instruction, and is small enough to set up for each input.
  static const GpuModel gpu = load_model("h100", std::vector<std::string>{"sm.count=8", "l2.size=1MiB"});
  bool small = true;
  while (const std::optional<Step> step = workload.next()) {
    const auto* launch = std::get_if<std::unique_ptr<KernelTrace>>(&*step);
    small &= launch != nullptr ? (*launch)->info().grid.count() <= most_blocks
                               : std::get<Transfer>(*step).bytes <= limits.buffer_bytes;
    if (!small) return;
  }
  static_cast<void>(simulate(workload, gpu, {.exact = true, .threads = 1}));
}

void try_fills(const Case& work) {
  std::vector<std::byte> room(256);
  for (const Buffer& buffer : work.buffers)
    if (buffer.fill) buffer.fill(0, std::span(room).first(std::min<std::uint64_t>(room.size(), buffer.bytes)));
}

void run_input(const Input& input, InputOptions options) {
  options.limits = limits;
  for (const InputCase& one : input.cases(options)) {
    const LoadedCase loaded = one.load();
    if (loaded.work) try_fills(*loaded.work);
    simulate_if_small(*loaded.workload());
  }
}

void run_file(const std::string& name, std::string_view text, InputOptions options) {
  require_local(text);
  run_input(Input::from_file(folder().write(name, text), limits), std::move(options));
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines(1);
  for (const char letter : text.substr(0, text.find_last_not_of('\n') + 1)) {
    if (letter == '\n')
      lines.emplace_back();
    else
      lines.back() += letter;
  }
  return lines;
}

void ptx_target(std::string_view text) {
  Launch launch;
  launch.module = std::make_shared<ptx::Module>(ptx::parse(plain_text(std::string(text), "k.ptx"), "k.ptx"));
  for (const ptx::Function& function : launch.module->functions) {
    launch.kernel = function.name;
    if (function.kernel && function.defined) static_cast<void>(ptx::lower(launch));
  }
}

void cubin_target(std::string_view bytes) {
  static_cast<void>(Input::from_file(folder().write("k.cubin", bytes)).launch_template());
}

void listing_target(std::string_view text) { static_cast<void>(sass::parse_listing(text, "k", "k.cubin")); }

void executor_target(std::string_view text) {
  run_file("run.ptx", text,
           {.grid = "2", .block = "48", .shared = "256", .arguments = {"u32[4096]=random(4096)", "u32[4096]", "70"}});
}

void sketch_target(std::string_view text) {
  require_local(text);
  run_input(Input::from_text(std::string(text), (folder().path() / "a.sketch").string()), {});
}

void launch_file_target(std::string_view text) {
  folder().write("k.ptx", plain_kernel);
  run_file("launch.toml", text, {});
}

// A line for each argument.
void arguments_target(std::string_view text) {
  require_local(text);
  const std::filesystem::path before = std::filesystem::current_path();
  const std::shared_ptr<void> back(nullptr, [&](void*) { std::filesystem::current_path(before); });
  std::filesystem::current_path(folder().path());
  run_file("k.ptx", plain_kernel, {.grid = "1", .block = "32", .arguments = lines_of(text)});
}

void npy_target(std::string_view bytes) {
  const launch::DataFile file = launch::map_data_file(folder().write("data.npy", bytes), {});
  if (file.bytes > bytes.size()) std::abort();
}

void model_target(std::string_view text) {
  require_local(text);
  const GpuModel gpu = parse_model(plain_text(std::string(text), "m"), (folder().path() / "m.toml").string());
  static const LoadedCase copy =
      Input::from_text("grid 3; block 64; global f32 a[192], b[192]; b[tid] = a[tid]").load();
  static_cast<void>(simulate(*copy.workload(), gpu, {.threads = 1}));
}

void trace_target(std::string_view bytes) {
  const TraceFile file((folder().path() / "trace").string(), std::string(bytes));
  if (file.format() == TraceFormat::kernel_list) require_local(bytes);
  for (const std::unique_ptr<Workload>& workload : file.workloads({limits})) {
    dump_trace(
        *workload, [](std::string_view) {}, 2);
    workload->rewind();
    simulate_if_small(*workload);
  }
}

// No mutation survives a checksum. So unless the input is a .wct, it is the plain program, frame and launch of one,
// each after its size.
void wct_target(std::string_view bytes) {
  if (bytes.starts_with(wct::magic)) return trace_target(bytes);
  const std::string name = "parts";
  ByteReader in(bytes, name, 0);
  std::string file(wct::magic);
  put_fixed(file, wct::version, 4);
  const auto add = [&](std::string_view plain) {
    const std::uint64_t offset = file.size();
    file += wct::pack_record(plain);
    return offset;
  };
  const std::uint64_t program = add(in.bytes(in.varint())), frame = add(in.bytes(in.varint()));
  auto launch = wct::deserialise<wct::LaunchRecord>(ByteReader(in.bytes(in.varint()), name, 0), wct::version);
  launch.program_offset = program;
  for (wct::Frame& entry : launch.frames) entry.offset = frame;
  const wct::Directory directory = {{"case", false, {{add(wct::serialise(launch)), {}}}}};
  put_fixed(file, add(wct::serialise(directory)), 8);
  trace_target(file.append(wct::magic));
}

void recording_target(std::string_view text) {
  const Recording recording = parse_recording(plain_text(std::string(text), "recording"), "recording");
  static_cast<void>(find_cases(recording, {{"copy", {{"copy", 4, 256}}}}));
}

void sweep_target(std::string_view text) {
  if (!text.starts_with('{')) return static_cast<void>(sweeps::axis_values("n", text));
  for (Sweep& sweep : report::parse_sweeps(std::string(text), "part")) {
    sweep.rank();
    static_cast<void>(report::sweep_text(sweep) + report::sweep_csv(sweep) + report::sweep_json(sweep));
  }
}

const std::map<std::string, void (*)(std::string_view), std::less<>> targets = {
    {"accelsim", trace_target},  {"addresses", trace_target},       {"arguments", arguments_target},
    {"cubin", cubin_target},     {"executor", executor_target},     {"launch_file", launch_file_target},
    {"listing", listing_target}, {"measurement", recording_target}, {"model", model_target},
    {"npy", npy_target},         {"nvbit", trace_target},           {"ptx", ptx_target},
    {"sketch", sketch_target},   {"sweep", sweep_target},           {"wct", wct_target},
};

}  // namespace

std::vector<std::string> fuzz_target_names() {
  std::vector<std::string> names;
  for (const auto& target : targets) names.push_back(target.first);
  return names;
}

std::string wct_parts(std::string whole) {
  const std::filesystem::path path = folder().path() / "parts.wct";
  WctWriter writer(path);
  writer.add(*TraceFile("whole", std::move(whole)).workloads().at(0));
  writer.commit();
  const auto file = RawFile::open(path);
  const auto record = [&]<class Record>(Record, std::uint64_t offset) {
    return wct::deserialise<Record>(ByteReader(wct::read_record(*file, offset), file->name(), offset), wct::version);
  };
  std::string scratch, parts;
  ByteReader trailer(file->view(file->size() - wct::trailer_bytes, 8, scratch), file->name(), 0);
  const auto launch =
      record(wct::LaunchRecord{}, record(wct::Directory{}, trailer.fixed(8)).at(0).steps.at(0).launch_offset);
  Program program = record(Program{}, launch.program_offset);
  program.architecture = "sm_90a";
  program.listing = {"NOP"};
  for (Segment& segment : program.segments)
    for (Instruction& instruction : segment.instructions) instruction.encoding = {.stall = 2};
  for (const std::string& part :
       {wct::serialise(program), wct::read_record(*file, launch.frames.at(0).offset), wct::serialise(launch)}) {
    put_varint(parts, part.size());
    parts += part;
  }
  return parts;
}

std::string run_fuzz_target(std::string_view name, std::string_view bytes) try {
  // No input may start a compiler.
  ::setenv("WARPCAST_CUDA", "none", 1);
  targets.at(std::string(name))(bytes);
  return {};
} catch (const Error& error) {
  return error.what();
}

}  // namespace warpcast::testing
