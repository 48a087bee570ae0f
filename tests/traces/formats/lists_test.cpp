// CSV, address lists and NVBit's mem_trace.
#include <gmock/gmock.h>

#include "tests/traces/formats/replay.hpp"
#include "traces/formats/io/csv.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::optional<CsvTable> table_with_b(std::string_view text) {
  return read_csv(text, "t", [](std::span<const std::string> cells) { return cells.size() > 1 && cells[1] == "B"; });
}

TEST(Csv, FindsHeaderSeparatorAndDecimalMark) {
  const CsvTable table = *table_with_b("A 5\" title, with a comma\n\na; B\n\"x;\"\"y\"\"\nz\";1.234,5\n;\n2;3");
  EXPECT_EQ(table.column("b"), 1U);
  EXPECT_EQ(table.decimal_mark, DecimalMark::comma);
  ASSERT_EQ(table.rows.size(), 2U);
  EXPECT_THAT(table.rows[0].cells, ElementsAre("x;\"y\"\nz", "1.234,5"));
  EXPECT_EQ(table.rows[1].line, 7U);
  EXPECT_EQ(table_with_b("a;B\n1;0.5\n")->decimal_mark, DecimalMark::point);
  EXPECT_EQ(table_with_b("a\tB\n1\t0,5\n")->decimal_mark, DecimalMark::comma);
  EXPECT_FALSE(table_with_b("a,c\n"));
  EXPECT_THROW(table_with_b("a,B\n\"open"), InputError);
}

TEST(Csv, NumbersGroupByThree) {
  EXPECT_EQ(parse_csv_number("134,239,232", DecimalMark::point), 134239232);
  EXPECT_EQ(parse_csv_number("-1 234,5e1", DecimalMark::comma), -12345);
  for (const char* text : {"", "1,23", "0,123", "1234,567", "1.5x", "nan", "1e999", "-"})
    EXPECT_FALSE(parse_csv_number(text, DecimalMark::point)) << text;
}

TEST(Csv, CellsNeverBecomeFormulas) {
  EXPECT_EQ(csv_line(std::vector<std::string>{"=1+1", "-5", "-a", " @x", "a;=b", "q\"", ""}),
            "'=1+1,-5,'-a,' @x,\"a;=b\",\"q\"\"\",\n");
}

template <class Row>
std::string rows(unsigned count, const Row& row) {
  std::string text;
  for (unsigned n = 0; n < count; ++n) text += row(n) + "\n";
  return text;
}

// The launch without its notes.
std::string accesses_of(std::string text) {
  const std::string dump = dump_of(std::move(text));
  return dump.substr(0, dump.find("  note:"));
}

TEST(AddressList, EachThirtyTwoAddressesAreAWarp) {
  const Replayed launch = replay_text(rows(300, [](unsigned n) { return text_of("{}", 8 * n); }));
  EXPECT_EQ(launch.info.grid, Dim3{2});
  EXPECT_EQ(launch.info.block, Dim3{256});
  EXPECT_EQ(launch.input_instructions, 10U);
  EXPECT_EQ(launch.warps[9].at(0).accesses[0].active, 0xFFFU);
  EXPECT_EQ(launch.warps[9][0].lanes[0][11], 8U * 299);
  EXPECT_THAT(launch.notes, HasSubstr("names no threads"));
  EXPECT_EQ(replay_text(rows(300, [](unsigned n) { return text_of("{}", 8 * n); }), {.block = Dim3{64}}).info.grid.x,
            5U);
}

TEST(AddressList, EveryWayToSaveItAgrees) {
  const auto at = [](unsigned n) { return 4096 + 4 * n; };
  const std::string expected = accesses_of(rows(64, [&](unsigned n) { return text_of("0x{:X}", at(n)); }));
  const std::string forms[] = {
      "\xEF\xBB\xBFMy accesses\r\n\r\n" + rows(64, [&](unsigned n) { return text_of("{}\r", at(n)); }),
      "# a comment\n" + rows(64, [&](unsigned n) { return text_of("R {:.18e}", 1.0 * at(n)); }),
      replaced(rows(64, [&](unsigned n) { return text_of("{}{}", at(n), n == 31 ? "" : ","); }), ",\n", ", "),
      "Lab 1;;\nThread;ADDRESS;Op\n" +
          rows(64, [&](unsigned n) { return text_of("{};4.{:03},00;Read", n, at(n) % 1000); }) + ";;\n",
      "address\tlane\twarp\n" +
          rows(64, [&](unsigned n) { return text_of("{}\t{}\t{}", at(n ^ 31), (n ^ 31) % 32, n / 32); }),
      "warp addr\n" + rows(64, [&](unsigned n) { return text_of("{} {}", n % 2, at(n % 2 * 32 + n / 2)); }),
      "# lane,address\n" + rows(64, [&](unsigned n) { return text_of("{},\"4,{:03}\"", n % 32, at(n) % 1000); }),
      replaced("address\n" + rows(64, [&](unsigned n) { return text_of("{}", at(n)); }), "\n", "\r"),
  };
  for (const std::string& form : forms) EXPECT_EQ(accesses_of(form), expected) << form;
}

