#include <algorithm>
#include <numeric>

#include "tests/traces/launch/fixture.hpp"
#include "traces/case/tensor_map.hpp"

namespace warpcast::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Arguments = WithoutToolkit;

std::uint64_t mix(std::uint64_t x) {
  std::uint64_t z = x + 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

std::string numpy_file(const std::string& header, std::string_view data) {
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header + std::string(data);
}

TEST(Expressions, FollowC) {
  const Scope scope = scope_of({{"n", "4096"}, {"half", "n / 2"}, {"gpu", "8800gtx"}, {"T", "float"}});
  EXPECT_EQ(evaluate_integer("1 + 2 * 3 << 1", scope), 14);
  EXPECT_EQ(evaluate_integer("-7 / 2 * 10 + -7 % 2", scope), -31);
  EXPECT_EQ(evaluate_integer("cdiv(half + 1, 1KiB) + max(1, 5, 2) + 2 ** 4 + 1e3", scope), 1024);
  EXPECT_EQ(evaluate_integer("n > 0 ? 0x10 : 1 / 0", scope), 16);
  EXPECT_EQ(evaluate("1 / 4.0", scope), Value(0.25));
  EXPECT_TRUE(evaluate_condition("gpu == 8800GTX and T != double and not n < 5", scope));
  EXPECT_THAT(refusal([&] { return evaluate("nn * 2", scope); }), HasSubstr("did you mean 'n'"));
  EXPECT_THAT(refusal([&] { return evaluate("n / (n - n)", scope); }), HasSubstr("divides by zero"));
  EXPECT_THAT(refusal([&] { return evaluate("n << 60", scope); }), HasSubstr("64 bits"));
  EXPECT_THAT(refusal([&] { return evaluate("1 < n < 3", scope); }), HasSubstr("do not chain"));
  EXPECT_THAT(refusal([&] { return evaluate(std::string(5000, '('), scope); }), HasSubstr("nested"));
  EXPECT_THAT(refusal([] {
                return evaluate_integer("a", scope_of({{"a", "b + 1"}, {"b", "a + 1"}}));
              }),
              HasSubstr("not a number"));
}

TEST_F(Arguments, ScalarsTakeTheirParametersType) {
  const auto work = with_arguments({".f32", ".f64", ".u32", ".b32", ".b32", ".b16", ".u64", ".align 2 .b8 [2]"},
                                   {"2", "0.1", "-1", "1.0", "1", "f16(0.5)", "1e10", "bf16(1)"});
  const std::vector<Argument>& given = launch_of(*work).arguments;
  EXPECT_EQ(value_in<float>(given[0]), 2.0F);
  EXPECT_EQ(value_in<double>(given[1]), 0.1);
  EXPECT_EQ(value_in<std::int32_t>(given[2]), -1);
  EXPECT_EQ(value_in<float>(given[3]), 1.0F);
  EXPECT_EQ(value_in<std::int32_t>(given[4]), 1);
  EXPECT_EQ(value_in<std::uint16_t>(given[5]), 0x3800);
  EXPECT_EQ(value_in<std::uint64_t>(given[6]), 10'000'000'000U);
  EXPECT_EQ(value_in<std::uint16_t>(given[7]), 0x3F80);
}

TEST_F(Arguments, RandomFollowsTheDocumentedFormula) {
  EXPECT_EQ(mix(0), 0xE220A8397B1DCDAFU);
  for (const std::uint64_t bound : {1ULL, 256ULL, 1000ULL, 9'223'372'036'854'775'783ULL}) {
    const auto work = with_arguments({".u32", ".u64"}, {"0", "u64x2[1 << 30]=random(" + std::to_string(bound) + ")"});
    const std::uint64_t first = 2'000'000'001;
    const auto values = contents<std::uint64_t>(work->buffers[0], 600, first);
    for (std::size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], mix((1ULL << 40) + first + i) % bound);
  }
}

TEST_F(Arguments, Fills) {
  const auto filled = [&](const std::string& argument) { return with_arguments({".u64"}, {argument})->buffers[0]; };
  EXPECT_FALSE(filled("f32[8]").fill);
  EXPECT_THAT(contents<int>(filled("i32[9]=iota(24)"), 2, 3), ElementsAre(72, 96));
  EXPECT_THAT(contents<float>(filled("f32[9]=fill(1500)"), 2, 7), ElementsAre(1500, 1500));
  EXPECT_THAT(contents<short>(filled("i16[900]=[1, -2, 3]"), 4, 257), ElementsAre(3, 1, -2, 3));
  EXPECT_THAT(contents<int>(filled("i32[9]=expr(i/2*1500)"), 4, 1), ElementsAre(0, 1500, 1500, 3000));
  EXPECT_THAT(contents<float>(filled("f32[9]=expr(i && 6 / i > 2 ? i * 0.5 : -1)"), 4), ElementsAre(-1, 0.5, 1, -1));
  EXPECT_THAT(contents<std::uint8_t>(filled("u32[4]=iota(0x01020304)"), 5, 5), ElementsAre(3, 2, 1, 8, 6));
  EXPECT_THAT(contents<std::uint16_t>(filled("f16[6]=[65504, 65520, 5.97e-8, 2049, 2051, -0.0]"), 6),
              ElementsAre(0x7BFF, 0x7C00, 1, 0x6800, 0x6802, 0x8000));
  const auto [least, most] = std::ranges::minmax(contents<float>(filled("f32[999]=uniform(-1,1)"), 999));
  EXPECT_TRUE(least >= -1 && least < -0.9 && most > 0.9 && most <= 1);
  EXPECT_THAT(refusal([&] { return contents<int>(filled("i32[9]=expr(1 / (i - 3))"), 9); }), HasSubstr("i = 3"));
}

TEST_F(Arguments, APermutationHoldsEachIndexOnceAndScattersNeighbours) {
  for (const std::size_t count : {1, 2, 1000, 4096}) {
    auto values =
        contents<int>(with_arguments({".u64"}, {"i32[" + std::to_string(count) + "]=permutation"})->buffers[0], count);
    std::size_t near = 0;
    for (std::size_t i = 1; i < count; ++i) near += std::abs(values[i] - values[i - 1]) < 8 ? 1 : 0;
    EXPECT_LT(near, 30U);
    std::ranges::sort(values);
    std::vector<int> all(count);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(values, all);
  }
}

TEST_F(Arguments, BuffersLieAsCudaMallocLaysThem) {
  const auto work = with_arguments({".u64", ".u64", ".u64"}, {"x:u8[512]", "u8[1]", "f32[1024,1024]"});
  const std::vector<Buffer>& buffers = work->buffers;
  EXPECT_EQ(buffers[0].name, "x");
  EXPECT_EQ(buffers[1].address % 512, 0U);
  EXPECT_GT(buffers[1].address, buffers[0].address + 512);
  EXPECT_EQ(buffers[2].address % (2 << 20), 0U);
  EXPECT_EQ(buffers[2].bytes, 4U << 20);
}

TEST_F(Arguments, StructsAndTables) {
  const auto work =
      with_arguments({".align 8 .b8 [24]", ".u64", ".u64"},
                     {"{i32(4), f32[1024], u8(7)}", "{u32=iota(1500), u8=fill(9)}[256]", "ptr[3]=each(u32[4 + i])"});
  const Argument& structure = launch_of(*work).arguments[0];
  EXPECT_EQ(value_in<int>(structure), 4);
  EXPECT_EQ(structure.references.at(0).offset, 8U);
  EXPECT_EQ(value_in<char>(structure, 16), 7);
  EXPECT_THAT(contents<int>(work->buffers[1], 3, 3), ElementsAre(9, 3000, 9));
  const Buffer& table = work->buffers.back();
  ASSERT_EQ(table.references.size(), 3U);
  EXPECT_EQ(table.references[2].offset, 16U);
  EXPECT_EQ(work->buffers[table.references[2].index].bytes, 24U);
}

TEST_F(Arguments, NumbaSpreadsAnArrayOverParameters) {
  const auto work = with_arguments(std::vector<std::string>(9, ".u64"), {"numba(f32[3,5])"});
  std::vector<int> fields;
  for (const Argument& argument : launch_of(*work).arguments)
    fields.push_back(argument.references.empty() ? value_in<int>(argument) : -1);
  EXPECT_THAT(fields, ElementsAre(0, 0, 15, 4, -1, 3, 5, 20, 4));
}

TEST_F(Arguments, Textures) {
  const auto work =
      with_arguments(std::vector<std::string>(5, ".u64"),
                     {"tex2d(u8x4[30,20], linear, readfloat, normalized, wrap)", "tex2d(i32[3,5]=iota, pitch)",
                      "tex1d(f32[100])", "tex2d(f32[2,8,9], layered)", "surf2d(f32[8,8])"});
  const std::vector<Texture>& textures = work->textures;
  EXPECT_EQ(
      textures[0].image,
      (Image{
          .filtered = true, .mode = AddressMode::wrap, .width = 20, .height = 30, .base = work->buffers[0].address}));
  EXPECT_GE(work->buffers[1].address, work->buffers[0].address + array_span(textures[0].image));
  EXPECT_EQ(textures[1].image.pitch, 512U);
  EXPECT_THAT(contents<int>(work->buffers[1], 3, 127), ElementsAre(0, 5, 6));
  EXPECT_EQ(textures[2].image.memory, ImageMemory::linear);
  EXPECT_EQ(textures[3].image.dimensions, 3);
  EXPECT_EQ(textures[3].image.depth, 2U);
  EXPECT_TRUE(textures[4].surface);
}

TEST_F(Arguments, ATensorMapIsPassedByValueOrThroughABuffer) {
  const std::string map = "tensormap(f16[100,256], box=[8, 64], swizzle=128)";
  const auto work = with_arguments({".align 64 .b8 [128]", ".u64"}, {map, map});
  ASSERT_EQ(work->buffers.size(), 3U);
  TensorMap::Bytes bytes;
  std::ranges::copy(contents<std::byte>(work->buffers[2], bytes.size()), bytes.begin());
  const TensorMap made = TensorMap::decoded(bytes);
  EXPECT_EQ(std::tuple(made.sizes[0], made.sizes[1], made.strides[0], made.box[0], made.swizzle),
            std::tuple(256U, 100U, 512U, 64U, 128U));
  EXPECT_EQ(work->buffers[2].references.at(0).index, 1U);
  EXPECT_THAT(refusal([&] { return with_arguments({".u64"}, {"tensormap(f16[100,256], box=[8, 128], swizzle=128)"}); }),
              HasSubstr("more than its swizzle"));
}

TEST_F(Arguments, TheUsersOwnData) {
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 2), }\n",
                    data("\1\0\2\0\3\0\4\0", 8);
  const auto load = [&](const std::string& prefix, const std::string& name, const std::string& bytes) {
    return with_arguments({".u64"}, {prefix + "@" + folder.write(name, bytes).string()})->buffers[0];
  };
  EXPECT_THAT(contents<short>(load("", "my données.npy", numpy_file(header, data)), 3, 1), ElementsAre(2, 3, 4));
  EXPECT_THAT(contents<short>(load("i16[4]=", "raw.bin", data), 2), ElementsAre(1, 2));
  EXPECT_THAT(refusal([&] { return load("i16[5]=", "raw.bin", data); }), HasSubstr("has 8 bytes"));
  EXPECT_THAT(refusal([&] { return load("f16[4]=", "a.npy", numpy_file(header, data)); }),
              HasSubstr("holds i16, not f16"));
  EXPECT_THAT(refusal([&] { return load("", "cut.npy", numpy_file(header, "1")); }), HasSubstr("ends before"));
}

