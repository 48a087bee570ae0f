"""Runs unchanged Triton code on a simulated GPU, or shortens its search on a real one."""

from __future__ import annotations

import inspect
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.driver import ty_to_cpp
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError
from triton.runtime.jit import JITFunction

from . import _core
from ._device import Launch, SimulatedGpu, does_not_fit
from ._errors import InputError
from ._patch import replaced
from ._request import GpuOptions, Path
from ._tensor import is_numpy_array, tensor
from ._triton_launch import CompiledCode

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Device", "Launch", "device", "prune"]

_OLDEST, _NEWEST = (8, 0), (9, 0)
_SKIPPED_BY_TRITON = OutOfResources, CompileTimeAssertionFailure, PTXASError
_Self = TypeVar("_Self", bound="Device")


def device(gpu: Path = "h100", *, compute: bool = True, **options: Unpack[GpuOptions]) -> Device:
    """Within its `with`, Triton compiles for this model, and each launch is predicted instead of run.

    Where a kernel writes to tensors that hold data it also computes its results, unless `compute` is False.
    The cache is "dirty" by default, as Triton's timer leaves it.
    """
    options.setdefault("cache", "dirty")
    return Device(SimulatedGpu(gpu, **options), compute)


class Device:
    """What `device` gives. `launches` has the report of each launch, but for the autotuner's trials."""

    def __init__(self, gpu: SimulatedGpu, compute: bool) -> None:
        if not _OLDEST <= gpu.capability <= _NEWEST:
            raise InputError(
                f"{gpu.model.name} has compute capability {gpu.model.compute_capability}, and Triton's code is "
                "simulated from 8.0 to 9.0; choose a GPU such as a100, rtx4090 or h100"
            )
        self.name = gpu.model.name
        self.launches: list[Launch] = []
        self._driver = _Driver(gpu, self.launches, compute)
        self._choices: dict[Autotuner, dict[Any, Any]] = {}
        self._entered: list[ExitStack] = []

    @property
    def time_us(self) -> float:
        """Of all the launches together."""
        return sum(launch.time_us for launch in self.launches)

    def __enter__(self: _Self) -> _Self:  # noqa: PYI019 - Python 3.10 has no Self
        stack = ExitStack()
        # Without a GPU, Triton's own functions can neither tell the active driver nor go back to none.
        stack.enter_context(replaced(driver, "_active", self._driver))
        stack.enter_context(replaced(JITFunction, "run", _taking_numpy(JITFunction.run)))
        stack.enter_context(
            replaced(Autotuner, "run", _taking_numpy(self._tuning_apart(inspect.unwrap(Autotuner.run))))
        )
        self._entered.append(stack)
        return self

    def __exit__(self, *error: object) -> None:
        self._entered.pop().close()

    def _tuning_apart(self, run: Callable[..., Any]) -> Callable[..., Any]:
        """A choice that was made for this model must not be taken for another's, nor be stored as a real GPU's."""

        def run_apart(tuner: Autotuner, /, *args: Any, **kwargs: Any) -> Any:
            with replaced(tuner, "cache", self._choices.setdefault(tuner, {})), replaced(tuner, "cache_results", False):
                return run(tuner, *args, **kwargs)

        run_apart.__wrapped__ = run  # type: ignore[attr-defined]
        return run_apart


