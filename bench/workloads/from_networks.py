#!/usr/bin/env python3
"""Writes fitted.txt and held_out.txt: seeded samples of the layers of two sets of networks.

It needs PyTorch, timm and transformers, but no weights and no GPU.
"""

import random
from collections.abc import Callable, Iterator
from math import prod
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

# Of timm, and then of transformers.
NETWORKS = {
    "fitted": (
        "convnext_small efficientnet_b3 res2net50_26w_4s vgg16 densenet121 xception41 repvgg_b1"
        " swin_small_patch4_window7_224 deit3_large_patch16_384 inception_resnet_v2 dpn68"
        " mobilevit_s mobilenetv3_large_100 inception_v3 resnext50_32x4d maxvit_tiny_tf_224"
        " hrnet_w32 cspdarknet53 dm_nfnet_f0 beit_base_patch16_384 poolformer_s24 ese_vovnet39b",
        "bert llama mistral olmo phi roberta gpt2 qwen2 gemma gpt_neox starcoder2 albert",
    ),
    "held_out": (
        "rexnet_150 tf_efficientnetv2_s ghostnet_100 coatnet_0_rw_224 pvt_v2_b2 resnest50d"
        " selecsls60 cait_s24_224 mixer_b16_224 dla60",
        "phi3 stablelm gptj granite cohere distilbert",
    ),
}
LINES_FOR_NETWORK = {"fitted": 3, "held_out": 6}
# Less is timed by the launch, and more takes long to search.
FLOP_RANGE = (2e8, 4e11)
MOST_ELEMENTS = 1.2e8
aten = torch.ops.aten


class Recorder(TorchDispatchMode):
    """Lists a training step's convolutions and matrix products, as lines that lack a type."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: set[str] = set()

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        if operator is aten.convolution.default:
            x, w, _, stride, padding, dilation, _, _, groups = args
            flags = zip(
                "ncHWkyxpquvljg",
                (*x.shape, w.shape[0], *w.shape[2:], *padding, *stride, *dilation, groups),
                (0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1),
            )
            line = " ".join(f"-{flag} {value}" for flag, value, usual in flags if value != usual)
            if w.dim() == 4:
                self.add(line, 2 * result.numel() * prod(w.shape[1:]), x, result)
        elif operator in (aten.mm.default, aten.addmm.default, aten.bmm.default):
            a, b = args[-2:]
            (m, k), n = a.shape[-2:], b.shape[-1]
            line = f"{transposed('A', a)}{transposed('B', b)}-m {m} -n {n} -k {k}"
            self.add(line + f" -g {len(a)}" * (a.dim() == 3), 2 * result.numel() * k, a, b, result)
        return result

    def add(self, line: str, flop: int, *tensors: Tensor) -> None:
        is_small = all(each.numel() <= MOST_ELEMENTS for each in tensors)
        if is_small and FLOP_RANGE[0] <= flop <= FLOP_RANGE[1]:
            self.lines.add(line)


def transposed(name: str, matrix: Tensor) -> str:
    return f"-trans{name} true " if matrix.stride(-1) != 1 else ""


def vision_steps(name: str, draw: random.Random) -> Iterator[Callable[[], Tensor]]:
    model = timm.create_model(name)
    size = model.pretrained_cfg["input_size"]
    for batch in draw.sample([4, 8, 16, 24, 32, 48, 64, 128, 256], 3):
        yield lambda: model(torch.empty(batch, *size))


def language_steps(name: str, draw: random.Random) -> Iterator[Callable[[], Tensor]]:
    config = transformers.AutoConfig.for_model(name, num_hidden_layers=1, use_cache=False)
    is_encoder = "bert" in name
    kind = transformers.AutoModelForMaskedLM if is_encoder else transformers.AutoModelForCausalLM
    network = kind.from_config(config, attn_implementation="eager").eval()
    for batch, tokens in [
        (1, draw.randint(2, 128)),
        (1, draw.randint(128, 512)),
        (draw.randint(2, 32), draw.choice([128, 384, 500])),
    ]:
        ids = torch.zeros(batch, tokens, dtype=torch.long)
        mask = torch.zeros(batch, 1, tokens, tokens)
        yield lambda: network(input_ids=ids, attention_mask=mask).logits


def with_type(line: str, draw: random.Random) -> str:
    """Mostly 16 bits with the channels last, and otherwise as an unchanged PyTorch program is."""
    if not line.startswith("-n"):
        return f"-t {draw.choice(['bf16', 'bf16', 'f16'])} {line}"
    line += f" -F {draw.choice([1, 1, 2, 4])}"
    last = f"{line} -I NHWC -f NHWC -O NHWC"
    forms = [f"convbfp16 {last}", f"convfp16 {last}", f"convfp16 {line}", f"conv {line} --tf32 1"]
    return draw.choices(forms, [4, 3, 2, 1])[0]


def sample(name: str, is_vision: bool, count: int) -> list[str]:
    draw = random.Random(name)
    recorder = Recorder()
    with torch.device("meta"):
        for step in (vision_steps if is_vision else language_steps)(name, draw):
            with recorder:
                step().sum().backward()
    return [with_type(line, draw) for line in draw.sample(sorted(recorder.lines), count)]


def main() -> None:
    for title, libraries in NETWORKS.items():
        lines = ["# From from_networks.py, with the networks of timm and of transformers."]
        for is_vision, names in zip((True, False), libraries):
            for name in names.split():
                lines += [f"# {name}", *sample(name, is_vision, LINES_FOR_NETWORK[title])]
        Path(__file__).with_name(f"{title}.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
