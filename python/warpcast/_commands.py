"""The commands, but for `sweep`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, overload

from . import _core, _worker
from ._errors import InputError
from ._progress import Watcher
from ._request import Hardware, Options, Path, Source, assignments_of, request_of, words_of
from ._results import Explanation, Measurement, Model, Report, Validation, parse

if TYPE_CHECKING:
    from typing_extensions import Unpack


def predict(
    source: Path | Source, *, findings: bool = True, details: bool = False, **options: Unpack[Options]
) -> Report:
    """How long a kernel takes, what limits it and which lines cost most. It changes none of its arguments.

    `findings=False` saves the further simulations behind their gains. `details` also sorts the caches' misses and
    draws a warp at the costliest sites, for the HTML. A case that fails is a result with its reason; if all fail, the
    first reason is raised.
    """
    with Watcher(options.get("progress", True)) as watcher:
        return Report(*_core.predict(request_of([source], options), watcher, bool(findings), bool(details)))


def explain(
    source: Path | Source,
    *,
    site: int | str | Iterable[int | str] = (),
    launch: int = 0,
    in_block: int = 0,
    warp: int | None = None,
    turn: int = 0,
    **options: Unpack[Options],
) -> Explanation:
    """One warp, lane by lane. A site is a number, a FILE:LINE, an array's name or "all"."""
    if min(launch, in_block, warp or 0, turn) < 0:
        raise InputError("launch, in_block, warp or turn is negative; count them from 0")
    request = request_of([source], options)
    with Watcher(options.get("progress", True)) as watcher:
        return Explanation(*_core.explain(request, watcher, words_of(site), launch, in_block, warp, turn))


def measure(
    *sources: Path | Source,
    device: int = 0,
    samples: int = 9,
    timeout: float = 30,
    counters: bool = True,
    **options: Unpack[Options],
) -> Measurement:
    """Times each case on the GPU in this machine, cold and warm, and reads its counters."""
    hardware = Hardware(device, samples, timeout, counters)
    with Watcher(options.get("progress", True)) as watcher:
        measurement = Measurement(*_worker.call("measure", request_of(sources, options), watcher, hardware))
        for note in measurement.notes:
            watcher("warning", note)
    return measurement


def validate(
    *sources: Path | Source,
    measured: Path | Measurement | None = None,
    min_time_us: float = 0,
    outputs: bool = True,
    device: int = 0,
    samples: int = 9,
    timeout: float = 30,
    counters: bool = True,
    **options: Unpack[Options],
) -> Validation:
    """Sets predictions beside measurements.

    Without `measured` it first measures on the GPU in this machine, and with `outputs` it also checks that the
    simulated kernel computes what the real one does.
    """
    request = request_of(sources, options)
    with Watcher(options.get("progress", True)) as watcher:
        if measured is None:
            hardware = Hardware(device, samples, timeout, counters)
            return Validation(*_worker.call("validate_live", request, watcher, hardware, bool(outputs), min_time_us))
        if isinstance(measured, Measurement):
            return Validation(*_core.validate(request, watcher, "the measurement", measured.to_json(), min_time_us))
        return Validation(*_core.validate(request, watcher, os.fspath(measured), None, min_time_us))


@overload
def gpus() -> list[Model]: ...
@overload
def gpus(name: Path, *, overrides: Mapping[str, object] | None = None) -> Model: ...
def gpus(name: Path | None = None, *, overrides: Mapping[str, object] | None = None) -> list[Model] | Model:
    """The built-in models. With a name or a file, that one, with each value and its origin under ["values"]."""
    text = _core.models(words_of("all" if name is None else name), assignments_of(overrides or {}), name is not None)
    models: list[Model] = parse(text, gpus=Model).gpus
    return models if name is None else models[0]
