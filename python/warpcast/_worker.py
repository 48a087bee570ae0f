"""Measures in a newly started interpreter. A fork would not do: it cannot use a GPU once its parent has, as PyTorch does."""

import os
import pickle
import signal
import subprocess
import sys
from typing import Any

from . import _core
from ._errors import Error, MissingError
from ._progress import Watcher
from ._request import Request


def call(function: str, request: Request, watcher: Watcher, *arguments: object) -> Any:
    """Calls that function of `_core` there, and passes on what it says, returns or raises."""
    task = pickle.dumps((function, request, arguments))
    reading, writing = os.pipe()  # a kernel's printf may write to standard output
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as w; w.serve({writing})",
    ]
    with open(reading, "rb") as replies:
        with open(writing, "wb"):
            worker = subprocess.Popen([*command, *map(str, sys.path)], stdin=subprocess.PIPE, pass_fds=[writing])
        with worker:
            assert worker.stdin is not None
            try:
                worker.stdin.write(task)
                worker.stdin.flush()
                while (reply := pickle.load(replies))[0] not in ("result", "error"):
                    watcher(*reply)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                raise MissingError(f"the measuring process ended early, with status {worker.wait()}") from None
            finally:
                worker.kill()
    if reply[0] == "error":
        raise reply[1]
    return reply[1]


def serve(descriptor: int) -> None:
    # Either signal means that the caller is stopping, or gone.
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    function, request, arguments = pickle.load(sys.stdin.buffer)
    with open(descriptor, "wb") as replies:

        def send(*reply: object) -> None:
            pickle.dump(reply, replies)
            replies.flush()

        try:
            send("result", getattr(_core, function)(request, send, *arguments))
        except (Error, MemoryError, TypeError) as error:
            send("error", error)
