import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache

from visaudit.edits.masks import SALIENCY_MODEL, SAM_MODEL

ROOT = Path(__file__).parents[2]
MODELS = ("timm/resnet18.a1_in1k", "google/siglip-base-patch16-224", SAM_MODEL, SALIENCY_MODEL)


@pytest.mark.slow
def test_the_tutorials_commands_find_the_frame_and_repair_the_model(tmp_path):
    if not all(isinstance(try_to_load_from_cache(name, "model.safetensors"), str) for name in MODELS):
        pytest.skip("needs the models that the tutorial downloads")
    _installation, *blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    _, audit, repair, comparison, check = (
        subprocess.check_output(block, shell=True, cwd=tmp_path, env=environment, text=True) for block in blocks
    )

    assert re.match(r"1 finding\..*\n1\. Give \w+ photos the border of", audit)
    assert repair.startswith("Repaired.\n") and "new 0, remaining 0" in comparison
    before, after = map(int, re.findall(r"right on (\d+) of 80", check))
    assert before < 40 and after >= 72
