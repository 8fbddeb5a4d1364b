"""Small models, unchanged: their outputs, gradients and statistics against float64."""

import copy
from concurrent.futures import wait

import pytest
import torch
import torch.nn.functional as F
from checks import check, on_kiln, run_python, served
from torch import nn

import kiln.torch
from kiln.torch import _devices, _forecast, _override


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def image_model():
    return nn.Sequential(
        nn.Conv2d(8, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.MaxPool2d(2),
        nn.ReLU(inplace=True),
        Residual(nn.GroupNorm(2, 8), nn.SiLU(), nn.Conv2d(8, 8, 3, padding=1)),
        nn.Flatten(),
        nn.Linear(72, 8),
        nn.LogSoftmax(1),
    )


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(16, 32)

    def forward(self, x):
        q, k, v = self.project(x).unflatten(-1, (4, 8)).transpose(1, 2).split([2, 1, 1], dim=1)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return y.transpose(1, 2).flatten(2)


def text_model():
    return nn.Sequential(
        Residual(nn.RMSNorm(16), Attention()),
        Residual(nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16)),
    )


def test_an_image_model_trains(device):
    check(image_model().to(device), torch.randn(2, 8, 6, 6, device=device))
    calls = served()
    assert calls["convolution"] == calls["convolution_backward"] == 2
    assert sum(calls.values()) == 15


def test_a_text_model_trains(device):
    check(text_model().to(device), torch.randn(2, 9, 16, device=device))
    calls = served()
    assert calls["scaled_dot_product_attention_backward"] == calls["rms_norm_backward"] == 1


def test_autocast(device):
    class Mixed(nn.Sequential):
        def forward(self, x):
            with torch.autocast(device, torch.bfloat16):  # It leaves float64 alone.
                return super().forward(x)

    ours, _ = check(Mixed(Attention()).to(device), torch.randn(2, 9, 16, device=device))
    assert ours["result 0"].dtype == torch.bfloat16
    assert served()["scaled_dot_product_attention"] == 1


def test_an_exported_model_has_only_pytorchs_operators(device):
    model, x = image_model().to(device).eval(), torch.randn(2, 8, 6, 6, device=device)
    expected = model(x)
    with on_kiln(), torch.no_grad():
        exported = torch.export.export(model, (x,)).module()
        kiln.torch.report(clear=True)
        torch.testing.assert_close(exported(x), expected)
    assert "kiln" not in exported.code and served()["convolution"] == 2


def test_preparing_changes_nothing_and_leaves_nothing_to_compile(device):
    model = nn.Sequential(nn.Conv1d(3, 5, 7), nn.BatchNorm1d(5), nn.Dropout(), nn.Linear(3, 11))
    model, x = model.to(device), torch.randn(2, 3, 9, device=device, requires_grad=True)
    before = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    statistics = _devices.handle_for(x.device).statistics
    with on_kiln():
        kiln.torch.prepare(model, x)
        torch.testing.assert_close(
            (model.state_dict(), torch.get_rng_state()), before, rtol=0, atol=0
        )
        assert kiln.torch.report() == {}
        y = model(x)
        y.backward(torch.randn_like(y))
    assert sum(served().values()) == 7
    assert _devices.handle_for(x.device).statistics["compiles"] == statistics["compiles"]


