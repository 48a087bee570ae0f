
#include "sim/report/figures.hpp"
#include "sim/report/prediction_json.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

// Its objects are trees, so a file with very many keys is still read quickly.
using Parsed = nlohmann::json;

constexpr std::string_view remedy = "write it with 'warpcast predict --json' or 'warpcast measure'";

template <class Enum>
Enum named(const Parsed& json, const char* key, Enum last, const std::string& origin) {
  const auto name = json.at(key).get<std::string>();
  for (int value = 0; value <= static_cast<int>(last); ++value)
    if (name_of(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  throw InputError({origin}, text_of("'{}' is no {} that this version knows", name, key), std::string(remedy));
}

const Parsed& part(const Parsed& json, const char* key) {
  static const Parsed nothing;
  return json.contains(key) ? json.at(key) : nothing;
}

std::optional<double> number_at(const Parsed& json, const char* key) {
  return part(json, key).is_null() ? std::nullopt : std::optional(json.at(key).get<double>());
}

SiteCost read_site(const Parsed& json, const std::string& origin) {
  SiteCost cost;
  cost.site.file = json.at("source").get<std::string>();  // with its line, which is only ever shown
  cost.site.space = named(json, "space", Space::surface, origin);
  cost.site.op = named(json, "op", Op::atomic, origin);
  cost.site.text = json.value("text", "");
  cost.site.callers = json.value("callers", cost.site.callers);
  cost.array = json.value("array", "");
  cost.l1_hit_rate = number_at(json, "l1_hit_rate");
  for (const SiteField& field : site_fields()) {
    const double count = number_at(json, field.key.data()).value_or(0);
    if (!(count >= 0 && count < 0x1p64))
      throw InputError({origin}, text_of("a site's {} is {}", field.key, count), std::string(remedy));
    cost.*field.count = static_cast<std::uint64_t>(count);
  }
  return cost;
}

CaseReport read_case(const Parsed& json, const std::string& gpu, const std::string& origin) {
  CaseReport one{{json.value("gpu", gpu)}, {json.at("name").get<std::string>()}};
  if (json.value("status", "ok") != "ok") {
    one.failure = {json.value("message", "failed")};
    return one;
  }
  Prediction& prediction = one.prediction;
  prediction.time_us = json.at("time_us").get<double>();
  prediction.limiter = named(json, "limiter", Limiter::tensor, origin);
  for (const auto& counter : part(json, "counters").items())
    if (counter.value().is_number()) prediction.counters[counter.key()] = counter.value().get<double>();
  for (const Parsed& use : part(json, "resources"))
    prediction.resources.push_back(
        {named(use, "resource", Limiter::tensor, origin), use.value("busy_us", 0.0), use.value("share", 0.0)});
  for (std::size_t reason = 0; reason < std::size(stall_infos); ++reason)
    if (const auto cycles = number_at(part(json, "stalls"), stall_infos[reason].name.data()))
      prediction.stalls[static_cast<Stall>(reason)] = *cycles;
  for (const Parsed& site : part(json, "sites")) prediction.sites.push_back(read_site(site, origin));
  for (const Parsed& finding : part(json, "findings"))
    prediction.findings.push_back({finding.at("kind").get<std::string>(), finding.value("source", ""),
                                   finding.value("other_source", ""), finding.value("message", ""),
                                   finding.value("advice", ""), number_at(finding, "speedup")});
  return one;
}

}  // namespace

Report parse_report(std::string_view text, const std::string& origin) {
  try {
    const Parsed json = Parsed::parse(text);
    if (!part(json, "results").is_array()) throw InputError({origin}, "this holds no results", std::string(remedy));
    if (number_at(json, "schema") > report_schema)
      throw InputError(
          {origin},
          text_of("schema {} is newer than {}, which this version reads", *number_at(json, "schema"), report_schema),
          "update warpcast");
    Report report{origin};
    for (const Parsed& result : json.at("results"))
      report.cases.push_back(read_case(result, json.value("gpu", ""), origin));
    return report;
  } catch (const Parsed::exception& error) {
    const std::string_view what = error.what();  // starts with the library's own code in brackets
    throw InputError({origin}, text_of("this is no result:{}", what.substr(what.find(']') + 1)), std::string(remedy));
  }
}

}  // namespace warpcast::report
