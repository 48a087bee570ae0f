// Holds what a launch's short versions add up to against the stock of all of it.
#pragma once

#include "sim/sampling/whole_stock.hpp"

namespace warpcast {

// Whether much of it is stores of parts of sectors, whose cost hangs on when the other parts come, and on where they
// fall. False for a launch that is too long to be timed in any other way.
[[nodiscard]] bool hangs_on_partial_sectors(const WholeStock& whole);

// Whether most of DRAM's traffic is local memory, which the forecast lacks. The versions must then keep their own L2.
[[nodiscard]] bool spills_to_dram(const Totals& totals, const WholeStock& whole);

// Whether DRAM is busy with data that blocks share only while they keep in step, which short versions would not show.
// False for a launch that is too long to be timed in any other way.
[[nodiscard]] bool hangs_on_drift(const Totals& totals, const WholeStock& whole);

// Whether L2 is busy with lines that only neighbouring blocks share and L1 keeps. In a part of a GPU, those meet on one
// SM too often.
[[nodiscard]] bool hangs_on_neighbours(const Totals& totals, const WholeStock& whole, const BroughtShares& brought);
// Whether warps spend much of their time waiting for data that other SMs read too. A part of a GPU has only the odds
// of who comes first.
[[nodiscard]] bool hangs_on_other_sms(const Totals& totals, double brought_share);
// Gives the totals the launch's own counts and DRAM traffic, and the time for the difference. False, with no change, if
// the traffic is so far off that the time cannot be trusted. Both have the same sites.
[[nodiscard]] bool reconcile(Totals& totals, const WholeStock& whole, const Program& program, const GpuModel& gpu);

}  // namespace warpcast
