"""The current stream of the array libraries that DLPack gives no way to ask."""

import sys
from collections.abc import Callable


def current_stream_getter(array_type: type) -> Callable[[int], int] | None:
    """Gives a function from a device's index to the stream, or None for another library."""
    if (torch := sys.modules.get("torch")) and issubclass(array_type, torch.Tensor):
        return lambda device: torch.cuda.current_stream(device).cuda_stream
    if (cupy := sys.modules.get("cupy")) and issubclass(array_type, cupy.ndarray):
        get_current_stream = cupy.cuda.get_current_stream
        return lambda device: get_current_stream(device).ptr
    return None
