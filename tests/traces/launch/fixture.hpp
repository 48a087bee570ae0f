// Loads cases from files in a scratch folder, with a compile cache of its own.
#pragma once

#include <gmock/gmock.h>

#include <cstring>

#include "tests/helpers/environment.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/case/case.hpp"
#include "traces/input.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {

class Loading : public ::testing::Test {
 protected:
  // A kernel `k` with parameters such as ".u64" or ".align 8 .b8 [16]".
  static std::string ptx_kernel(const std::vector<std::string>& parameters, const std::string& name = "k") {
    std::string text = ".visible .entry " + name + "(";
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      std::string declaration = parameters[i] + " ";
      declaration.insert(std::min(declaration.find('['), declaration.size()), "p" + std::to_string(i));
      text += (i > 0 ? ", .param " : ".param ") + declaration;
    }
    return text + ") { ret; }\n";
  }

  Input ptx_input(const std::string& body) const {
    return Input::from_file(folder.write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n" + body));
  }

  std::shared_ptr<const Case> with_arguments(const std::vector<std::string>& parameters,
                                             std::vector<std::string> arguments) const {
    return ptx_input(ptx_kernel(parameters)).load({.grid = "1", .block = "32", .arguments = std::move(arguments)}).work;
  }

  Input launch_file(const std::string& text) const { return Input::from_file(folder.write("cases.toml", text)); }

  ScratchFolder folder;
  ScopedVariable cache{"WARPCAST_CACHE_DIR", (folder.path() / "cache").string()};
};

class WithoutToolkit : public Loading {
  ScopedVariable toolkit_{"WARPCAST_CUDA", "none"};
};

class Toolkit : public Loading {
 protected:
  void SetUp() override {
    if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  }
};

inline const Launch& launch_of(const Case& work, std::size_t step = 0) { return std::get<Launch>(work.steps.at(step)); }

template <class T>
std::vector<T> contents(const Buffer& buffer, std::size_t count, std::uint64_t first = 0) {
  std::vector<T> values(count);
  buffer.fill(first * sizeof(T), std::as_writable_bytes(std::span(values)));
  return values;
}

template <class T>
T value_in(const Argument& argument, std::size_t offset = 0) {
  T value{};
  EXPECT_LE(offset + sizeof value, argument.bytes.size());
  std::memcpy(&value, &argument.bytes.at(offset), sizeof value);
  return value;
}

template <class Action>
std::string refusal(Action action) {
  try {
    (void)action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace warpcast::testing
