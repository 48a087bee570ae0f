"""The Triton kernels of round 9. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def gumbel_argmax(
    tokens: tl.tensor, logits: tl.tensor, vocabulary: tl.tensor, seed: tl.tensor, block: tl.constexpr
) -> None:
    """Draws a token from each row: the largest logit after random noise is added."""
    row = tl.program_id(0)
    best = tl.full((block,), -float("inf"), tl.float32)
    chosen = tl.zeros((block,), tl.int32)
    for base in range(0, vocabulary, block):
        columns = base + tl.arange(0, block)
        x = tl.load(logits + row * vocabulary + columns, mask=columns < vocabulary, other=-float("inf"))
        score = x.to(tl.float32) - tl.log(-tl.log(tl.rand(seed, row * vocabulary + columns)))
        chosen = tl.where(score > best, columns, chosen)
        best = tl.maximum(score, best)
    tl.store(tokens + row, tl.max(tl.where(best == tl.max(best, axis=0), chosen, 0), axis=0))


@triton.jit
def late_interaction(scores: tl.tensor, queries: tl.tensor, documents: tl.tensor, lengths: tl.tensor) -> None:
    """Each of a query's 32 tokens finds its best match among a document's tokens, of 128 features."""
    document = tl.program_id(0)
    features = tl.arange(0, 128)
    query = tl.load(queries + (tl.program_id(1) * 32 + tl.arange(0, 32))[:, None] * 128 + features[None, :])
    length = tl.load(lengths + document)
    best = tl.full((32,), -float("inf"), tl.float32)
    for base in range(0, length, 64):
        tokens = base + tl.arange(0, 64)[None, :]
        keys = tl.load(documents + (document * 256 + tokens) * 128 + features[:, None], mask=tokens < length, other=0.0)
        best = tl.maximum(best, tl.max(tl.where(tokens < length, tl.dot(query, keys), -float("inf")), axis=1))
    tl.store(scores + tl.program_id(1) * tl.num_programs(0) + document, tl.sum(best, axis=0))


@triton.jit
def warp_by_flow(out: tl.tensor, image: tl.tensor, flow: tl.tensor, side: tl.tensor, channels: tl.tensor) -> None:
    """Samples each channel bilinearly where a flow field points."""
    pixels = tl.program_id(0) * 256 + tl.arange(0, 256)
    x = tl.clamp(pixels % side + tl.load(flow + 2 * pixels), 0.0, side - 1.001)
    y = tl.clamp(pixels // side + tl.load(flow + 2 * pixels + 1), 0.0, side - 1.001)
    u, v = x - tl.floor(x), y - tl.floor(y)
    corner = y.to(tl.int32) * side + x.to(tl.int32)
    for channel in range(channels):
        plane = image + channel * side * side + corner
        upper = (1 - u) * tl.load(plane) + u * tl.load(plane + 1)
        lower = (1 - u) * tl.load(plane + side) + u * tl.load(plane + side + 1)
        tl.store(out + channel * side * side + pixels, (1 - v) * upper + v * lower)


@triton.jit
def token_shift(out: tl.tensor, x: tl.tensor, mixes: tl.tensor, tokens: tl.tensor, width: tl.constexpr) -> None:
    """RWKV blends each token with the one before it, in three ways."""
    row = tl.program_id(0)
    columns = tl.arange(0, width)
    now = tl.load(x + row * width + columns).to(tl.float32)
    before = tl.load(x + (row - 1) * width + columns, mask=row % tokens > 0, other=0.0).to(tl.float32)
    for way in tl.static_range(3):
        mixed = now + (before - now) * tl.load(mixes + way * width + columns)
        tl.store(out + (way * tl.num_programs(0) + row) * width + columns, mixed.to(tl.bfloat16))


if __name__ == "__main__":
    export(gumbel_argmax, "round9", "*i32 *bf16 i32 i32", warps=8, block=1024)
    export(late_interaction, "round9", "*fp32 *fp16 *fp16 *i32", arch=WITH_MMA_SYNC)
    export(warp_by_flow, "round9", "*fp32 *fp32 *fp32 i32 i32")
    export(token_shift, "round9", "*bf16 *bf16 *fp32 i32", warps=8, width=2048)
