"""The `gputap` command: this process becomes the program that the package holds."""

import os
import signal
import sys
from typing import NoReturn

from ._library import PREFIX


def main() -> NoReturn:
    # Python ignores these, and so would the program and every job that it starts.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

    # Parquet is written by this Python's pyarrow.
    if sys.argv[1:2] == ["export"]:
        os.environ.setdefault("GPUTAP_PYTHON", sys.executable)
    os.execv(PREFIX / "bin/gputap", ["gputap", *sys.argv[1:]])


if __name__ == "__main__":
    main()
