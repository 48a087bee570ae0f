// A WarpTrace as bytes, for .wct files and for text traces that wait to be replayed.
#pragma once

#include <array>
#include <string>

#include "traces/formats/io/bytes.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

// An access is written as its difference from the site's previous one, so chunks must be read in the order written,
// by a codec as fresh as the one that wrote them.
class ChunkCodec {
 public:
  void write(const WarpTrace& chunk, std::string& out);
  // Replaces the contents of `chunk`. Checks nothing against a program.
  void read(ByteReader& in, WarpTrace& chunk);

 private:
  struct Previous {
    Address base = 0;
    std::int32_t stride = 0;
    LaneMask active = all_lanes;
  };

  void write_access(const Access& access, std::uint32_t& first_word, char*& out);
  void read_access(ByteReader& in, std::uint32_t& first_word, Access& access);

  std::array<Previous, 32> previous_;
};

}  // namespace warpcast
