"""Every measure of one bottleneck, as the content of `leakage.json`."""

from dataclasses import asdict
from typing import Any, get_args

from visaudit.stats.measures import auc
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.method.head_tests import examine_head
from visaudit.studies.leakage.method.problem import Estimate, LeakageProblem
from visaudit.studies.leakage.method.purity import purity_measures
from visaudit.studies.leakage.method.scramble import leak_free
from visaudit.studies.leakage.method.soft_scores import LEVEL, soft_score_test
from visaudit.studies.leakage.method.static import StaticLeakage, static_leakage
from visaudit.studies.leakage.settings import LeakageSettings, Removal

Content = dict[str, Any]
REQUIRED_ARRAYS = ("features", "concept_scores", "concept_labels", "labels", "train")
OPTIONAL_ARRAYS = ("concept_names", "head_weight", "head_bias", "head_input", "standard_features")


def as_problem(embedded: Embedded, probe_c: float, prefix: str = "") -> LeakageProblem:
    """An array whose name starts with `prefix` stands in for the one without it."""
    named = embedded.arrays | {
        name.removeprefix(prefix): values for name, values in embedded.arrays.items() if name.startswith(prefix)
    }
    given: dict[str, Any] = {name: named[name] for name in (*REQUIRED_ARRAYS, *OPTIONAL_ARRAYS) if name in named}
    given.setdefault("concept_names", embedded.details.get("concepts"))
    return LeakageProblem.checked(**given, probe_c=probe_c)


def measure_scores(
    problem: LeakageProblem, settings: LeakageSettings, seed: int, removals: tuple[Removal, ...] = get_args(Removal)
) -> Content:
    """All that does not involve the model's own label head."""
    test, held, scored = soft_score_test(problem, seed), ~problem.train, problem.scored
    scores, truth = problem.concept_scores[held], problem.concept_labels[held]
    purity = purity_measures(problem, settings.concept_pairs, seed)
    return {
        **static_content(static_leakage(problem, seed, settings.remove, removals)),
        "soft_scores_leak": test.leak,
        "soft_scores_test": {name: value for name, value in asdict(test).items() if name != "leak"},
        "soft_scores_control": asdict(soft_score_test(leak_free(problem, seed), seed)),
        "level": LEVEL,
        "purity": {name: measure._asdict() for name, measure in purity.items()},
        "concepts": len(problem.concept_names),
        "concept_accuracy": float(((scores > 0.5) == truth).mean()),
        "concept_auc": float(auc(scores[:, scored], truth[:, scored]).mean()) if scored.any() else None,
        "skipped_concepts": problem.skipped,
        "held_out": len(scores),
        "settings": settings.model_dump(),
        "seed": seed,
    }


def measure_head(problem: LeakageProblem, seed: int) -> Content | None:
    if problem.head is None:
        return None
    tests = examine_head(problem, problem.head, seed)
    return {
        "accuracy": tests.accuracy.value,
        "interval": tests.accuracy.interval,
        "drops": {name: drop._asdict() for name, drop in tests.drops.items()},
        "interventions": tests.interventions,
    }


def static_content(static: StaticLeakage) -> Content:
    def values(estimates: dict[str, Estimate]) -> dict[str, float]:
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
