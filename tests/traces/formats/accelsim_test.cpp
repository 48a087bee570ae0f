#include <gmock/gmock.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "tests/helpers/paths.hpp"
#include "tests/traces/formats/replay.hpp"
#include "traces/formats/io/bytes.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string header(int version = 5, int blocks = 1, int threads = 32) {
  return text_of(
      "-kernel name = k\n-grid dim = ({},1,1)\n-block dim = ({},1,1)\n-shmem = 128\n-nregs = 12\n"
      "-shmem base_addr = 0x00007f1002000000\n-local mem base_addr = 0x00007f1000000000\n"
      "-accelsim tracer version = {}\n\n#traces format = anything\n",
      blocks, threads, version);
}

std::string block(int number, const std::vector<std::string>& warps) {
  std::string text = text_of("#BEGIN_TB\nthread block = {},0,0\n", number);
  for (std::size_t n = 0; n < warps.size(); ++n)
    text += text_of("warp = {}\ninsts = {}\n{}", n, std::count(warps[n].begin(), warps[n].end(), '\n'), warps[n]);
  return text + "#END_TB\n";
}

Replayed one_warp(const std::string& lines, int version = 5) {
  return replay_text(header(version) + block(0, {lines}));
}

const std::string copy_lines =
    "0000 ffffffff 1 R2 IMAD.WIDE 2 R4 R255 0 0 \n0010 ffffffff 1 R4 LDG.E.128 1 R2 16 1 0x1000 16 0 \n"
    "0020 ffffffff 0 BAR.SYNC 0 0 0 \n0030 ffffffff 0 STG.E.64 2 R2 R6 8 1 0x9000 -8 0 \n0040 ffffffff 0 EXIT 0 0 0 \n";
const std::string copy_trace = header(5, 2) + block(0, {copy_lines}) + block(1, {copy_lines});

TEST(AccelSim, WideOperandsTakeRegisterPairsAndQuads) {
  const Replayed launch = replay_text(copy_trace);
  EXPECT_EQ(launch.info.registers, 12U);
  EXPECT_EQ(launch.input_instructions, 10U);
  EXPECT_EQ(launch.program.segments.size(), 2U);
  EXPECT_EQ(launch.notes, "");
  const std::vector<Executed>& warp = launch.warps.at(1);
  EXPECT_EQ(warp[0].instruction, (Instruction{Unit::wide_multiply, {4}, {2, 3}}));
  EXPECT_EQ(warp[1].instruction, (Instruction{Unit::memory, {2, 3}, {4, 5, 6, 7}, 16}));
  EXPECT_EQ(warp[2].instruction.unit, Unit::barrier);
  EXPECT_THAT(warp[3].instruction.reads, ElementsAre(2, 3, 6, 7));
  EXPECT_EQ(warp[3].lanes[0][2], 0x9000U - 16);
  EXPECT_EQ(launch.site_of(warp[3]).source(), "0x0030");
  EXPECT_EQ(launch.site_of(warp[3]).op, Op::store);
}

TEST(AccelSim, EachAddressModeCountsActiveLanes) {
  const auto warp = one_warp(
                        "0000 00000012 1 R1 LDG.E 1 R2 4 0 0x100 0x7f0000000200 0\n"
                        "0010 000000f0 1 R1 LDG.E.S16 1 R2 4 1 0x1000 2 0\n"
                        "0020 80000005 1 R1 LDG.E 1 R2 4 2 0x1000 64 -128 7\n"
                        "0030 00000000 1 R1 LDG.E 1 R2 4 1 0x0 0 0\n")
                        .warps[0];
  EXPECT_EQ(warp[0].lanes[0][1], 0x100U);
  EXPECT_EQ(warp[0].lanes[0][4], 0x7f0000000200U);
  EXPECT_EQ(warp[1].instruction.width, 2);
  EXPECT_EQ(warp[1].lanes[0][4], 0x1000U);
  EXPECT_EQ(warp[1].lanes[0][7], 0x1006U);
  EXPECT_EQ(warp[2].lanes[0][2], 0x1040U);
  EXPECT_EQ(warp[2].lanes[0][31], 0xFC0U);
  EXPECT_EQ(warp[3].accesses[0].active, 0U);
}

