"""What `dvc.yaml` says of each stage, for one profile."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML

from visaudit.data.text import read_text
from visaudit.pipeline.run import Run
from visaudit.store.cache import content_key
from visaudit.store.files import tree_hash


@dataclass(frozen=True)
class Stage:
    """Paths are relative to the checkout, and parameters to the profile."""

    code: tuple[Path, ...]
    inputs: tuple[Path, ...]
    params: tuple[str, ...]
    outputs: tuple[Path, ...]


@dataclass(frozen=True)
class Graph:
    run: Run
    stages: dict[str, Stage]

    @classmethod
    def of(cls, run: Run) -> Self:
        def paths(entries: list[Any]) -> list[Path]:
            names = (entry if isinstance(entry, str) else next(iter(entry)) for entry in entries)
            return [Path(name.replace("${key}", run.profile).replace("${src}", "src/visaudit")) for name in names]

        def stage(entry: dict[str, Any]) -> Stage:
            return Stage(
                tuple(path for path in paths(entry["deps"]) if path.parts[0] == "src"),
                tuple(path for path in paths(entry["deps"]) if path.parts[0] != "src"),
                tuple(name.removeprefix("profiles.${key}.") for name in entry.get("params", [])),
                tuple(paths(entry["outs"])),
            )

        declared = YAML(typ="safe").load(read_text(run.root / "dvc.yaml"))["stages"]
        return cls(run, {name: stage(entry["do"]) for name, entry in declared.items() if "do" in entry})

    def upstream(self, *names: str) -> list[str]:
        """These stages and all that feed them, in the file's order."""
        found, waiting = set(), set(names)
        while waiting:
            found |= waiting
            inputs = {path for name in waiting for path in self.stages[name].inputs}
            waiting = {name for name, stage in self.stages.items() if inputs & set(stage.outputs)} - found
        return [name for name in self.stages if name in found]

    def experiments(self, *names: str) -> list[str]:
        """The same, without those that only draw."""
        return [name for name in self.upstream(*names) if self.stages[name].outputs[0].parts[0] == "results"]

    def code_hash(self, name: str) -> str:
        return content_key(*(tree_hash(self.run.root / path) for path in self.stages[name].code))

    def parameters(self, name: str) -> dict[str, Any]:
        """With their defaults filled in."""
        everything = self.run.params.model_dump(mode="json")

        def value(dotted: str) -> Any:
            found: Any = everything
            for part in dotted.split("."):
                found = found[part]
            return found

        return {dotted: value(dotted) for dotted in self.stages[name].params}
