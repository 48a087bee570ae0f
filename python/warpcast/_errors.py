"""The exceptions. Their messages are the command line's."""


class Error(Exception):
    """What every exception of warpcast's derives from."""


class InputError(Error, ValueError):
    """The input or the request is wrong. That includes a kernel that faults or deadlocks."""


class MissingError(Error, RuntimeError):
    """The CUDA toolkit or a GPU is needed, and absent."""


for _kind in Error, InputError, MissingError:
    _kind.__module__ = "warpcast"
