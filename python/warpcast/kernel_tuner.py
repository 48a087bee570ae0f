"""A back end for Kernel Tuner, whose times are predictions."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy
from kernel_tuner import core
from kernel_tuner.backends import cupy, nvcuda, pycuda
from kernel_tuner.backends.backend import GPUBackend
from kernel_tuner.observers.observer import BenchmarkObserver

from . import _core
from ._arguments import Arguments
from ._device import Call, Launch, SimulatedGpu, does_not_fit
from ._errors import InputError
from ._patch import replaced
from ._request import GpuOptions, Path, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Backend", "device"]


@contextmanager
def device(gpu: Path = "h100", **options: Unpack[GpuOptions]) -> Iterator[list[Launch]]:
    """Within its `with`, `tune_kernel` and `run_kernel` put CUDA kernels on this model.

    It gives a list, which gets the report of each configuration that is timed. The cache is warm by default, because
    Kernel Tuner repeats a launch without flushing it.
    """
    options.setdefault("cache", "warm")
    launches: list[Launch] = []
    backend = type("Backend", (Backend,), {"gpu": SimulatedGpu(gpu, **options), "launches": launches})
    with ExitStack() as stack:
        stack.enter_context(replaced(core, "_select_default_cuda_backend", lambda: backend))
        for module, name in (nvcuda, "CudaFunctions"), (cupy, "CupyFunctions"), (pycuda, "PyCudaFunctions"):
            stack.enter_context(replaced(module, name, backend))
        yield launches


class _Stopwatch(BenchmarkObserver):
    def __init__(self) -> None:
        self._times_ms: list[float] = []

    def after_finish(self) -> None:
        self._times_ms.append(self.dev.elapsed_us / 1000)

    def get_results(self) -> dict[str, Any]:
        times, self._times_ms = self._times_ms, []
        return {"time": statistics.fmean(times), "times": times}


class Backend(GPUBackend):
    """Its device memory is NumPy arrays. A launch between two events is timed; any other computes its results."""

    gpu: SimulatedGpu
    launches: list[Launch]

    def __init__(
        self,
        device: int = 0,
        iterations: int = 7,
        compiler_options: Sequence[str] | None = None,
        observers: Sequence[Any] | None = None,
    ) -> None:
        # Kernel Tuner refuses a cache file of another device, so predictions never mix with measurements.
        self.name = f"{self.gpu.model.description} (warpcast {self.gpu.model.hash})"
        self.max_threads = self.gpu.values["sm.max_threads_per_block"]
        self.units = {"time": "ms"}
        self.compiler_options = list(compiler_options or [])
        self.env = {
            "device_name": self.name,
            "compute_capability": "".join(map(str, self.gpu.capability)),
            "warpcast_version": _core.version,
            "iterations": iterations,
            "compiler_options": self.compiler_options,
        }
        self.observers = [*(observers or []), _Stopwatch()]
        for observer in self.observers:
            observer.register_device(self)
        self.elapsed_us = 0.0
        self._timing = False
        self._shared_bytes = 0
        self._symbols: Mapping[str, Any] = {}

    def ready_argument_list(self, arguments: Sequence[Any]) -> list[Any]:
        return [one.copy(order="K") if isinstance(one, numpy.ndarray) else one for one in arguments]

    def compile(self, kernel_instance: Any) -> tuple[Source, str]:
        """The source is compiled at its first launch."""
        name = kernel_instance.name
        return Source(kernel_instance.kernel_string, name.partition("<")[0].rpartition(":")[2] + ".cu"), name

    def run_kernel(
        self, func: tuple[Source, str], gpu_args: Sequence[Any], threads: Any, grid: Any, stream: object = None
    ) -> None:
        source, name = func
        timing, self._timing = self._timing, False  # no event follows a launch that fails
        launch = {"kernel": name, "grid": grid, "block": threads, "shared": self._shared_bytes, "args": gpu_args}
        try:
            options = {**launch, "symbols": self._symbols, "nvcc_flags": self.compiler_options}
            call = Call(self.gpu, source, Arguments(), options)
            predicted = self.gpu.predict(call.timing())
        except InputError as error:
            if does_not_fit(error):  # Kernel Tuner skips a configuration on these words
                raise InputError(f"too many resources requested for launch: {error}") from None
            raise
        if not timing:
            return call.compute()
        self._timing = True
        self.elapsed_us += predicted.time_us
        if not self.launches or self.launches[-1] is not predicted:
            self.launches.append(predicted)

    def start_event(self) -> None:
        self._timing, self.elapsed_us = True, 0.0

    def stop_event(self) -> None:
        self._timing = False

    def kernel_finished(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def memset(self, allocation: Any, value: int, size: int) -> None:
        allocation.ravel(order="K").view(numpy.uint8)[:size] = value

    def memcpy_dtoh(self, dest: Any, src: Any) -> None:
        if isinstance(dest, numpy.ndarray):
            numpy.copyto(dest, src)

    memcpy_htod = memcpy_dtoh

    def copy_constant_memory_args(self, cmem_args: Mapping[str, Any]) -> None:
        self._symbols = dict(cmem_args)

    def copy_shared_memory_args(self, smem_args: Mapping[str, Any]) -> None:
        self._shared_bytes = smem_args["size"]

    def copy_texture_memory_args(self, texmem_args: Mapping[str, Any]) -> None:
        raise InputError("texture references ended with CUDA 11; pass a texture object to warpcast.sweep instead")
