#include "validate/compare/subjects.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

struct Listed {
  InputCase one;
  std::string source;
};

void keep_matching(std::vector<Listed>& listed, const std::vector<std::string>& patterns) {
  std::vector<std::string> names;
  for (const Listed& entry : listed) names.push_back(entry.one.name);
  for (const std::string& pattern : patterns)
    if (std::none_of(names.begin(), names.end(),
                     [&](const std::string& name) { return matches_pattern(pattern, name); }))
      throw InputError({}, text_of("no case matches '{}'", pattern), suggest_name(pattern, names));
  std::erase_if(listed, [&](const Listed& entry) {
    return std::none_of(patterns.begin(), patterns.end(),
                        [&](const std::string& pattern) { return matches_pattern(pattern, entry.one.name); });
  });
}

std::vector<Listed> list_cases(const std::vector<Input>& inputs, InputOptions options) {
  std::vector<std::string> patterns;
  if (inputs.size() > 1) std::swap(patterns, options.cases);
  std::vector<Listed> listed;
  for (const Input& input : inputs)
    for (InputCase& one : input.cases(options)) listed.push_back({std::move(one), input.origin()});
  if (!patterns.empty()) keep_matching(listed, patterns);

  std::map<std::string, std::string> sources;
  for (const Listed& entry : listed)
    if (const auto first = sources.emplace(entry.one.name, entry.source); !first.second)
      throw InputError({entry.source}, text_of("the case '{}' is also in {}", entry.one.name, first.first->second),
                       "measurements are kept by name, so rename one");
  return listed;
}

}  // namespace

std::vector<Subject> load_subjects(const std::vector<Input>& inputs, const InputOptions& options,
                                   const std::string& compute_capability, unsigned threads,
                                   const std::function<void(std::size_t done, std::size_t total)>& progress) {
  const std::vector<Listed> listed = list_cases(inputs, options);
  std::vector<Subject> subjects(listed.size());
  std::atomic<std::size_t> done = 0;
  parallel_for(listed.size(), threads, [&](std::size_t n) {
    subjects[n] = {listed[n].one.name, listed[n].source};
    try {
      subjects[n].loaded = listed[n].one.load(compute_capability);
    } catch (const InputError& error) {
      subjects[n].error = error.what();
    }
    if (progress) progress(++done, listed.size());
  });
  return subjects;
}

std::vector<std::shared_ptr<const Case>> runnable_cases(const std::vector<Subject>& subjects) {
  std::vector<std::shared_ptr<const Case>> cases;
  for (const Subject& subject : subjects) {
    if (!subject.error.empty()) continue;
    if (!subject.loaded.work)
      throw InputError({subject.source}, "a trace cannot run on a GPU",
                       "give the kernel's source, or validate the trace with --measured FILE");
    cases.push_back(subject.loaded.work);
  }
  return cases;
}

Measurement measure_subjects(const std::vector<Subject>& subjects, const MeasureOptions& options) {
  Measurement result = measure(runnable_cases(subjects), options);
  std::vector<CaseMeasurement> rows;
  auto measured = result.cases.begin();
  for (const Subject& subject : subjects) {
    rows.push_back(subject.error.empty() ? std::move(*measured++) : CaseMeasurement{.error = subject.error});
    rows.back().name = subject.name;
  }
  result.cases = std::move(rows);
  return result;
}

}  // namespace warpcast
