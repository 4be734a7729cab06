import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]


class Checkout:
    """A copy of the project's pipeline files, in which real commands run."""

    def __init__(self, root):
        self.root = root
        (root / ".dvc").mkdir()
        for name in ("dvc.yaml", "params.yaml", "data.dvc", ".dvc/config", ".dvcignore", ".gitignore"):
            shutil.copy(ROOT / name, root / name)
        shutil.copytree(ROOT / "src", root / "src", ignore=shutil.ignore_patterns("__pycache__"))
        self.run("git", "init")
        self.run("dvc", "config", "--local", "core.site_cache_dir", str(root / ".dvc/tmp/site"))

    def edit_params(self, change):
        params = YAML(typ="safe").load(self.root / "params.yaml")
        change(params["profiles"])
        YAML().dump(params, self.root / "params.yaml")

    def run(self, *command, **environment):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path} | {name: str(value) for name, value in environment.items()}
        return subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "checkout").mkdir()
    return Checkout(tmp_path / "checkout")
