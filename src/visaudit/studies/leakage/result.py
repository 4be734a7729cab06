"""The results of the leakage study, and the files that store them."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict, cast

import pandas as pd
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from scipy import stats

from visaudit.errors import on_one_line
from visaudit.findings import Control, Finding
from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.store.formats import Row, read_rows, result_bytes, result_frame
from visaudit.studies.leakage.method.results import (
    Crossover,
    Estimate,
    Measures,
    SoftScoreTest,
    StaticLeakage,
    find_crossover,
)
from visaudit.studies.leakage.sentences import crossover_sentences, verdict_sentences
from visaudit.studies.leakage.settings import LeakageSettings
from visaudit.studies.result import StudyResult

LEAKAGE = Format("leakage")
TRAJECTORY = Format("leakage-trajectory")
VARIANTS = Format("leakage-variants")


class Origin(TypedDict, total=False):
    """The model and the data that a result is about. Arrays that were built elsewhere have no `model`."""

    subject: dict[str, str]  # The name of the `file` that was examined, and its `sha256`.
    model: str
    source: str  # A description of the data.
    same_data: bool | None  # Whether the model was trained with this data, if its training left a record.


def origin_of(details: Mapping[str, Any]) -> Origin:
    """Pick the origin out of an embedding's details or a stored result."""
    return cast(Origin, {name: details[name] for name in Origin.__annotations__ if name in details})


@dataclass(frozen=True)
class Table:
    """Rows that are stored as `NAME.parquet`, with the details that hold for all of them."""

    name: str
    rows: list[Row]
    details: dict[str, Any] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """Return the rows as a data frame."""
        return result_frame(self.rows)

    def files(self) -> Files:
        """Return the table's file."""
        return {f"{self.name}.parquet": result_bytes(self.rows, self.details)}

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Read the named table from a folder."""
        return cls(name, *read_rows(folder, name))


@dataclass(frozen=True)
class LeakageResult(StudyResult):
    """The verdict on one bottleneck and the measures behind it. The tables need the model and its images."""

    measures: Measures
    origin: Origin
    probes: Table | None = None  # A row per backbone, stage and concept.
    cka: Table | None = None  # A row per backbone, stage and form of CKA.
    examples: Table | None = None  # Photos of a few classes, with their concepts.
    prediction: Table | None = None  # One photo, with its highest concepts and classes.

    def verdict(self) -> list[str]:
        """Return the findings as sentences. The last one names the file that they are about."""
        subject = self.origin["subject"]
        return [
            *verdict_sentences(self.measures, self.origin.get("same_data")),
            f"This verdict is about {subject['file']}, whose SHA-256 is {subject['sha256']}.",
        ]

    def summary(self) -> str:
        """Return the verdict, with a sentence on each line."""
        return "\n".join(map(on_one_line, self.verdict()))

    def finding(self, level: float | None = None, tests: int = 1) -> Finding | None:
        """Return the leak as a finding, or None if there is no verdict or it is not significant.

        The effect, its interval and the p-value are all of the drop in held-out log-loss, since accuracy can stay put
        under a real leak. It is given as the rise in the right label's typical (geometric mean) probability, from what
        the true concepts give.

        The p-value gets a Bonferroni correction for so many `tests`. Without a `level`, that of the verdict applies.
        """
        measures, test, control = self.measures, self.measures.soft_scores_test, self.measures.soft_scores_control
        p_value = min(1.0, tests * test.p_value)
        if test.leak is None or not p_value <= (measures.level if level is None else level):
            return None
        without = math.exp(-test.log_loss_true)

        def rise(drops: tuple[float, float]) -> tuple[float, float]:
            return without * math.expm1(drops[0]), without * math.expm1(drops[1])

        return Finding(
            attribute="leaking concept scores",
            phrase="leaking concept scores",
            effect=without * math.expm1(test.log_loss_drop),
            interval=rise(_drop_interval(test, measures.held_out)),
            p_value=p_value,
            photos_with=measures.held_out,
            photos_without=measures.held_out,
            evidence="held-out likelihood",
            study="leakage",
            mean_with=math.exp(-test.log_loss_with_scores),
            mean_without=without,
            control=Control(rise(_drop_interval(control, measures.held_out)), int(control.leak is True)),
        )

    def record(self) -> dict[str, Any]:
        """Return the content of `leakage.json`."""
        return {"verdict": self.verdict(), **_measures_record(self.measures), **self.origin}

    def files(self) -> Files:
        """Return `leakage.json` and the tables."""
        files = {"leakage.json": LEAKAGE.json_bytes(self.record())}
        for table in filter(None, (self.probes, self.cka, self.examples, self.prediction)):
            files |= table.files()
        return files

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `leakage.json`, and whichever tables lie beside it."""
        record = LEAKAGE.read_json(folder / "leakage.json")
        names = [name for name in ("probes", "cka", "examples", "prediction") if (folder / f"{name}.parquet").exists()]
        return cls(_read_measures(record), origin_of(record), **{name: Table.load(folder, name) for name in names})


