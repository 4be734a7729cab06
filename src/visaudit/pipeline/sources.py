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
from visaudit.pipeline.params import DatasetParams, StudyParams
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import SCENES, ensure_scenes
from visaudit.progress import announce
from visaudit.store.cache import content_key
from visaudit.store.files import Format

_STAMP, _DATA = Format("sources"), "VISAUDIT_DATA"


@dataclass(frozen=True)
class Sources:
    """The folder that a run's datasets are read from."""

    run: Run
    folder: Path

    @classmethod
    def choose(cls, run: Run) -> Self:
        """Take the folder in `VISAUDIT_DATA`, or else the one that this profile last used, or else `data/`."""
        chosen = os.environ.get(_DATA) or _last_stamp(run).get("folder", "data")
        return cls(run, (run.root / Path(chosen).expanduser()).resolve())

    def require(self) -> None:
        """Draw the scenes if they are needed, and refuse to go on if anything else is missing."""
        if self.uses_scenes():
            ensure_scenes(self.run.root)
        if missing := [str(path) for path in self.missing()]:
            raise InputError(
                f"the {self.run.profile} profile needs {', '.join(missing)}, which "
                f"{'is' if len(missing) == 1 else 'are'} missing. Get the datasets with 'visaudit data fetch', "
                f"then name their folder: make reproduce PROFILE={self.run.profile} DATA=FOLDER"
            )

    def missing(self) -> list[Path]:
        """Return the absent paths that the profile cannot do without."""
        return [path for path in self._paths(optional=False) if not path.exists()]

    def downloads(self) -> list[Dataset]:
        """Return the absent datasets to download into the checkout's `data/`. A user's folder is never written to."""
        if os.environ.get(_DATA) or self.folder != (self.run.root / "data").resolve():
            return []
        absent = (path for path in self._paths() if not path.exists() and path.is_relative_to(self.folder))
        names = {path.relative_to(self.folder).parts[0] for path in absent}
        return [dataset for name, dataset in DATASETS.items() if name in names and dataset.archives]

    def download_missing(self) -> None:
        """Download the datasets that `downloads` lists."""
        from visaudit.data.datasets.fetch import fetch_datasets

        if wanted := self.downloads():
            announce(fetch_datasets([dataset.name for dataset in wanted], self.folder))

    def can_be_left_out(self) -> bool:
        """Return whether nobody has named a folder, and no copy is here to compare the prepared datasets with."""
        return not os.environ.get(_DATA) and (not _last_stamp(self.run) or bool(self.missing()))

    def path(self, dataset: DatasetParams) -> Path:
        """Return the folder of a dataset."""
        return (self.run.root / SCENES if dataset.format == "scenes" else self.folder) / dataset.path

    def other_paths(self, section: StudyParams) -> dict[str, Path]:
        """Return, by role, what a study reads besides its datasets."""
        return {role: self.folder / name for role, name in section.other_sources().items()}

    def uses_scenes(self) -> bool:
        """Return whether any of the datasets is generated scenes."""
        return any(dataset.format == "scenes" for dataset in self._datasets())

    def changed(self) -> bool:
        """Return whether any file's name, size or time has changed since `remember`."""
        return _last_stamp(self.run).get("listing") != self._listing()

    def remember(self) -> None:
        """Record the folder and a listing of its files."""
        _STAMP.write_json(_stamp_file(self.run), {"folder": str(self.folder), "listing": self._listing()})

    def _datasets(self) -> list[DatasetParams]:
        return [found for section in self.run.params.sections().values() for found in section.named_datasets().values()]

    def _paths(self, optional: bool = True) -> list[Path]:
        datasets = (dataset for dataset in self._datasets() if optional or not dataset.optional)
        others = (
            path for section in self.run.params.sections().values() for path in self.other_paths(section).values()
        )
        return sorted({*map(self.path, datasets), *others})

    def _listing(self) -> str:
        files = sorted(file for path in self._paths() for file in (path, *path.rglob("*")) if file.is_file())
        return content_key(*(f"{file!r} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files))


def _stamp_file(run: Run) -> Path:
    return run.results / "sources.json"


def _last_stamp(run: Run) -> dict[str, Any]:
    return _STAMP.read_json(_stamp_file(run)) if _stamp_file(run).exists() else {}
