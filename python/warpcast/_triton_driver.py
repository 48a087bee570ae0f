"""A simulated GPU, as one of Triton's drivers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import driver
from triton.runtime.errors import OutOfResources, PTXASError

from . import _core
from ._device import Call, Launch, SimulatedGpu, does_not_fit
from ._errors import InputError
from ._patch import replaced
from ._triton_launch import CompiledCode

# What Triton's pair of events adds to a kernel's own time: on an H100 it gives 3.4 µs for an empty one, which takes 2.3.
EVENT_COST_US = 1.1
SKIPPED_BY_TRITON = OutOfResources, CompileTimeAssertionFailure, PTXASError


class _Launcher:
    """Triton keeps it with the compiled kernel, which may outlast a device."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._code = CompiledCode(source, metadata)

    def __call__(self, x: int, y: int, z: int, _stream: int, _function: Any, _packed: Any, *rest: Any) -> None:
        description, enter_hook, exit_hook, *values = rest
        if not isinstance(driver._active, Driver):
            raise InputError("this kernel was loaded on a simulated GPU; launch it within warpcast.triton.device()")
        if enter_hook is not None:
            enter_hook(description)
        if x * y * z != 0:
            driver.active.launch(self._code.call(driver.active.gpu, (x, y, z), values))
        if exit_hook is not None:
            exit_hook(description)


class _Event:
    def __init__(self, enable_timing: bool = False) -> None:
        self._at_us = math.nan

    def record(self, stream: object = None) -> None:
        self._at_us = driver.active.clock_us

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, end: _Event) -> float:
        return (end._at_us - self._at_us + EVENT_COST_US) / 1000


def _benchmark(kernel_call: Callable[[], object], *, quantiles: Sequence[float], **options: Any) -> Sequence[float]:
    """An autotuner keeps this for good, so it may be called once another driver is active."""
    if not isinstance(driver.active, Driver):
        return driver.active.get_benchmarker()(kernel_call, quantiles=quantiles, **options)
    return [(driver.active.trial_us(kernel_call) + EVENT_COST_US) / 1000] * len(quantiles)


class Driver(DriverBase):
    """Also serves as its own `utils`, and as the part of `torch.cuda` that `triton.testing.do_bench` uses."""

    launcher_cls = _Launcher
    Event = _Event

    def __init__(self, gpu: SimulatedGpu, launches: list[Launch], compute: bool) -> None:
        self.gpu, self.utils = gpu, self
        self.launch: Callable[[Call], None] = self._launch
        self.clock_us = 0.0
        self._launches, self._compute = launches, compute

    def _launch(self, call: Call) -> None:
        self._launches.append(self._timed(call))
        if self._compute:
            call.compute()

    def _timed(self, call: Call) -> Launch:
        try:
            launch = self.gpu.predict(call.timing())
        except InputError as error:
            if does_not_fit(error):
                raise _Refused(str(error)) from None
            raise
        self.clock_us += launch.time_us
        return launch

    def trial_us(self, kernel_call: Callable[[], object]) -> float:
        """Its launches are neither computed nor listed."""
        launches: list[Launch] = []
        with replaced(self, "launch", lambda call: launches.append(self._timed(call))):
            kernel_call()
        return sum(launch.time_us for launch in launches)

    def prepare(self, trials: Sequence[Callable[[], object]]) -> None:
        """Compiles one while the others are predicted, so that their times are known when they are tried."""
        with (
            self.gpu.predicting_ahead(len(trials)) as start,
            replaced(self, "launch", start),
        ):
            for trial in trials:
                with suppress(InputError, *SKIPPED_BY_TRITON):
                    trial()

    @classmethod
    def is_active(cls) -> bool:
        return isinstance(driver._active, cls)

    def map_python_to_cpp_type(self, ty: str) -> str:
        return ty_to_cpp(ty)

    def get_current_target(self) -> GPUTarget:
        major, minor = self.gpu.capability
        return GPUTarget("cuda", 10 * major + minor, 32)

    def get_current_device(self) -> str:
        """Triton keeps kernels and limits under this key."""
        return f"warpcast {self.gpu.model.compute_capability} {self.gpu.model.hash}"

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return self.gpu.capability

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_benchmarker(self) -> Callable[..., Sequence[float]]:
        return _benchmark

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        values = self.gpu.values
        return {
            "max_shared_mem": values["shared.max_per_block"],
            "max_num_regs": values["sm.registers"],
            "multiprocessor_count": values["sm.count"],
            "warpSize": 32,
            "sm_clock_rate": 1000 * values["sm.clock_mhz"],
        }

    def load_binary(self, name: str, cubin: bytes, shared: int, device: object) -> tuple[str, str, int, int, int]:
        registers, stack_bytes = _core.kernel_resources(cubin, name)
        return name, name, registers, stack_bytes // 4, self.gpu.values["sm.max_threads_per_block"]

    def get_device_interface(self) -> Driver:
        return self

    def synchronize(self, device: object = None) -> None:
        pass

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: None) -> None:
        """`do_bench` repeats until its time is up, and counts this in. One repeat is enough here."""
        self.clock_us += 1e6


class _Refused(OutOfResources):
    """The autotuner skips it, as it does Triton's own."""

    def __init__(self, message: str) -> None:
        self.message = message

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return _Refused, (self.message,)
