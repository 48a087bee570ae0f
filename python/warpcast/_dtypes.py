"""The types of tensors' elements, under PyTorch's names."""

import sys
from dataclasses import dataclass
from typing import Any

from ._errors import InputError


@dataclass(frozen=True, eq=False)
class DType:
    """Equal to its name, and to NumPy's and PyTorch's type of that name."""

    name: str
    element: str  # in a launch file
    itemsize: int

    @property
    def is_floating_point(self) -> bool:
        return "float" in self.name

    def __repr__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        return self.name == _name_of(other)


_EIGHT_BIT_FLOATS = ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"]
_TYPES = [
    *(DType(f"int{bits}", f"i{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(DType(f"uint{bits}", f"u{bits}", bits // 8) for bits in (8, 16, 32, 64)),
    *(DType(f"float{bits}", f"f{bits}", bits // 8) for bits in (16, 32, 64)),
    *(DType(f"float8_{form}", "u8", 1) for form in _EIGHT_BIT_FLOATS),
    DType("bfloat16", "bf16", 2),
    DType("bool", "u8", 1),
    DType("complex64", "f32x2", 8),
    DType("complex128", "f64x2", 16),
]
_BY_NAME = {one.name: one for one in _TYPES}
# A launch file's names, and Triton's.
_OTHER_NAMES = {one.element: one.name for one in reversed(_TYPES)} | {
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
    "fp8e4nv": "float8_e4m3fn",
    "fp8e5": "float8_e5m2",
    "int1": "bool",
    "bool_": "bool",
    "half": "float16",
    "double": "float64",
}


def _name_of(given: object) -> str:
    if isinstance(given, type) and "numpy" in sys.modules and issubclass(given, sys.modules["numpy"].generic):
        given = sys.modules["numpy"].dtype(given)
    name = str(given).removeprefix("torch.")
    return _OTHER_NAMES.get(name, name)


def dtype_of(given: Any) -> DType:
    if getattr(given, "names", None) and not given.hasobject:  # NumPy's structs
        return DType(str(given), "u8", given.itemsize)
    if (name := _name_of(given)) not in _BY_NAME:
        raise InputError(f"'{name}' is no type that a GPU holds; use one of {', '.join(_BY_NAME)}")
    return _BY_NAME[name]