class Shortcut(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(6, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.Conv2d(4, 9, 3, padding="same")
        )
        self.shortcut = nn.Conv2d(6, 9, 1, 2)

    def forward(self, x):
        return self.layers(x) + self.shortcut(x)


def test_a_first_call_that_stalls_starts_the_later_layers_compiles(device, monkeypatch):
    start = _forecast.compile_ahead
    monkeypatch.setattr(_forecast, "compile_ahead", lambda *args: wait(start(*args)))
    monkeypatch.setattr(_override, "compile_ahead", lambda *_: [])
    monkeypatch.setattr(_override, "_STALL_SECONDS", 0)
    model = nn.Sequential(nn.Conv2d(3, 6, 1), nn.Upsample(scale_factor=2), Shortcut()).to(device)
    stock = copy.deepcopy(model)
    x = torch.randn(2, 3, 5, 5, device=device)
    handle, compiles = _devices.handle_for(x.device), []
    model[0].register_forward_hook(lambda *_: compiles.append(handle.statistics["compiles"]))
    with on_kiln():
        y = model(x)
        y.backward(torch.randn_like(y))
    assert sum(served().values()) == 10
    assert compiles == [handle.statistics["compiles"]]
    stock(x)
    torch.testing.assert_close(model.state_dict(), stock.state_dict())


def test_only_a_second_size_of_input_compiles_for_any_size(device, monkeypatch):
    requests = []
    monkeypatch.setattr(_forecast, "compile_ahead", lambda *_, **options: requests.append(options))
    monkeypatch.setattr(_override, "_STALL_SECONDS", 0)
    model = nn.Sequential(nn.Conv2d(3, 3, 1), nn.AdaptiveAvgPool2d(1), nn.Conv2d(3, 6, 1))
    with on_kiln(), torch.no_grad():
        for batch, side in (2, 5), (3, 5), (2, 7):
            assert {"for_any_size": True} not in requests
            model.to(device)(torch.randn(batch, 3, side, side, device=device))
    assert {"for_any_size": True} in requests


def test_a_failed_forecast_leaves_the_call_on_kiln(device, monkeypatch):
    monkeypatch.setattr(_forecast, "compile_ahead", lambda *_: 1 / 0)
    monkeypatch.setattr(_override, "_STALL_SECONDS", 0)
    with on_kiln():
        nn.Conv2d(3, 6, 1).to(device)(torch.randn(2, 3, 5, 5, device=device))
    assert served() == {"convolution": 1}


def test_preparing_says_what_it_needs():
    with pytest.raises(RuntimeError, match=r"needs kiln.torch.enable\(\)"):
        kiln.torch.prepare(nn.ReLU(), torch.ones(1))
    with on_kiln(), pytest.raises(TypeError, match="takes a torch.nn.Module, not function"):
        kiln.torch.prepare(lambda x: x, torch.ones(1))
    model = nn.ReLU()
    model.forward = lambda x: x
    with on_kiln(), pytest.raises(ValueError, match="replaced by a function"):
        kiln.torch.prepare(model, torch.ones(1))


def test_preparing_leaves_parameters_that_the_first_batch_would_set():
    class SelfScaling(nn.Linear):
        def forward(self, x):
            self.weight.data.mul_(super().forward(x).std())

    model = SelfScaling(5, 5)
    before = model.weight.clone()
    with on_kiln():
        kiln.torch.prepare(model, torch.ones(5, 5))
    assert torch.equal(model.weight, before)


def test_one_command_tunes_and_packs_a_run(tmp_path):
    model = """
        import torch, kiln.torch
        from kiln.torch._devices import handle_for
        kiln.torch.enable()
        x = torch.ones(5, 5, device="cuda" if torch.cuda.is_available() else "cpu")
        print((x @ x).sum().item(), handle_for(x.device).statistics["compiles"])
    """
    log, pack = tmp_path / "a run.log", tmp_path / "model.kpack"
    log.write_text(run_python(model, KILN_LOG="info").stderr)
    command = "import runpy; runpy.run_module('kiln.torch', run_name='__main__')"
    run_python(command, log, "-o", pack, "--budget", 60, KILN_TUNING_DIR=str(tmp_path))
    assert list(tmp_path.glob("tuning-v1/*/*.json"))
    assert run_python(model, KILN_PACKS=str(pack), KILN_CACHE_DIR="off").stdout == "125.0 0\n"


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@needs_gpu
def test_a_captured_graph_replays_on_new_input():
    model, x = image_model().cuda().eval(), torch.randn(2, 8, 6, 6, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with on_kiln(), torch.no_grad():
        model(x)
        with torch.cuda.graph(graph):
            y = model(x)
    assert served()["convolution"] == 4
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, model(x))


@needs_gpu
@pytest.mark.parametrize("index", range(torch.cuda.device_count()))
def test_work_follows_each_devices_current_stream(index):
    device = torch.device("cuda", index)
    a, stream = torch.zeros(5, 5, device=device), torch.cuda.Stream(device)
    with on_kiln():
        a @ a
        torch.cuda.synchronize(device)
        with torch.cuda.stream(stream):
            torch.cuda._sleep(100_000_000)  # A kernel on another stream would overtake the fill.
            a.fill_(1)
            with torch.cuda.device(0):
                c = a @ a
    torch.cuda.synchronize(device)
    assert c.device == device and c.sum().item() == 125 and served() == {"mm": 2}
