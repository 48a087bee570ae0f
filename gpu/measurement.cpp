#include "gpu/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

using nlohmann::json;

constexpr int schema = 1;

std::string json_string(const std::string& text) {
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

// Members in the order added, which is the order that people read them in.
class ObjectText {
 public:
  ObjectText& raw(const std::string& key, const std::string& value, const char* gap = " ") {
    text_ += text_of("{}{}: {}", text_.empty() ? "" : std::string(",") + gap, json_string(key), value);
    return *this;
  }
  ObjectText& text(const std::string& key, const std::string& value) { return raw(key, json_string(value)); }
  template <class Number>
  ObjectText& number(const std::string& key, Number value) {
    return raw(key, text_of("{}", std::round(static_cast<double>(value) * 1e4) / 1e4));
  }
  template <class Number>
  ObjectText& number(const std::string& key, std::optional<Number> value) {
    return value ? number(key, *value) : *this;
  }
  template <class Map>
  ObjectText& numbers(const std::string& key, const Map& values) {
    ObjectText members;
    for (const auto& [name, value] : values) members.number(name, value);
    return values.empty() ? *this : raw(key, members.closed());
  }
  ObjectText& texts(const std::string& key, const std::vector<std::string>& values) {
    return values.empty() ? *this : raw(key, json(values).dump(-1, ' ', false, json::error_handler_t::replace));
  }
  [[nodiscard]] std::string closed(const char* gap = "") const { return text_of("{{{0}{1}{0}}}", gap, text_); }

 private:
  std::string text_;
};

std::string case_text(const CaseMeasurement& one) {
  ObjectText out;
  if (!one.ok()) return out.text("error", one.error).closed();
  out.number("event_time_us", one.event_time_us).number("time_us", one.time_us).number("spread", one.spread);
  out.number("samples", one.samples).number("cycles", one.cycles).number("warm_time_us", one.warm_time_us);
  return out.numbers("counters", one.counters).closed();
}

std::string conditions_text(const Device& device) {
  const DeviceState& state = device.state;
  ObjectText out;
  out.text("driver", device.driver).number("memory_bytes", device.memory_bytes);
  out.number("sm_clock_mhz", state.sm_clock_mhz).number("max_sm_clock_mhz", state.max_sm_clock_mhz);
  out.number("memory_clock_mhz", state.memory_clock_mhz).number("utilization_percent", state.utilization_percent);
  out.number("other_processes", state.other_processes).texts("throttle_reasons", state.throttle_reasons);
  return out.raw("partitioned", state.partitioned ? "true" : "false").numbers("attributes", device.attributes).closed();
}

// One JSON object, with messages that name the member at fault. A null member counts as absent.
class ObjectReader {
 public:
  ObjectReader(const json& value, std::string origin, std::string path)
      : value_(value), origin_(std::move(origin)), path_(std::move(path)) {
    if (!value.is_object()) fail("", "an object");
  }

  [[nodiscard]] bool has(const std::string& key) const { return value_.contains(key) && !value_[key].is_null(); }

  [[nodiscard]] ObjectReader object(const std::string& key) const {
    static const json empty = json::object();
    return {has(key) ? value_[key] : empty, origin_, name(key)};
  }

  template <class Number>
  [[nodiscard]] std::optional<Number> number(const std::string& key, double least = 0) const {
    if (!has(key)) return std::nullopt;
    const double most = sizeof(Number) == 4 ? 4e9 : 9e18;
    const double given = value_[key].is_number() ? value_[key].get<double>() : least - 1;
    if (given < least || given > most) fail(key, text_of("a number from {:g} to {:g}", least, most));
    return static_cast<Number>(given);
  }

  [[nodiscard]] std::string text(const std::string& key) const {
    if (has(key) && !value_[key].is_string()) fail(key, "a string");
    return has(key) ? value_[key].get<std::string>() : "";
  }

  [[nodiscard]] bool flag(const std::string& key) const {
    if (has(key) && !value_[key].is_boolean()) fail(key, "true or false");
    return has(key) && value_[key].get<bool>();
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const {
    if (!has(key)) return {};
    const json& list = value_[key];
    if (!list.is_array() || !std::all_of(list.begin(), list.end(), [](const json& one) { return one.is_string(); }))
      fail(key, "a list of strings");
    return list.get<std::vector<std::string>>();
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> present;
    for (auto member = value_.begin(); member != value_.end(); ++member)
      if (!member->is_null()) present.push_back(member.key());
    return present;
  }

 private:
  [[nodiscard]] std::string name(const std::string& key) const {
    return path_.empty() || key.empty() ? path_ + key : path_ + "." + key;
  }

  [[noreturn]] void fail(const std::string& key, const std::string& expected) const {
    throw InputError({origin_}, text_of("{} is not {}", name(key).empty() ? "the file" : name(key), expected),
                     "give a file that warpcast measure wrote");
  }

  const json& value_;
  std::string origin_, path_;
};

CaseMeasurement read_case(const std::string& name, const ObjectReader& in) {
  constexpr double shortest_us = 1e-3;
  CaseMeasurement one;
  one.name = name;
  one.error = in.text("error");
  one.time_us = in.number<double>("time_us", shortest_us);
  one.warm_time_us = in.number<double>("warm_time_us", shortest_us);
  one.event_time_us = in.number<double>("event_time_us", shortest_us);
  one.cycles = in.number<double>("cycles");
  one.spread = in.number<double>("spread").value_or(0);
  one.samples = in.number<unsigned>("samples").value_or(0);
  const ObjectReader counters = in.object("counters");
  for (const std::string& key : counters.keys()) one.counters[key] = counters.number<double>(key).value_or(0);
  return one;
}

Device read_device(const ObjectReader& file) {
  const ObjectReader in = file.object("conditions"), attributes = in.object("attributes");
  Device device;
  device.name = file.text("device");
  device.sms = file.number<unsigned>("sms").value_or(0);
  device.l2_bytes = file.number<std::uint64_t>("l2_bytes").value_or(0);
  device.driver = in.text("driver");
  device.memory_bytes = in.number<std::uint64_t>("memory_bytes").value_or(0);
  for (const std::string& key : attributes.keys())
    device.attributes[key] = attributes.number<std::int64_t>(key, -4e9).value_or(0);
  device.major = static_cast<unsigned>(device.attribute("compute_capability_major"));
  device.minor = static_cast<unsigned>(device.attribute("compute_capability_minor"));
  device.state = {in.number<unsigned>("sm_clock_mhz"),
                  in.number<unsigned>("max_sm_clock_mhz"),
                  in.number<unsigned>("memory_clock_mhz"),
                  in.number<unsigned>("utilization_percent").value_or(0),
                  in.number<unsigned>("other_processes").value_or(0),
                  in.texts("throttle_reasons"),
                  in.flag("partitioned")};
  return device;
}

json parse_json(std::string_view text, const std::string& origin) {
  try {
    return json::parse(text);
  } catch (const json::exception& error) {
    const std::string message = error.what();
    throw InputError({origin}, "not valid JSON: " + message.substr(message.find(']') + 2, 200),
                     "give a whole file that warpcast measure wrote");
  }
}

}  // namespace

std::string measurement_json(const Measurement& measurement) {
  const Device& device = measurement.device;
  ObjectText out, cases;
  out.number("schema", schema)
      .text("device", device.name)
      .number("sms", device.sms)
      .number("l2_bytes", device.l2_bytes);
  if (!device.driver.empty()) out.raw("conditions", conditions_text(device), "\n");
  for (const CaseMeasurement& one : measurement.cases) cases.raw(one.name, case_text(one), "\n");
  return out.texts("notes", measurement.notes).raw("cases", cases.closed("\n"), "\n").closed() + "\n";
}

Measurement parse_measurement(std::string_view json_text, const std::string& origin) {
  const json document = parse_json(json_text, origin);
  const ObjectReader file(document, origin, "");
  if (const unsigned given = file.number<unsigned>("schema", 1).value_or(schema); given > schema)
    throw InputError({origin}, text_of("the measurements have schema {}, and this warpcast reads {}", given, schema),
                     "use a newer warpcast");
  if (!file.has("cases"))
    throw InputError({origin}, "there are no \"cases\"", "give a file that warpcast measure wrote");
  Measurement measurement{read_device(file), {}, file.texts("notes")};
  const ObjectReader cases = file.object("cases");
  for (const std::string& name : cases.keys()) measurement.cases.push_back(read_case(name, cases.object(name)));
  return measurement;
}

}  // namespace warpcast