TEST(AccelSim, GenericLanesGoToTheSpaceOfTheirWindow) {
  const Replayed launch = one_warp("0000 00000007 1 R1 LD.E 1 R2 4 0 0x7f1002000040 0x5000 0x7f1000fffce4 0\n");
  const Executed& load = launch.warps[0][0];
  ASSERT_EQ(load.accesses.size(), 3U);
  EXPECT_EQ(launch.site_of(load, 0).space, Space::shared);
  EXPECT_EQ(load.lanes[0][0], 0x40U);
  EXPECT_EQ(launch.site_of(load, 1).space, Space::global);
  EXPECT_EQ(launch.site_of(load, 2).space, Space::local);
  EXPECT_EQ(load.lanes[2][2], 4U);
  EXPECT_EQ(launch.info.local_bytes, 8U);
}

TEST(AccelSim, SaysWhatItAssumes) {
  const Replayed launch = one_warp(
      "0000 ffffffff 1 R1 LDC 0 0 0 0 NoVal\n0010 ffffffff 1 R1 TEX.LL 1 UR4 0 0 0 NoVal\n"
      "0020 ffffffff 1 P0 FROB.X 1 UR63 0 0 0 Val 1 0x1 1 0x0\n0030 ffffffff 1 R4 LDSM.16.M88.2 1 R0 0 0 0 NoVal\n"
      "0040 ffffffff 0 LDGSTS.E.BYPASS.128 2 R1 R2 16 1 0x1000 16 0 0 NoVal\n"
      "0050 ffffffff 1 R24 HGMMA.64x128x16.F32 1 UR4 1 0 0 0 NoVal\n"
      "0060 00000001 0 UTMALDG.2D 1 UR8 4 0x40 0 1024 0 4 0x8000 2 4096 0 0 NoVal\n",
      6);
  EXPECT_THAT(launch.notes, AllOf(HasSubstr("LDC"), HasSubstr("addresses for TEX"), HasSubstr("FROB is not modelled"),
                                  HasSubstr("LDSM"), HasSubstr("LDGSTS"), HasSubstr("HGMMA"), HasSubstr("TMA")));
  const std::vector<Executed>& warp = launch.warps[0];
  EXPECT_EQ(warp[1].accesses[0].form, Access::Form::texels);
  EXPECT_EQ(warp[3].accesses[0].active, 0xFFFFU);
  EXPECT_EQ(launch.site_of(warp[4], 1).space, Space::shared);
  EXPECT_EQ(warp[4].instruction.hint, CacheHint::l2_only);
  EXPECT_EQ(warp[5].instruction.amount, 16U * 128 * 16);
  ASSERT_EQ(warp[6].lanes.size(), 2U);
  EXPECT_EQ(warp[6].lanes[1][31], 0x8000U + 4096 + 496);
}

Instruction instruction_of(const std::string& opcode, const char* addresses = "0") {
  return one_warp(text_of("0000 ffffffff 1 R4 {} 1 R2 {} 0\n", opcode, addresses)).warps[0][0].instruction;
}

TEST(AccelSim, OpcodesTellTheTypesOfAMatrixProduct) {
  using enum TensorType;
  const std::tuple<std::string, TensorType, TensorType, unsigned> cases[] = {
      {"HMMA.16816.F16", f16, f16, 2048},
      {"HMMA.16816.F32", f16, f32, 2048},
      {"HMMA.884.F32.F16.STEP0", f16, f32, 256},
      {"HMMA.16816.F32.BF16", bf16, f32, 2048},
      {"HMMA.1688.F32.TF32", tf32, f32, 2048},
      {"IMMA.16832.S8.S8", i8, i32, 2048},
      {"IMMA.16864.U4.U4", i4, i32, 2048},
      {"BMMA.168256.AND.POPC", b1, i32, 2048},
      {"DMMA.884", f64, f64, 1024},
      {"DMMA.16x8x16", f64, f64, 8192},
      {"QMMA.16832.F16.E4M3.E5M2", f8, f16, 2048}};
  for (const auto& [opcode, input, sum, amount] : cases) {
    const Instruction product = instruction_of(opcode);
    EXPECT_EQ(std::tuple(product.tensor_input, product.tensor_sum, product.amount), std::tuple(input, sum, amount))
        << opcode;
  }
}

