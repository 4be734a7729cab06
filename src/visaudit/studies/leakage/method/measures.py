"""Takes every measure of one bottleneck."""

from collections.abc import Collection
from typing import get_args

from visaudit.stats.measures import auc
from visaudit.studies.leakage.method.label_head import examine_head
from visaudit.studies.leakage.method.problem import LeakageProblem
from visaudit.studies.leakage.method.purity import purity_measures
from visaudit.studies.leakage.method.results import Measures
from visaudit.studies.leakage.method.scramble import leak_free
from visaudit.studies.leakage.method.soft_scores import LEVEL, soft_score_test
from visaudit.studies.leakage.method.static import static_leakage
from visaudit.studies.leakage.settings import LeakageSettings, Removal


def measure(
    problem: LeakageProblem, settings: LeakageSettings, seed: int, removals: Collection[Removal] = get_args(Removal)
) -> Measures:
    """Return every measure of a bottleneck. The score ℓ is also given with each of the `removals` taken out."""
    held_out, usable = ~problem.train, problem.usable
    scores, truth = problem.concept_scores[held_out], problem.concept_labels[held_out]
    return Measures(
        static=static_leakage(problem, seed, settings.remove, removals),
        soft_scores_test=soft_score_test(problem, seed),
        soft_scores_control=soft_score_test(leak_free(problem, seed), seed),
        level=LEVEL,
        purity=purity_measures(problem, settings.concept_pairs, seed),
        concepts=len(problem.concept_names),
        concept_accuracy=float(((scores > 0.5) == truth).mean()),
        concept_auc=float(auc(scores[:, usable], truth[:, usable]).mean()) if usable.any() else None,
        skipped_concepts=problem.skipped,
        held_out=len(scores),
        settings=settings,
        seed=seed,
        head=examine_head(problem, problem.head, seed) if problem.head else None,
    )
