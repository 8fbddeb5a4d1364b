import pytest
import torch
from checks import DEVICES

import kiln.torch


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def plain_pytorch():
    """Each test starts with PyTorch's own kernels, true float32 and one seed."""
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    yield
    kiln.torch.disable()


def pytest_terminal_summary(terminalreporter):
    """Prints how the OpInfo samples went."""
    reports = [each for outcome in terminalreporter.stats.values() for each in outcome]
    counts = [
        value
        for each in reports
        if getattr(each, "when", None) == "call"
        for name, value in each.user_properties
        if name == "samples"
    ]
    if counts:
        totals = ", ".join(f"{sum(each[name] for each in counts)} {name}" for name in counts[0])
        terminalreporter.write_line(f"OpInfo samples: {totals}")
