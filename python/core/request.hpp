// Reads the package's `Request` into the library's.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/core/request.hpp"
#include "validate/validate.hpp"

namespace warpcast::python {

namespace nb = nanobind;

// An object's memory, which stays where it is for as long as this lives. Make and destroy it with the GIL held.
class Borrowed {
 public:
  explicit Borrowed(nb::handle object);
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { PyBuffer_Release(&view_); }

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }
  [[nodiscard]] bool read_only() const { return view_.readonly != 0; }

 private:
  Py_buffer view_{};
};

// Once made, it can be used without the GIL.
class Call {
 public:
  explicit Call(nb::handle given);

  [[nodiscard]] std::vector<Input> inputs() const;
  [[nodiscard]] Input input() const { return inputs().at(0); }
  // Changes the caller's array. Throws InputError if that is read-only.
  void write(std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes) const;

  Request request;

 private:
  struct Source {
    std::filesystem::path path;
    std::optional<std::string> text;  // without it, the file is read
  };

  std::vector<Source> sources_;
  std::deque<Borrowed> arrays_;
};

[[nodiscard]] SweepOptions sweep_options(nb::handle given);
[[nodiscard]] MeasureOptions measure_options(nb::handle given);

}  // namespace warpcast::python
