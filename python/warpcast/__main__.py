"""The `warpcast` command. The program stays in the package, where it finds the wheels of NVIDIA's tools beside it."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and a program inherits that
    program = str(Path(__file__).with_name("warpcast"))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
