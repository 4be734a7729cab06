"""What the agent did and what it found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from visaudit.agents.messages import Part
from visaudit.data.words import Word
from visaudit.reliance.pool import Split


@dataclass(frozen=True)
class Hypothesis:
    """That `attribute` raises (`direction` 1) or lowers (−1) the score.

    `phrase` words it around the concept, as in "dog in the snow". `opposite` is the concept without it.
    """

    attribute: str
    phrase: str
    direction: int = 1
    opposite: str | None = None


@dataclass(frozen=True)
class Term:
    """Scores are higher when all ("and") or any ("or") of the hypotheses are in their favoured state."""

    hypotheses: tuple[Hypothesis, ...]
    join: Literal["and", "or"] = "and"

    def conditions(self, hypothesis: Hypothesis) -> list[tuple[Hypothesis, bool]]:
        """Whether each of the others must be present or absent for this one to matter."""
        return [(h, (h.direction > 0) == (self.join == "and")) for h in self.hypotheses if h != hypothesis]

    def context_of(self, hypothesis: Hypothesis) -> str | None:
        states = (f"{'with' if wanted else 'without'} '{h.attribute}'" for h, wanted in self.conditions(hypothesis))
        return " and ".join(states) or None


@dataclass(frozen=True)
class Conclusion:
    """Terms whose effects add up. `considered` lists the candidates that were weighed."""

    terms: tuple[Term, ...]
    considered: tuple[Word, ...] = ()

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        return tuple(hypothesis for term in self.terms for hypothesis in term.hypotheses)

    def sentence(self) -> str:
        def clause(term: Term) -> str:
            return f" {term.join} ".join(f"{'' if h.direction > 0 else 'not '}{h.phrase}" for h in term.hypotheses)

        return f"Scores are higher for: {'; '.join(map(clause, self.terms))}"


@dataclass(frozen=True)
class SelfEvaluation:
    """The lab's images that were expected to score high and low, their mean scores, and the exemplars' mean.

    `rejected` counts generated images that did not show what was asked for. A side with no image has no mean.
    """

    high: tuple[int, ...]
    low: tuple[int, ...]
    expected_high: float | None
    expected_low: float | None
    exemplars: float
    passed: bool
    rejected: int = 0

    def sentence(self) -> str:
        high, low = ("none" if mean is None else f"{mean:.3g}" for mean in (self.expected_high, self.expected_low))
        rejected = f" {self.rejected} images did not show what was asked for." if self.rejected else ""
        return (
            f"Mean scores: {high} where expected high, {low} where expected low, {self.exemplars:.3g} for the "
            f"exemplars. The stop rule is {'met' if self.passed else 'not met'}.{rejected}"
        )


@dataclass(frozen=True)
class Round:
    conclusion: Conclusion
    evaluation: SelfEvaluation

    @property
    def convincing(self) -> bool:
        return self.evaluation.passed


class Step(NamedTuple):
    """One entry on a run's page."""

    section: str
    title: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class PairedTest:
    """Pairs of images that differ in one attribute. There is no effect where too few passed the checks."""

    method: str
    pairs: int
    rejected: int
    effect: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None


class Rows(NamedTuple):
    """The pool's held-out photos that a finding compares, clearest first."""

    with_it: tuple[int, ...] = ()
    without: tuple[int, ...] = ()


@dataclass(frozen=True)
class Finding:
    """`effect` is the mean score with the attribute minus that without, on images not used to choose it.

    Where it is half of an AND or an OR, `among` names the images in which it matters and was measured.
    """

    attribute: str
    phrase: str
    effect: float
    interval: tuple[float, float]
    p_value: float
    photos_with: int
    photos_without: int
    among: str | None = None
    evidence: Literal["association", "paired edits", "generated pairs"] = "association"
    edits: PairedTest | None = None
    synonyms: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()
    inseparable: tuple[str, ...] = ()
    rows: Rows = field(default=Rows(), compare=False, repr=False)

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "rows"}


@dataclass(frozen=True)
class RelianceResult:
    """`conclusion` is the best round's, before confirmation. `unconfirmed` says why any part of it was dropped."""

    findings: tuple[Finding, ...]
    rounds: tuple[Round, ...]
    conclusion: Conclusion | None
    unconfirmed: tuple[str, ...]
    stopped: str
    images_made: int
    tokens: int
    split: Split = field(compare=False, repr=False)