TEST(AddressList, RowsOfOneThreadAfterAnotherBecomeWarpInstructions) {
  const Replayed launch =
      replay_text("block,thread,op,space,size,site,address\n" + rows(64, [](unsigned n) {
                    return text_of("1,{0},load,,8,in,{1}\n1,{0},load,,8,in,{2}\n1,{0},w,shared,,tile,{3}", n, 8 * n,
                                   8 * n + 4096, 128 * n);
                  }));
  EXPECT_EQ(launch.info.block, Dim3{64});
  const std::vector<Executed>& warp = launch.warps.at(3);
  ASSERT_EQ(warp.size(), 3U);
  EXPECT_EQ(warp[1].accesses[0].active, all_lanes);
  EXPECT_EQ(warp[1].lanes[0][1], 8U * 33 + 4096);
  EXPECT_NE(warp[0].instruction.writes, warp[1].instruction.writes);
  EXPECT_THAT(warp[2].instruction.reads, ::testing::IsSupersetOf(warp[1].instruction.writes));
  EXPECT_EQ(launch.site_of(warp[2]).source(), "tile");
  EXPECT_EQ(launch.site_of(warp[2]).space, Space::shared);
}

TEST(AddressList, MistakesGetTheirLineAndARemedy) {
  EXPECT_THAT(refusal_of("warp,lane,adress\n0,0,0\n"), AllOf(StartsWith("t:1:"), HasSubstr("did you mean 'address'")));
  EXPECT_THAT(refusal_of("address,space\n\n0,shraed\n"), AllOf(StartsWith("t:3:"), HasSubstr("did you mean 'shared'")));
  EXPECT_THAT(refusal_of("address\n1.39638E+14\n"), HasSubstr("lost its last digits"));
  EXPECT_THAT(refusal_of("0\n7f00\n"), AllOf(StartsWith("t:2:"), HasSubstr("0x")));
  EXPECT_THAT(refusal_of("address\n0\n#N/A\n4\n"), AllOf(StartsWith("t:3:"), HasSubstr("#N/A")));
  EXPECT_THAT(refusal_of("address,lane\n0,32\n"), HasSubstr("no lane 32"));
  EXPECT_THAT(refusal_of("address,size\n0,3\n"), HasSubstr("3 bytes"));
  EXPECT_THAT(refusal_of("address,thread\n0,\n"), HasSubstr("has no thread"));
  EXPECT_THAT(refusal_of("address\n"), HasSubstr("has no address"));
  EXPECT_THAT(replay_text("address,spcae\n1,x\n").notes,
              AllOf(HasSubstr("did you mean 'space'"), HasSubstr("rounded down")));
}

TEST(AddressList, AFirstLineThatIsNoAddressIsNotDroppedInSilence) {
  EXPECT_THAT(replay_text("7f00\n4\n8\n").notes, HasSubstr("'7f00' was taken as a title"));
}

TEST(TraceFile, WhatIsNamedAsATraceIsNotTakenForSource) {
  EXPECT_EQ(TraceFile("a.sketch", "sync\r\n").text(), "sync\n");
  EXPECT_THAT([] { return TraceFile("a.traceg.gz", "-ker").text(); },
              ::testing::ThrowsMessage<InputError>(HasSubstr("a.traceg.gz:1: this is not the start of")));
}

TEST(TraceFile, SourceCodeIsNoTrace) {
  for (const char* text :
       {"", "const int table[] = {\n1, 2, 3,\n4, 5, 6,\n", "// address\nparam n = 4096\nblock 32, 8\n",
        "grid 4\nblock 32\nload a[0]", "enum Field\n{\naddress, size,\n};", ".version 8.0\n.target sm_90\n",
        "kernel = \"a.trace\"\n", "printf(\"MEMTRACE: CTX 0x%016lx\", context);",
        "source = \"k.cu\"\n[[case]]\nargs = [\n4096,\n]"})
    EXPECT_FALSE(TraceFile("t", text).format()) << text;
}

std::string launch_line(int id) {
  return text_of(
      "MEMTRACE: CTX 0x000055d0c0ffee00 - LAUNCH - Kernel pc 0x00007f0000000000 - Kernel name k{0}(float*, a - b) - "
      "grid "
      "launch id {0} - grid size 2,1,1 - block size 64,1,1 - nregs 10 - shmem 256 - cuda stream id 0\n",
      id);
}

