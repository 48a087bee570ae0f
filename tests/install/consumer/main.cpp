#include <cstdio>

#include "models/catalog.hpp"
#include "sim/simulate.hpp"
#include "traces/input.hpp"

int main() {
  const auto sketch = warpcast::Input::from_text("grid 4096; block 256; global f32 a[1 << 20]; load a[tid]");
  const auto prediction = warpcast::simulate(*sketch.load().workload(), warpcast::load_model("h100"));
  std::printf("%.2f us\n", prediction.time_us);
}
