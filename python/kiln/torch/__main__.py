"""Tunes the problems in a run's log on this machine's device, and packs their kernels."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from kiln.torch._race import races_file

_KILN = [sys.executable, "-m", "kiln"]
_SOME_ARE_UNTUNED = 1  # An exit status, after which the pack has default kernels for those.


def _device() -> tuple[str, int]:
    """The target and the compute units of the one that `kiln tune` takes."""
    done = subprocess.run([*_KILN, "info", "--json"], stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(done.returncode)  # It has said why.
    info = json.loads(done.stdout)
    chosen = info["default"]
    if not chosen["available"]:
        sys.exit(f"kiln: {chosen['reason']}")
    devices = info["backends"][chosen["backend"]]["devices"]
    return chosen["target"], devices[0]["compute_units"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m kiln.torch", description=__doc__)
    parser.add_argument("log", type=Path, help="the standard error of a run with KILN_LOG=info")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the pack to write")
    parser.add_argument("--budget", metavar="SECONDS", help="the time for each problem's search")
    options = parser.parse_args()

    file = ["--file", str(options.log.absolute())]
    budget = [f"--budget={options.budget}"] if options.budget else []
    target, compute_units = _device()
    tuned = subprocess.call([*_KILN, "tune", *file, *budget])
    if tuned not in (0, _SOME_ARE_UNTUNED):
        sys.exit(tuned)
    if races := races_file():
        races.unlink(missing_ok=True)  # kiln may now win those that it lost.
    device = ["--target", target, "--num-cu", str(compute_units)]
    packed = subprocess.call([*_KILN, "pack", *file, *device, "-o", options.output.absolute()])
    sys.exit(packed or tuned)


if __name__ == "__main__":
    main()