TEST(AccelSim, OpcodesTellWhatL2FetchesAndKeeps) {
  const auto load = [](const std::string& opcode) { return instruction_of(opcode, "4 1 0x1000 32"); };
  EXPECT_EQ(load("LDG.E").l2_fetch_bytes, 0);
  EXPECT_EQ(load("LDG.E.LTC128B.CONSTANT").l2_fetch_bytes, 128);
  EXPECT_EQ(load("LDGSTS.E.BYPASS.LTC256B.128").l2_fetch_bytes, 256);
  EXPECT_EQ(load("LDG.E.EF").retention, Retention::evict_first);
  EXPECT_EQ(load("LDG.E.EL").retention, Retention::normal);
  EXPECT_EQ(load("LDG.E.ELL2.256").retention, Retention::evict_last);
  EXPECT_EQ(replay_text(copy_trace).info.barriers, 1U);
}

TEST(AccelSim, VersionsAndSpellingsOfOneTraceAgree) {
  const std::string expected = dump_of(copy_trace);
  EXPECT_EQ(dump_of("\xEF\xBB\xBF" + replaced(copy_trace, "\n", "\r\n\r\n")), expected);
  EXPECT_EQ(dump_of(replaced(copy_trace, "ffffffff ", "FFFFFFFF\t")), expected);
  EXPECT_EQ(dump_of(replaced(replaced(copy_trace, "version = 5", "version = 3"), "0 \n", "\n")), expected);
  EXPECT_EQ(dump_of(replaced(replaced(copy_trace, "version = 5", "version = 1.2"), "\n00", "\n0 0 0 0 00")), expected);
  EXPECT_EQ(dump_of(header(5, 2) + block(1, {copy_lines}) + block(0, {copy_lines})), expected);
  const std::string raw = replaced("\n" + copy_lines, "\n00", "\nB 0 0 0 00");
  EXPECT_EQ(dump_of(header(5, 2) + replaced(raw, "\nB", "\n1") + replaced(raw, "\nB", "\n0")), expected);
  const Replayed lines = replay_text("-enable lineinfo = 1\n" + replaced(copy_trace, "\n00", "\n17 00"));
  EXPECT_EQ(lines.program.sites.at(1).source(), "k:17");
}

TEST(AccelSim, ARawTraceHasBothSidesOfACopy) {
  const std::string copy = "0 0 0 0 0010 ffffffff 0 LDGSTS.E.128 2 R1 R2 16 1 ";
  const Replayed launch = replay_text(header() + copy + "0x7f1002000020 128 0\n" + copy + "0x5000 16 0\n");
  ASSERT_EQ(launch.warps[0].size(), 1U);
  EXPECT_EQ(launch.warps[0][0].lanes.at(0)[2], 0x5020U);
  EXPECT_EQ(launch.warps[0][0].lanes.at(1)[2], 0x120U);
  EXPECT_EQ(launch.notes, "");
}

TEST(AccelSim, SitesFollowTheirPcs) {
  const Replayed launch = one_warp("0100 ffffffff 1 R1 LDS 1 R2 4 1 0x0 4 0\n0010 ffffffff 0 STS 1 R2 4 1 0x0 4 0\n");
  EXPECT_EQ(launch.program.sites.at(0).source(), "0x0010");
  EXPECT_EQ(launch.site_of(launch.warps[0][0]).source(), "0x0100");
}

