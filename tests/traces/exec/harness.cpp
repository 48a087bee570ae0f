#include "tests/traces/exec/harness.hpp"

#include <algorithm>
#include <cstring>

#include "tests/helpers/machine_code.hpp"

namespace warpcast::testing {
namespace {

// On one line, so that a body's first line is line 2.
constexpr const char* prologue =
    ".visible .entry k(.param .u64 p0, .param .u64 p1, .param .u64 p2) {"
    ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<33>, %t, %b, %id; .reg .b64 %rd<9>, %out, %in, %extra, %mine, "
    "%input;"
    "ld.param.u64 %out, [p0]; ld.param.u64 %in, [p1]; ld.param.u64 %extra, [p2];"
    "mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %id, %ntid.x; mad.lo.u32 %id, %id, %b, %t;"
    "mad.wide.u32 %mine, %id, 4, %out; mad.wide.u32 %input, %id, 4, %in;\n";

void append(WarpTrace& whole, const WarpTrace& chunk) {
  for (Access access : chunk.accesses) {
    if (access.form != Access::Form::strided) access.first_word += static_cast<std::uint32_t>(whole.words.size());
    whole.accesses.push_back(access);
  }
  whole.segments.insert(whole.segments.end(), chunk.segments.begin(), chunk.segments.end());
  whole.words.insert(whole.words.end(), chunk.words.begin(), chunk.words.end());
  whole.waits.insert(whole.waits.end(), chunk.waits.begin(), chunk.waits.end());
  whole.finished = chunk.finished;
}

}  // namespace

Scenario::Scenario() {
  for (const char* name : {"out", "in", "extra"})
    work.buffers.push_back({.name = name, .bytes = buffer_bytes, .address = (work.buffers.size() + 1) << 32});
}

Scenario::Scenario(const std::string& body, std::uint32_t threads, std::uint32_t blocks) : Scenario() {
  add(body, threads, blocks);
}

Launch& Scenario::add(const std::string& body, std::uint32_t threads, std::uint32_t blocks,
                      const std::string& declarations) {
  Launch launch{.kernel = "k", .grid = {blocks}, .block = {threads}, .as_written = true};
  launch.module = std::make_shared<ptx::Module>(ptx::parse(
      ".version 8.8 .target sm_90a .address_size 64 " + declarations + prologue + body + "\nret; }\n", "k.ptx"));
  for (std::uint32_t n = 0; n < 3; ++n) launch.arguments.push_back({std::vector<std::byte>(8), {{.index = n}}});
  return std::get<Launch>(work.steps.emplace_back(std::move(launch)));
}

Scenario& Scenario::fill(std::uint32_t buffer, Words words) {
  work.buffers[buffer].fill = [words = std::move(words)](std::uint64_t offset, std::span<std::byte> out) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
    for (std::size_t n = 0; n < out.size(); ++n) out[n] = bytes[(offset + n) % bytes.size()];
  };
  return *this;
}

void Scenario::bind_image(Texture texture) {
  texture.buffer = 1;
  texture.image.base = work.buffers[1].address;
  work.textures = {texture};
  for (auto& step : work.steps) std::get<Launch>(step).arguments[1].references = {{.kind = Reference::Kind::texture}};
}

Scenario Scenario::compiled(const std::string& gpu) const {
  Scenario copy = *this;
  for (auto& step : copy.work.steps) {
    if (Launch* launch = std::get_if<Launch>(&step)) {
      launch->machine_code = machine_code_for(*launch->module, gpu);
      launch->machine_code_required = true;
    }
  }
  return copy;
}

Words Scenario::outputs(std::size_t count, OutputCaveats* caveats) const {
  Words words(count);
  const auto keep = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    if (buffer == 0 && offset < 4 * count)
      std::memcpy(&words[offset / 4], bytes.data(), std::min<std::size_t>(bytes.size(), 4 * count - offset));
  };
  const OutputCaveats found = compute_outputs(work, keep, options);
  if (caveats != nullptr) *caveats = found;
  return words;
}

std::unique_ptr<Workload> Scenario::workload() const { return execute(std::make_shared<Case>(work), options); }

std::string Scenario::error() const {
  try {
    trace_next(*workload());
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::vector<Access> Traced::accesses(std::size_t block, std::size_t warp, Space space, Op op) const {
  const auto is_barrier = [](const Access& access) { return access.form == Access::Form::strided && access.base < 16; };
  std::vector<Access> found;
  for (const Access& access : blocks.at(block).at(warp).accesses)
    if (access.active != 0 && !is_barrier(access) && program->sites.at(access.site).space == space &&
        program->sites[access.site].op == op)
      found.push_back(access);
  return found;
}

std::vector<std::uint64_t> Traced::flattened() const {
  std::vector<std::uint64_t> all;
  for (const std::vector<WarpTrace>& block : blocks) {
    for (const WarpTrace& warp : block) {
      all.insert(all.end(), warp.segments.begin(), warp.segments.end());
      all.insert(all.end(), warp.words.begin(), warp.words.end());
      for (const Access& a : warp.accesses)
        all.insert(all.end(), {a.base, static_cast<std::uint64_t>(a.stride), a.active, a.site, a.flags});
      for (const Wait& wait : warp.waits) all.insert(all.end(), {wait.block, wait.warp, wait.signal});
    }
  }
  return all;
}

Traced trace_next(Workload& workload, std::uint64_t step, bool backwards) {
  const auto kernel = std::get<std::unique_ptr<KernelTrace>>(workload.next().value());
  const std::vector<WarpTrace> empty(kernel->info().warps_per_block());
  Traced traced{std::vector(kernel->info().grid.count(), empty), kernel->program(), kernel->concurrent()};
  std::vector<std::pair<std::uint64_t, std::unique_ptr<BlockStream>>> streams;
  for (std::uint64_t block = 0; block < traced.blocks.size(); block += step)
    streams.emplace_back(block, kernel->open(block));
  if (backwards) std::ranges::reverse(streams);
  std::vector<WarpTrace> chunk = empty;
  while (!streams.empty()) {
    for (auto& [block, stream] : streams) {
      if (!stream->next(chunk)) stream.reset();
      for (std::size_t warp = 0; warp < chunk.size(); ++warp) append(traced.blocks[block][warp], chunk[warp]);
    }
    std::erase_if(streams, [](const auto& open) { return !open.second; });
  }
  for (const std::string& note : kernel->finish()) traced.notes += note + "\n";
  return traced;
}

std::uint32_t word_of(const std::string& statements) {
  return Scenario(statements + "; st.global.b32 [%out], %r1;", 1).outputs(1)[0];
}

std::uint64_t wide_of(const std::string& statements) {
  const Words words = Scenario(statements + "; st.global.b64 [%out], %rd1;", 1).outputs(2);
  return words[0] | std::uint64_t{words[1]} << 32;
}

}  // namespace warpcast::testing
