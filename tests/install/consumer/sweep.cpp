#include <cstdio>
#include <fstream>

#include "sim/render.hpp"
#include "sim/sweep.hpp"

int main() {
  using namespace warpcast;
  const Input input = Input::from_text("param pad = 0; block 32; shared f32 t[32][32 + pad]; store t[lane][0]");
  const Sweep sweep = run_sweep(input, {.gpus = {.names = {"a100", "h100"}}}, {.axes = {parse_axis("pad=0..3")}});
  std::ofstream("sweep.html") << to_html(sweep);
  std::fputs(to_text(sweep).c_str(), stdout);
}
