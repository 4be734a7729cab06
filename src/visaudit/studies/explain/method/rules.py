"""Rules, which are explanations that were chosen on some images and are then tried on others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools
from visaudit.studies.explain.method.engine.question import holds
from visaudit.studies.explain.method.erasers import make_eraser
from visaudit.studies.explain.method.explanations import Kind
from visaudit.studies.explain.method.incidence import SignedSet
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.settings import EraserName


class Firing(NamedTuple):
    """The images to which each rule applies, as arrays of rules × images."""

    signs_match: Bools
    fires: Bools  # The signs match, and the set holds for that image's own prediction.


def where_rules_fire(
    rules: Sequence[tuple[Kind, SignedSet]], problem: Problem, eraser_name: EraserName, *, survivors: bool = False
) -> Firing:
    """Try each rule on each of the problem's images.

    With `survivors`, a contrastive rule can also fire on an image whose prediction survives erasing every concept.
    """
    firing = Firing(*np.zeros((2, len(rules), len(problem.embeddings)), dtype=bool))
    eraser = make_eraser(eraser_name, problem)
    for image in range(len(problem.embeddings) if rules else 0):
        oracle = eraser.oracle(image)
        changed, survives = oracle.changed_by_eraser(), oracle.survives_all_erasure()
        for row, (kind, rule) in enumerate(rules):
            members = np.searchsorted(problem.distinct_concepts, rule.concepts).astype(np.int32)
            question = oracle.abductive if kind == "axp" else oracle.contrastive
            # Under SpLiCE a concept with no weight is absent, and erasing it moves nothing.
            present = question.steps[:, members].any(axis=0).all()
            firing.signs_match[row, image] = matched = present and (oracle.signs[members] == rule.signs).all()
            explainable = not changed and (not survives or (survivors and kind == "cxp"))
            firing.fires[row, image] = matched and explainable and holds(question, question.coupling, members)
    return firing
