// A case with everything resolved. The executor and the real GPU are given the very same one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "traces/language/scalar_type.hpp"
#include "traces/ptx/parse/module.hpp"
#include "traces/record/trace.hpp"
#include "traces/support/error.hpp"

namespace warpcast {

// Eight bytes that hold a pointer or an object handle, which each back end fills in with its own value.
struct Reference {
  enum class Kind : std::uint8_t { buffer, texture };
  std::uint64_t offset = 0;
  Kind kind = Kind::buffer;
  std::uint32_t index = 0;  // into Case::buffers or Case::textures
  std::uint64_t addend = 0;
  bool starts_tensor_map = false;  // the pointer is the first field of one; see tensor_map.hpp
};

struct Buffer {
  std::string name;
  std::uint64_t bytes = 0;
  ScalarType type = ScalarType::u8;
  bool structured = false;  // holds structs, so `type` says nothing
  Address address = 0;      // in traces; on a 512-byte boundary, with an unused gap before the next buffer
  // Writes the first contents of any stretch, from any thread. Empty means zeros that the user did not choose.
  std::function<void(std::uint64_t offset, std::span<std::byte> out)> fill;
  std::vector<Reference> references;
  // Of a live device: its contents lie here, and kernels change them in place. A symbol then is its buffer.
  std::byte* storage = nullptr;
};

// A texture or surface object. Its buffer holds the texels row by row: `image.pitch` apart if pitched, else packed.
struct Texture {
  Image image;
  std::uint32_t buffer = 0;
  ScalarType type = ScalarType::f32;
  std::uint8_t channels = 1;
  bool surface = false, normalized = false, read_float = false;
};

struct Argument {
  std::vector<std::byte> bytes;  // as many as the parameter has
  std::vector<Reference> references;
};

// A __constant__ or __device__ variable, set before the launch. It takes the first contents of the buffer.
struct Symbol {
  std::string name;  // as in the PTX
  std::uint32_t buffer = 0;
};

// What ptxas reports of a kernel.
struct KernelResources {
  std::uint32_t registers = 0, stack_bytes = 0, spill_store_bytes = 0, spill_load_bytes = 0;
};

// A compiled module. `listing` is its disassembly, with the instructions' raw words and source lines.
struct MachineCode {
  std::string architecture;  // "sm_90a"
  std::string cubin, listing;
};

struct Launch {
  Place place;
  std::shared_ptr<const ptx::Module> module;
  std::string kernel;  // its name in the PTX
  Dim3 grid, block;
  std::uint32_t shared_bytes = 0;  // dynamic
  std::optional<std::uint32_t> carveout_percent;
  bool cooperative = false;
  std::vector<Argument> arguments;
  std::vector<Symbol> symbols;
  std::optional<KernelResources> resources;  // empty without ptxas
  // Without it, or where it has an opcode with no meaning yet, the PTX runs instead: unless it is required.
  std::shared_ptr<const MachineCode> machine_code;
  bool machine_code_required = false;
  bool as_written = false;  // a sketch: no access may be merged or dropped
  Dim3 cluster;
};

struct Copy {
  std::uint32_t from = 0, to = 0;  // into Case::buffers
  std::uint64_t from_offset = 0, to_offset = 0, bytes = 0;
};

struct Case {
  std::string name;
  std::vector<Buffer> buffers;
  std::vector<Texture> textures;
  std::vector<std::variant<Launch, Copy>> steps;
  std::vector<std::string> notes;  // what loading assumed
  std::set<std::string> files;     // the data files and sketches that decide what its buffers hold
};

}  // namespace warpcast
