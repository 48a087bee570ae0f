// The one way from what a user gave to the cases that it describes.
//
//   const auto workload = Input::from_text("global f32 a[32]; load a[lane]").load().workload();
//   const Prediction prediction = simulate(*workload, gpu);
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "traces/language/expectation.hpp"
#include "traces/launch/options.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

struct Case;

enum class InputKind : std::uint8_t { launch_file, cuda, ptx, sketch, trace, cubin };

// What a workload is compiled for if nothing names a GPU before its first step.
inline constexpr const char* default_compute_capability = "9.0";

struct LoadedCase {
  std::string name;                  // the InputCase's; of bare CUDA source or PTX, the kernel's once that is known
  std::shared_ptr<const Case> work;  // null for a trace, and for CUDA source that was loaded for no GPU
  std::vector<Expectation> expectations;
  // Each call gives a workload of its own, at its first step. It follows the GPU that it is simulated on.
  std::function<std::unique_ptr<Workload>()> workload;
};

// Nothing is compiled or checked before load(), so a case that fails leaves the others usable.
struct InputCase {
  std::string name;
  std::function<LoadedCase(const std::string& compute_capability)> loader;

  // For a GPU of that compute capability, such as "8.6". Without one, CUDA source is compiled only when it is
  // simulated. Throws InputError, or MissingError if it needs nvcc and there is none. May be called from any thread.
  [[nodiscard]] LoadedCase load(const std::string& compute_capability = "") const { return loader(compute_capability); }
};

// What a sweep may vary.
struct Variables {
  std::vector<std::string> parameters;  // of the launch file and its sketches
  std::vector<std::string> arrays;      // those that `places` can move
  bool any_name = false;                // other names are accepted too: as macros, or in the options' expressions
};

// Reads its text once. Cheap to copy, and to ask for cases under many different options.
class Input {
 public:
  // "-" is standard input. A trace or a cubin is known by its content, anything else by its ending and then by its
  // content.
  [[nodiscard]] static Input from_file(const std::filesystem::path& path, const Limits& limits = {});
  // A sketch, as after -e. Messages call it `origin`.
  [[nodiscard]] static Input from_text(std::string sketch, std::string origin = "sketch");
  // What from_file() gives for a file of that name and text. The file need not exist.
  [[nodiscard]] static Input from_source(std::string text, const std::filesystem::path& name);

  [[nodiscard]] InputKind kind() const;
  [[nodiscard]] const std::string& origin() const;  // the path as given
  [[nodiscard]] const std::string& text() const;    // empty for a trace; a cubin's bytes
  [[nodiscard]] bool asks_for_warm_cache() const;   // a launch file may
  [[nodiscard]] Variables variables(const InputOptions& options = {}) const;

  // Never empty. Throws InputError for what is wrong with the input as a whole: a launch file's syntax, a pattern that
  // matches no case, an option that this kind of input cannot take, a definition that names nothing.
  [[nodiscard]] std::vector<InputCase> cases(const InputOptions& options = {}) const;
  // The only case. Throws InputError if there are several.
  [[nodiscard]] LoadedCase load(const InputOptions& options = {}, const std::string& compute_capability = "") const;

  // What `warpcast init` prints: a launch file to fill in, with a case for each kernel and each parameter's type.
  [[nodiscard]] std::string launch_template(const InputOptions& options = {}) const;

 private:
  struct Contents;
  explicit Input(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

}  // namespace warpcast
