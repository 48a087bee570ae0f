// The simulator's public face: simulate() and simulate_launches(), with their options and their result.
#pragma once

#include "sim/run/simulate.hpp"  // IWYU pragma: export
