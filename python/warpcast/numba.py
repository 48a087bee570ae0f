"""Predicts a kernel of Numba's, with no GPU."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy
from numba import cuda, typeof

from ._arguments import Arguments, raw_argument
from ._device import Call, Launch, SimulatedGpu
from ._errors import InputError, MissingError
from ._request import GpuOptions, Path, Shape, Source
from ._tensor import Tensor, is_array, tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["predict"]

_OLDEST_TARGET = (7, 5)  # of NVVM 13


def predict(
    kernel: Any,
    grid: Shape,
    block: Shape,
    args: Sequence[Any],
    *,
    shared: int = 0,
    gpu: Path = "h100",
    compute: bool = False,
    **options: Unpack[GpuOptions],
) -> Launch:
    """The report of `kernel[grid, block, 0, shared](*args)`, where `kernel` is from `numba.cuda.jit`.

    With `compute`, the arrays also get the kernel's results.
    """
    device = SimulatedGpu(gpu, **options)
    function = getattr(kernel, "py_func", kernel)
    names = list(inspect.signature(function).parameters)
    if len(names) != len(args):
        raise InputError(
            f"{function.__name__} takes {len(names)} arguments, but is given {len(args)}; give one for each"
        )
    ptx = _compiled(kernel, tuple(typeof(_example_of(value)) for value in args), max(device.capability, _OLDEST_TARGET))
    arguments = Arguments()
    texts = [text for name, value in zip(names, args) for text in _parameters(name, value, arguments)]
    launch = {"grid": grid, "block": block, "shared": shared, "args": texts}
    call = Call(device, Source(ptx, f"{function.__name__}.ptx"), arguments, launch)
    report = device.predict(call.timing())
    if compute:
        call.compute()
    return report


@lru_cache
def _compiled(kernel: Any, signature: tuple[Any, ...], capability: tuple[int, int]) -> str:
    given = getattr(kernel, "targetoptions", {})
    options = {name: given[name] for name in ("fastmath", "opt", "launch_bounds") if given.get(name) is not None}
    if not cuda.cudadrv.nvvm.is_available():
        raise MissingError("Numba finds no NVVM, which it compiles with; pip install 'numba-cuda[cu13]'")
    return cuda.compile_ptx(getattr(kernel, "py_func", kernel), signature, cc=capability, lineinfo=True, **options)[0]


def _example_of(value: Any) -> Any:
    """A value of the same Numba type. It is never read."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_example_of, value))
    if not is_array(value) or isinstance(value, numpy.ndarray):
        return value
    view = tensor(value)
    return numpy.lib.stride_tricks.as_strided(numpy.empty(1, view.dtype.name), view.shape, view.strides)


def _parameters(name: str, value: Any, arguments: Arguments) -> Iterator[str]:
    if isinstance(value, tuple):
        for number, field in enumerate(value):
            yield from _parameters(f"{name}_{number}", field, arguments)
    elif is_array(value):
        yield from _array_fields(name, tensor(value), arguments)
    elif numpy.iscomplexobj(value):
        yield from (raw_argument(numpy.asarray(part).tobytes()) for part in (value.real, value.imag))
    elif numpy.asarray(value).dtype.kind in "biufmM":
        yield raw_argument(numpy.asarray(value).tobytes())
    else:
        raise InputError(f"'{name}' is a {type(value).__name__}; pass arrays, numbers or tuples of them")


def _array_fields(name: str, view: Tensor, arguments: Arguments) -> list[str]:
    head = ["0", "0", str(view.numel()), str(view.dtype.itemsize)]  # the first two point at the host's objects
    return [*head, arguments.pointer(view, name), *map(str, (*view.shape, *view.strides))]
