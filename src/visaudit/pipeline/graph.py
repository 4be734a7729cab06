"""Reads what `dvc.yaml` says of each stage, for one profile."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML

from visaudit.pipeline.run import Run
from visaudit.store.cache import content_key
from visaudit.store.files import tree_hash

PINS = "pins.yaml"


@dataclass(frozen=True)
class DvcStage:
    """What a stage depends on and writes. Paths are relative to the checkout, and parameters to the profile."""

    code: tuple[Path, ...]
    packages: tuple[str, ...]
    inputs: tuple[Path, ...]
    params: tuple[str, ...]
    outputs: tuple[Path, ...]


def read_stages(root: Path, profile: str) -> dict[str, DvcStage]:
    """Return the stages that exist once per profile, by name."""

    def paths(entries: list[Any]) -> list[Path]:
        names = (entry if isinstance(entry, str) else next(iter(entry)) for entry in entries)
        return [Path(name.replace("${key}", profile)) for name in names]

    def stage(entry: dict[str, Any]) -> DvcStage:
        params = entry.get("params", [])
        return DvcStage(
            code=tuple(path for path in paths(entry["deps"]) if path.parts[0] == "src"),
            packages=tuple(package for param in params if isinstance(param, dict) for package in param[PINS]),
            inputs=tuple(path for path in paths(entry["deps"]) if path.parts[0] != "src"),
            params=tuple(param.removeprefix("profiles.${key}.") for param in params if isinstance(param, str)),
            outputs=tuple(paths(entry["outs"])),
        )

    declared = _parse((root / "dvc.yaml").read_bytes())["stages"]
    return {name: stage(entry["do"]) for name, entry in declared.items() if "do" in entry}


@lru_cache(maxsize=2)
def _parse(text: bytes) -> Any:
    return YAML(typ="safe").load(text)


@dataclass(frozen=True)
class Graph:
    """The stages of one run, and the ways in which they feed each other."""

    run: Run
    stages: dict[str, DvcStage]

    @classmethod
    def of(cls, run: Run) -> Self:
        """Read the graph from the run's checkout."""
        return cls(run, read_stages(run.root, run.profile))

    def upstream(self, *names: str) -> list[str]:
        """Return these stages and all that feed them, in the file's order."""
        found, waiting = set(), set(names)
        while waiting:
            found |= waiting
            inputs = {path for name in waiting for path in self.stages[name].inputs}
            waiting = {name for name, stage in self.stages.items() if inputs & set(stage.outputs)} - found
        return [name for name in self.stages if name in found]

    def experiments(self, *names: str) -> list[str]:
        """Return these stages and all that feed them, without those that only draw."""
        return [name for name in self.upstream(*names) if self.stages[name].outputs[0].parts[0] == "results"]

    def code_hash(self, name: str) -> str:
        """Return a hash of the code that a stage runs: its source and data files, and its packages' pins."""
        stage, pins = self.stages[name], _parse((self.run.root / PINS).read_bytes())
        files = (tree_hash(self.run.root / path) for path in stage.code)
        return content_key(*files, *(pins[package] for package in stage.packages))

    def parameters(self, name: str) -> dict[str, Any]:
        """Return a stage's parameters by dotted name, with their defaults filled in."""
        everything = self.run.params.model_dump(mode="json")

        def value(dotted: str) -> Any:
            found: Any = everything
            for part in dotted.split("."):
                found = found[part]
            return found

        return {dotted: value(dotted) for dotted in self.stages[name].params}
