"""One view of every kind of array, with as much of PyTorch's interface as code that launches kernels uses."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

from ._dtypes import DType, dtype_of
from ._errors import InputError
from ._storage import HostStorage, Storage, numpy_storage, torch_storage


def _packed_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """What `empty` and `tensor` give."""

    shape: tuple[int, ...]
    dtype: DType
    storage: Storage
    offset: int  # in bytes
    strides: tuple[int, ...]  # in bytes, as NumPy's

    def __repr__(self) -> str:
        return f"Tensor({self.shape}, {self.dtype}{'' if self.storage.holds_data else ', no data'})"

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.numel() * self.dtype.itemsize

    @property
    def device(self) -> str:
        return "cpu" if self.storage.holds_data else "meta"

    @property
    def T(self) -> "Tensor":
        return self.permute(*reversed(range(self.ndim)))

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self.dtype.itemsize

    def data_ptr(self) -> int:
        """No real address, but aligned as it will be on the simulated GPU."""
        return (hash(self.storage.key) % 2**22 + 1 << 40) + self.offset

    @overload
    def size(self) -> tuple[int, ...]: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> tuple[int, ...] | int:
        return self.shape if dim is None else self.shape[dim]

    @overload
    def stride(self) -> tuple[int, ...]: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> tuple[int, ...] | int:
        strides = tuple(stride // self.dtype.itemsize for stride in self.strides)
        return strides if dim is None else strides[dim]

    def is_contiguous(self) -> bool:
        packed = _packed_strides(self.shape, self.dtype.itemsize)
        return all(size == 1 or own == other for size, own, other in zip(self.shape, self.strides, packed))

    def permute(self, *dims: int) -> "Tensor":
        if sorted(dim % self.ndim for dim in dims) != list(range(self.ndim)):
            raise InputError(f"{dims} is no order of the axes of {self}; name each once")
        return replace(self, shape=tuple(self.shape[dim] for dim in dims), strides=tuple(self.strides[d] for d in dims))

    def transpose(self, first: int, second: int) -> "Tensor":
        dims = list(range(self.ndim))
        dims[first], dims[second] = dims[second], dims[first]
        return self.permute(*dims)

    def t(self) -> "Tensor":
        return self.T

    # Triton's autotuner calls the next three for `reset_to_zero` and `restore_value`.
    def zero_(self) -> "Tensor":
        if self.storage.holds_data:
            self._as_numpy()[...] = bytes(self.dtype.itemsize)
        return self

    def clone(self) -> "Tensor":
        held = self.storage.holds_data
        return replace(self, storage=HostStorage.copy_of(self.storage.read()) if held else Storage(self.storage.size))

    def copy_(self, other: "Tensor") -> "Tensor":
        if self.storage.holds_data:
            self._as_numpy()[...] = other._as_numpy()
        return self

    def _as_numpy(self) -> Any:
        import numpy

        return numpy.ndarray(self.shape, f"V{self.dtype.itemsize}", self.storage.read(), self.offset, self.strides)


def empty(shape: int | Sequence[int], dtype: Any = "float32") -> Tensor:
    """Stands for a tensor, and takes no memory. Kernels read it as zeros, and what they write to it is dropped.

    `dtype` is a name such as "float16" or "bfloat16", or a NumPy or PyTorch type.
    """
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    except TypeError:
        raise InputError(f"{shape!r} is no shape; give whole numbers, such as (64, 1024)") from None
    if min(sizes, default=0) < 0:
        raise InputError(f"the shape {sizes} has a negative size; make each 0 or more")
    kind = dtype_of(dtype)
    return Tensor(sizes, kind, Storage(math.prod(sizes) * kind.itemsize), 0, _packed_strides(sizes, kind.itemsize))


def is_numpy_array(given: object) -> bool:
    """NumPy's scalars have an array's interface too, but no length."""
    return hasattr(given, "__array_interface__") and hasattr(given, "strides") and hasattr(given, "__len__")


def is_array(given: object) -> bool:
    return isinstance(given, Tensor) or is_numpy_array(given) or hasattr(given, "untyped_storage")


def tensor(array: Any) -> Tensor:
    """A view of a NumPy array or a PyTorch tensor that shares its memory, for code that calls `stride()` and so on."""
    if isinstance(array, Tensor):
        return array
    if not is_array(array):
        raise InputError(
            f"a {type(array).__name__} is no tensor; give a NumPy array, a PyTorch tensor or warpcast.empty(shape, dtype)"
        )
    kind = dtype_of(array.dtype)
    if is_numpy_array(array):
        storage, offset = numpy_storage(array)
        return Tensor(array.shape, kind, storage, offset, array.strides)
    strides = tuple(stride * kind.itemsize for stride in array.stride())
    return Tensor(tuple(array.shape), kind, torch_storage(array), array.storage_offset() * kind.itemsize, strides)
