from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kiln._kiln import Status


class Error(RuntimeError):
    """A failure in the library. The message names the cause, and holds any compiler's log."""

    __module__ = "kiln"
    status: Status
