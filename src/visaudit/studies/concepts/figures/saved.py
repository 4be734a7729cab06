"""One case's results, and what all its figures have in common."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from visaudit.plotting.style import figure
from visaudit.plotting.tables import write_csv
from visaudit.store.formats import CONCEPTS, read_result
from visaudit.studies.concepts.method.results import Estimate, Row

_OF_BOTH_SETS = ("tcav", "netdissect", "dependence", "concept_vectors")


@dataclass(frozen=True)
class Saved:
    content: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    case: str = ""

    @classmethod
    def open(cls, folder: Path, case: str = "") -> Self:
        content = CONCEPTS.read_json(folder / "concepts.json")
        return cls(content, {name: read_result(folder, name).table for name in content["tables"]}, case)

    @classmethod
    def of_rows(cls, content: Mapping[str, Any], tables: Mapping[str, Sequence[Row]]) -> Self:
        return cls(content, {name: pd.DataFrame(list(rows)) for name, rows in tables.items()})

    def __contains__(self, measure: str) -> bool:
        return measure in self.content["measures"]

    def __getitem__(self, measure: str) -> Estimate:
        return Estimate(**self.content["measures"][measure])

    @property
    def probe_names(self) -> list[str]:
        return [own["name"] for own in self.content["probes"]]

    def estimates(self, labels: Mapping[str, str]) -> pd.DataFrame:
        """Those of the measures that there are, under their labels."""
        rows = [(label, *self[measure]) for measure, label in labels.items() if measure in self]
        return pd.DataFrame(rows, columns=["of", "value", "low", "high"])

    def figure(
        self, out: Path, name: str, numbers: pd.DataFrame, title: str, note: str, size: tuple[float, float]
    ) -> AbstractContextManager[Figure]:
        used = self.content["probes"][: 2 if name in _OF_BOTH_SETS else 1]
        sources = " and ".join(own["source"] for own in used)
        note = f"{note} Model: {self.content['model']}. Data: {sources}."
        return figure(out, self._file(name), numbers, title=title, note=note, size=size)

    def write(self, out: Path, name: str, table: pd.DataFrame) -> None:
        write_csv(out, self._file(name), table)

    def _file(self, name: str) -> str:
        return f"{self.case}_{name}" if self.case else name


def plain(concept: str, most: int = 40) -> str:
    """CUB's `has_wing_color::blue` is "wing color: blue"."""
    text = concept.removeprefix("has_").replace("::", ": ").replace("_", " ") if "::" in concept else concept
    return text if len(text) <= most else f"{text[: most - 1]}…"
