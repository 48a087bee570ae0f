#include "validate/grade/mark_json.hpp"

namespace warpcast::grading {
namespace {

Json advice_json(const Finding& finding) {
  return {{"kind", finding.kind},       {"source", finding.source}, {"other_source", finding.other_source},
          {"message", finding.message}, {"advice", finding.advice}, {"speedup", json_number(finding.speedup)}};
}

Finding advice_from_json(const Json& json) {
  Finding finding{json.at("kind"), json.at("source"), json.at("other_source"), json.at("message"), json.at("advice")};
  if (json.at("speedup").is_number()) finding.speedup = json.at("speedup").get<double>();
  return finding;
}

}  // namespace

Json mark_json(const Mark& mark) {
  const auto check_json = [](const Mark::Check& check) {
    return Json{{"passed", check.passed}, {"detail", check.detail}};
  };
  const auto run_json = [](const Mark::Run& run) {
    return Json{{"name", run.name},
                {"limiter", run.limiter},
                {"time_us", run.time_us},
                {"reference_us", run.reference_us},
                {"findings", json_array(run.findings, advice_json)}};
  };
  return {{"name", mark.name},
          {"file", mark.file},
          {"status", name_of(mark.status)},
          {"points", mark.status == Mark::Status::unmarked ? Json() : json_number(mark.points)},
          {"message", mark.message},
          {"checks", json_array(mark.checks, check_json)},
          {"cases", json_array(mark.runs, run_json)}};
}

Mark mark_from_json(const Json& json) {
  Mark mark{json.at("name"), json.at("file"), Mark::Status::correct, json.at("message")};
  while (mark.status != Mark::Status::unmarked && name_of(mark.status) != json.at("status").get<std::string>())
    mark.status = static_cast<Mark::Status>(static_cast<int>(mark.status) + 1);
  if (json.at("points").is_number()) mark.points = json.at("points");
  for (const Json& check : json.at("checks")) mark.checks.push_back({check.at("passed"), check.at("detail")});
  for (const Json& run : json.at("cases")) {
    mark.runs.push_back({run.at("name"), run.at("limiter"), run.at("time_us"), run.at("reference_us")});
    for (const Json& finding : run.at("findings")) mark.runs.back().findings.push_back(advice_from_json(finding));
  }
  return mark;
}

}  // namespace warpcast::grading
