"""What every study's `run` returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd

from visaudit.store.atomic import Files, write_files


class StudyResult(ABC):
    """A finished run. A command prints its summary, a stage saves it, and the API hands it on.

    It holds no figure. A study's `figures` package draws those from the result alone, so that a change to a figure
    reruns no experiment.
    """

    @abstractmethod
    def summary(self) -> str:
        """Return the result in a few plain sentences, as text with no markup."""

    @abstractmethod
    def files(self) -> Files:
        """Return the files that store the result."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Read a result from the files that `save` wrote, in this release or an earlier one."""

    def save(self, folder: Path) -> None:
        """Write the result's files into a folder."""
        write_files(folder, self.files())


def frame(rows: Iterable[Mapping[str, Any]], columns: str) -> pd.DataFrame:
    """Return a table that has the named columns even when it is empty. An `interval` becomes `low` and `high`."""
    flat = [{**row, **dict(zip(("low", "high"), row.get("interval", ()), strict=False))} for row in rows]
    return pd.DataFrame(flat, columns=columns.split())
