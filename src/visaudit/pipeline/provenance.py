"""What made each stage's result. It lies beside the result, so that a new commit alone reruns nothing downstream."""

import platform
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

from visaudit.pipeline.graph import Graph
from visaudit.pipeline.model_names import named_models, revision
from visaudit.pipeline.run import Run
from visaudit.store.files import tree_hash
from visaudit.store.formats import CONTENTS, PROVENANCE


def record_provenance(run: Run, stage: str) -> None:
    """Store an experiment's commit, parameters, models, data, machine and packages. Other stages keep no record."""
    graph = Graph.of(run)
    if (target := run.provenance(stage)).relative_to(run.root) not in graph.stages[stage].outputs:
        return
    params = graph.parameters(stage)
    read = {run.root / path for name in graph.upstream(stage) for path in graph.stages[name].inputs}
    contents = {
        file.parent.name: CONTENTS.read_json(file)
        for file in sorted((run.results / "data").glob("*/contents.json"))
        if stage == "data" or file.parent in read
    }
    record = {
        "stage": stage,
        "profile": run.profile,
        "commit": _git(run.root, "rev-parse", "HEAD"),
        "uncommitted_changes": bool(_git(run.root, "status", "--porcelain", "src", "dvc.yaml", "params.yaml")),
        "code": graph.code_hash(stage),
        "seed": run.params.seed,
        "parameters": params,
        "models": {spec: revision(spec) for spec in named_models(params)},
        "datasets": {
            f"{study}/{name}": about
            for study, listing in contents.items()
            for name, about in listing["datasets"].items()
        },
        "skipped": {what: why for listing in contents.values() for what, why in listing["skipped"].items()},
        "inputs": {path.as_posix(): tree_hash(run.root / path) for path in graph.stages[stage].inputs},
        "machine": _machine(),
        "packages": _packages(),
    }
    PROVENANCE.write_json(target, record)


def _git(root: Path, *arguments: str) -> str | None:
    """Return git's output, or None in an unpacked archive or where git is not installed."""
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.run(
                ["git", *arguments], cwd=root, capture_output=True, text=True, check=True
            ).stdout.strip()
    return None


def _machine() -> dict[str, Any]:
    machine: dict[str, Any] = {"python": platform.python_version(), "system": f"{sys.platform} {platform.machine()}"}
    if torch := sys.modules.get("torch"):
        gpu = torch.cuda.get_device_name() if torch.cuda.is_initialized() else None
        machine |= {"threads": torch.get_num_threads(), "gpu": gpu}
    return machine


def _packages() -> dict[str, str]:
    names = [re.split(r"[^\w.-]", line)[0] for line in requires("visaudit") or () if "'dev'" not in line]
    versions = {}
    for name in sorted(("visaudit", *names)):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