class Checkpoint(NamedTuple):
    """Static leakage after one epoch of concept training, with the hash of that epoch's weights."""

    epoch: int
    sha256: str
    static: StaticLeakage


@dataclass(frozen=True)
class TrajectoryResult(StudyResult):
    """Static leakage at each checkpoint of a training run, earliest first."""

    checkpoints: tuple[Checkpoint, ...]
    settings: LeakageSettings
    seed: int
    origin: Origin

    @property
    def crossovers(self) -> dict[str, Crossover]:
        """Where the residual overtakes the `soft` concepts, and where the `hard` ones."""
        epochs = [checkpoint.epoch for checkpoint in self.checkpoints]

        def curve(name: str) -> list[float]:
            return [checkpoint.static.accuracy[name].value for checkpoint in self.checkpoints]

        return {name: find_crossover(epochs, curve(name), curve("residual")) for name in ("soft", "hard")}

    def summary(self) -> str:
        """Say whether and when the residual overtakes the concepts."""
        return "\n".join(crossover_sentences(self.crossovers))

    def files(self) -> Files:
        """Return `trajectory.json`."""
        record = {
            "crossover": {name: crossover._asdict() for name, crossover in self.crossovers.items()},
            "epochs": [
                {"epoch": epoch, "sha256": sha256, **_static_record(static)}
                for epoch, sha256, static in self.checkpoints
            ],
            "settings": self.settings.model_dump(),
            "seed": self.seed,
            **self.origin,
        }
        return {"trajectory.json": TRAJECTORY.json_bytes(record)}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `trajectory.json`."""
        record = TRAJECTORY.read_json(folder / "trajectory.json")
        checkpoints = (Checkpoint(point["epoch"], point["sha256"], _read_static(point)) for point in record["epochs"])
        return cls(tuple(checkpoints), LeakageSettings(**record["settings"]), record["seed"], origin_of(record))


class VariantRun(NamedTuple):
    """The measures of one kind of bottleneck, trained on one dataset with one seed."""

    dataset: str
    variant: str
    measures: Measures


@dataclass(frozen=True)
class VariantsResult(StudyResult):
    """The kinds of bottleneck, compared on one backbone over datasets and seeds."""

    sources: dict[str, str]  # A description of each dataset, by name.
    backbone: str
    frozen: bool
    seeds: int
    runs: tuple[VariantRun, ...]

    def summary(self) -> str:
        """Say in how many of its runs each variant was found to leak."""
        leaks: dict[tuple[str, str], list[bool]] = {}
        for dataset, variant, measures in self.runs:
            leaks.setdefault((dataset, variant), []).append(measures.soft_scores_test.leak is True)
        return "\n".join(
            f"On {dataset}, the {variant} bottleneck's scores leak in {sum(found)} of {len(found)} runs."
            for (dataset, variant), found in leaks.items()
        )

    def files(self) -> Files:
        """Return `variants.json`."""
        models = [
            {"dataset": run.dataset, "variant": run.variant} | _measures_record(run.measures) for run in self.runs
        ]
        record = {"sources": self.sources, "backbone": self.backbone, "frozen": self.frozen, "seeds": self.seeds}
        return {"variants.json": VARIANTS.json_bytes(record | {"models": models})}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `variants.json`."""
        record = VARIANTS.read_json(folder / "variants.json")
        runs = tuple(
            VariantRun(model["dataset"], model["variant"], _read_measures(model)) for model in record["models"]
        )
        return cls(record["sources"], record["backbone"], record["frozen"], record["seeds"], runs)


