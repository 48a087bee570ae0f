#include "traces/toolkit/nvdisasm.hpp"

#include <cstdint>

#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/cache.hpp"
#include "traces/toolkit/diagnostics.hpp"
#include "traces/toolkit/process.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::toolkit {
namespace {

// Most of a listing is the spaces that align its columns. Those in a file's name stay.
std::string without_padding(std::string_view listing) {
  std::string result;
  bool padded = true;
  for (const char letter : listing) {
    padded = letter == '\n' || (padded && letter != '#');
    if (!padded || letter != ' ' || !result.ends_with(' ')) result += letter;
  }
  return result;
}

Outcome listing_by(const Tool& nvdisasm, const std::string& cubin) {
  const std::string key = nvdisasm.identity + "\n" + cubin;
  if (auto cached = read_cached(key)) return {true, std::move(*cached)};
  const TemporaryFolder folder;
  const std::filesystem::path input = folder.write("kernel.cubin", cubin), output = folder.path() / "kernel.sass";
  Outcome outcome = run_program(nvdisasm.path, {"-c", "-hex", "-gi", "-gp", input.string()}, folder.path(), output);
  if (!outcome.succeeded) return outcome;
  outcome.output = without_padding(read_binary_file(output, UINT64_MAX));
  write_cached(key, {}, outcome.output);
  return outcome;
}

}  // namespace

std::string disassemble(const std::string& cubin) {
  std::string failure = "nvdisasm was not found";
  // One that came with Triton may be older than the ptxas that made the cubin.
  for (std::size_t tried = 0; const auto nvdisasm = find_tool("nvdisasm", tried); ++tried) {
    Outcome outcome = listing_by(*nvdisasm, cubin);
    if (outcome.succeeded) return std::move(outcome.output);
    if (tried == 0) failure = text_of("nvdisasm failed ({})", first_error(outcome.output));
  }
  throw MissingError{failure, how_to_get("nvdisasm")};
}

}  // namespace warpcast::toolkit