TEST(AccelSim, MissingWarpsAndBlocksAreOnlyNoted) {
  EXPECT_THAT(replay_text(header(5, 3, 64) + block(1, {copy_lines})).notes,
              AllOf(HasSubstr("1 of the grid's 3 blocks"), HasSubstr("1 of its blocks' 2 warps")));
  EXPECT_THAT(refusal_of(header(5, 2'000'000'000) + block(0, {copy_lines})), HasSubstr("holds only 1 of"));
}

TEST(AccelSim, DamageNamesItsLine) {
  EXPECT_THAT(refusal_of(replaced(copy_trace, "0x9000", "0x90g0")), StartsWith("t:18: expected an address"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "insts = 5", "insts = 6")),
              StartsWith("t:20: warp 0 of block 0,0,0 has 5"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "insts = 5", "insts = 4")), StartsWith("t:19: expected 'warp"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "block = 1,", "block = 0,")),
              StartsWith("t:22: block 0,0,0 appears twice"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "block = 1,", "block = 2,")), HasSubstr("outside the grid"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "warp = 0", "warp = 1")), HasSubstr("no warp 1"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "R255", "Q1")), HasSubstr("expected a register"));
  EXPECT_THAT(refusal_of(replaced(copy_trace, "(32,1,1)", "(2048,1,1)")), HasSubstr("no GPU launches"));
  EXPECT_THAT(refusal_of(header()), HasSubstr("before its first block"));
}

TEST(AccelSim, EveryCutInsideABlockIsRefused) {
  for (std::size_t size = copy_trace.rfind("#BEGIN_TB") + 1; size + 1 < copy_trace.size(); ++size)
    EXPECT_THAT(refusal_of(copy_trace.substr(0, size)), ::testing::ContainsRegex("^t:[23][0-9]: ")) << size;
}

TEST(AccelSim, LongWarpsComeInBoundedChunksAndKeepTheirOrder) {
  std::string lines;
  constexpr unsigned count = 70'000;
  for (unsigned n = 0; n < count; ++n)
    lines += text_of("{:04x} ffffffff 1 R1 LDG.E 1 R2 4 1 0x{:x} 4 0\n", 16 * n, 128 * n);
  const auto workloads = TraceFile("t", header() + block(0, {lines})).workloads();
  const auto trace = std::get<0>(*workloads[0]->next());
  std::vector<WarpTrace> warps(1);
  Address expected = 0;
  const std::unique_ptr<BlockStream> stream = trace->open(0);
  for (bool more = true; more;) {
    more = stream->next(warps);
    ASSERT_LE(warps[0].accesses.size(), 2 * chunk_events);
    for (const Access& access : warps[0].accesses) ASSERT_EQ(access.base, std::exchange(expected, expected + 128));
  }
  EXPECT_EQ(expected, 128U * count);
  EXPECT_THAT(trace->finish(), ElementsAre(HasSubstr("summed by opcode")));
}

std::string zstd(std::string_view text, std::string_view dictionary = {}) {
  std::string out(ZSTD_compressBound(text.size()), '\0');
  ZSTD_CCtx* context = ZSTD_createCCtx();
  out.resize(ZSTD_compress_usingDict(context, out.data(), out.size(), text.data(), text.size(), dictionary.data(),
                                     dictionary.size(), 1));
  ZSTD_freeCCtx(context);
  return out;
}

std::string xz(std::string_view text) {
  std::string out(lzma_stream_buffer_bound(text.size()), '\0');
  std::size_t size = 0;
  EXPECT_EQ(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, reinterpret_cast<const std::uint8_t*>(text.data()),
                                    text.size(), reinterpret_cast<std::uint8_t*>(out.data()), &size, out.size()),
            LZMA_OK);
  return out.substr(0, size);
}

std::string gzip(std::string text) {
  std::string out(text.size() + 100, '\0');
  z_stream stream{reinterpret_cast<Bytef*>(text.data()), static_cast<uInt>(text.size()), 0,
                  reinterpret_cast<Bytef*>(out.data()), static_cast<uInt>(out.size())};
  deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return out.substr(0, stream.total_out);
}

