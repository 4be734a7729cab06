"""The results of the explanation study, and the files that store them."""

import json
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from visaudit.errors import InputError, on_one_line
from visaudit.store.atomic import Files, atomic_entries, require_writable_folder
from visaudit.store.files import Format
from visaudit.store.formats import Row, read_rows, result_bytes, result_frame
from visaudit.studies.explain.method.engine.sets import MINIMAL, ConceptSets
from visaudit.studies.explain.method.explanations import KINDS, Explanations, ImageExplanations
from visaudit.studies.explain.settings import ArraySettings, ExplainSettings, SearchSettings
from visaudit.studies.explain.summary import plain_text, search_summary, study_summary
from visaudit.studies.explain.tables import SEARCH, TABLES, against_draws, against_random, among_rules, passed
from visaudit.studies.result import StudyResult

EXPLANATIONS = Format("explanations")
EXPLANATION_SUMMARY = Format("explanation-summary")


@dataclass(frozen=True)
class StoredSearch:
    """One search's explanations as a Parquet file, in memory or on disk.

    A search can find millions of sets, so a result that has several holds each in this compressed form.
    """

    source: bytes | Path

    @classmethod
    def of(cls, found: Explanations, settings: SearchSettings, concept_names: Sequence[str], **about: object) -> Self:
        """Compress a search's explanations. `about` adds to the details that the file records."""
        details = {"eraser": settings.eraser, "algorithm": settings.algorithm, "concept_names": list(concept_names)}
        progress = {"images": found.images, "seconds": found.seconds, "partial": bool(found.unfinished)}
        return cls(EXPLANATIONS.table_bytes(found.to_table(), details | progress | about))

    def content(self) -> bytes:
        """Return the file's bytes."""
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source

    def read(self) -> tuple[Explanations, dict[str, Any]]:
        """Return the explanations, and the details of the search."""
        if isinstance(self.source, Path):
            table, details = EXPLANATIONS.read_table(self.source)
        else:
            table = pq.read_table(pa.BufferReader(self.source))
            (details,) = map(json.loads, table.schema.metadata.values())
        return Explanations.from_table(table, details["images"], details["seconds"]), details


