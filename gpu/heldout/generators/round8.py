"""The Triton kernels of round 8. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def focal_loss(
    total: tl.tensor, logits: tl.tensor, labels: tl.tensor, count: tl.tensor, classes: tl.tensor, block: tl.constexpr
) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    inside = offsets < count
    x = tl.load(logits + offsets, mask=inside, other=0.0).to(tl.float32)
    positive = tl.load(labels + offsets // classes, mask=inside, other=-1) == offsets % classes
    margin = tl.where(positive, x, -x)
    miss = tl.sigmoid(-margin)
    entropy = tl.maximum(-margin, 0.0) + tl.log(1 + tl.exp(-tl.abs(margin)))
    losses = tl.where(positive, 0.25, 0.75) * miss * miss * entropy
    tl.atomic_add(total, tl.sum(tl.where(inside, losses, 0.0), axis=0), sem="relaxed")


@triton.jit
def jagged_mean(out: tl.tensor, x: tl.tensor, starts: tl.tensor, width: tl.tensor) -> None:
    """Pools sequences of different lengths that lie end to end."""
    first = tl.load(starts + tl.program_id(1))
    end = tl.load(starts + tl.program_id(1) + 1)
    columns = tl.program_id(0) * 128 + tl.arange(0, 128)
    sums = tl.zeros((16, 128), tl.float32)
    for base in range(first, end, 16):
        rows = base + tl.arange(0, 16)[:, None]
        sums += tl.load(x + rows * width + columns[None, :], mask=rows < end, other=0.0).to(tl.float32)
    tl.store(out + tl.program_id(1) * width + columns, tl.sum(sums, axis=0) / tl.maximum(end - first, 1))


@triton.jit
def linear_attention(out: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor, tokens: tl.tensor) -> None:
    """Causal, for a head of 64: exact within a chunk of 64 tokens, and through a running state before it."""
    steps = tl.arange(0, 64)[:, None]
    features = tl.arange(0, 64)[None, :]
    state = tl.zeros((64, 64), tl.float32)
    for base in range(0, tokens, 64):
        offsets = (tl.program_id(0) * tokens + base + steps) * 64 + features
        queries = tl.load(q + offsets)
        keys = tl.trans(tl.load(k + offsets))
        values = tl.load(v + offsets)
        scores = tl.where(steps >= features, tl.dot(queries, keys), 0.0).to(tl.bfloat16)
        tl.store(out + offsets, tl.dot(scores, values, tl.dot(queries, state.to(tl.bfloat16))).to(tl.bfloat16))
        state = tl.dot(keys, values, state)


@triton.jit
def sparsemax(out: tl.tensor, scores: tl.tensor, width: tl.constexpr) -> None:
    """Projects a row onto the simplex, which takes a sort and a scan."""
    columns = tl.arange(0, width)
    row = tl.load(scores + tl.program_id(0) * width + columns)
    ordered = tl.sort(row, descending=True)
    kept = 1 + (columns + 1) * ordered > tl.cumsum(ordered, axis=0)
    threshold = (tl.sum(tl.where(kept, ordered, 0.0), axis=0) - 1) / tl.sum(kept.to(tl.float32), axis=0)
    tl.store(out + tl.program_id(0) * width + columns, tl.maximum(row - threshold, 0.0))


if __name__ == "__main__":
    export(focal_loss, "round8", "*fp32 *fp16 *i32 i32 i32", block=2048)
    export(jagged_mean, "round8", "*fp32 *bf16 *i32 i32")
    export(linear_attention, "round8", "*bf16 *bf16 *bf16 *bf16 i32", arch=WITH_MMA_SYNC)
    export(sparsemax, "round8", "*fp32 *fp32", width=512)
