"""The Triton kernels of round 7. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def modulated_norm(
    out: tl.tensor, x: tl.tensor, scales: tl.tensor, shifts: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    """A diffusion transformer's layer norm, with a scale and a shift for each image."""
    columns = tl.arange(0, block)
    inside = columns < width
    offsets = (tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)) * width + columns
    row = tl.load(x + offsets, mask=inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, axis=0) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred, axis=0) / width + 1e-6)
    scale = tl.load(scales + tl.program_id(1) * width + columns, mask=inside).to(tl.float32)
    shift = tl.load(shifts + tl.program_id(1) * width + columns, mask=inside).to(tl.float32)
    tl.store(out + offsets, (normal * (1 + scale) + shift).to(tl.bfloat16), mask=inside)


@triton.jit
def lion_step(
    weights: tl.tensor, momenta: tl.tensor, gradients: tl.tensor, count: tl.tensor, rate: tl.tensor, block: tl.constexpr
) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    inside = offsets < count
    w = tl.load(weights + offsets, mask=inside)
    m = tl.load(momenta + offsets, mask=inside)
    g = tl.load(gradients + offsets, mask=inside).to(tl.float32)
    tl.store(weights + offsets, w * (1 - 0.1 * rate) - tl.where(0.9 * m + 0.1 * g > 0, rate, -rate), mask=inside)
    tl.store(momenta + offsets, 0.99 * m + 0.01 * g, mask=inside)


@triton.jit
def expert_matmul(
    out: tl.tensor,
    x: tl.tensor,
    weights: tl.tensor,
    slots: tl.tensor,
    experts: tl.tensor,
    n: tl.tensor,
    depth: tl.tensor,
) -> None:
    """A mixture of experts. Each token has two slots, and each 64 of the sorted slots share an expert."""
    rows = tl.load(slots + tl.program_id(1) * 64 + tl.arange(0, 64))[:, None]
    columns = tl.program_id(0) * 128 + tl.arange(0, 128)[None, :]
    expert = weights + tl.load(experts + tl.program_id(1)) * n * depth
    sums = tl.zeros((64, 128), tl.float32)
    for base in range(0, depth, 64):
        k = base + tl.arange(0, 64)
        sums = tl.dot(tl.load(x + rows // 2 * depth + k[None, :]), tl.load(expert + columns * depth + k[:, None]), sums)
    tl.store(out + rows * n + columns, sums.to(tl.bfloat16))


if __name__ == "__main__":
    export(modulated_norm, "round7", "*bf16 *bf16 *bf16 *bf16 i32", block=2048)
    export(lion_step, "round7", "*fp32 *fp32 *bf16 i32 fp32", block=1024)
    export(expert_matmul, "round7", "*bf16 *bf16 *bf16 *i32 *i32 i32 i32", arch=WITH_MMA_SYNC)
