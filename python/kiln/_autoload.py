"""What `import torch` calls, through the entry point in the group `torch.backends`."""

import os
import sys


def enable_if_asked() -> None:
    """Obeys KILN_TORCH. An exception from here would break `import torch`."""
    mode = os.environ.get("KILN_TORCH", "")
    if mode in ("", "0"):
        return
    try:
        if mode not in ("1", "race"):
            raise ValueError(f"it is '{mode}'; expected 0, 1 or race")
        # Not from the package, which is half made if it is what imports torch.
        from kiln.torch._switch import enable

        enable(races=mode == "race", cpu=False)
    except Exception as error:
        print(f"kiln: KILN_TORCH is ignored: {error}", file=sys.stderr)
