"""The test of a behaviour's rules on held-out photos, against several draws of random directions.

A rule must fire at least as often as that of every draw. That alone is weak evidence, because any direction changes the
predictions that lie near a boundary. So the p-value comes from how closely its words follow the model's *margin*: the
lead of the behaviour's class over the best other class, in the held-out photos where it comes first or second.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr

from visaudit.arrays import Bools, Floats, Ints
from visaudit.studies.explain.method.explanations import KINDS, Kind
from visaudit.studies.explain.method.incidence import Incidence, SignedSet
from visaudit.studies.explain.method.problem import Problem, ProblemOf
from visaudit.studies.explain.method.rules import where_rules_fire
from visaudit.studies.explain.method.search import short_explanations
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.settings import ControlSettings, EraserName

_MOST_TO_CORRELATE, _ROWS_AT_ONCE = 600, 2000


class ChosenRule(NamedTuple):
    """A rule, the share of the choosing photos that have it, and whether it fires on each held-out photo."""

    kind: Kind
    rule: SignedSet
    chosen_on: float
    fires: Bools


class TestedRule(NamedTuple):
    """A rule, and its comparison with the leading rule of each draw."""

    chosen: ChosenRule
    rank: int
    held_out: Ints
    control_hits: Ints  # The number of held-out photos on which each draw's rule fires.
    p_value: float  # Not yet corrected for the command's other kinds, erasers and behaviours.


def control_p_value(correlation: float, control_correlations: Floats, degrees_of_freedom: int) -> float:
    """Return the chance that one more draw would correlate as well, or 1 if any draw does.

    It is read from the t prediction interval of the draws' Fisher z. The correlation must also be above zero by its own
    sampling error, since draws that find no rule have no spread. The p-value is the larger of the two.
    """
    if correlation <= control_correlations.max() or degrees_of_freedom < 3:
        return 1.0
    z, draws = np.arctanh(min(correlation, 0.999)), np.arctanh(control_correlations.clip(-0.999, 0.999))
    spread = max(float(draws.std(ddof=1)) * np.sqrt(1 + 1 / len(draws)), 1e-9)
    return float(max(stdtr(len(draws) - 1, (draws.mean() - z) / spread), ndtr(-z * np.sqrt(degrees_of_freedom - 2))))


@dataclass(frozen=True)
class RuleTest:
    """The words, the draws of random directions and the split, which all the behaviours of a classifier share."""

    words: ProblemOf
    controls: Sequence[ProblemOf]
    split: Split
    settings: ControlSettings
    absent: Collection[str] = ()  # Words that the photos do not show. A rule that names one fires nowhere.

    def run(self, selected: Bools, eraser: EraserName, rules: int) -> list[TestedRule]:
        """Choose up to `rules` of each kind on some of the selected photos, and test them on the others.

        A later rule's p-value is at least that of the rule before it, so one level covers them all.
        """
        choosing, held_out = self.split.sides(selected)
        choosing, held_out = choosing[: self.settings.max_choosing], held_out[: self.settings.max_held_out]
        if not len(choosing) or not len(held_out):
            return []

        def choose(problem_of: ProblemOf, most: int) -> list[ChosenRule]:
            found = short_explanations(problem_of(choosing), eraser, self.settings.rule_words)
            best = []
            for kind in (kind for kind in KINDS if found.count(kind)):
                incidence = Incidence.of(found, kind)
                for row, _ in incidence.greedy_cover(most):
                    best.append((kind, incidence.explanation(row), int(incidence.counts[row]) / len(choosing)))
            if not best:
                return []
            firing = where_rules_fire([rule[:2] for rule in best], problem_of(held_out), eraser, survivors=True)
            return [ChosenRule(*rule, fires) for rule, fires in zip(best, firing.fires, strict=True)]

        worded, names = choose(self.words, rules), self.words(held_out[:1]).concept_names
        if not worded:
            return []
        rows, margins = self._margins(choosing)
        freedom = len(rows) - len(np.unique(self.split.strata[rows]))

        def correlation(rule: SignedSet, problem: Problem) -> float:
            strengths = self.split.centred(problem.embeddings @ (rule.signs @ problem.concepts[rule.concepts]), rows)
            return float(margins @ strengths / (np.linalg.norm(margins) * np.linalg.norm(strengths)).clip(1e-9))

        # A draw that has no rule of a kind fires nowhere, and correlates with nothing.
        hits = {kind: np.zeros(len(self.controls), dtype=np.int64) for kind in KINDS}
        correlations = {kind: np.zeros(len(self.controls)) for kind in KINDS}
        for number, control in enumerate(self.controls):
            for kind, rule, _, fires in choose(control, 1):
                hits[kind][number], correlations[kind][number] = fires.sum(), correlation(rule, control(rows))

        tested: list[TestedRule] = []
        for chosen in worded:
            kind, earlier = chosen.kind, [before.p_value for before in tested if before.chosen.kind == chosen.kind]
            fires = chosen.fires & (not any(names[concept] in self.absent for concept in chosen.rule.concepts))
            p_value = 1.0
            if fires.sum() >= hits[kind].max() and fires.sum() > hits[kind].mean():
                p_value = control_p_value(correlation(chosen.rule, self.words(rows)), correlations[kind], freedom)
            p_value = max([*earlier, p_value])
            tested.append(TestedRule(chosen._replace(fires=fires), len(earlier) + 1, held_out, hits[kind], p_value))
        return tested

    def _margins(self, behaviour: Ints) -> tuple[Ints, Floats]:
        """Return the held-out photos that contend for a behaviour's commonest prediction, and their centred margins."""
        (best_two, leads), rows = self._contests, self.split.sides(np.ones_like(self.split.choosing))[1]
        output = np.bincount(best_two[behaviour, 0]).argmax()
        rows = rows[(best_two[rows] == output).any(axis=1)][:_MOST_TO_CORRELATE]
        return rows, self.split.centred(np.where(best_two[rows, 0] == output, leads[rows], -leads[rows]), rows)

    @cached_property
    def _contests(self) -> tuple[Ints, Floats]:
        """Each photo's two likeliest classes, and the lead of the first over the second in logits."""
        best_two, leads, photos = [], [], len(self.split.order)
        for rows in np.array_split(np.arange(photos), photos // _ROWS_AT_ONCE + 1):
            problem = self.words(rows)
            logits = problem.head(problem.embeddings)
            best_two.append(np.argsort(-logits, axis=1, kind="stable")[:, :2].copy())
            leads.append(np.take_along_axis(logits, best_two[-1], axis=1) @ [1, -1])
        return np.vstack(best_two), np.concatenate(leads)
