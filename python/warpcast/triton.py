"""Runs unchanged Triton code on a simulated GPU, or shortens its search on a real one."""

from __future__ import annotations

import inspect
import math
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from triton.runtime import driver
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from . import _core
from ._device import Launch, SimulatedGpu
from ._errors import InputError
from ._patch import replaced
from ._request import GpuOptions, Path
from ._tensor import is_numpy_array, tensor
from ._triton_driver import SKIPPED_BY_TRITON, Driver

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Device", "Launch", "device", "prune"]

_OLDEST, _NEWEST = (8, 0), (9, 0)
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
        self._driver = Driver(gpu, self.launches, compute)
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
            with (
                replaced(tuner, "cache", self._choices.setdefault(tuner, {})),
                replaced(tuner, "cache_results", False),
                replaced(tuner, "prune_configs", partial(self._prepared, tuner, tuner.prune_configs)),
            ):
                return run(tuner, *args, **kwargs)

        run_apart.__wrapped__ = run  # type: ignore[attr-defined]
        return run_apart

    def _prepared(self, tuner: Autotuner, choose: Callable[..., list[Any]], kwargs: Mapping[str, Any]) -> list[Any]:
        configs = choose(kwargs)
        self._driver.prepare(_trials(tuner, configs, kwargs))
        return configs


def _taking_numpy(run: Callable[..., Any]) -> Callable[..., Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(converted, value))
        return tensor(value) if is_numpy_array(value) else value

    def run_converted(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        return run(kernel, *converted(args), **{name: converted(value) for name, value in kwargs.items()})

    run_converted.__wrapped__ = run  # type: ignore[attr-defined]
    return run_converted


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
        simulated = _gpu_in_use(gpu, options)
        if not _OLDEST <= simulated.capability <= _NEWEST:
            warnings.warn(
                f"Triton's code for {simulated.model.name} is not simulated, so all of it is timed", stacklevel=2
            )
            return configs
        kept = _best(_trials(_calling_tuner(), configs, kwargs), count, simulated)
        return [configs[number] for number in kept] or configs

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
    if name is None and isinstance(active, Driver):
        return active.gpu
    if name is None:
        card = active.get_device_interface().get_device_properties(active.get_current_device())
        name = _core.model_of_card(card.name, card.major, card.minor)
    return SimulatedGpu(name, **options)


def _trials(tuner: Autotuner, configs: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Callable[[], None]]:
    """Each launches one configuration between its hooks, as the autotuner does to time it."""

    def trial(config: Any) -> None:
        options = {**kwargs, **config.all_kwargs()}
        everything = {**tuner.nargs, **options}
        if config.pre_hook:
            config.pre_hook(everything)
        tuner.pre_hook(everything)
        try:
            tuner.fn.run(*tuner.nargs.values(), **options)
        finally:
            tuner.post_hook(everything, exception=sys.exc_info()[1])

    return [partial(trial, config) for config in configs]


def _best(trials: Sequence[Callable[[], None]], count: int, gpu: SimulatedGpu) -> list[int]:
    times: dict[int, float] = {}
    unknown: dict[int, InputError] = {}
    with Device(gpu, compute=False):
        driver.active.prepare(trials)
        for number, trial in enumerate(trials):
            try:
                times[number] = driver.active.trial_us(trial)
            except SKIPPED_BY_TRITON:
                pass
            except InputError as error:
                unknown[number] = error
    if unknown:
        reason = next(iter(unknown.values()))
        warnings.warn(f"{len(unknown)} configurations cannot be predicted, so they are timed: {reason}", stacklevel=2)
    return [*sorted(times, key=times.__getitem__)[:count], *unknown]
