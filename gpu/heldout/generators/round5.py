"""The Triton kernels of round 5. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def kl_divergence(
    losses: tl.tensor, student: tl.tensor, teacher: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    row = tl.program_id(0)
    sums = tl.zeros((block,), tl.float32)
    for base in range(0, width, block):
        columns = base + tl.arange(0, block)
        guess = tl.load(student + row * width + columns, mask=columns < width, other=0.0).to(tl.float32)
        truth = tl.load(teacher + row * width + columns, mask=columns < width, other=0.0).to(tl.float32)
        sums += tl.exp(truth) * (truth - guess)
    tl.store(losses + row, tl.sum(sums, axis=0))


@triton.jit
def average_pool(out: tl.tensor, source: tl.tensor, size: tl.constexpr, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = offsets % size * 2
    y = offsets // size % size * 2
    plane = source + offsets // (size * size) * (4 * size * size)
    sums = tl.zeros((block,), tl.float32)
    for dy in tl.static_range(-1, 2):
        for dx in tl.static_range(-1, 2):
            sums += tl.load(plane + (y + dy) * 2 * size + x + dx, mask=(x + dx >= 0) & (y + dy >= 0), other=0.0)
    tl.store(out + offsets, sums / 9)


@triton.jit
def weight_only_matmul(
    out: tl.tensor, x: tl.tensor, weights: tl.tensor, scales: tl.tensor, n: tl.tensor, depth: tl.tensor
) -> None:
    rows = tl.program_id(1) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for base in range(0, depth, 64):
        k = base + tl.arange(0, 64)
        tile = tl.load(weights + columns * depth + k[:, None]).to(tl.float16)
        sums = tl.dot(tl.load(x + rows * depth + k[None, :]), tile, sums)
    tl.store(out + rows * n + columns, (sums * tl.load(scales + columns)).to(tl.float16))


if __name__ == "__main__":
    export(kl_divergence, "round5", "*fp32 *bf16 *bf16 i32", warps=8, block=4096)
    export(average_pool, "round5", "*fp32 *fp32", size=28, block=512)
    export(weight_only_matmul, "round5", "*fp16 *fp16 *i8 *fp32 i32 i32", arch=WITH_MMA_SYNC)