def _drop_interval(test: SoftScoreTest, rows: int) -> tuple[float, float]:
    """Return the 95% interval of the drop in log-loss. A result of release 0.1.0 has it only through its p-value."""
    if test.log_loss_drop_interval is not None:
        return test.log_loss_drop_interval
    student = stats.t(rows - 1)
    statistic = abs(student.isf(min(max(test.p_value, 1e-100), 1 - 1e-15)))  # Clipping can only widen the interval.
    margin = float(student.ppf(0.975) * abs(test.log_loss_drop) / max(statistic, 1e-9))
    return test.log_loss_drop - margin, test.log_loss_drop + margin


def _static_record(static: StaticLeakage) -> dict[str, Any]:
    """Lay static leakage out as it is stored, with plain values and all their intervals in one field."""

    def values(estimates: Mapping[str, Estimate]) -> dict[str, float]:
        return {name: estimate.value for name, estimate in estimates.items()}

    single = {"score": static.score, "true_concept_accuracy": static.ceiling, "soft_gap": static.soft_gap}
    named = static.accuracy | single | static.controls | static.comparisons
    return {
        "accuracy": values(static.accuracy),
        **values(single),
        "controls": values(static.controls),
        "comparisons": values(static.comparisons),
        "intervals": {name: estimate.interval for name, estimate in named.items()},
        "removed": static.removed,
        "removed_rank": static.rank,
        "score_by_removal": {name: estimate._asdict() for name, estimate in static.by_removal.items()},
        "chance": static.chance,
        "features_informative": static.informative,
    }


def _read_static(record: Mapping[str, Any]) -> StaticLeakage:
    def estimate(name: str, values: Mapping[str, Any] = record) -> Estimate:
        return Estimate(values[name], tuple(record["intervals"][name]))

    def estimates(group: str) -> dict[str, Estimate]:
        return {name: estimate(name, record[group]) for name in record[group]}

    return StaticLeakage(
        removed=record["removed"],
        rank=record["removed_rank"],
        accuracy=estimates("accuracy"),
        ceiling=estimate("true_concept_accuracy"),
        soft_gap=estimate("soft_gap"),
        score=estimate("score"),
        controls=estimates("controls"),
        comparisons=estimates("comparisons"),
        by_removal=TypeAdapter(dict[str, Estimate]).validate_python(record["score_by_removal"]),
        chance=record["chance"],
        informative=record["features_informative"],
    )


def _measures_record(measures: Measures) -> dict[str, Any]:
    """Lay the measures out as they are stored. Fields that are not named here keep their names and shapes."""
    test, head = asdict(measures.soft_scores_test), measures.head
    record = _static_record(measures.static) | {"soft_scores_leak": test.pop("leak")} | vars(measures)
    del record["static"]
    record |= {"soft_scores_test": test, "purity": {name: pair._asdict() for name, pair in measures.purity.items()}}
    if head:
        record["head"] = {
            "accuracy": head.accuracy.value,
            "interval": head.accuracy.interval,
            "drops": {name: drop._asdict() for name, drop in head.drops.items()},
            "interventions": head.interventions,
        }
    return dict(to_jsonable_python(record))


def _read_measures(record: dict[str, Any]) -> Measures:
    head = record["head"]
    rearranged = {
        "static": _read_static(record),
        "soft_scores_test": record["soft_scores_test"] | {"leak": record["soft_scores_leak"]},
        "head": head and head | {"accuracy": (head["accuracy"], head["interval"])},
    }
    return TypeAdapter(Measures).validate_python(record | rearranged)
