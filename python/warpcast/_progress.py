"""Passes on what the library says while it works: progress, warnings and notices."""

import logging
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple


class Progress(NamedTuple):
    activity: str  # such as "predicting"; one call may go through several
    fraction: float  # of this activity, 0 to 1
    done: int  # cases or points; this and the next are 0 where it counts none
    total: int
    detail: str  # the case at hand

    def __str__(self) -> str:
        count = f"{self.done:,} of {self.total:,}" if self.total else ""
        return "  ".join(part for part in (f"{self.activity} {self.fraction:.0%}", count, self.detail) if part)


ProgressOption = bool | Callable[[Progress], object]


class Watcher:
    """The library calls it, on the caller's thread. Leaving its `with` clears the line of progress."""

    def __init__(self, progress: ProgressOption) -> None:
        self._progress = progress
        self._redraws = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._next = time.monotonic() + (0.5 if self._redraws else 3)
        self._width = 0

    def __enter__(self) -> "Watcher":  # noqa: PYI034 - Python 3.10 has no Self
        return self

    def __exit__(self, *error: object) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)

    def __call__(self, kind: str, *fields: Any) -> None:
        if kind == "warning":
            warnings.warn(fields[0], RuntimeWarning, stacklevel=3)
        elif kind == "notice":
            logging.getLogger("warpcast").info("%s", fields[0])
        elif callable(self._progress):
            self._progress(Progress(*fields))
        elif self._progress and sys.stderr is not None and time.monotonic() >= self._next:
            self._draw(str(Progress(*fields)))

    def _draw(self, line: str) -> None:
        self._next = time.monotonic() + (0.2 if self._redraws else 5)
        if not self._redraws:
            print(line, file=sys.stderr, flush=True)
            return
        line = line[: shutil.get_terminal_size().columns - 1].ljust(self._width)
        self._width = len(line)
        print("\r" + line, end="", file=sys.stderr, flush=True)
