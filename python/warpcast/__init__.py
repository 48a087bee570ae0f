"""Predicts what a CUDA kernel costs on an NVIDIA GPU, and why, without a GPU.

The adapters are imported by name: `warpcast.triton`, `warpcast.kernel_tuner` and `warpcast.numba`.
"""

from . import _core
from ._commands import explain, gpus, measure, predict, validate
from ._errors import Error, InputError, MissingError
from ._progress import Progress
from ._request import Source
from ._results import (
    Explanation,
    Finding,
    Measurement,
    Model,
    Prediction,
    Record,
    Report,
    Site,
    Table,
    Validation,
)
from ._sweep import sweep
from ._tensor import Tensor, empty, tensor

__version__: str = _core.version
__all__ = [
    "Error",
    "Explanation",
    "Finding",
    "InputError",
    "Measurement",
    "MissingError",
    "Model",
    "Prediction",
    "Progress",
    "Record",
    "Report",
    "Site",
    "Source",
    "Table",
    "Tensor",
    "Validation",
    "empty",
    "explain",
    "gpus",
    "measure",
    "predict",
    "sweep",
    "tensor",
    "validate",
]
