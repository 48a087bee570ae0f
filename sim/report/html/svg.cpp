#include "sim/report/html/svg.hpp"

#include "sim/report/html/page.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {

void Svg::shape(std::string_view tag, std::string_view attributes, std::string_view classes, std::string_view hint) {
  shapes_ += text_of(R"(<{} class="{}" {})", tag, classes, attributes);
  shapes_ += hint.empty() ? "/>" : text_of("><title>{}</title></{}>", escaped(hint), tag);
}

void Svg::rectangle(const Box& box, std::string_view classes, std::string_view hint, double radius) {
  const std::string corners = radius > 0 ? text_of(R"( rx="{}")", radius) : "";
  shape("rect",
        text_of(R"(x="{:.5g}" y="{:.5g}" width="{:.4g}" height="{:.4g}"{})", box.x, box.y, box.width, box.height,
                corners),
        classes, hint);
}

void Svg::line(Point from, Point to, std::string_view classes, std::string_view hint) {
  path(text_of("M{:.1f} {:.1f}L{:.1f} {:.1f}", from.x, from.y, to.x, to.y), classes, hint);
}

void Svg::path(std::string_view steps, std::string_view classes, std::string_view hint) {
  shape("path", text_of(R"(d="{}")", steps), classes, hint);
}

void Svg::arrow(double from_x, double to_x, double y, double thickness, std::string_view classes) {
  const double neck = to_x + (to_x > from_x ? -10 : 10), half = thickness / 2, wing = half + 4;
  path(text_of("M{0:.1f} {2:.1f}H{1:.1f}V{3:.1f}L{4:.1f} {5:.1f}L{1:.1f} {6:.1f}V{7:.1f}H{0:.1f}Z", from_x, neck,
               y - half, y - wing, to_x, y, y + wing, y + half),
       classes);
}

void Svg::label(Point at, std::string_view text, std::string_view classes) {
  shapes_ +=
      text_of(R"(<text class="{}" x="{:.1f}" y="{:.1f}" dy=".35em">{}</text>)", classes, at.x, at.y, escaped(text));
}

void Svg::upright_label(Point at, std::string_view text, std::string_view classes) {
  shapes_ += text_of(R"svg(<text class="{}" transform="translate({:.1f} {:.1f}) rotate(-90)">{}</text>)svg", classes,
                     at.x, at.y, escaped(text));
}

std::string Svg::figure(double width, double height, std::string_view caption) const {
  // A drawing may shrink with the window, but only while its text stays legible.
  return text_of(R"(<figure><svg role="img" aria-label="{0}" viewBox="-1 -1 {1:.0f} {2:.0f}" )"
                 R"(style="max-width:{1:.0f}px;min-width:{3:.0f}px">{4}</svg><figcaption>{0}</figcaption></figure>)",
                 escaped(caption), width + 2, height + 2, width * 0.7, shapes_) +
         '\n';
}

}  // namespace warpcast::report
