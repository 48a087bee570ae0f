#include "sim/program/handover.hpp"

#include <unistd.h>

#include <chrono>

#include "sim/report/html/pages.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/json.hpp"

namespace warpcast::program {
namespace {

namespace fs = std::filesystem;

// CBOR, since a path need not be UTF-8.
void write_message(const fs::path& path, const Json& message) {
  std::string bytes;
  Json::to_cbor(message, bytes);
  replace_file(path, bytes);
}

Json read_message(const fs::path& path) { return Json::from_cbor(read_binary_file(path, UINT64_MAX)); }

template <class Order, class Visit>
void visit_fields(Order& order, Visit visit) {
  auto& own = order.profile;
  visit(order.json, order.html, own.program, own.gpu.names, own.gpu.overrides, own.exact, own.findings, own.threads,
        own.code, own.save, own.limits.memory_bytes, own.limits.warp_instructions, own.limits.launch_instructions);
}

}  // namespace

void leave_order(const fs::path& folder, const RunOrder& order) {
  Json message{{"cache", order.profile.cache ? Json(*order.profile.cache) : Json()}};
  visit_fields(order, [&](const auto&... fields) { (message["fields"].push_back(fields), ...); });
  write_message(folder / "order", message);
}

RunOrder take_order(const fs::path& folder) {
  const Json message = read_message(folder / "order");
  RunOrder order;
  auto next = message.at("fields").begin();
  visit_fields(order, [&](auto&... fields) { ((next++)->get_to(fields), ...); });
  if (!message.at("cache").is_null()) order.profile.cache = message.at("cache").get<CacheState>();
  return order;
}

void leave_result(const fs::path& folder, const RunOrder& order, const ProgramReport& report) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  write_message(folder / text_of("{:020}-{}.result", now, getpid()),
                Json::array({summary_text(report), order.json ? program_json(report) : "",
                             order.html ? report::prediction_page(report.kernels) : ""}));
}

std::vector<RunResult> take_results(const fs::path& folder) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    if (entry.path().extension() == ".result") paths.insert(entry.path());
  std::vector<RunResult> results;
  for (const fs::path& path : paths) {
    const Json parts = read_message(path);
    results.push_back({parts.at(0), parts.at(1), parts.at(2)});
  }
  return results;
}

}  // namespace warpcast::program
