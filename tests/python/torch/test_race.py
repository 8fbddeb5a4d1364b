"""The mode that keeps the quicker kernel. The timings are scripted, so that the winner is known."""

import json

import pytest
import torch
import torch.nn.functional as F
from checks import on_kiln, outcome, served
from torch.utils.checkpoint import checkpoint

import kiln.torch
from kiln.torch import _race

KILN_WINS, PYTORCH_WINS = [1.0, 2.0], [2.0, 1.0]


@pytest.fixture
def timings(monkeypatch, tmp_path):
    """Each race is run, and then takes its result from this list."""
    monkeypatch.setenv("KILN_TUNING_DIR", str(tmp_path))
    scripted, measure = [], _race._best_seconds

    def best_seconds(device, contenders):
        assert all(seconds > 0 for seconds in measure(device, contenders))
        return scripted.pop(0)

    monkeypatch.setattr(_race, "_best_seconds", best_seconds)
    yield scripted
    assert scripted == []


def multiply_two_shapes(device):
    with on_kiln(races=True):
        for rows in (5, 6, 5):
            c = torch.ones(rows, 5, device=device) @ torch.ones(5, 5, device=device)
            assert c.unique().tolist() == [5]
    return kiln.torch.report()["aten::mm"]


def test_each_problem_races_once_and_is_remembered(timings, device):
    timings += [KILN_WINS, PYTORCH_WINS]
    expected = {"kiln": 2, "fallback": 1, "reasons": ["PyTorch's kernel won the race"]}
    assert multiply_two_shapes(device) == expected
    assert multiply_two_shapes(device) == expected


def test_a_damaged_line_costs_only_its_own_race(timings):
    timings += [KILN_WINS, PYTORCH_WINS, KILN_WINS]
    multiply_two_shapes("cpu")
    file = _race.races_file()
    file.write_bytes(b"\xff[1]\n7\n" + file.read_bytes()[:-9])
    assert multiply_two_shapes("cpu")["kiln"] == 3
    assert json.loads(file.read_bytes().splitlines()[-1])["kiln_seconds"] == KILN_WINS[0]


def test_an_unwritable_folder_costs_a_warning(timings):
    timings += [KILN_WINS, KILN_WINS]
    _race.races_file().mkdir()
    with pytest.warns(RuntimeWarning, match="cannot save its races"):
        assert multiply_two_shapes("cpu")["kiln"] == 3


def test_nothing_races_when_pytorch_is_deterministic(timings, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    assert multiply_two_shapes("cpu")["kiln"] == 3


@pytest.mark.parametrize("result", [KILN_WINS, PYTORCH_WINS])
def test_a_race_updates_running_statistics_once(result, timings, device):
    timings.append(result)
    layer = torch.nn.BatchNorm2d(8).to(device).requires_grad_(False)
    x = torch.randn(2, 8, 6, 6, device=device)
    expected = outcome(layer, [x], {})
    with on_kiln(races=True):
        torch.testing.assert_close(outcome(layer, [x], {}), expected)


def test_a_race_adds_once_to_an_out_with_gaps(timings, device):
    timings.append(KILN_WINS)
    a, memory = torch.ones(5, 5, device=device), torch.ones(5, 4096, device=device)
    with on_kiln(races=True):
        torch.addmm(memory[:, :5], a, a, out=(out := memory[:, :5]))
        assert served() == {"addmm.out": 1}
    assert out.unique().tolist() == [6] and memory[:, 5:].unique().tolist() == [1]


@pytest.mark.parametrize("result", [KILN_WINS, PYTORCH_WINS])
def test_a_composite_races_with_its_backward_pass(result, timings, device):
    def norm(x):
        return checkpoint(F.rms_norm, x, [8], use_reentrant=False)

    timings.append(result)
    x = torch.randn(4, 8, device=device, requires_grad=True)
    expected = outcome(norm, [x], {})
    with on_kiln(races=True):
        torch.testing.assert_close(outcome(norm, [x], {}), expected)
    if result == KILN_WINS:
        assert served() == {"rms_norm": 2, "rms_norm_backward": 1}
    else:
        assert kiln.torch.report()["aten::rms_norm"]["kiln"] == 0
