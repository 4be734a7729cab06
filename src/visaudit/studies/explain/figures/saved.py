"""The study's saved tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from visaudit.store.formats import read_result

BEHAVIOUR = ["classifier", "behaviour"]
SEARCH = [*BEHAVIOUR, "eraser", "algorithm", "directions"]


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


def with_plain_words(table: pd.DataFrame) -> pd.DataFrame:
    """Lists of words as text, for a CSV."""
    if table.empty or "positive" not in table:
        return table
    return table.assign(positive=table["positive"].map("; ".join), negative=table["negative"].map("; ".join))


@dataclass(frozen=True)
class Saved:
    folder: Path
    behaviours: pd.DataFrame
    details: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(folder, *read_result(folder, "behaviours"))

    def table(self, name: str) -> pd.DataFrame:
        """A table for which the study found no rows was never written, and comes back empty."""
        if (self.folder / f"{name}.parquet").exists():
            return read_result(self.folder, name).table
        return pd.DataFrame(columns=[*SEARCH, "kind", "rank", "coverage", "positive", "negative"])

    def sources(self) -> str:
        named = dict.fromkeys(about["source"] for about in self.details["classifiers"].values())
        return f"Data: {'; '.join(named)}."
