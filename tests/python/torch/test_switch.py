"""Turning kiln on and off, falling back, and living in a program with threads and forks."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from checks import on_kiln, run_python, served

import kiln.torch
from kiln._autoload import enable_if_asked
from kiln.torch import _devices, _override


def integers(*shape, **options):
    """Whose products are exact, in any order."""
    return torch.randint(-8, 8, shape, **{"dtype": torch.float32, **options})


def test_the_report_counts_calls_until_kiln_is_disabled(device):
    a = integers(5, 5, device=device)
    expected = a @ a
    with on_kiln():
        assert kiln.torch.is_enabled()
        results = [a @ a, a @ a, a.double() @ a.double()]
    results.append(a @ a)
    assert not kiln.torch.is_enabled()
    assert all(torch.equal(each.float(), expected) for each in results)
    counts = {"kiln": 2, "fallback": 1, "reasons": ["the type is torch.float64"]}
    assert kiln.torch.report(clear=True) == {"aten::mm": counts}
    assert kiln.torch.report() == {}


def test_enabling_twice_needs_one_disable():
    a = integers(5, 5)
    kiln.torch.enable(cpu=True)
    with on_kiln():
        a @ a
    kiln.torch.disable()
    a @ a
    assert served() == {"mm": 1}


def test_bad_input_gets_pytorchs_error(device):
    a = integers(2, 3, device=device)
    with on_kiln(), pytest.raises(RuntimeError, match=r"cannot be multiplied \(2x3 and 2x3\)"):
        a @ a
    assert kiln.torch.report()["aten::mm"]["reasons"] == ["the shapes do not match"]


@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_a_failed_compile_warns_and_falls_back(monkeypatch):
    monkeypatch.setenv("KILN_HOST_COMPILER", "false")
    monkeypatch.setenv("KILN_CACHE_DIR", "off")
    monkeypatch.setattr(_devices, "_handle_on_stream", _devices.new_handle)
    # No other test has loaded the kernel for this mix of types.
    args = torch.randn(2, 8, dtype=torch.bfloat16), [8], torch.randn(8, dtype=torch.float16)
    expected = torch.rms_norm(*args)
    with on_kiln():
        with pytest.warns(RuntimeWarning, match="PyTorch's own kernel runs aten::rms_norm"):
            assert torch.equal(torch.rms_norm(*args), expected)
        assert torch.equal(torch.rms_norm(*args), expected)
    assert kiln.torch.report()["aten::rms_norm"]["fallback"] == 2


def test_each_layout_and_alignment_has_its_own_plan(device):
    memory, b = integers(80, device=device), integers(8, 8, device=device)
    views = [memory[:64].view(8, 8), memory[1:65].view(8, 8), memory[:64].view(8, 8).T]
    expected = [a @ b for a in views]
    with on_kiln():
        assert all(torch.equal(a @ b, c) for a, c in zip(views * 2, expected * 2))
    assert served() == {"mm": 6}


def test_plans_that_were_dropped_are_made_again(monkeypatch):
    monkeypatch.setattr(_override, "_MOST_ROUTES", 2)
    matrices, b = [integers(rows, 5) for rows in (5, 6, 7, 5, 6, 7)], integers(5, 5)
    expected = [a @ b for a in matrices]
    with on_kiln():
        assert all(torch.equal(a @ b, c) for a, c in zip(matrices, expected))
        assert (
            max(len(each.routes) for each in _override._overrides if each.name == "aten::mm") == 2
        )


def test_threads_share_plans(device):
    matrices = [integers(5, 5, device=device) for _ in range(64)]
    expected = [a @ a for a in matrices]
    with on_kiln(), ThreadPoolExecutor(4) as threads:
        assert all(map(torch.equal, threads.map(lambda a: a @ a, matrices), expected))
    assert served() == {"mm": 64}


class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        kiln.torch.report(clear=True)
        a = torch.full((5, 5), index + 1.0)
        return a @ a, served()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_data_loader_plans_afresh():
    options = {"batch_size": None, "num_workers": 1, "multiprocessing_context": "fork"}
    with on_kiln():
        Squares()[0]
        items = list(torch.utils.data.DataLoader(Squares(), **options))
    assert [(c.unique().tolist(), calls) for c, calls in items] == [
        ([5], {"mm": 1}),
        ([20], {"mm": 1}),
    ]


@pytest.mark.parametrize("value", ["", "0"])
def test_the_variable_is_off_by_default(value, monkeypatch):
    monkeypatch.setenv("KILN_TORCH", value)
    enable_if_asked()
    assert not kiln.torch.is_enabled()


def test_the_variable_leaves_the_cpu_alone(monkeypatch):
    monkeypatch.setenv("KILN_TORCH", "1")
    enable_if_asked()
    torch.ones(2, 2) @ torch.ones(2, 2)
    assert kiln.torch.is_enabled() and kiln.torch.report() == {}


def test_a_bad_variable_costs_one_line(monkeypatch, capsys):
    monkeypatch.setenv("KILN_TORCH", "yes")
    enable_if_asked()
    assert "KILN_TORCH is ignored: it is 'yes'; expected 0, 1 or race" in capsys.readouterr().err
    assert not kiln.torch.is_enabled()


@pytest.mark.parametrize("first", ["torch", "kiln.torch"])
def test_importing_pytorch_obeys_the_variable(first, tmp_path):
    installed = tmp_path / "kiln-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: kiln\nVersion: 1\n")
    entry_point = "[torch.backends]\nkiln = kiln._autoload:enable_if_asked\n"
    (installed / "entry_points.txt").write_text(entry_point)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    script = f"import {first}; import kiln.torch; print(kiln.torch.is_enabled())"
    done = run_python(script, KILN_TORCH="1", PYTHONPATH=path)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_enabling_starts_no_driver_and_serves_a_thread_that_outlives_the_main_one():
    script = """
        import threading, torch

        def train():
            threading.main_thread().join()
            a = torch.ones(5, 5, requires_grad=True)
            a @ a
            print(kiln.torch.report()["aten::mm"]["kiln"])

        is_available, torch.cuda.is_available = torch.cuda.is_available, None
        import kiln.torch
        kiln.torch.enable(cpu=True)
        torch.cuda.is_available = is_available
        threading.Thread(target=train).start()
    """
    assert run_python(script).stdout == "1\n"
