#include "tests/traces/ptx/kernels.hpp"

#include <cstring>
#include <numeric>

#include "traces/exec/executor.hpp"

namespace warpcast::testing {

Launch launch_of(const std::string& body, const std::string& before, std::uint32_t n) {
  const std::string text = ".version 8.0\n.target sm_90\n.address_size 64\n" + before + R"(
.visible .entry k(.param .u64 buffer, .param .u32 number) {
  .reg .b32 t, n, s, r<32>; .reg .b64 out, own, d<8>; .reg .pred p<8>;
  .shared .align 16 .b8 tile[2048];
  .local .align 16 .b8 frame[64];
  ld.param.u64 out, [buffer]; ld.param.u32 n, [number]; mov.u32 t, %tid.x;
  mad.wide.u32 own, t, 256, out; mov.u32 s, tile; mad.lo.u32 s, t, 64, s;
)" + body + "\n  ret;\n}\n";
  Launch launch{
      .module = std::make_shared<const ptx::Module>(ptx::parse(text, "dir/k.ptx")), .kernel = "k", .block = {threads}};
  launch.arguments = {{std::vector<std::byte>(8), {Reference{}}}, {std::vector<std::byte>(4), {}}};
  std::memcpy(launch.arguments[1].bytes.data(), &n, sizeof n);
  return launch;
}

std::vector<std::uint32_t> run(const Launch& launch) {
  std::vector<std::uint32_t> words(threads * words_a_thread);
  std::iota(words.begin(), words.end(), 0);
  const auto fill = [words](std::uint64_t offset, std::span<std::byte> out) {
    std::memcpy(out.data(), reinterpret_cast<const std::byte*>(words.data()) + offset, out.size());
  };
  const Case work{.buffers = {{.name = "out",
                               .bytes = 4 * words.size(),
                               .type = ScalarType::u32,
                               .address = Address{1} << 32,
                               .fill = fill}},
                  .steps = {launch}};
  compute_outputs(work, [&](std::uint32_t, std::uint64_t offset, std::span<const std::byte> bytes) {
    std::memcpy(reinterpret_cast<std::byte*>(words.data()) + offset, bytes.data(), bytes.size());
  });
  return words;
}

}  // namespace warpcast::testing
