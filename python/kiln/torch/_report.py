"""Counts of the calls that kiln served, and of those that it left to PyTorch."""

from dataclasses import dataclass
from typing import TypedDict

_MOST_REASONS = 32


class OperatorReport(TypedDict):
    kiln: int
    fallback: int
    reasons: list[str]


@dataclass(slots=True)
class Tally:
    calls: int = 0


# By operator, and then by the reason for falling back, or None for kiln.
_tallies: dict[str, dict[str | None, Tally]] = {}


def tally_of(operator: str, reason: str | None = None) -> Tally:
    tallies = _tallies.setdefault(operator, {})
    if reason is not None and reason not in tallies and len(tallies) >= _MOST_REASONS:
        reason = "and others"
    return tallies.setdefault(reason, Tally())


def clear_report() -> None:
    for tallies in list(_tallies.values()):
        for tally in list(tallies.values()):
            tally.calls = 0


def report(*, clear: bool = False) -> dict[str, OperatorReport]:
    """For each operator, its calls since kiln was enabled or the report was cleared."""
    reports: dict[str, OperatorReport] = {}
    for operator, tallies in sorted(_tallies.items()):
        calls = {reason: tally.calls for reason, tally in list(tallies.items()) if tally.calls}
        if calls:
            reports[operator] = {
                "kiln": calls.pop(None, 0),
                "fallback": sum(calls.values()),
                "reasons": [reason for reason in calls if reason],
            }
    if clear:
        clear_report()
    return reports
