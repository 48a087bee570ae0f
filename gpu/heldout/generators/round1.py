"""The Triton kernels of round 1. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def dropout(out: tl.tensor, source: tl.tensor, count: tl.tensor, rate: tl.tensor, block: tl.constexpr) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    inside = offsets < count
    x = tl.load(source + offsets, mask=inside)
    keep = tl.rand(1234, offsets) > rate
    tl.store(out + offsets, tl.where(keep, x / (1 - rate), 0.0), mask=inside)


@triton.jit
def column_sums(out: tl.tensor, source: tl.tensor, rows: tl.tensor, width: tl.tensor, tile: tl.constexpr) -> None:
    columns = tl.program_id(0) * tile + tl.arange(0, tile)
    sums = tl.zeros((tile, tile), tl.float32)
    for top in range(0, rows, tile):
        sums += tl.load(source + (top + tl.arange(0, tile))[:, None] * width + columns[None, :])
    tl.store(out + columns, tl.sum(sums, axis=0))


@triton.jit
def half_matmul(c: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, depth: tl.tensor, tile: tl.constexpr) -> None:
    rows = tl.program_id(1) * tile + tl.arange(0, tile)[:, None]
    columns = tl.program_id(0) * tile + tl.arange(0, tile)[None, :]
    sums = tl.zeros((tile, tile), tl.float32)
    for base in range(0, depth, 32):
        k = base + tl.arange(0, 32)
        sums = tl.dot(tl.load(a + rows * depth + k[None, :]), tl.load(b + k[:, None] * n + columns), sums)
    tl.store(c + rows * n + columns, sums.to(tl.float16))


if __name__ == "__main__":
    export(dropout, "round1", "*fp32 *fp32 i32 fp32", block=1024)
    export(column_sums, "round1", "*fp32 *fp32 i32 i32", tile=32)
    export(half_matmul, "round1", "*fp16 *fp16 *fp16 i32 i32", arch=WITH_MMA_SYNC, tile=64)
