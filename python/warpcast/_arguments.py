"""Spells Python's values as a launch file's arguments, and collects the buffers that they point into."""

import ctypes
import math
import numbers
import re
import struct
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from ._dtypes import dtype_of
from ._errors import InputError
from ._storage import Storage
from ._tensor import Tensor, is_array, tensor


@dataclass(frozen=True)
class HostArray:
    name: str
    shape: str  # "f32[64,64]"
    data: bytes | memoryview = b""

    def __reduce__(self) -> tuple[Any, ...]:
        return HostArray, (self.name, self.shape, bytes(self.data))


def raw_argument(data: bytes) -> str:
    """These very bytes, whatever the parameter's type."""
    letter, bits = ("I", 32) if len(data) % 4 == 0 else ("B", 8)
    return "{" + ",".join(f"u{bits}({word})" for (word,) in struct.iter_unpack(letter, data)) + "}"


def _real_text(number: float) -> str:
    infinity = "(1e308 * 10)"
    if math.isnan(number):
        return f"({infinity} * 0)"
    return repr(number).replace("inf", infinity)


def _number_text(number: Any) -> str:
    if isinstance(number, numbers.Integral):
        whole = int(number) - 2**64 if 2**63 <= int(number) < 2**64 else int(number)
        return f"({whole + 1} - 1)" if whole == -(2**63) else str(whole)
    if isinstance(number, complex):
        return f"{_real_text(number.real)}, {_real_text(number.imag)}"
    return _real_text(float(number))


def _shape_text(view: Tensor, size: int) -> str:
    """Of a buffer of `size` bytes that holds the view."""
    kind = view.dtype
    if (kind.element == "u8" and kind.itemsize != 1) or size % kind.itemsize != 0:
        return f"u8[{size}]"
    sizes = view.shape if view.ndim and view.nbytes == size and view.is_contiguous() else [size // kind.itemsize]
    return f"{kind.element}[{','.join(map(str, sizes))}]"


class Arguments:
    """Views of one allocation become pointers into one buffer, so they alias and align as they would on a GPU."""

    def __init__(self) -> None:
        self.storages: list[Storage] = []
        self._arrays: list[tuple[str, str, slice]] = []
        self._names: dict[Hashable, str] = {}

    def text(self, value: Any, name: str = "") -> str:
        """`name` is what reports call its buffer."""
        if isinstance(value, str):
            return value
        if value is None:
            return "0"
        if is_array(value):
            return self.pointer(tensor(value), name)
        if isinstance(value, (tuple, list)):
            return "{" + ", ".join(self.text(field, name) for field in value) + "}"
        if isinstance(value, (bytes, ctypes.Structure)):
            return raw_argument(bytes(value))
        if hasattr(value, "dtype") and hasattr(value, "tobytes") and getattr(value, "shape", None) == ():
            if value.dtype.names:
                return raw_argument(value.tobytes())
            return f"{dtype_of(value.dtype).element}({_number_text(value.item())})"
        if isinstance(value, numbers.Real):
            return _number_text(value)
        raise InputError(
            f"a {type(value).__name__} is no argument of a kernel; give a number, a NumPy array, a PyTorch tensor, "
            "warpcast.empty(shape, dtype), a tuple for a struct, or text as after --arg"
        )

    def pointer(self, view: Tensor, name: str = "") -> str:
        storage = view.storage
        if storage.size == 0:
            return "0"
        if storage.key not in self._names:
            self._names[storage.key] = self._add(name, storage, _shape_text(view, storage.size), slice(None))
        offset = min(view.offset, storage.size)
        return f"${self._names[storage.key]}" + (f"+{offset}" if offset else "")

    def whole_buffer(self, array: Any, name: str = "") -> str:
        """A buffer of exactly the array's shape, as a texture or a variable needs."""
        view = tensor(array)
        if not view.is_contiguous():
            raise InputError(f"{view} is not contiguous, so it is no whole buffer; copy it first")
        part = slice(view.offset, view.offset + view.nbytes)
        return "$" + self._add(name, view.storage, _shape_text(view, view.nbytes), part)

    def arrays(self, contents: Callable[[int, Storage], memoryview | None]) -> tuple[HostArray, ...]:
        """`contents` gives the bytes of each storage, or None to leave its buffer unfilled."""
        return tuple(
            HostArray(name, shape, (contents(number, storage) or memoryview(b""))[part])
            for number, ((name, shape, part), storage) in enumerate(zip(self._arrays, self.storages))
        )

    def _add(self, name: str, storage: Storage, shape: str, part: slice) -> str:
        name = re.sub(r"\W", "_", name, flags=re.ASCII).lstrip("_")
        if not name or any(name == taken for taken, _, _ in self._arrays):
            name += f"_{len(self._arrays)}"
        self._arrays.append((name, shape, part))
        self.storages.append(storage)
        return name
