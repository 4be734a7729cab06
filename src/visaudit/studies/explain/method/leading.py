"""A behaviour's one leading explanation of each kind, chosen on half its images and tried on the rest."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.case import ExplainInputs
from visaudit.studies.explain.method.erasers.ortho import Ortho
from visaudit.studies.explain.method.explanations import KINDS, Kind
from visaudit.studies.explain.method.incidence import Incidence, Signed
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.rules import where_rules_fire
from visaudit.studies.explain.method.search import search
from visaudit.studies.explain.settings import SearchSettings

_SEARCH = SearchSettings(eraser="ortho", algorithm="naive", depth=2)


class Leading(NamedTuple):
    kind: Kind
    rule: Signed
    fires: Bools  # On each held-out image.
    control_fires: Bools  # The same, for the leading rule among random directions.


@dataclass(frozen=True)
class ExactCase:
    """What the alignment misses of each image's logits is carried along, so erasing nothing gives the real ones."""

    case: ExplainInputs
    logits: Floats

    def problem(self, directions: str, rows: Ints) -> Problem:
        aligned = self.case.problem(directions, rows)
        missed, classes = self.logits[rows] - aligned.head(aligned.embeddings), self.logits.shape[1]
        return replace(
            aligned,
            embeddings=np.hstack([aligned.embeddings, missed]),
            concepts=np.pad(aligned.concepts, ((0, 0), (0, classes))),
            head=AffineMap(np.hstack([aligned.head.weight, np.eye(classes)]), aligned.head.bias),
        )

    def effects(self, rows: Ints) -> tuple[Floats, Floats]:
        """Images × concepts and classes × concepts. Erasing a concept takes their product from a logit."""
        eraser = Ortho(self.case.problem("words", rows))
        return eraser.projections, eraser.drop_per_unit

    def leading(self, choosing: Ints, held_out: Ints) -> list[Leading]:
        """The commonest explanations of one or two concepts. A kind that has none is left out."""
        rules: dict[tuple[str, Kind], tuple[Signed, Bools]] = {}
        for directions in self.case.problems:
            found = search(self.problem(directions, choosing), _SEARCH)
            incidences = {kind: Incidence.of(found, kind) for kind in KINDS if found.count(kind)}
            best = [(kind, incidence.explanation(0)) for kind, incidence in incidences.items()]
            fires = where_rules_fire(best, self.problem(directions, held_out), "ortho").fires
            rules |= {(directions, kind): (rule, own) for (kind, rule), own in zip(best, fires, strict=True)}
        never = np.zeros(len(held_out), dtype=bool)
        return [
            Leading(kind, *rules["words", kind], rules["random", kind][1] if ("random", kind) in rules else never)
            for kind in KINDS[::-1]
            if ("words", kind) in rules
        ]
