"""The Triton kernels of round 3. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def running_sum(out: tl.tensor, source: tl.tensor, width: tl.constexpr) -> None:
    offsets = tl.program_id(0) * width + tl.arange(0, width)
    tl.store(out + offsets, tl.cumsum(tl.load(source + offsets), axis=0))


@triton.jit
def embedding_backward(table: tl.tensor, gradients: tl.tensor, tokens: tl.tensor, width: tl.constexpr) -> None:
    columns = tl.arange(0, width)
    gradient = tl.load(gradients + tl.program_id(0) * width + columns).to(tl.float32)
    tl.atomic_add(table + tl.load(tokens + tl.program_id(0)) * width + columns, gradient, sem="relaxed")


@triton.jit
def nearest_centroid(labels: tl.tensor, points: tl.tensor, centroids: tl.tensor, count: tl.tensor) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)
    features = tl.arange(0, 64)
    x = tl.load(points + rows[:, None] * 64 + features[None, :])
    best = tl.full((128,), -float("inf"), tl.float32)
    label = tl.zeros((128,), tl.int32)
    for base in range(0, count, 32):
        tile = tl.load(centroids + (base + tl.arange(0, 32))[None, :] * 64 + features[:, None])
        score, place = tl.max(tl.dot(x, tile), axis=1, return_indices=True)
        label = tl.where(score > best, base + place, label)
        best = tl.maximum(best, score)
    tl.store(labels + rows, label)


if __name__ == "__main__":
    export(running_sum, "round3", "*fp32 *fp32", width=2048)
    export(embedding_backward, "round3", "*fp32 *fp16 *i32", width=512)
    export(nearest_centroid, "round3", "*i32 *fp16 *fp16 i32", arch=WITH_MMA_SYNC)
