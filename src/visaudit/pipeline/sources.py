"""Finds a profile's datasets, and notices when they change.

They live outside the checkout, in a folder that `dvc.yaml` cannot name, so DVC does not watch them.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from visaudit.data.datasets import Dataset
from visaudit.data.datasets.catalogue import DATASETS
from visaudit.errors import InputError
from visaudit.pipeline.params import DatasetParams
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import SCENES, ensure_scenes
from visaudit.progress import announce
from visaudit.store.cache import content_key
from visaudit.store.files import Format

_STAMP, _DATA = Format("sources"), "VISAUDIT_DATA"


@dataclass(frozen=True)
class Sources:
    run: Run
    folder: Path

    @classmethod
    def choose(cls, run: Run) -> Self:
        """`VISAUDIT_DATA`, or else where this profile last found them, or else `data/`."""
        chosen = os.environ.get(_DATA) or _last_stamp(run).get("folder", "data")
        return cls(run, (run.root / Path(chosen).expanduser()).resolve())

    def require(self) -> None:
        if self.uses_scenes():
            ensure_scenes(self.run.root)
        if missing := [str(path) for path in self.missing()]:
            raise InputError(
                f"the {self.run.profile} profile needs {', '.join(missing)}, which "
                f"{'is' if len(missing) == 1 else 'are'} missing. Get the datasets with 'visaudit data fetch', "
                f"then name their folder: make reproduce PROFILE={self.run.profile} DATA=FOLDER"
            )

    def missing(self) -> list[Path]:
        """Of what the profile cannot do without."""
        return [path for path in self._paths(optional=False) if not path.exists()]

    def downloads(self) -> list[Dataset]:
        """Only into the checkout's own `data/`: a folder that the user names is never written to."""
        if os.environ.get(_DATA) or self.folder != (self.run.root / "data").resolve():
            return []
        absent = (path for path in self._paths() if not path.exists() and path.is_relative_to(self.folder))
        names = {path.relative_to(self.folder).parts[0] for path in absent}
        return [dataset for name, dataset in DATASETS.items() if name in names and dataset.archives]

    def download_missing(self) -> None:
        from visaudit.data.datasets.fetch import fetch_datasets

        if wanted := self.downloads():
            announce(fetch_datasets([dataset.name for dataset in wanted], self.folder))

    def can_be_left_out(self) -> bool:
        """Nobody has named a folder, and there is no copy here to compare the prepared datasets with."""
        return not os.environ.get(_DATA) and (not _last_stamp(self.run) or bool(self.missing()))

    def path(self, dataset: DatasetParams) -> Path:
        return (self.run.root / SCENES if dataset.format == "scenes" else self.folder) / dataset.path

    def vocabulary_files(self) -> dict[str, Path]:
        named = self.run.params.explain.vocabulary.model_dump(exclude_none=True)
        return {role: self.folder / name for role, name in named.items()}

    def records(self) -> Path | None:
        """FIND's."""
        return self.folder / official if (official := self.run.params.find.official) else None

    def uses_scenes(self) -> bool:
        return any(dataset.format == "scenes" for dataset in self._datasets())

    def changed(self) -> bool:
        return _last_stamp(self.run).get("listing") != self._listing()

    def remember(self) -> None:
        _STAMP.write_json(_stamp_file(self.run), {"folder": str(self.folder), "listing": self._listing()})

    def _datasets(self) -> list[DatasetParams]:
        return [dataset for named in self.run.params.datasets().values() for dataset in named.values()]

    def _paths(self, optional: bool = True) -> list[Path]:
        datasets = (dataset for dataset in self._datasets() if optional or not dataset.optional)
        return sorted({*map(self.path, datasets), *self.vocabulary_files().values(), *filter(None, [self.records()])})

    def _listing(self) -> str:
        files = sorted(file for path in self._paths() for file in (path, *path.rglob("*")) if file.is_file())
        return content_key(*(f"{file!r} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files))


def _stamp_file(run: Run) -> Path:
    return run.results / "sources.json"


def _last_stamp(run: Run) -> dict[str, Any]:
    return _STAMP.read_json(_stamp_file(run)) if _stamp_file(run).exists() else {}
