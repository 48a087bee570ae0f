"""`sweep`, in this process or spread over an executor's."""

from __future__ import annotations

import csv
import io
import json
import os
import pathlib
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import _core, _worker
from ._errors import InputError
from ._progress import Watcher
from ._request import Hardware, Options, Path, Request, Source, SweepPlan, items_of, request_of, word_of, words_of
from ._results import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_SHARDS = 256  # each lists every point, and is sent the arrays
_TEXT_ENDINGS = {".toml", ".cu", ".cuh", ".ptx", ".sketch"}


def sweep(
    source: Path | Source,
    axes: Mapping[str, object] | None = None,
    *,
    points: Path | Iterable[Mapping[str, object]] | None = None,
    where: str | Iterable[str] = (),
    counters: str | Iterable[str] = (),
    resume: Path | None = None,
    executor: Executor | None = None,
    shards: int | None = None,
    measure: bool = False,
    device: int = 0,
    samples: int = 9,
    timeout: float = 30,
    **options: Unpack[Options],
) -> Table:
    """Predicts every combination of the axes' values, and ranks them. A point that fails is a row with its reason.

    An axis's values are a list, or text as after --axis. `points` lists points instead: a CSV file, or a dict for
    each. `executor` is any of `concurrent.futures`, or a Dask client; it is given `shards` tasks, by default one a
    point up to 256. `measure` also times each point on the GPU in this machine.
    """
    request = request_of([source], options)
    plan = SweepPlan(
        axes=tuple(
            (name, values if isinstance(values, str) else words_of(values)) for name, values in items_of(axes or {})
        ),
        points=None if points is None else _listed(points),
        where=words_of(where),
        counters=words_of(counters),
        resume=None if resume is None else os.path.abspath(resume),
    )
    if measure and executor is not None:
        raise InputError("measuring needs the GPU to itself; leave out executor or measure")
    with Watcher(options.get("progress", True)) as watcher:
        if measure:
            return Table(_worker.call("sweep", request, watcher, plan, Hardware(device, samples, timeout, False)))
        if executor is None:
            return Table(_core.sweep(request, watcher, plan, None))
        return _spread(request, plan, executor, shards, watcher)


def _listed(points: Path | Iterable[Mapping[str, object]]) -> Source:
    if isinstance(points, (str, os.PathLike)):
        return Source(_core.read_text(points), os.fspath(points))
    rows = [{name: word_of(value) for name, value in point.items()} for point in points]
    if not rows or any(row.keys() != rows[0].keys() for row in rows):
        raise InputError("the points are none, or differ in their axes; give each a value for the same names")
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return Source(text.getvalue(), "points")


def _sendable(request: Request, here: str) -> Request:
    """For a worker that stands in another folder. The input's text goes along; the files that it names do not."""

    def whole_paths(names: tuple[str, ...], exists: Callable[[str], bool]) -> tuple[str, ...]:
        return tuple(os.path.join(here, name) if exists(name) else name for name in names)

    (source,) = request.sources
    if isinstance(source, str):
        path = os.path.join(here, source)
        source = Source(_core.read_text(path), path) if pathlib.Path(path).suffix.lower() in _TEXT_ENDINGS else path
    return replace(
        request,
        sources=(source,),
        gpu=whole_paths(request.gpu, os.path.isfile),
        include_dirs=whole_paths(request.include_dirs, os.path.isdir),
        include=whole_paths(request.include, os.path.isfile),
    )


def _run_shard(request: Request, plan: SweepPlan) -> str:
    return _core.sweep(request, Watcher(False), plan, None)


def _spread(request: Request, plan: SweepPlan, executor: Any, shards: int | None, watcher: Watcher) -> Table:
    if shards is not None and shards < 1:
        raise InputError(f"there are {shards} shards; give at least 1")
    total = _core.count_points(request, watcher, plan)
    count = min(total, shards or _MOST_SHARDS)
    here = os.path.join(os.getcwd(), ".", "")  # the dot tells the paths that we make whole from the user's own
    sent = replace(_sendable(request, here), threads=request.threads or 1)
    plans = [
        replace(plan, shard=shard, shards=count, resume=plan.resume and f"{plan.resume}.{shard}-of-{count}")
        for shard in range(1, count + 1)
    ]
    pool: Executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    futures = [pool.submit(_run_shard, sent, one) for one in plans]
    try:
        waiting, done = set(futures), 0
        while waiting:
            finished, waiting = wait(waiting, 0.2, FIRST_COMPLETED)
            for future in finished:
                future.result()
                done += len(range(futures.index(future), total, count))
            watcher("progress", "sweeping", done / total, done, total, "")
    finally:
        for future in futures:
            future.cancel()
    parts = "".join(future.result() for future in futures).replace(json.dumps(here, ensure_ascii=False)[1:-1], "")
    return Table(_core.render_sweep(parts, "json"))