std::string access_line(int id, int slot, std::string_view opcode, Address base, unsigned lanes = 32) {
  std::string line =
      text_of("MEMTRACE: CTX 0x000055d0c0ffee00 - grid_launch_id {} - CTA 1,0,0 - warp {} - {} - ", id, slot, opcode);
  for (unsigned n = 0; n < warp_size; ++n) line += text_of("0x{:016x} ", n < lanes ? base + 8 * n : 0);
  return line + "\n";
}

TEST(Nvbit, PairsAccessesWithLaunchesAndSlotsWithWarps) {
  for (const int first_id : {0, 1}) {
    const std::vector<Replayed> launches = replay(
        TraceFile("t", "hello\n" + launch_line(first_id) + access_line(0, 41, "LDG.E.64.SYS", 0x1000, 5) +
                           launch_line(first_id + 1) + "output without a line end" + access_line(0, 40, "STS.64", 0) +
                           access_line(1, 3, "LDGSTS.E.64", 0) + access_line(1, 3, "LDGSTS.E.64", 0x2000)));
    ASSERT_EQ(launches.size(), 2U);
    const Replayed& first = launches[0];
    EXPECT_EQ(first.info.kernel, text_of("k{}(float*, a - b)", first_id));
    EXPECT_EQ(first.warps[2].at(0).accesses[0].active, all_lanes);
    EXPECT_EQ(first.site_of(first.warps[2][0]).space, Space::shared);
    EXPECT_EQ(first.warps[3].at(0).accesses[0].active, 0x1FU);
    EXPECT_EQ(first.warps[3][0].instruction.width, 8);
    EXPECT_THAT(first.notes, HasSubstr("no arithmetic"));
    ASSERT_EQ(launches[1].warps[2].size(), 1U);
    EXPECT_EQ(launches[1].warps[2][0].lanes[0][0], 0x2000U);
  }
}

// The number of accesses of each launch.
std::vector<std::size_t> accesses_in(const std::string& log) {
  std::vector<std::size_t> counts;
  for (const Replayed& launch : replay(TraceFile("t", log))) counts.push_back(launch.input_instructions);
  return counts;
}

TEST(Nvbit, LaunchNumbersMayRunOneAhead) {
  const auto access = [](int id) { return access_line(id, 0, "LDG.E", 0x1000); };
  const std::string banner = "--- NVBit (NVidia Binary Instrumentation Tool v1.5.3) Loaded ---\n";
  const auto log = [&](int first) {
    return launch_line(first) + launch_line(first + 1) + access(first) + launch_line(first + 2);
  };
  EXPECT_THAT(accesses_in(log(1) + access(2) + access(2)), ElementsAre(0, 1, 2));
  EXPECT_THAT(accesses_in(banner + log(5) + access(6) + access(6)), ElementsAre(0, 1, 2));
  EXPECT_THAT(accesses_in(banner + log(0) + access(1) + access(1)), ElementsAre(1, 2, 0));
  EXPECT_THAT(accesses_in(log(1) + access(3) + access(3)), ElementsAre(1, 0, 2));  // a newer log without its start
}

TEST(Nvbit, ACopyKeepsItsSharedAddresses) {
  const std::string copy = "LDGSTS.E.64";
  const Replayed launch = replay_text(launch_line(0) + launch_line(1) + access_line(0, 3, copy, 0x40) +
                                      access_line(0, 4, copy, 0) + access_line(1, 3, "LDG.E", 0x100) +
                                      access_line(0, 3, copy, 0x2000, 5) + access_line(0, 4, copy, 0x3000));
  const Executed& first = launch.warps[2].at(0);
  EXPECT_EQ(first.lanes.at(0)[1], 0x2008U);
  EXPECT_EQ(launch.site_of(first, 1).space, Space::shared);
  EXPECT_EQ(first.lanes.at(1)[1], 0x48U);
  EXPECT_EQ(first.accesses[1].active, 0x1FU);
  EXPECT_EQ(launch.warps[3].at(0).accesses.at(1).active, all_lanes);
  EXPECT_THAT(launch.notes, ::testing::Not(HasSubstr("free of bank conflicts")));
}

TEST(Nvbit, WithoutALaunchLineTheShapeComesFromTheWarps) {
  const Replayed launch = replay_text(access_line(7, 4, "LDG.E", 0x1000) + access_line(7, 9, "LDG.E", 0x2000));
  EXPECT_EQ(launch.info.block, Dim3{64});
  EXPECT_THAT(launch.notes, HasSubstr("no LAUNCH line"));
}

TEST(Nvbit, EveryCutInsideALineIsRefused) {
  const std::string line = access_line(0, 0, "LDG.E", 0x1000);
  for (std::size_t size = line.find("0x") + 2; size + 2 < line.size(); ++size)
    EXPECT_THAT(refusal_of(launch_line(0) + line.substr(0, size)), StartsWith("t:2: ")) << size;
}

}  // namespace
}  // namespace warpcast::testing
