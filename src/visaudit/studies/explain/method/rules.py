"""Rules, which are explanations that were chosen on some images and are then tried on others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.engine.question import holds
from visaudit.studies.explain.method.erasers import make_eraser
from visaudit.studies.explain.method.erasers.ortho import Ortho
from visaudit.studies.explain.method.explanations import KINDS, Kind
from visaudit.studies.explain.method.incidence import Incidence, SignedSet
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.search import search
from visaudit.studies.explain.settings import EraserName, SearchSettings


class LeadingRule(NamedTuple):
    """A behaviour's commonest explanation of one kind, and the held-out images on which it fires."""

    kind: Kind
    rule: SignedSet
    fires: Bools  # On each held-out image.
    control_fires: Bools  # The same, for the leading rule among random directions.


@dataclass(frozen=True)
class ExactClassifier:
    """An aligned classifier that gives the real logits when nothing is erased.

    What the alignment misses of each image's logits is carried along in extra dimensions, which no concept touches.
    """

    aligned: AlignedClassifier
    logits: Floats

    def problem(self, directions: str, rows: Ints) -> Problem:
        """Return the problem of explaining some images, with the extra dimensions."""
        problem = self.aligned.problem(directions, rows)
        missed, classes = self.logits[rows] - problem.head(problem.embeddings), self.logits.shape[1]
        return replace(
            problem,
            embeddings=np.hstack([problem.embeddings, missed]),
            concepts=np.pad(problem.concepts, ((0, 0), (0, classes))),
            head=AffineMap(np.hstack([problem.head.weight, np.eye(classes)]), problem.head.bias),
        )

    def effects(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return the projections (images × concepts) and the drops in logit per unit (classes × concepts).

        Erasing a concept with Ortho takes the product of the two from a logit.
        """
        eraser = Ortho(self.aligned.problem("words", rows))
        return eraser.projections, eraser.drop_per_unit

    def leading(self, choosing: Ints, held_out: Ints, settings: SearchSettings) -> list[LeadingRule]:
        """Return the commonest explanation of each kind among the `choosing` images. A kind with none is left out."""
        rules: dict[tuple[str, Kind], tuple[SignedSet, Bools]] = {}
        for directions in self.aligned.problems:
            found = search(self.problem(directions, choosing), settings)
            incidences = {kind: Incidence.of(found, kind) for kind in KINDS if found.count(kind)}
            best = [(kind, incidence.explanation(0)) for kind, incidence in incidences.items()]
            fires = where_rules_fire(best, self.problem(directions, held_out), settings.eraser).fires
            rules |= {
                (directions, kind): (rule, rule_fires) for (kind, rule), rule_fires in zip(best, fires, strict=True)
            }
        never = np.zeros(len(held_out), dtype=bool)
        return [
            LeadingRule(kind, *rules["words", kind], rules["random", kind][1] if ("random", kind) in rules else never)
            for kind in KINDS[::-1]
            if ("words", kind) in rules
        ]


class Firing(NamedTuple):
    """The images to which each rule applies, as arrays of rules × images."""

    signs_match: Bools
    fires: Bools  # The signs match, and the set holds for that image's own prediction.


def where_rules_fire(rules: Sequence[tuple[Kind, SignedSet]], problem: Problem, eraser_name: EraserName) -> Firing:
    """Try each rule on each of the problem's images."""
    firing = Firing(*np.zeros((2, len(rules), len(problem.embeddings)), dtype=bool))
    eraser = make_eraser(eraser_name, problem)
    for image in range(len(problem.embeddings) if rules else 0):
        oracle = eraser.oracle(image)
        explainable = not oracle.changed_by_eraser() and not oracle.survives_all_erasure()
        for row, (kind, rule) in enumerate(rules):
            members = np.searchsorted(problem.distinct_concepts, rule.concepts).astype(np.int32)
            question = oracle.abductive if kind == "axp" else oracle.contrastive
            # Under SpLiCE a concept with no weight is absent, and erasing it moves nothing.
            present = question.steps[:, members].any(axis=0).all()
            firing.signs_match[row, image] = matched = present and (oracle.signs[members] == rule.signs).all()
            firing.fires[row, image] = matched and explainable and holds(question, question.coupling, members)
    return firing
