import json
import subprocess
import sys

import numpy as np
from samples import leakage_arrays

from visaudit.cli.main import main


def test_leakage_arrays_writes_the_documented_fields(tmp_path):
    np.savez("features.npz", **leakage_arrays(0, leak=2.0))
    assert main(["leakage", "arrays", "features.npz", "--out", "out", "--seed", "1"]) == 0
    result = json.loads((tmp_path / "out/leakage.json").read_text())
    accuracy = result["accuracy"]
    assert result["soft_scores_leak"] is True
    assert accuracy["full"] > accuracy["soft"] > accuracy["hard"] > accuracy["residual"]
    assert result["score"] < min(result["controls"]["shuffled"], result["controls"]["random_subspace"])


def test_help_loads_no_heavy_library():
    code = "import sys, visaudit.cli.main; print(*{'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
