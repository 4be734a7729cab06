"""Copies of the project's pipeline files, in which real commands run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from visaudit.pipeline.graph import read_stages
from visaudit.pipeline.guard import NAMED_PROFILE

ROOT = Path(__file__).parents[1]
_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class Checkout:
    def __init__(self, root, source=ROOT, more=()):
        self.root = root
        (root / ".dvc").mkdir(parents=True)
        for name in (
            "dvc.yaml",
            "params.yaml",
            "pins.yaml",
            "requirements.lock",
            "data.dvc",
            ".dvc/config",
            ".dvcignore",
            ".gitignore",
            "src",
            "subsets",
            *more,
        ):
            if (source / name).is_dir():
                shutil.copytree(source / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source / name, root / name)
        self.run("git", "init")
        self.configure("[core]", f"site_cache_dir = {root / '.dvc/tmp/site'}")

    def clone(self, root):
        """What git would carry: no data, results or cache."""
        return Checkout(root, self.root, ["dvc.lock"])

    def configure(self, *lines):
        with (self.root / ".dvc/config.local").open("a") as file:
            print(*lines, sep="\n", file=file)

    def add_remote(self, url, *options):
        self.configure("remote = store", "['remote \"store\"']", f"url = {url}", *options)

    def edit_params(self, change):
        params = YAML(typ="safe").load(self.root / "params.yaml")
        change(params["profiles"])
        YAML().dump(params, self.root / "params.yaml")

    def stub_stages(self, **first):
        """Leaves the demo alone, with stages that write a constant into each output, after any command in `first`."""
        definition = (self.root / "dvc.yaml").read_text()
        for name, stage in read_stages(self.root, "demo").items():
            writes = (f"mkdir -p {out.parent} && echo 1 > {out}" for out in stage.outputs)
            command = " && ".join([first.get(name, "true"), *writes])
            definition = definition.replace(f"${{pipeline}} stage {name} ${{key}}", command)
        (self.root / "dvc.yaml").write_text(definition)
        self.edit_params(lambda profiles: [profiles.pop(name) for name in ("cpu", "paper")])

    def start(self, *command, output=subprocess.PIPE, **environment):
        environment = os.environ | {"PATH": _PATH} | {name: str(value) for name, value in environment.items()}
        return subprocess.Popen(
            command, cwd=self.root, env=environment, stdout=output, stderr=output, text=True, start_new_session=True
        )

    def run(self, *command, **environment):
        process = self.start(*command, **environment)
        output = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def make(self, target, profile="demo", **environment):
        return self.run("visaudit-pipeline", "make", target, profile, **environment)

    def tables(self, profile="demo"):
        return tables(self.root / "figures" / profile)


def tables(figures):
    """The numbers beside every figure, without the timings."""
    found = {file.relative_to(figures).as_posix(): pd.read_csv(file) for file in figures.glob("*/**/*.csv")}
    return {
        name: table.drop(columns=table.filter(regex="(?i)seconds").columns).to_csv()
        for name, table in found.items()
        if not name.startswith("explain/2_")
    }


def activate(monkeypatch):
    """For a make target that runs in the test's own process."""
    monkeypatch.setenv("PATH", _PATH)
    monkeypatch.setenv(NAMED_PROFILE, "")


def stages_run(result):
    assert result.returncode == 0, result.stderr[-3000:]
    return re.findall(r"Running stage '(\w+)@", result.stdout)