def _taking_numpy(run: Callable[..., Any]) -> Callable[..., Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(converted, value))
        return tensor(value) if is_numpy_array(value) else value

    def run_converted(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        return run(kernel, *converted(args), **{name: converted(value) for name, value in kwargs.items()})

    run_converted.__wrapped__ = run  # type: ignore[attr-defined]
    return run_converted


class _Launcher:
    """Triton keeps it with the compiled kernel, which may outlast a device."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._code = CompiledCode(source, metadata)

    def __call__(self, x: int, y: int, z: int, _stream: int, _function: Any, _packed: Any, *rest: Any) -> None:
        description, enter_hook, exit_hook, *values = rest
        if not isinstance(driver._active, _Driver):
            raise InputError("this kernel was loaded on a simulated GPU; launch it within warpcast.triton.device()")
        if enter_hook is not None:
            enter_hook(description)
        if x * y * z != 0:
            driver.active.launch(self._code, (x, y, z), values)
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
        return (end._at_us - self._at_us) / 1000


def _benchmark(kernel_call: Callable[[], object], *, quantiles: Sequence[float], **options: Any) -> Sequence[float]:
    """An autotuner keeps this for good, so it may be called once another driver is active."""
    if not isinstance(driver.active, _Driver):
        return driver.active.get_benchmarker()(kernel_call, quantiles=quantiles, **options)
    return [driver.active.trial_us(kernel_call) / 1000] * len(quantiles)


class _Driver(DriverBase):
    """Also serves as its own `utils`, and as the part of `torch.cuda` that `triton.testing.do_bench` uses."""

    launcher_cls = _Launcher
    Event = _Event

    def __init__(self, gpu: SimulatedGpu, launches: list[Launch], compute: bool) -> None:
        self.gpu, self.utils = gpu, self
        self.clock_us = 0.0
        self._launches, self._compute = launches, compute

    def launch(self, code: CompiledCode, grid: Sequence[int], values: Sequence[Any]) -> None:
        call = code.call(self.gpu, grid, values)
        try:
            launch = self.gpu.predict(call.timing())
        except InputError as error:
            if does_not_fit(error):
                raise _Refused(str(error)) from None
            raise
        self._launches.append(launch)
        self.clock_us += launch.time_us
        if self._compute:
            call.compute()

    def trial_us(self, kernel_call: Callable[[], object]) -> float:
        launches: list[Launch] = []
        with replaced(self, "_launches", launches), replaced(self, "_compute", False):
            kernel_call()
        return sum(launch.time_us for launch in launches)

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

    def get_device_interface(self) -> _Driver:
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


def prune(top_k: float = 3, *, gpu: Path | None = None, **options: Unpack[GpuOptions]) -> dict[str, Any]:
    """For `triton.autotune(prune_configs_by=)`: only the configurations that are predicted fastest are timed.

    `top_k` is their number, or as a float their share. The model is that of the GPU in use, unless `gpu` names one.
    A configuration that cannot be predicted is timed too, with a warning.
    """
    options.setdefault("cache", "dirty")
    if not (0 < top_k <= 1 if isinstance(top_k, float) else top_k >= 1):
        raise InputError(f"top_k is {top_k}; give a count from 1, or a share above 0 and up to 1.0")

    def keep_best(configs: list[Any], named_args: Mapping[str, Any], /, **kwargs: Any) -> list[Any]:
        count = math.ceil(top_k * len(configs)) if isinstance(top_k, float) else top_k
        # Kernels are warmed up with stand-ins for their arguments.
        if len(configs) <= count or kwargs.get("warmup", True):
            return configs
        return _best(_calling_tuner(), configs, count, named_args, kwargs, _gpu_in_use(gpu, options))

    return {"early_config_prune": keep_best}


def _calling_tuner() -> Autotuner:
    """Triton does not tell a pruner which kernel it prunes for."""
    frame = inspect.currentframe()
    while frame is not None:
        if isinstance(tuner := frame.f_locals.get("self"), Autotuner):
            return tuner
        frame = frame.f_back
    raise InputError("only Triton's autotuner can call this; pass prune() as its prune_configs_by")


def _gpu_in_use(name: Path | None, options: GpuOptions) -> SimulatedGpu:
    active = driver.active
    if name is None and isinstance(active, _Driver):
        return active.gpu
    if name is None:
        card = active.get_device_interface().get_device_properties(active.get_current_device())
        name = _core.model_of_card(card.name, card.major, card.minor)
    return SimulatedGpu(name, **options)


def _best(
    tuner: Autotuner,
    configs: list[Any],
    count: int,
    named_args: Mapping[str, Any],
    kwargs: Mapping[str, Any],
    gpu: SimulatedGpu,
) -> list[Any]:
    def trial(config: Any) -> None:
        if config.pre_hook:
            config.pre_hook({**named_args, **kwargs, **config.all_kwargs()})
        tuner.fn.run(*named_args.values(), **kwargs, **config.all_kwargs())

    times: dict[int, float] = {}
    unknown: dict[int, InputError] = {}
    for number, config in enumerate(configs):
        try:
            with Device(gpu, compute=False) as simulated:
                trial(config)
            times[number] = simulated.time_us
        except _SKIPPED_BY_TRITON:
            pass
        except InputError as error:
            unknown[number] = error
    if unknown:
        reason = next(iter(unknown.values()))
        warnings.warn(f"{len(unknown)} configurations cannot be predicted, so they are timed: {reason}", stacklevel=2)
    return [configs[number] for number in [*sorted(times, key=times.__getitem__)[:count], *unknown]] or configs