TEST_F(Arguments, Symbols) {
  const auto work = ptx_input(".const .align 4 .b8 _ZN2ns5tableE[16];\n.global .f32 scale;\n" + ptx_kernel({}))
                        .load({.grid = "1", .block = "1", .symbols = {{"table", "i32[4]=iota"}, {"scale", "2"}}})
                        .work;
  const std::vector<Symbol>& symbols = launch_of(*work).symbols;
  EXPECT_THAT(contents<float>(work->buffers[symbols.at(0).buffer], 1), ElementsAre(2));
  EXPECT_EQ(symbols.at(1).name, "_ZN2ns5tableE");
}

TEST_F(Arguments, MistakesAreNamed) {
  const std::array<std::string, 3> mistakes[] = {{".u32", "0.5", "is u32, but it is given 0.5"},
                                                 {".u32", "1 << 40", "does not fit 32 bits"},
                                                 {".u32", "f32[4]", "given a buffer"},
                                                 {".u64 .ptr .align 1", "4096", "is pointer"},
                                                 {".align 4 .b8 [12]", "{i32(1)}", "a struct of 4 bytes"},
                                                 {".u64", "f33[4]", "did you mean 'f32'"},
                                                 {".u64", "f32[4]=iotta", "did you mean 'iota'"},
                                                 {".u64", "f32[4", "expected ',' or ']'"},
                                                 {".u64", "f32[0]", "size is 0"},
                                                 {".u64", "f64[1 << 40, 1 << 40]", "--max-buffer-size"},
                                                 {".u64", "tex2d(f32[4,4], lineer)", "did you mean 'linear'"},
                                                 {".u64", "tex2d(i32[4,4], linear)", "only floats"},
                                                 {".u64", "tex2d(f32[16])", "2 dimensions"},
                                                 {".u64", "$a", "no buffer is named 'a'"}};
  for (const auto& mistake : mistakes)
    EXPECT_THAT(refusal([&] { return with_arguments({mistake[0]}, {mistake[1]}); }), HasSubstr(mistake[2]));
  EXPECT_THAT(refusal([&] {
                return with_arguments({".u64", ".f32"}, {"0"});
              }),
              HasSubstr("takes 2 arguments (u64, f32), but is given 1"));
}

}  // namespace
}  // namespace warpcast::testing
