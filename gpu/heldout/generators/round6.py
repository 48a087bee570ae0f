"""The Triton kernels of round 6. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def softmax_backward(
    out: tl.tensor, gradients: tl.tensor, probabilities: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    columns = tl.arange(0, block)
    offsets = tl.program_id(0) * width + columns
    g = tl.load(gradients + offsets, mask=columns < width, other=0.0).to(tl.float32)
    p = tl.load(probabilities + offsets, mask=columns < width, other=0.0).to(tl.float32)
    tl.store(out + offsets, (p * (g - tl.sum(g * p, axis=0))).to(tl.float16), mask=columns < width)


@triton.jit
def causal_conv1d(out: tl.tensor, x: tl.tensor, weights: tl.tensor, length: tl.tensor, width: tl.tensor) -> None:
    steps = tl.program_id(1) * 16 + tl.arange(0, 16)[:, None]
    channels = tl.program_id(0) * 128 + tl.arange(0, 128)[None, :]
    offsets = (tl.program_id(2) * length + steps) * width + channels
    sums = tl.zeros((16, 128), tl.float32)
    for lag in tl.static_range(4):
        earlier = tl.load(x + offsets - lag * width, mask=steps >= lag, other=0.0)
        sums += earlier.to(tl.float32) * tl.load(weights + lag * width + channels)
    tl.store(out + offsets, (sums * tl.sigmoid(sums)).to(tl.bfloat16))


@triton.jit
def split_k_matmul(c: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, depth: tl.tensor) -> None:
    rows = tl.program_id(1) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for base in range(tl.program_id(2) * 32, depth, tl.num_programs(2) * 32):
        k = base + tl.arange(0, 32)
        sums = tl.dot(tl.load(a + rows * depth + k[None, :]), tl.load(b + k[:, None] * n + columns), sums)
    tl.atomic_add(c + rows * n + columns, sums, sem="relaxed")


if __name__ == "__main__":
    export(softmax_backward, "round6", "*fp16 *fp16 *fp16 i32", block=2048)
    export(causal_conv1d, "round6", "*bf16 *bf16 *fp32 i32 i32")
    export(split_k_matmul, "round6", "*fp32 *fp32 *fp32 i32 i32", arch=WITH_MMA_SYNC)
