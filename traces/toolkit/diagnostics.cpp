#include "traces/toolkit/diagnostics.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::toolkit {
namespace {

std::size_t error_mark(std::string_view line) {
  for (const std::string_view mark :
       {": error", ": fatal error", ": catastrophic error", "; error", "; fatal", " fatal  ", " error  "})
    if (const std::size_t at = line.find(mark); at != std::string::npos) return at;
  return std::string::npos;
}

// nvcc's front end writes "file(12)", and the host's preprocessor "file:12:5".
Place place_from(std::string_view text) {
  const auto take_number = [&text](char before, auto& number) {
    const std::size_t at = text.rfind(before);
    if (at == std::string::npos || std::from_chars(text.begin() + at + 1, text.end(), number).ec != std::errc{})
      return false;
    text = text.substr(0, at);
    return true;
  };
  Place place;
  if (text.ends_with(')')) {
    take_number('(', place.line);
  } else if (take_number(':', place.column) && !take_number(':', place.line)) {
    place.line = std::exchange(place.column, 0);
  }
  place.file = text;
  return place;
}

}  // namespace

std::string_view first_error(std::string_view output) {
  output = trimmed(output);
  for (std::string_view rest = output; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (error_mark(line) != std::string::npos) return line;
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return output.substr(0, output.find('\n'));
}

void throw_compile_error(const std::string& output, const CompileRequest& request) {
  const std::string_view line = first_error(output);
  if (output.find("Failed to preprocess host compiler properties") != std::string::npos ||
      output.find("unsupported GNU version") != std::string::npos)
    throw MissingError{text_of("nvcc has no host compiler that it can use ({})", line),
                       "install g++, or name another with --nvcc-flag=-ccbin=PATH"};
  const std::size_t mark = error_mark(line);
  Place place = place_from(line.substr(0, mark));
  if (place.line == 0)
    throw InputError{
        {request.source.string()}, text_of("nvcc failed: {}", line), "check --arch and the flags given to it"};
  const std::string_view message = trimmed(line.substr(line.find(':', mark + 1) + 1));
  if (place.file == "kernel")
    throw InputError{{request.source.string()},
                     text_of("the kernel {} cannot be instantiated: {}", request.instance, message),
                     "check its name, its namespace and its template arguments"};
  if (place.file == "-D" || place.file == "--include") place = {place.file};
  if (place.file == std::filesystem::absolute(request.source)) place.file = request.source.string();
  throw InputError{
      place, text_of("nvcc: {}", message),
      message.find("No such file") != std::string::npos
          ? "add its folder with -I, or with include_dirs in a launch file"
          : "correct the source, give the macros that it needs with -D, or the GPU that it needs with --gpu"};
}

}  // namespace warpcast::toolkit
