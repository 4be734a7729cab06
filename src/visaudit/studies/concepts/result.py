"""The result of testing a classifier's concept explanations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from visaudit.errors import on_one_line
from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.store.formats import read_rows, result_bytes, result_frame
from visaudit.store.ownership import is_stamped
from visaudit.studies.concepts.method.estimates import Estimate, Row
from visaudit.studies.concepts.settings import AnalysisName, ConceptsSettings
from visaudit.studies.concepts.verdict import doubts, verdict
from visaudit.studies.result import StudyResult

CONCEPTS = Format("concepts")


class ProbeSetInfo(NamedTuple):
    """The facts about one probe set that a result keeps."""

    name: str
    source: str  # Where the images came from, in words.
    images: dict[str, int]  # How many are for training, validation and testing.
    classes: list[str]
    concepts: list[str]
    skipped_concepts: dict[str, str]  # Why each could not be used.


@dataclass(frozen=True)
class ConceptsResult(StudyResult):
    """The measures and tables of the chosen analyses, for one model on one or two probe sets.

    `rows` holds each table's rows under its name. `left_out` says what could not be run and why, and `warnings` what
    was guessed about the model.
    """

    model: str
    probes: Sequence[ProbeSetInfo]
    analyses: Sequence[AnalysisName]
    left_out: Sequence[str]
    measures: Mapping[str, Estimate]
    rows: Mapping[str, Sequence[Row]]
    settings: ConceptsSettings
    seed: int
    warnings: Sequence[str] = ()

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table as a data frame."""
        return {name: result_frame(rows) for name, rows in self.rows.items()}

    @property
    def probe_names(self) -> list[str]:
        """The names of the probe sets."""
        return [probe_set.name for probe_set in self.probes]

    def summary(self) -> str:
        """Return any warnings, and then a line for each test's verdict."""
        return "\n".join(map(on_one_line, [*(f"Warning: {warning}" for warning in self.warnings), *verdict(self)]))

    def content(self, figures: Files | None = None) -> dict[str, Any]:
        """Return the content of `concepts.json`.

        With `figures`, it also lists every file of the folder, so that a later run can remove them.
        """
        content = {
            "verdict": verdict(self),
            "doubts": doubts(self),
            "warnings": list(self.warnings),
            "model": self.model,
            "probes": [probe_set._asdict() for probe_set in self.probes],
            "analyses": list(self.analyses),
            "left_out": list(self.left_out),
            "measures": {name: estimate._asdict() for name, estimate in self.measures.items()},
            "tables": list(self.rows),
            "settings": self.settings.model_dump(mode="json", include=set(ConceptsSettings.model_fields)),
            "seed": self.seed,
        }
        if figures is not None:
            content["files"] = sorted(["concepts.json", *(f"{name}.parquet" for name in self.rows), *figures])
        return content

    def files(self, figures: Files | None = None) -> Files:
        """Return `concepts.json` and a Parquet file for each table, together with any `figures` to keep beside them."""
        tables = {f"{name}.parquet": result_bytes(rows) for name, rows in self.rows.items()}
        return {"concepts.json": CONCEPTS.json_bytes(self.content(figures)), **tables, **(figures or {})}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a result from the files that `save` wrote."""
        content = CONCEPTS.read_json(folder / "concepts.json")
        return cls(
            model=content["model"],
            probes=[ProbeSetInfo(**fields) for fields in content["probes"]],
            analyses=content["analyses"],
            left_out=content["left_out"],
            measures={name: Estimate(**fields) for name, fields in content["measures"].items()},
            rows={name: read_rows(folder, name)[0] for name in content["tables"]},
            settings=ConceptsSettings.model_validate(content["settings"]),
            seed=content["seed"],
            warnings=content.get("warnings", ()),
        )


def earlier_files(folder: Path) -> list[str]:
    """Return the files that an earlier run wrote in a folder, which must not be left to pass for the next run's."""
    listing = folder / "concepts.json"
    names = CONCEPTS.read_json(listing).get("files", []) if is_stamped(listing) else []
    return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]
