"""Compiles Triton kernels to PTX ahead of time, which needs no GPU."""

import re
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# On sm_90 Triton turns tl.dot into wgmma; on sm_80 it uses mma.sync.
WITH_MMA_SYNC = 80


def without_debug_data(ptx: str) -> str:
    """Keeps line numbers, but neither DWARF sections nor folder names."""
    code = re.split(r"\s*\.section\s+\.debug", ptx, maxsplit=1)[0]
    code = re.sub(r'(\.file\s+\d+\s+")[^"]*/', r"\1", code)
    code = re.sub(r"(\.loc\s+\d+ \d+ \d+).*", r"\1", code)
    return re.sub(r"[ \t]+\n", "\n", code) + "\n"


def export(kernel: Any, folder: str, types: str, warps: int = 4, arch: int = 90, **constants: int) -> None:
    """Writes FOLDER/triton_NAME.ptx and prints what its launch needs.

    `types` lists the run-time parameters. Pointers and integers are taken to be multiples of 16.
    """
    kinds = types.split()
    signature = dict(zip(kernel.arg_names, kinds + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(kinds) if kind != "fp32"}
    source = ASTSource(kernel, signature, constants, aligned)
    options = {"num_warps": warps, "ptx_version": 87}  # CUDA 12.8 and later can assemble it
    compiled = triton.compile(source, target=GPUTarget("cuda", arch, 32), options=options)
    path = Path(__file__).parent.parent / folder / f"triton_{kernel.__name__}.ptx"
    path.write_text(without_debug_data(compiled.asm["ptx"]))
    print(f"{path.name}: block = [{32 * warps}], shared = {compiled.metadata.shared}")
