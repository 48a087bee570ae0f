// Inline drawings. Shapes take their look from classes in report.css, so that they follow the theme.
#pragma once

#include <string>
#include <string_view>

namespace warpcast::report {

struct Point {
  double x = 0, y = 0;
};

struct Box {
  double x = 0, y = 0, width = 0, height = 0;

  [[nodiscard]] double right() const { return x + width; }
  [[nodiscard]] double bottom() const { return y + height; }
  [[nodiscard]] Point centre() const { return {x + width / 2, y + height / 2}; }
};

// A `hint` shows on hover.
class Svg {
 public:
  void rectangle(const Box& box, std::string_view classes, std::string_view hint = {}, double radius = 0);
  void line(Point from, Point to, std::string_view classes, std::string_view hint = {});
  void path(std::string_view steps, std::string_view classes, std::string_view hint = {});
  // Level, with its head at `to_x`.
  void arrow(double from_x, double to_x, double y, double thickness, std::string_view classes);
  // `at` is on the text's middle line.
  void label(Point at, std::string_view text, std::string_view classes = {});
  void upright_label(Point at, std::string_view text, std::string_view classes = {});

  [[nodiscard]] const std::string& shapes() const { return shapes_; }
  [[nodiscard]] std::string figure(double width, double height, std::string_view caption) const;

 private:
  void shape(std::string_view tag, std::string_view attributes, std::string_view classes, std::string_view hint);

  std::string shapes_;
};

}  // namespace warpcast::report
