// The executor's outputs against digests of a GPU's. With WARPCAST_UPDATE set, this machine's GPU records them anew.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "gpu/device.hpp"
#include "gpu/runtime/device_case.hpp"
#include "gpu/runtime/worker.hpp"
#include "tests/helpers/paths.hpp"
#include "tests/validate/digests/digest.hpp"
#include "traces/exec/executor.hpp"
#include "traces/input.hpp"
#include "traces/language/element.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/tools.hpp"
#include "validate/compare/outputs.hpp"

namespace warpcast::testing {
namespace {

using nlohmann::json;
using Contents = std::vector<std::vector<std::byte>>;  // of each buffer

const OutputOptions generous;

std::filesystem::path record_path() { return project_root() / "tests/validate/digests/recorded.json"; }

std::vector<InputCase> digest_cases() {
  std::vector<std::filesystem::path> files = {project_root() / "tests/validate/digests/reference.toml"};
  for (const auto& entry : std::filesystem::directory_iterator(project_root() / "tests/validate/live"))
    if (entry.path().extension() == ".toml") files.push_back(entry.path());
  std::ranges::sort(files);
  std::vector<InputCase> cases;
  for (const std::filesystem::path& file : files)
    for (InputCase& one : Input::from_file(file).cases())
      cases.push_back({file.stem().string() + "/" + one.name, std::move(one.loader)});
  return cases;
}

// Another release of nvcc may fuse and order float arithmetic differently.
std::string compiler_of(const Case& work) {
  for (const auto& step : work.steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) continue;
    const std::string& text = launch->module->text;
    if (const std::size_t at = text.find(", release "); at != std::string::npos)
      return text.substr(at + 2, text.find(',', at + 1) - at - 2);
  }
  return "";
}

Contents executed(const Case& work) {
  Contents contents;
  for (const Buffer& buffer : work.buffers) {
    contents.emplace_back(buffer.bytes);
    if (buffer.fill) buffer.fill(0, contents.back());
  }
  const auto keep = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    std::vector<std::byte>& all = contents[buffer];
    if (offset < all.size()) std::memcpy(&all[offset], bytes.data(), std::min(bytes.size(), all.size() - offset));
  };
  compute_outputs(work, keep, {generous.limits});
  return contents;
}

Contents run_on_gpu(gpu::Context& context, const Case& work) {
  const gpu::Deadline deadline(generous.timeout_s);
  gpu::DeviceCase loaded(context, work);
  loaded.run();
  gpu::synchronize();
  Contents contents;
  for (std::uint32_t n = 0; n < work.buffers.size(); ++n)
    loaded.memory().download(n, 0, contents.emplace_back(work.buffers[n].bytes));
  return contents;
}

// Every figure but `slack` is the GPU's. That allows for the rounding that the full comparison has just accepted.
json record_of(const Case& work, const Contents& theirs) {
  const auto read = [&](std::uint32_t buffer, std::uint64_t offset, std::span<std::byte> out) {
    std::memcpy(out.data(), &theirs[buffer][offset], out.size());
  };
  const OutputCheck check = compare_outputs(work, [&](std::size_t) { return BufferReader(read); });
  if (check.verdict > OutputCheck::Verdict::close && !check.wrong()) return {{"left_out", check.detail}};
  const Contents ours = executed(work);
  json buffers = json::array();
  for (std::size_t n = 0; n < ours.size(); ++n) {
    const BufferDigest digest = digest_of(work.buffers[n], theirs[n]), own = digest_of(work.buffers[n], ours[n]);
    json& entry = buffers.emplace_back(json{{"sums", digest.sums}, {"norm", digest.norm}});
    if (digest.hash == own.hash || check.wrong())
      entry["hash"] = digest.hash;
    else
      entry["slack"] = std::max(10 * digest.distance_to(own), 1e-6);
  }
  return {{"compiler", compiler_of(work)}, {"buffers", buffers}};
}

