"""The `kiln` command, which is a program in the package's folder."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores it, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("kiln"), ["kiln", *sys.argv[1:]])


if __name__ == "__main__":
    main()
