"""Runs the `visaudit` command of whichever source is on the path, and times the networks' passes within it.

The first argument names a JSON file. It gets the processor seconds and the rows of each network, by its class's name.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from visaudit.cli.main import main

seconds, rows, starts = Counter[str](), Counter[str](), list[float]()


def begin(network: object, _: object) -> None:
    starts.append(time.process_time())


def end(network: object, _: object, output: Any) -> None:
    started = starts.pop()
    if not starts and output is not None:  # Otherwise it is a layer within a network, or it has failed.
        seconds[type(network).__name__] += time.process_time() - started
        rows[type(network).__name__] += len(output if hasattr(output, "shape") else output[0])


class HookingFinder:
    """Adds the hooks once the command has imported PyTorch, so that one which needs no PyTorch does not pay for it."""

    hooked = False

    def find_spec(self, *_: object) -> None:
        module = sys.modules.get("torch.nn.modules.module")
        if not self.hooked and hasattr(module, "register_module_forward_hook"):
            self.hooked = True
            module.register_module_forward_pre_hook(begin)
            module.register_module_forward_hook(end, always_call=True)


if __name__ == "__main__":
    sys.meta_path.insert(0, HookingFinder())
    status = main(sys.argv[2:])
    Path(sys.argv[1]).write_text(json.dumps({"passes": seconds, "rows": rows}))
    sys.exit(status)
