// The parts of a .wct file. docs/traces.md shows how they follow one another.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/io/bytes.hpp"
#include "traces/formats/io/raw_file.hpp"
#include "traces/record/trace.hpp"

namespace warpcast::wct {

// Starts and ends the file. As in PNG, it does not survive a transfer as text.
inline constexpr std::string_view magic = "\x89WCT\r\n\x1A\n";
inline constexpr std::uint32_t version = 2;
inline constexpr unsigned header_bytes = 12, trailer_bytes = 16, record_header_bytes = 12;
inline constexpr std::size_t most_record_bytes = std::size_t{128} << 20;
inline constexpr std::size_t remembered_programs = 16;

// A record of rounds. A round is one BlockStream::next(): twice its size, plus one if it is the block's last, and then
// a chunk for each warp. Blocks follow in order, and a long one goes on in the next frame.
struct Frame {
  std::uint64_t offset = 0, first_block = 0, last_block = 0;
};

struct LaunchRecord {
  LaunchInfo info;
  std::uint64_t program_offset = 0;  // launches of one kernel share it
  std::vector<Frame> frames;
  std::vector<std::string> notes;
};

struct StepEntry {
  std::uint64_t launch_offset = 0;  // 0 for a transfer
  Transfer transfer;
};

struct CaseEntry {
  std::string name;
  bool reports_each_launch = false;
  std::vector<StepEntry> steps;
};

using Directory = std::vector<CaseEntry>;

// For Program, LaunchRecord and Directory.
template <class Record>
[[nodiscard]] std::string serialise(const Record& record);
template <class Record>
[[nodiscard]] Record deserialise(ByteReader in, std::uint32_t file_version);

// A record is its stored size, its plain size, a CRC-32 of those and the stored bytes, and then one zstd frame.
[[nodiscard]] std::string pack_record(std::string_view plain);
[[nodiscard]] std::string read_record(const RawFile& file, std::uint64_t offset);

}  // namespace warpcast::wct