class StreamedResult(StudyResult):
    """A result whose files may not fit in memory together, and which is therefore saved piece by piece."""

    @abstractmethod
    def pieces(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Yield each file's name, and its content in pieces."""

    def files(self) -> Files:
        """Return all the files at once."""
        return {name: b"".join(pieces) for name, pieces in self.pieces()}

    def save(self, folder: Path) -> None:
        """Write all the files into a folder, or none, with one piece in memory at a time."""
        require_writable_folder(folder)
        with atomic_entries(folder) as scratch:
            for name, pieces in self.pieces():
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                with (scratch / name).open("wb") as file:
                    file.writelines(pieces)


class ClassifierDetails(TypedDict):
    """What a result records about a classifier and its images."""

    source: str
    attribute_words: NotRequired[dict[str, Any]]
    warnings: NotRequired[list[str]]
    behaviours_with_images: NotRequired[str]
    vocabulary: NotRequired[list[str]]  # The words that were chosen from those that the images show.
    control_draws: NotRequired[int]  # Present if the rules were tested on held-out images.


@dataclass(frozen=True)
class ExplainResult(StreamedResult):
    """The explanations of some behaviours, and the metrics of each search."""

    rows: Mapping[str, Sequence[Row]]  # Of those tables in `TABLES` that have any.
    searches: Mapping[str, StoredSearch]  # By the stem of their file's name.
    classifiers: Mapping[str, ClassifierDetails]
    settings: ExplainSettings
    seed: int

    @property
    def rules_tested(self) -> bool:
        """Whether the rules were tested on held-out images, as a user's are. Only those that passed are then shown."""
        return any("control_draws" in details for details in self.classifiers.values())

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name. One for which the study found no rows is empty."""
        empty = pd.DataFrame(columns=[*SEARCH, "kind", "rank", "coverage", "positive", "negative"])
        tables = {name: result_frame(self.rows[name]) if name in self.rows else empty for name in TABLES}
        if self.rules_tested:
            return tables | {"against_random": against_draws(tables["rules"])}
        return tables | {"against_random": against_random(tables["cover"], tables["searches"])}

    def top_to_show(self) -> pd.DataFrame:
        """Return the commonest explanations. Where rules were tested, only those that passed are among them."""
        top = self.tables["top"]
        return among_rules(top, passed(self.tables["rules"])) if self.rules_tested else top

    def details(self) -> dict[str, Any]:
        """Return the facts that hold for all the rows, as each table's file records them."""
        settings = self.settings.model_dump(mode="json")
        return {"classifiers": dict(self.classifiers), "settings": settings, "seed": self.seed}

    def summary(self) -> str:
        """Return each behaviour's rules, and whether its words beat random directions."""
        return plain_text(study_summary(self.tables, self.classifiers))

    def pieces(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Yield a file for each table, and one in `explanations/` for each search."""
        for name, rows in self.rows.items():
            yield f"{name}.parquet", [result_bytes(rows, self.details())]
        for stem, search in self.searches.items():
            yield f"explanations/{stem}.parquet", [search.content()]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the tables from a folder or its `results/`. The explanations stay on disk until they are asked for."""
        results = folder / "results" if (folder / "results").is_dir() else folder
        if not (results / "behaviours.parquet").is_file():
            raise InputError(f"{folder} holds no saved study. Give the --out folder of 'visaudit explain run'")
        stored = {name: read_rows(results, name) for name in TABLES if (results / f"{name}.parquet").exists()}
        _, details = stored["behaviours"]
        return cls(
            {name: rows for name, (rows, _) in stored.items()},
            {path.stem: StoredSearch(path) for path in sorted(results.glob("explanations/*.parquet"))},
            details["classifiers"],
            ExplainSettings.from_arguments(details["settings"]),
            details["seed"],
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join the results of runs that had the same settings and one behaviour each."""
        tables: defaultdict[str, list[Row]] = defaultdict(list)
        searches: dict[str, StoredSearch] = {}
        classifiers: dict[str, ClassifierDetails] = {}
        for part in parts:
            (behaviour,) = part.rows["behaviours"]
            if behaviour in tables["behaviours"]:  # Two descriptions can come to the same behaviour.
                continue
            for name, rows in part.rows.items():
                if name != "alignment" or behaviour["classifier"] not in classifiers:
                    tables[name] += rows
            searches |= part.searches
            classifiers |= part.classifiers
        return cls(dict(tables), searches, classifiers, parts[0].settings, parts[0].seed)


@dataclass(frozen=True)
class SearchResult(StudyResult):
    """The explanations from one search of a problem that was given as arrays."""

    explanations: Explanations
    proven_reducible: int  # Counted apart, because the table of explanations marks only the minimal ones.
    concept_names: tuple[str, ...]
    settings: ArraySettings
    seed: int

    def summary(self) -> str:
        """Return how many explanations were found, the commonest ones, and what was left out."""
        return "\n".join(map(on_one_line, search_summary(self.explanations, self.concept_names, self.settings.eraser)))

    def files(self) -> Files:
        """Return `explanations.parquet` and `summary.json`."""
        found = self.explanations
        summary = {
            "seconds": found.seconds,
            "skipped": found.skipped,
            "changed_by_eraser": found.changed_by_eraser,
            "partial": bool(found.unfinished),
            "unfinished": found.unfinished,
            "images": found.images,
            "explanations": {kind: found.count(kind) for kind in KINDS},
            "proven_minimal": found.count(status=MINIMAL),
            "proven_reducible": self.proven_reducible,
            "duplicate_concepts": found.duplicate_concepts,
            "settings": self.settings.model_dump() | {"seed": self.seed},
        }
        return {
            "explanations.parquet": StoredSearch.of(found, self.settings, self.concept_names).content(),
            "summary.json": EXPLANATION_SUMMARY.json_bytes(summary),
        }

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the folder that `visaudit explain arrays` wrote."""
        summary = EXPLANATION_SUMMARY.read_json(folder / "summary.json")
        found, details = StoredSearch(folder / "explanations.parquet").read()
        # An image that was searched in vain has no row in the table.
        in_vain = set(range(found.images)) - {*found.explained(), *summary["skipped"], *summary["unfinished"]}
        empty = (ImageExplanations(image, "axp", ConceptSets.of([]), np.empty(0, np.int8)) for image in in_vain)
        names = ("skipped", "changed_by_eraser", "unfinished", "duplicate_concepts")
        left_out: dict[str, Any] = {name: tuple(summary[name]) for name in names}
        return cls(
            replace(found, per_image=(*found.per_image, *empty), **left_out),
            summary["proven_reducible"],
            tuple(details["concept_names"]),
            ArraySettings.from_arguments(summary["settings"]),
            summary["settings"]["seed"],
        )
