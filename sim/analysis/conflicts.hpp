// Accesses of one launch that reach the same bytes, one of them writing, with nothing to put them in order.
#pragma once

#include <map>
#include <set>

#include "sim/analysis/stored_values.hpp"

namespace warpcast {

struct Conflict {
  struct Side {
    SiteId site = 0;
    std::uint64_t who = 0;  // a thread of `block` in shared memory, else a block
  };

  Side writer, other;
  Address address = 0;
  std::uint64_t block = 0;
  IndexBits differing = 0;  // between any two writers that met at these sites
};

struct Conflicts {
  std::map<std::pair<SiteId, SiteId>, Conflict> by_sites;  // the first of each
  std::set<SiteId> peeks;                                  // loads that only prepare an atomic on the same address

  void add(const Conflict& conflict) {
    by_sites.try_emplace({conflict.writer.site, conflict.other.site}, conflict).first->second.differing |=
        conflict.differing;
  }
};

}  // namespace warpcast
