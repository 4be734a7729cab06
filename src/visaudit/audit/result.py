"""The result of an audit, which is stored as `report.json`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, Self, TypedDict

import pandas as pd

from visaudit.arrays import Floats, Ints
from visaudit.audit.advice import advice, cost_sentence
from visaudit.errors import on_one_line
from visaudit.findings import Finding, quoted
from visaudit.store.atomic import Files
from visaudit.store.files import Format
from visaudit.studies.result import StudyResult, frame
from visaudit.studies.shortcuts.result import Pictures, Shown
from visaudit.studies.shortcuts.standard.result import StandardTests
from visaudit.studies.shortcuts.standard.sentences import headlines

SUSPECT_AGREEMENT = 0.2  # A model that agrees with a label less often than this is probably set up wrongly.
_FORMAT, _FILE = Format("audit"), "report.json"
_LISTED, _LISTED_LABELS = 5, 12

Verdict = Literal["findings", "nothing_found", "inconclusive"]


class PhraseRecord(TypedDict):
    """The result for one of the user's phrases in one class, as a sentence and, if it was tested, in numbers."""

    phrase: str
    outcome: Literal["found", "explained otherwise", "not found", "not shown", "not tested"]
    sentence: str
    effect: float | None
    interval: tuple[float, float] | None
    p_value: float | None


class RelianceTest(TypedDict):
    """Whether reliance could be tested in a class, how many findings it gave, and the guesses that did not hold.

    `smallest_effect` is the least change of probability that these photos would show four times in five.
    `words_suit` says whether the vocabulary describes them. `measurements` and `columns` name what else was tried.
    """

    distinct_photos: int
    tested: bool
    unconfirmed: NotRequired[list[str]]
    smallest_effect: NotRequired[float]
    words_suit: NotRequired[bool]
    measurements: NotRequired[list[str]]
    columns: NotRequired[list[str]]
    phrases: NotRequired[list[PhraseRecord]]
    findings: int


class SmallestEffect(TypedDict):
    """The least change of probability that a class's photos would show four times in five, for each test that ran."""

    within_class: float | None
    swaps: float | None


class NextStep(TypedDict):
    """Something to do after reading the report, and the command that does it, if there is one."""

    why: str
    command: str | None


# These have a key called "class", which only this syntax allows.
ClassVerdict = TypedDict(
    "ClassVerdict",
    {
        "class": str,
        "title": str,
        "chosen": bool,
        "photos": int,
        "distinct_photos": int,
        "tested_photos": int,
        "accuracy": float | None,
        "verdict": Verdict,
        "reason": str | None,
        "findings": list[str],
        "smallest_effect": SmallestEffect,
        "sentence": str,
    },
)
SliceRecord = TypedDict(
    "SliceRecord",
    {
        "title": str,
        "class": str,
        "scored_class": str,
        "kind": str,
        "photos": int,
        "predicted": int,
        "reliance": RelianceTest,
        "explanations": list[dict[str, Any]] | None,
        "examples": list[str],
    },
)
MatchRecord = TypedDict(
    "MatchRecord",
    {
        "label": str,
        "output": int | None,
        "class": str | None,
        "matched_by": str,
        "photos": int,
        "agreement": float | None,
    },
)


class Photo(NamedTuple):
    """A small copy of a photo for the page, with the model's likeliest classes and their probabilities."""

    name: str
    label: str | None
    top: list[tuple[str, float]]
    jpeg: bytes


class AblationEffects(NamedTuple):
    """What erasing each concept does to each photo's logits.

    Erasing concept j in photo i takes `strengths[i, j] × drops[k, j]` from the logit of the k-th of `classes`.
    """

    concept_names: Sequence[str]
    classes: Ints
    logits: Floats
    strengths: Floats
    drops: Floats
    class_names: Sequence[str] = ()
    independent: bool = False


class Illustrations(NamedTuple):
    """What the page shows beyond `report.json`. `figures` holds PNG files by their descriptions.

    `swaps` is by finding id, and names the model's answers by their positions in `class_names`. `variants` holds
    an example of each edit, by standard test and then by variant.
    """

    photos: Sequence[Photo] = ()
    ablation: AblationEffects | None = None
    figures: Mapping[str, bytes] = {}
    swaps: Mapping[str, Pictures] = {}
    class_names: Sequence[str] = ()
    variants: Mapping[str, Mapping[str, Shown]] = {}


