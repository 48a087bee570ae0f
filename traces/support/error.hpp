// The diagnostics that every folder throws. Libraries never print or exit.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace warpcast {

// Where in the user's input something is. A line or column of 0 is unknown.
struct Place {
  std::string file;
  std::uint64_t line = 0;
  std::uint32_t column = 0;

  [[nodiscard]] std::string text() const {
    std::string result = file;
    if (line != 0) result += ":" + std::to_string(line);
    if (line != 0 && column != 0) result += ":" + std::to_string(column);
    return result;
  }
};

// what() reads "place: cause; remedy".
class Error : public std::runtime_error {
 public:
  Error(Place place, std::string cause, std::string remedy)
      : std::runtime_error((place.file.empty() ? "" : place.text() + ": ") + cause +
                           (remedy.empty() ? "" : "; " + remedy)),
        place_(std::move(place)),
        cause_(std::move(cause)),
        remedy_(std::move(remedy)) {}

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const std::string& remedy() const { return remedy_; }

 private:
  Place place_;
  std::string cause_, remedy_;
};

// Bad input, a kernel that faults or deadlocks included. Exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

// Something needed is missing: a GPU, the CUDA toolkit. Exit status 3.
class MissingError : public Error {
 public:
  MissingError(std::string cause, std::string remedy) : Error({}, std::move(cause), std::move(remedy)) {}
};

}  // namespace warpcast
