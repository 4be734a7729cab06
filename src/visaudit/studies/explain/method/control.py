"""The test of a behaviour's rules on held-out photos, against several draws of random directions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from visaudit.arrays import Bools, Ints
from visaudit.studies.explain.method.explanations import KINDS, Kind
from visaudit.studies.explain.method.incidence import Incidence, SignedSet
from visaudit.studies.explain.method.problem import ProblemOf
from visaudit.studies.explain.method.rules import where_rules_fire
from visaudit.studies.explain.method.search import short_explanations
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.settings import ControlSettings, EraserName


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


def control_p_value(hits: int, control_hits: Ints, photos: int) -> float:
    """Return the p-value of Fisher's one-sided test against the better draws, pooled, or 1 if any draw does as well.

    The test takes the draws for equally good, whereas some lie near a direction that matters. Leaving out the worst
    third makes up for that: with all of them, one more random draw passed at over twice the level.
    """
    if hits <= control_hits.max():
        return 1.0
    better = np.sort(control_hits)[len(control_hits) // 3 :]
    return float(hypergeom.sf(hits - 1, photos * (len(better) + 1), hits + better.sum(), photos))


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
        draws = [choose(control, 1) for control in self.controls] if worded else []
        tested = []
        for kind in KINDS:
            control_hits = np.array([sum(rule.fires.sum() for rule in draw if rule.kind == kind) for draw in draws])
            p_value = 0.0
            for rank, chosen in enumerate((rule for rule in worded if rule.kind == kind), start=1):
                shown = not any(names[concept] in self.absent for concept in chosen.rule.concepts)
                fires = chosen.fires & shown
                p_value = max(p_value, control_p_value(int(fires.sum()), control_hits, len(held_out)))
                tested.append(TestedRule(chosen._replace(fires=fires), rank, held_out, control_hits, p_value))
        return tested
