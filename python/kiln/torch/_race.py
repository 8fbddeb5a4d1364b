"""Races kiln against PyTorch's own kernel, and remembers the winners in the tuning folder."""

import contextlib
import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import torch

import kiln
from kiln._kiln import tuning_folder
from kiln.torch._devices import handle_for, synchronize

_ROUNDS = 3
_READING_SECONDS = 1e-3
_MOST_CALLS_IN_A_READING = 50


def races_file() -> Path | None:
    folder = tuning_folder()
    return folder / "torch-races-v1.jsonl" if folder else None


class Races:
    def __init__(self) -> None:
        self._file = races_file()
        self._does_kiln_win: dict[tuple[str, str], bool] = {}
        if self._file is not None:
            with contextlib.suppress(OSError):
                self._read(self._file.read_bytes())

    def verdict(self, device: torch.device, problem: str) -> bool | None:
        """Whether kiln won, or None if they have not raced."""
        return self._does_kiln_win.get((_venue(device), problem))

    def run(
        self,
        device: torch.device,
        problem: str,
        on_kiln: Callable[[], object],
        on_stock: Callable[[], object],
    ) -> bool:
        """Gives whether kiln wins."""
        on_kiln()
        try:
            on_stock()
        except RuntimeError:
            return True  # Not remembered, since the cause may be a passing lack of memory.
        kiln_seconds, stock_seconds = _best_seconds(device, [on_kiln, on_stock])
        record = {
            "venue": _venue(device),
            "problem": problem,
            "kiln_seconds": kiln_seconds,
            "pytorch_seconds": stock_seconds,
        }
        line = json.dumps(record).encode()
        self._read(line)
        self._append(line)
        return kiln_seconds <= stock_seconds

    def _read(self, text: bytes) -> None:
        for line in text.splitlines():
            # A damaged line costs only another race.
            with contextlib.suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                does_kiln_win = record["kiln_seconds"] <= record["pytorch_seconds"]
                self._does_kiln_win[record["venue"], record["problem"]] = does_kiln_win

    def _append(self, line: bytes) -> None:
        if self._file is None:
            return
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # One write, so that ranks do not mix their lines. Its first byte ends a torn one.
            with self._file.open("ab", buffering=0) as file:
                file.write(b"\n" + line)
        except OSError as error:
            warnings.warn(f"kiln cannot save its races: {error}", RuntimeWarning, stacklevel=1)
            self._file = None


def _venue(device: torch.device) -> str:
    """All but the problem that a result depends on."""
    handle = handle_for(device)
    versions = f"kiln {kiln.__version__}, PyTorch {torch.__version__}"
    return f"{handle.device_name}, {handle.compute_units} compute units, {versions}"


def _best_seconds(device: torch.device, contenders: list[Callable[[], object]]) -> list[float]:
    """By the host's clock, so that the cost of launching counts where it would in a model."""

    def seconds(contender: Callable[[], object], calls: int) -> float:
        synchronize(device)
        start = time.perf_counter()
        for _ in range(calls):
            contender()
        synchronize(device)
        return (time.perf_counter() - start) / calls

    slower = max(seconds(contender, 1) for contender in contenders)
    calls = min(1 + int(_READING_SECONDS / slower), _MOST_CALLS_IN_A_READING)
    rounds = [[seconds(contender, calls) for contender in contenders] for _ in range(_ROUNDS)]
    return [min(readings) for readings in zip(*rounds, strict=True)]
