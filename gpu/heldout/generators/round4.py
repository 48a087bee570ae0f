"""The Triton kernels of round 4. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def residual_norm(
    out: tl.tensor, stream: tl.tensor, x: tl.tensor, residual: tl.tensor, weights: tl.tensor, width: tl.constexpr
) -> None:
    columns = tl.arange(0, width)
    offsets = tl.program_id(0) * width + columns
    added = tl.load(x + offsets).to(tl.float32) + tl.load(residual + offsets).to(tl.float32)
    tl.store(stream + offsets, added.to(tl.bfloat16))
    scale = tl.rsqrt(tl.sum(added * added, axis=0) / width + 1e-6)
    tl.store(out + offsets, (added * scale * tl.load(weights + columns).to(tl.float32)).to(tl.bfloat16))


@triton.jit
def linear_recurrence(out: tl.tensor, x: tl.tensor, decay: tl.tensor, steps: tl.tensor, width: tl.tensor) -> None:
    offsets = tl.program_id(1) * steps * width + tl.program_id(0) * 128 + tl.arange(0, 128)
    state = tl.zeros((128,), tl.float32)
    for step in range(steps):
        here = offsets + step * width
        state = state * tl.load(decay + here) + tl.load(x + here)
        tl.store(out + here, state)


@triton.jit
def batched_linear(out: tl.tensor, x: tl.tensor, weights: tl.tensor, bias: tl.tensor, size: tl.tensor) -> None:
    batch = tl.program_id(2) * size * size
    rows = tl.program_id(1) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    sums = tl.zeros((128, 64), tl.float32)
    for base in range(0, size, 64):
        k = base + tl.arange(0, 64)
        inputs = tl.load(x + batch + rows * size + k[None, :])
        sums = tl.dot(inputs, tl.load(weights + batch + columns * size + k[:, None]), sums)
    tl.store(out + batch + rows * size + columns, tl.maximum(sums + tl.load(bias + columns), 0.0).to(tl.bfloat16))


if __name__ == "__main__":
    export(residual_norm, "round4", "*bf16 *bf16 *bf16 *bf16 *bf16", warps=8, width=4096)
    export(linear_recurrence, "round4", "*fp32 *fp32 *fp32 i32 i32")
    export(batched_linear, "round4", "*bf16 *bf16 *bf16 *fp32 i32", arch=WITH_MMA_SYNC)
