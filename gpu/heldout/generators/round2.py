"""The Triton kernels of round 2. Run it to write their PTX."""

import triton
import triton.language as tl
from ptx_export import WITH_MMA_SYNC, export


@triton.jit
def cross_entropy(
    losses: tl.tensor, logits: tl.tensor, labels: tl.tensor, width: tl.tensor, block: tl.constexpr
) -> None:
    row = tl.program_id(0)
    columns = tl.arange(0, block)
    x = tl.load(logits + row * width + columns, mask=columns < width, other=-float("inf"))
    largest = tl.max(x, axis=0)
    normaliser = largest + tl.log(tl.sum(tl.exp(x - largest), axis=0))
    tl.store(losses + row, normaliser - tl.load(logits + row * width + tl.load(labels + row)))


@triton.jit
def swiglu(out: tl.tensor, fused: tl.tensor, width: tl.tensor, block: tl.constexpr) -> None:
    row = tl.program_id(1)
    columns = tl.program_id(0) * block + tl.arange(0, block)
    gate = tl.load(fused + 2 * row * width + columns).to(tl.float32)
    up = tl.load(fused + (2 * row + 1) * width + columns).to(tl.float32)
    tl.store(out + row * width + columns, (gate * tl.sigmoid(gate) * up).to(tl.bfloat16))


@triton.jit
def flash_attention(out: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor, tokens: tl.tensor) -> None:
    tile = tl.program_id(1) * tokens * 64 + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    queries = tl.load(q + tile + tl.program_id(0) * 4096)
    largest = tl.full((64,), -float("inf"), tl.float32)
    total = tl.zeros((64,), tl.float32)
    sums = tl.zeros((64, 64), tl.float32)
    for base in range(0, tokens, 64):
        scores = tl.dot(queries, tl.trans(tl.load(k + tile + base * 64))) * 0.18034
        raised = tl.maximum(largest, tl.max(scores, axis=1))
        weights = tl.exp2(scores - raised[:, None])
        fade = tl.exp2(largest - raised)
        total = total * fade + tl.sum(weights, axis=1)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + tile + base * 64), sums * fade[:, None])
        largest = raised
    tl.store(out + tile + tl.program_id(0) * 4096, (sums / total[:, None]).to(tl.float16))


if __name__ == "__main__":
    export(cross_entropy, "round2", "*fp32 *fp32 *i32 i32", warps=8, block=8192)
    export(swiglu, "round2", "*bf16 *bf16 i32", block=1024)
    export(flash_attention, "round2", "*fp16 *fp16 *fp16 *fp16 i32", arch=WITH_MMA_SYNC)
