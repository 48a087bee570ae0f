#include "validate/report/grading.hpp"

#include <set>

#include "sim/report/html/page.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/text.hpp"
#include "traces/formats/io/csv.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/support/version.hpp"
#include "validate/grade/mark_json.hpp"

namespace warpcast {
namespace {

std::string points_text(double points) { return text_of("{:g}", points); }
std::string points_of(const Mark& mark) {
  return mark.status == Mark::Status::unmarked ? "" : points_text(mark.points);
}

double earned(const Grading& grading, const Mark& mark, std::size_t check) {
  return check < mark.checks.size() && mark.checks[check].passed ? grading.checks[check].points : 0;
}

std::string reason_of(const Grading& grading, const Mark& mark) {
  std::vector<std::string> missed;
  for (std::size_t n = 0; n < mark.checks.size(); ++n)
    if (!mark.checks[n].passed) missed.push_back(grading.checks[n].name);
  return missed.empty() ? mark.message : "misses: " + joined(missed, "; ");
}

std::string marks_text(const Grading& grading) {
  using namespace report;
  Table table{{{"Submission"}, {"Points", Column::Kind::number}, {"Status"}, {"Why", Column::Kind::code}}};
  for (const Mark& mark : grading.marks) {
    const Style style = mark.status == Mark::Status::correct ? Style::good : Style::bad;
    table.rows.push_back({mark.name, points_of(mark), styled(style, name_of(mark.status)), reason_of(grading, mark)});
  }
  return styled(Style::bold, text_of("{} on {}: {}, out of {:g} points", grading.assignment, grading.gpu,
                                     counted(grading.marks.size(), "submission"), grading.most_points)) +
         "\n\n" + table_text(table);
}

report::Table checks_table(const Grading& grading, const Mark& mark) {
  using namespace report;
  Table table{{{"Check"}, {"Points", Column::Kind::number}, {"Result"}, {"Condition", Column::Kind::code}}};
  for (std::size_t n = 0; n < grading.checks.size(); ++n) {
    const Grading::Check& check = grading.checks[n];
    const bool ran = n < mark.checks.size();
    const std::string condition = check.condition == "true" ? "the outputs are right" : check.condition;
    table.rows.push_back(
        {check.name, text_of("{:g} of {:g}", earned(grading, mark, n), check.points),
         !ran                    ? "not tried"
         : mark.checks[n].passed ? styled(Style::good, "met")
                                 : styled(Style::bad, "missed"),
         ran && !mark.checks[n].detail.empty() ? condition + "\n" + mark.checks[n].detail : condition});
  }
  return table;
}

std::string feedback_page(const Grading& grading, const Mark& mark) {
  using namespace report;
  Page page("grade", mark.name,
            text_of("{}, predicted on {}", std::filesystem::path(grading.assignment).stem().string(), grading.gpu));
  const bool correct = mark.status == Mark::Status::correct;
  page.add(tiles_html({{"Points", mark.status == Mark::Status::unmarked ? "-" : points_of(mark),
                        "of " + points_text(grading.most_points)},
                       {"Status", std::string(name_of(mark.status)),
                        correct ? "the outputs are right, with no hazard" : "only a correct solution earns points"}}));
  if (!correct) page.add_section("What went wrong", paragraph(mark.message, "code"));
  page.add_section("Checks", table_html(checks_table(grading, mark)));
  for (const Mark::Run& run : mark.runs) {
    const std::string time = text_of("{}, limited by {}. The reference takes {}.", format_time(run.time_us),
                                     run.limiter, format_time(run.reference_us));
    if (correct || !run.findings.empty())
      page.add_section(run.name,
                       (correct ? paragraph(time) : "") + (run.findings.empty() ? "" : findings_html(run.findings)));
  }
  return page.finish();
}

}  // namespace

std::string to_text(const Grading& grading, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return marks_text(grading); });
}

std::string to_json(const Grading& grading) {
  const auto check_json = [](const Grading::Check& check) {
    return Json{{"name", check.name}, {"expect", check.condition}, {"points", json_number(check.points)}};
  };
  return json_text({{"schema", 1},
                    {"version", version()},
                    {"command", "grade"},
                    {"assignment", grading.assignment},
                    {"gpu", grading.gpu},
                    {"out_of", json_number(grading.most_points)},
                    {"checks", json_array(grading.checks, check_json)},
                    {"results", json_array(grading.marks, grading::mark_json)}});
}

std::string to_csv(const Grading& grading) {
  std::vector<std::string> cells = {"name", "file", "points", "out_of", "status", "message"};
  for (const Grading::Check& check : grading.checks) cells.push_back(check.name);
  std::string text = csv_line(cells);
  for (const Mark& mark : grading.marks) {
    cells = {mark.name,
             mark.file,
             points_of(mark),
             points_text(grading.most_points),
             std::string(name_of(mark.status)),
             reason_of(grading, mark)};
    for (std::size_t n = 0; n < grading.checks.size(); ++n)
      cells.push_back(mark.status == Mark::Status::unmarked ? "" : points_text(earned(grading, mark, n)));
    text += csv_line(cells);
  }
  return text;
}

std::vector<std::pair<std::string, std::string>> feedback_pages(const Grading& grading) {
  std::vector<std::pair<std::string, std::string>> pages;
  std::set<std::string> taken;  // some file systems ignore case
  for (const Mark& mark : grading.marks) {
    std::string name = mark.name.substr(0, 200);
    std::ranges::replace(name, '/', '_');
    while (!taken.insert(lower_case(name)).second) name += '_';
    pages.emplace_back(name + ".html", feedback_page(grading, mark));
  }
  return pages;
}

}  // namespace warpcast
