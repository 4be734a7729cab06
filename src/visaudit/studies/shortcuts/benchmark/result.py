"""The benchmark's results, and the rates that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.studies.result import StudyResult, frame
from visaudit.studies.shortcuts.benchmark.records import LEAST_GAP, AuditRecord, BaselineRecord, CaseRecord, has_learnt

MARK_SETS = {False: "development", True: "held out"}
_BENCHMARK, _BENCHMARK_FILE = Format("shortcut-benchmark"), "benchmark.json"
_BASELINES, _BASELINES_FILE = Format("shortcut-baselines"), "baselines.json"


@dataclass(frozen=True)
class BenchmarkResult(StudyResult):
    """The swap tests on every case.

    Attributes:
        photos: The number of photos of a class at which all the models were audited.
        null_cases: The small models that were audited with shuffled labels.
        null_controls: An audit of each of those with the true labels, which shows that it had something to find.
    """

    cases: Sequence[CaseRecord]
    audits: Sequence[AuditRecord]
    null_cases: Sequence[CaseRecord]
    null_controls: Sequence[AuditRecord]
    nulls: Sequence[AuditRecord]
    photos: int
    level: float

    def case_table(self) -> pd.DataFrame:
        """Return a row for each case. `learnt` says whether its model took the shortcut."""
        rows = []
        for case in self.cases:
            shortcut, twin = case["models"]["shortcut"], case["models"]["twin"]
            measures = {**shortcut, **{f"twin_{name}": value for name, value in twin.items()}}
            rows.append({**case, **measures, "marks": MARK_SETS[case["held_out"]], "learnt": has_learnt(case)})
        measured = "worst_group twin_worst_group accuracy twin_accuracy true_effect twin_true_effect"
        return frame(rows, f"case pair mark kind marks correlation training learnt {measured}")

    def audit_table(self) -> pd.DataFrame:
        """Return a row for each audit, with the facts of its case. `effect` and `p_value` are those of the mark."""
        rows = []
        for audit in self.audits:
            findings = audit["findings"]
            mark = next((finding for finding in findings if finding["is_mark"]), None)
            rows.append(
                {
                    **audit,
                    "first_finding": findings[0]["part"] if findings else None,
                    "has_mark": mark is not None,
                    "effect": mark["effect"] if mark else float("nan"),
                    "p_value": mark["p_value"] if mark else float("nan"),
                    "other_findings": "; ".join(finding["part"] for finding in findings if finding is not mark),
                    "undecided": "; ".join(audit["undecided"]),
                }
            )
        found = "outcome first_finding has_mark effect p_value other_findings undecided"
        audits = frame(rows, f"case model photos masks has_objects {found}")
        return self.case_table()[["case", "mark", "marks", "learnt"]].merge(audits, on="case")

    def main_audits(self) -> pd.DataFrame:
        """Return the rows of `audit_table` with the main number of photos and the reused masks."""
        audits = self.audit_table()
        return audits[(audits["photos"] == self.photos) & (audits["masks"] == "reused")]

    def summary(self) -> str:
        """Return the rates at the main number of photos, for each set of marks, and the rate under shuffled labels."""
        lines = []
        for marks, audits in self.main_audits().groupby("marks"):
            twins, models = (audits[audits["model"] == name] for name in ("twin", "shortcut"))
            learnt = models[models["learnt"]]
            right = learnt[learnt["outcome"] == "right part"]
            counts = learnt["outcome"].value_counts()
            wrong, doubt, none = (counts.get(name, 0) for name in ("wrong part", "could not tell", "nothing found"))
            lines.append(
                f"{str(marks).capitalize()} marks: {len(learnt)} of {len(models)} models have a worst group at least "
                f"{100 * LEAST_GAP:.0f} points below their twin's. At {self.photos} photos per class, the first "
                f"finding is the right part in {len(right)} of those, {(right['other_findings'] != '').sum()} of "
                f"them with further findings, and a wrong part in {wrong}. It could not tell in {doubt}, and found "
                f"nothing in {none}. Of {len(twins)} twins, {twins['has_mark'].sum()} have the mark as a finding and "
                f"{(twins['other_findings'] != '').sum()} have another finding."
            )
        false = sum(bool(audit["findings"]) for audit in self.nulls)
        return "\n".join([*lines, f"Of {len(self.nulls)} audits with shuffled labels, {false} have a finding."])

    def files(self) -> Files:
        """Return `benchmark.json`."""
        return {_BENCHMARK_FILE: _BENCHMARK.json_bytes(vars(self))}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `benchmark.json`."""
        return cls(**_BENCHMARK.read_json(folder / _BENCHMARK_FILE))


@dataclass(frozen=True)
class BaselinesResult(StudyResult):
    """The other methods on every model. A profile that leaves them out has no reports."""

    reports: Sequence[BaselineRecord]

    def table(self) -> pd.DataFrame:
        """Return a row for each method and model."""
        return frame(self.reports, " ".join(BaselineRecord.__annotations__))

    def summary(self) -> str:
        """Return how often each method pointed at the mark, whether or not the model had learnt it."""
        pointed = self.table().groupby(["method", "model"], sort=False)["points_at_mark"].agg(["sum", "size"])
        lines = (
            f"{method} points at the mark in {hits} of {models} {model} models."
            for method, model, hits, models in pointed.reset_index().itertuples(index=False)
        )
        return "\n".join(lines) or "No other method was run."

    def files(self) -> Files:
        """Return `baselines.json`."""
        return {_BASELINES_FILE: _BASELINES.json_bytes(vars(self))}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read `baselines.json`."""
        return cls(**_BASELINES.read_json(folder / _BASELINES_FILE))
