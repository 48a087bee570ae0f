"""Turns what Triton hands to its launcher into a launch of warpcast's."""

import math
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from triton.runtime.cache import get_cache_manager
from triton.runtime.jit import TensorWrapper

from ._arguments import Arguments, raw_argument
from ._device import Call, SimulatedGpu
from ._errors import InputError
from ._request import Source
from ._tensor import Tensor, tensor

_FORMATS = {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
# By Triton's numbers for them.
_MAP_TYPES = ["u8", "u16", "u32", "i32", "u64", "i64", "f16", "f32", "f32_ftz", "f64", "bf16", "tf32", "tf32_ftz"]
_SWIZZLE_BYTES = [0, 32, 64, 128]
_LONGEST_FILE_NAME = 150  # as Triton cuts a kernel's name in its cache


def _scalar_text(kind: str, value: Any) -> str:
    if kind == "bf16":
        return raw_argument(struct.pack("f", value)[2:])  # cut short, as Triton's launcher does
    if kind in _FORMATS:
        try:
            return raw_argument(struct.pack("<" + _FORMATS[kind], value))
        except OverflowError:
            return _scalar_text(kind, math.copysign(math.inf, value))
    size = max(1, int(kind[1:]) // 8)
    return raw_argument((int(value) % 256**size).to_bytes(size, "little"))


def _tensor_of(value: Any) -> Tensor:
    return tensor(value.base if isinstance(value, TensorWrapper) else value)


class CompiledCode:
    """One kernel, as Triton compiled it for one configuration."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature, self._metadata = source.signature, metadata
        stem = source.name[:_LONGEST_FILE_NAME]
        files = get_cache_manager(metadata.hash).get_group(f"{stem}.json") or {}
        if f"{stem}.ptx" not in files:
            raise InputError(
                f"Triton kept no PTX of {metadata.name}; unset TRITON_STORE_BINARY_ONLY and empty its cache"
            )
        self._source = Source(Path(files[f"{stem}.ptx"]).read_text(encoding="utf-8"), f"{stem}.ptx")
        self._cubin = Path(files[f"{stem}.cubin"]).read_bytes()

    def call(self, device: SimulatedGpu, grid: Sequence[int], values: Sequence[Any]) -> Call:
        metadata, arguments = self._metadata, Arguments()
        layouts = iter(metadata.tensordesc_meta or [])
        texts = [
            text
            for (name, kind), value in zip(self._signature.items(), values)
            for text in _parameters(str(name), kind, value, arguments, layouts)
        ]
        blocks = (grid[0] * metadata.num_ctas, *grid[1:])
        for name in "global_scratch", "profile_scratch":
            size = getattr(metadata, f"{name}_size") * math.prod(blocks)
            texts.append(f"{name}:u8[{size}]" if size else "0")
        cluster = metadata.num_ctas if metadata.num_ctas > 1 else None
        launch = {"kernel": metadata.name, "grid": blocks, "block": 32 * metadata.num_warps, "shared": metadata.shared}
        return Call(
            device, self._source, arguments, {**launch, "args": texts, "cubin": self._cubin, "cluster": cluster}
        )


def _parameters(name: str, kind: Any, value: Any, arguments: Arguments, layouts: Iterator[Any]) -> Iterator[str]:
    if isinstance(kind, tuple):
        for number, (inner, field) in enumerate(zip(kind, value)):
            yield from _parameters(f"{name}_{number}", inner, field, arguments, layouts)
    elif kind.startswith("*"):
        if isinstance(value, int) and value != 0:
            raise InputError(f"'{name}' is a bare address, which means nothing on a simulated GPU; pass the tensor")
        yield "0" if value is None or isinstance(value, int) else arguments.pointer(_tensor_of(value), name)
    elif kind.startswith("tensordesc"):
        yield from _descriptor(value, arguments.pointer(_tensor_of(value.base), name), next(layouts, None))
    elif kind != "constexpr":
        yield _scalar_text(kind, value)


def _descriptor(descriptor: Any, base: str, layout: Any) -> Iterator[str]:
    """Where the GPU has no copy engine, Triton gives no layout, and passes the descriptor's fields instead."""
    if layout is None:
        yield base
        yield from (_scalar_text("i64", number) for number in (*descriptor.shape, *descriptor.strides))
        yield _scalar_text("i1", descriptor.padding == "nan")
    else:
        yield _tensor_map(descriptor, base, layout)
    yield from (_scalar_text("i32", size) for size in descriptor.shape)
    yield from (_scalar_text("i64", stride) for stride in descriptor.strides)


def _tensor_map(descriptor: Any, base: str, layout: Any) -> str:
    if layout["fp4_padded"]:
        raise InputError("a descriptor of padded 4-bit numbers is not modelled; pass a pointer")
    strides = [stride * layout["elem_size"] for stride in descriptor.strides[:-1]]
    lists = {"box": layout["block_size"], "sizes": descriptor.shape, "strides": strides}
    fields = [
        *(f"{name}=[{','.join(map(str, numbers))}]" for name, numbers in lists.items() if len(numbers)),
        f"type={_MAP_TYPES[layout['elem_type']]}",
        f"swizzle={_SWIZZLE_BYTES[layout['swizzle']]}",
        f"fill={descriptor.padding}",
        "l2=128",
    ]
    return f"tensormap({base}, {', '.join(fields)})"