TEST(Compression, IsKnownByContentAndMayComeInSeveralStreams) {
  const std::string first = copy_trace.substr(0, 300), second = copy_trace.substr(300);
  for (const std::string& bytes : {gzip(first) + gzip(second), xz(first) + xz(second), zstd(first) + zstd(second)}) {
    EXPECT_EQ(dump_of(bytes), dump_of(copy_trace));
    EXPECT_THAT(refusal_of(bytes.substr(0, bytes.size() - 3)), StartsWith("t: the compressed data is cut off at byte"));
    EXPECT_THAT(refusal_of(bytes + std::string(64, 'x')), StartsWith("t: the compressed data is damaged at byte"));
  }
}

std::string tracez(bool offsets_skip_counts) {
  const auto put = [](std::string& out, std::initializer_list<std::uint64_t> values) {
    for (const std::uint64_t value : values) put_fixed(out, value, 4);
  };
  const std::size_t split = copy_lines.find("0030");
  std::string file = header(5, 2) + '\0', index;
  put(file, {copy_lines.size(), 3});
  file += copy_lines;  // as the dictionary
  put(index, {2});
  for (const std::uint64_t number : {0, 1}) {
    put(index, {number, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 5, 2, file.size() + (offsets_skip_counts ? 8 : 0), 0, 3, 2});
    put(file, {5, 2});
    for (const std::string& lines : {copy_lines.substr(0, split - 1), copy_lines.substr(split)}) {
      put(file, {zstd(lines, copy_lines).size()});
      file += zstd(lines, copy_lines);
    }
  }
  put_fixed(index, file.size(), 8);
  return file + index;
}

TEST(Tracez, GivesWhatItsTextGives) {
  EXPECT_EQ(dump_of(tracez(false)), dump_of(copy_trace));
  EXPECT_EQ(dump_of(xz(tracez(true))), dump_of(copy_trace));
  const std::string file = tracez(false);
  for (std::size_t size = header(5, 2).size() + 1; size < file.size(); ++size)
    EXPECT_THAT(refusal_of(file.substr(0, size)), HasSubstr("byte")) << size;
  EXPECT_THAT(refusal_of(replaced(file, "\x28\xB5\x2F\xFD", "oops")), HasSubstr("in warp 0 of block 0,0,0"));
}

TEST(KernelList, HasUploadsAndLaunchesInOrder) {
  const ScratchFolder folder;
  folder.write("kernel-1.traceg.xz", xz(copy_trace));
  folder.write("kernel-2.tracez", tracez(false));
  const std::string list = "cudaMalloc,0x10,4\r\nMemcpyHtoD,0x00007f00,4096\r\nkernel-1.traceg\r\n\r\nkernel-2.tracez";
  const TraceFile file(folder.write("a list é", list));
  EXPECT_TRUE(file.workloads()[0]->reports_each_launch());
  EXPECT_THAT(dump_of(file), HasSubstr("\nupload 4096 bytes to 0x7f00\nlaunch k\n"));
  EXPECT_EQ(replay(file).size(), 2U);
  EXPECT_THAT([&] { return replay(TraceFile(folder.write("list", list + "\nkernel-3.traceg"))); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("list:6: the list names")));
}

TEST(AccelSim, ReadsWhatTheTracerWrote) {
  const std::filesystem::path folder = project_root() / "../shared/formats";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the tracer's own files are not part of the project";
  const std::vector<Replayed> bfs = replay(TraceFile(folder / "accelsim-v3/kernelslist.g"));
  ASSERT_EQ(bfs.size(), 3U);
  EXPECT_EQ(bfs[0].warps[0].size(), 275U);
  EXPECT_EQ(bfs[2].notes, "");
  EXPECT_EQ(replay(TraceFile(folder / "accelsim-v5/kernel-1-ctx_0x55dfecb31820.traceg"))[0].input_instructions, 544U);
  EXPECT_THAT(replay(TraceFile(folder / "accelsim-v6/kernel-1.traceg"))[0].notes,
              HasSubstr("2 of its blocks' 8 warps"));
}

}  // namespace
}  // namespace warpcast::testing