void record(const std::vector<InputCase>& cases) {
  const Device device = describe_device();
  std::vector<Case> work(cases.size());
  parallel_for(cases.size(), 0,
               [&](std::size_t n) { work[n] = with_random_data(*cases[n].load(device.compute_capability()).work); });
  std::optional<gpu::Context> context;
  const auto job = [&](std::size_t n) {
    if (!context) context.emplace(0);
    return gpu::Message{record_of(work[n], run_on_gpu(*context, work[n])).dump()};
  };
  std::vector<std::string> lines;
  gpu::run_jobs(cases.size(), 1, job, [&](std::size_t n, const gpu::Reply& reply) {
    EXPECT_EQ(reply.error, "") << cases[n].name;
    if (reply.error.empty()) lines.push_back(json(cases[n].name).dump() + ": " + reply.message[0]);
  });
  replace_file(record_path(), text_of("{{\"device\": {}, \"compute_capability\": \"{}\", \"cases\": {{\n{}\n}}}}\n",
                                      json(device.name).dump(), device.compute_capability(), joined(lines, ",\n")));
}

// What is wrong with these contents, or nothing.
std::string mismatch(const Case& work, const Contents& contents, const json& recorded) {
  constexpr double other_compilers_slack = 2e-3;
  const json& buffers = recorded.at("buffers");
  if (buffers.size() != contents.size()) return "the case has other buffers than were recorded";
  for (std::size_t n = 0; n < contents.size(); ++n) {
    const Buffer& buffer = work.buffers[n];
    const BufferDigest ours = digest_of(buffer, contents[n]);
    const BufferDigest theirs{buffers[n].value("hash", ""), buffers[n].at("sums"), buffers[n].at("norm")};
    const bool may_round_otherwise =
        recorded.at("compiler") != compiler_of(work) && (buffer.structured || launch::is_floating(buffer.type));
    const double slack = std::max(buffers[n].value("slack", 0.0), may_round_otherwise ? other_compilers_slack : 0);
    if (slack == 0 ? ours.hash != theirs.hash : theirs.distance_to(ours) > slack)
      return text_of("{} is not the GPU's; its sums are off by {:.2g}", buffer.name, theirs.distance_to(ours));
  }
  return "";
}

TEST(Digests, TheExecutorLeavesWhatTheGpuLeft) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  const std::vector<InputCase> cases = digest_cases();
  if (std::getenv("WARPCAST_UPDATE") != nullptr) record(cases);
  const json file = json::parse(read_text_file(record_path()));
  const json& records = file.at("cases");
  std::atomic<std::size_t> found = 0, compared = 0;
  parallel_for(cases.size(), 0, [&](std::size_t n) {
    const auto recorded = records.find(cases[n].name);
    if (recorded == records.end()) return void(std::printf("%s has no digest yet\n", cases[n].name.c_str()));
    ++found;
    if (recorded->contains("left_out")) return;
    const Case work = with_random_data(*cases[n].load(file.at("compute_capability")).work);
    EXPECT_EQ(mismatch(work, executed(work), *recorded), "") << cases[n].name;
    ++compared;
  });
  EXPECT_EQ(found, records.size()) << "a recorded case is gone";
  EXPECT_GT(compared, cases.size() * 3 / 4);
}

TEST(Digests, AllowRoundingButNotOneWrongValue) {
  const Buffer buffer{.type = ScalarType::f32};
  const auto digest_with = [&](float scale, float one) {
    std::vector<float> values(4096);
    for (std::size_t n = 0; n < values.size(); ++n) values[n] = scale * static_cast<float>(n % 7) / 7;
    values[1234] *= one;
    const auto bytes = std::as_bytes(std::span(values));
    return digest_of(buffer, {bytes.begin(), bytes.end()});
  };
  const BufferDigest right = digest_with(1, 1), rounded = digest_with(1.0000002F, 1), wrong = digest_with(1, 2);
  EXPECT_NE(rounded.hash, right.hash);
  EXPECT_LT(right.distance_to(rounded), 1e-6);
  EXPECT_GT(right.distance_to(wrong), 5e-3);
}

}  // namespace
}  // namespace warpcast::testing