@dataclass(frozen=True)
class AuditResult(StudyResult):
    """What an audit found, what it tested and what it left out. The fields are those of `report.json`.

    The illustrations are stored only in the page, so a loaded result has none.
    """

    findings: Sequence[Finding]
    warnings: Sequence[str]
    left_out: Sequence[str]
    skipped_files: Sequence[Mapping[str, str]]
    class_match: Sequence[MatchRecord]
    subjects: Sequence[SliceRecord]
    alignment: Mapping[str, float] | None
    leakage: Mapping[str, Any] | None
    concepts: Mapping[str, Any] | None
    model: Mapping[str, Any]
    images: Mapping[str, Any]
    settings: Mapping[str, Any]
    visaudit: str
    swaps: Mapping[str, Any] | None = None
    standard_tests: StandardTests | None = None
    verdict: Verdict = "inconclusive"
    classes: Sequence[ClassVerdict] = ()
    accepted: Sequence[str] = ()
    not_run: Sequence[str] = ()
    next_steps: Sequence[NextStep] = ()
    illustrations: Illustrations = field(default=Illustrations(), compare=False, repr=False)

    @property
    def was_tested(self) -> bool:
        """Whether any test that can give a finding was run."""
        return bool(self.leakage) or any(subject["reliance"]["tested"] for subject in self.subjects)

    @property
    def headline(self) -> str:
        """The outcome in two to four words."""
        if count := len(self.findings):
            return f"{count} finding{'s' * (count > 1)}"
        if self.swaps and (not self.was_tested or any(pair["undecided"] for pair in self.swaps["pairs"])):
            return "Could not tell"
        return "Nothing found" if self.was_tested else "Nothing could be tested"

    @property
    def scope_sentence(self) -> str:
        """Say how many photos and classes were tested, of how many."""
        tested = sum(record["tested_photos"] > 0 for record in self.classes)
        photos = f"{self.images.get('tested', 0):,} of {self.images['photos']:,} photos"
        return f"Tested {photos}, in {tested:,} of {len(self.classes):,} classes."

    def advice(self, finding: Finding) -> str:
        """Say what to do about a finding of this kind."""
        return advice(finding)

    def cost_sentence(self, finding: Finding) -> str:
        """Say what a finding costs in accuracy. A finding with no known cost gets an empty string."""
        return cost_sentence(finding)

    @property
    def experiments_first(self) -> list[Finding]:
        """The findings as a reader sees them: those that swaps proved, and then the rest, each strongest first."""
        return sorted(self.findings, key=lambda finding: finding.swap is None)

    def why_gate_cannot_pass(self) -> str | None:
        """Say why finding nothing must not count as a pass here, if there is a reason."""
        unnamed = ("predictions", "none", "ambiguous")
        agreements = [match["agreement"] or 0 for match in self.class_match if match["matched_by"] not in unnamed]
        if agreements and max(agreements) < SUSPECT_AGREEMENT:
            return "the model seldom agrees with any label. Check its classes and preprocessing"
        return None if self.was_tested else "nothing could be tested. Give more photos"

    def summary(self) -> str:
        """Return the strongest findings, the match of labels to classes, and the warnings."""
        lines = [f"{self.headline} in {self.images['photos']:,} photos."]
        shown_first = self.experiments_first[:_LISTED]
        lines += [f"{rank}. {finding.sentence()}" for rank, finding in enumerate(shown_first, start=1)]
        if (more := len(self.findings) - _LISTED) > 0:
            lines.append(f"... and {more} more.")
        if matches := [f"{match['label']} → {match['class'] or 'no match'}" for match in self.class_match]:
            lines.append(f"Labels: {', '.join(matches[:_LISTED_LABELS])}{', ...' * (len(matches) > _LISTED_LABELS)}")
        if concepts := self.concepts:
            lines.append(f"Concept explanations to doubt: {len(concepts['doubts'])}. {concepts['verdict'][0]}")
        lines += headlines(self.standard_tests) if self.standard_tests else []
        lines += [f"Note: {text}" for text in (self.swaps["notes"][:_LISTED] if self.swaps else ())]
        lines += [*(f"Warning: {text}" for text in self.warnings), *self.left_out]
        if files := [skipped["file"] for skipped in self.skipped_files]:
            shown = quoted(files[:_LISTED]) + ", ..." * (len(files) > _LISTED)
            lines.append(f"Skipped as unreadable: {shown} ({len(files)} in all).")
        return "\n".join(map(on_one_line, lines))

    def data(self) -> dict[str, Any]:
        """Return the content of `report.json`."""
        stored = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "illustrations"}
        return json.loads(json.dumps(stored | {"findings": [finding.record() for finding in self.findings]}))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the report's lists as data frames."""
        data = self.data()
        rules = [{"subject": row["title"], **rule} for row in data["subjects"] for rule in row["explanations"] or ()]
        return {
            "findings": frame(data["findings"], "study class subject attribute effect low high p_value sentence"),
            "subjects": frame(data["subjects"], "title kind class scored_class photos predicted"),
            "explanations": frame(
                rules, "subject kind positive negative share low high control_share p_value beats_random"
            ),
            "class_match": frame(data["class_match"], "label output class matched_by photos agreement"),
            "skipped_files": frame(data["skipped_files"], "file reason"),
        }

    def files(self) -> Files:
        """Return `report.json`."""
        return {_FILE: _FORMAT.json_bytes(self.data())}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read an audit's `report.json`."""
        data = _FORMAT.read_json(folder / _FILE)
        data["findings"] = [Finding.from_record(record) for record in data["findings"]]
        return cls(**data)
