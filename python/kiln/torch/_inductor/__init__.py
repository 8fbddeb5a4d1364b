"""Under torch.compile, hands the pointwise consumers of convolutions and GEMMs to kiln."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch._inductor import config
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.fx import Graph

from kiln.torch._inductor import operators
from kiln.torch._race import Races


class _Pass(CustomGraphPass):
    def __init__(self, device_types: list[str], earlier: Any) -> None:
        """`earlier` is the program's own setting, whose passes come first."""
        self.device_types = device_types
        self.earlier = earlier if isinstance(earlier, Sequence) else [earlier] if earlier else []

    def __call__(self, graph: Graph) -> None:
        # Not before: importing the rest of Inductor may start the GPU's driver, which breaks forks.
        from kiln.torch._inductor.rewrite import rewrite

        for each in self.earlier:
            each(graph)
        rewrite(graph, self.device_types)

    def uuid(self) -> object:
        """For Inductor's cache, which None turns off."""
        earlier = [each.uuid() if hasattr(each, "uuid") else None for each in self.earlier]
        if None in earlier:
            return None
        sources = tuple(sorted(map(str, Path(__file__).parent.glob("*.py"))))
        return get_hash_for_files(sources), self.device_types, earlier


def install_pass(keys: list[str], races: Races | None) -> Callable[[], None]:
    """For the devices with these dispatch keys. Gives the function that removes it."""
    for override in operators.OVERRIDES:
        override.races = races
        override.routes.clear()
    earlier = config.post_grad_custom_post_pass
    config.post_grad_custom_post_pass = ours = _Pass([key.lower() for key in keys], earlier)
    # Where Inductor's settings belong to a thread, the other threads fall back on this one.
    entry = config._config["post_grad_custom_post_pass"]
    for_other_threads, entry.env_value_default = entry.env_value_default, ours

    def remove() -> None:
        entry.env_value_default = for_other_threads
        if config.post_grad_custom_post_pass is ours:
            config.post_grad_custom_post_pass = earlier

    return remove
