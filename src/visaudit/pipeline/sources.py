"""Finds a profile's datasets, and notices when they change.

They live outside the checkout, in a folder that `dvc.yaml` cannot name, so DVC does not watch them.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from visaudit.errors import InputError
from visaudit.pipeline.params import DatasetParams
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import SCENES, ensure_scenes
from visaudit.store.cache import content_key
from visaudit.store.files import Format

_STAMP = Format("sources")


@dataclass(frozen=True)
class Sources:
    run: Run
    folder: Path

    @classmethod
    def locate(cls, run: Run) -> Self:
        """In `VISAUDIT_DATA`, or else where this profile last found them, or else in `data/`."""
        chosen = os.environ.get("VISAUDIT_DATA") or _last_stamp(run).get("folder", "data")
        sources = cls(run, (run.root / Path(chosen).expanduser()).resolve())
        if sources.uses_scenes():
            ensure_scenes(run.root)
        if missing := [str(path) for path in sources._paths() if not path.exists()]:
            raise InputError(
                f"the {run.profile} profile needs {', '.join(missing)}, which "
                f"{'is' if len(missing) == 1 else 'are'} missing. Lay the datasets out as in docs/datasets.md, "
                f"then name their folder: make reproduce PROFILE={run.profile} DATA=FOLDER"
            )
        return sources

    def path(self, dataset: DatasetParams) -> Path:
        return (self.run.root / SCENES if dataset.format == "scenes" else self.folder) / dataset.path

    def vocabulary_files(self) -> dict[str, Path]:
        named = self.run.params.explain.vocabulary.model_dump(exclude_none=True)
        return {role: self.folder / name for role, name in named.items()}

    def uses_scenes(self) -> bool:
        return any(dataset.format == "scenes" for dataset in self._datasets())

    def changed(self) -> bool:
        return _last_stamp(self.run).get("listing") != self._listing()

    def remember(self) -> None:
        _STAMP.write_json(_stamp_file(self.run), {"folder": str(self.folder), "listing": self._listing()})

    def _datasets(self) -> list[DatasetParams]:
        return [dataset for named in self.run.params.datasets().values() for dataset in named.values()]

    def _paths(self) -> list[Path]:
        return sorted({*map(self.path, self._datasets()), *self.vocabulary_files().values()})

    def _listing(self) -> str:
        files = sorted(file for path in self._paths() for file in (path, *path.rglob("*")) if file.is_file())
        return content_key(*(f"{file!r} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files))


def _stamp_file(run: Run) -> Path:
    return run.results / "sources.json"


def _last_stamp(run: Run) -> dict[str, Any]:
    return _STAMP.read_json(_stamp_file(run)) if _stamp_file(run).exists() else {}
