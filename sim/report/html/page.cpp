#include "sim/report/html/page.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/report/text.hpp"
#include "traces/support/embedded.hpp"
#include "traces/support/format.hpp"
#include "traces/support/version.hpp"

namespace warpcast {
std::span<const EmbeddedFile> html_assets();
}

namespace warpcast::report {
namespace {

constexpr StyleCodes style_tags = {
    "</span>",           "<span class=bold>",  "<span class=faint>", "<span class=bad>", "<span class=warning>",
    "<span class=good>", "<span class=accent>"};

// The browser itself then refuses every request, whatever a report were to hold.
constexpr std::string_view policy =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

constexpr std::string_view patterns =
    R"(<svg id="patterns" aria-hidden="true"><pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" )"
    R"svg(patternTransform="rotate(45)"><rect width="5" height="5"/><path d="M1 0V5"/></pattern></svg>)svg";

std::string_view asset(std::string_view name) {
  return std::ranges::find(html_assets(), name, &EmbeddedFile::name)->text;
}

std::string with_entities(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    switch (letter) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += letter;
    }
  }
  return result;
}

std::string_view class_of(Column::Kind kind) {
  constexpr std::string_view names[] = {"text", "number", "code", "bar"};
  return names[static_cast<int>(kind)];
}

std::string header_html(const Column& column) {
  const std::string title = column.title.empty() ? "" : element("button", escaped(column.title));
  const std::string meaning = column.meaning.empty() ? "" : text_of(R"( title="{}")", escaped(column.meaning));
  return text_of(R"(<th class="{}"{}>{}</th>)", class_of(column.kind), meaning, title);
}

std::string cell_html(const Cell& cell, Column::Kind kind) {
  const std::string text = with_styles(with_entities(cell.text), style_tags);
  if (!cell.value || !std::isfinite(*cell.value)) return element("td", text, class_of(kind));
  const std::string bar = kind != Column::Kind::bar
                              ? ""
                              : text_of(R"(<span class="track"><i style="width:{:.1f}%"></i></span>)",
                                        std::clamp(*cell.value, 0.0, 1.0) * 100);
  return text_of(R"(<td class="{}" data-value="{}">{}{}</td>)", class_of(kind), *cell.value, bar, text);
}

std::string row_html(const std::vector<Column>& columns, const std::vector<Cell>& row) {
  std::string html;
  for (std::size_t i = 0; i < std::min(row.size(), columns.size()); ++i) {
    if (i + 1 == row.size() && row.size() < columns.size())
      html += text_of(R"(<td colspan="{}">{}</td>)", columns.size() - i,
                      with_styles(with_entities(row[i].text), style_tags));
    else
      html += cell_html(row[i], columns[i].kind);
  }
  return element("tr", html) + '\n';
}

}  // namespace

std::string escaped(std::string_view text) { return for_terminal(with_entities(text)); }

std::string element(std::string_view tag, std::string_view html, std::string_view classes) {
  return text_of("<{0}{1}>{2}</{0}>", tag, classes.empty() ? "" : text_of(R"( class="{}")", classes), html);
}

std::string paragraph(std::string_view text, std::string_view classes) {
  return text.empty() ? "" : element("p", escaped(text), classes);
}

std::string bullets(std::span<const std::string> items) {
  std::string html;
  for (const std::string& item : items) html += element("li", escaped(item));
  return items.empty() ? "" : element("ul", html);
}

std::string folded(std::string_view summary, std::string_view html, bool open) {
  return text_of("<details{}><summary>{}</summary>{}</details>\n", open ? " open" : "", escaped(summary), html);
}

std::string side_by_side(std::string_view html) { return html.empty() ? "" : element("div", html, "pair"); }

std::string table_html(const Table& table) {
  if (table.rows.empty()) return "";
  std::string head, body;
  for (const Column& column : table.columns) head += header_html(column);
  for (const std::vector<Cell>& row : table.rows) body += row_html(table.columns, row);
  return element("div", element("table", element("thead", element("tr", head)) + element("tbody", body)), "scroll");
}

std::string tiles_html(const std::vector<Tile>& tiles) {
  std::string html;
  for (const Tile& tile : tiles)
    html += element("div",
                    element("span", escaped(tile.label)) + element("b", escaped(tile.value)) +
                        element("span", escaped(tile.detail)),
                    "tile");
  return element("div", html, "tiles") + '\n';
}

Page::Page(std::string command, std::string title, std::string subtitle)
    : command_(std::move(command)), title_(std::move(title)), subtitle_(std::move(subtitle)) {}

std::string Page::section(std::string_view title, std::string_view html, bool listed) {
  if (html.empty()) return "";
  ++sections_;
  if (listed) links_ += text_of(R"(<a href="#part-{}">{}</a>)", sections_, escaped(title));
  return text_of("<section id=\"part-{}\"><h2>{}</h2>{}</section>\n", sections_, escaped(title), html);
}

std::string Page::finish(std::string_view footnote) const {
  return text_of(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{0}">
<link rel="icon" href="data:,">
<title>{1} · warpcast {2}</title>
<style>
{3}</style>
</head>
<body>
{4}
<header><p class="brand">warpcast {2}</p><h1>{1}</h1>{5}<nav>{6}</nav><button id="theme">Light / dark</button></header>
<main>
{7}</main>
<footer>Made by warpcast {8}. {9}</footer>
<script>
{10}</script>
</body>
</html>
)",
                 policy, escaped(title_), command_, asset("report.css"), patterns, paragraph(subtitle_), links_, body_,
                 version(), escaped(footnote), asset("report.js"));
}

}  // namespace warpcast::report
