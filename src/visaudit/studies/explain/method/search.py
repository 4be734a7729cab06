"""Runs one eraser and one algorithm over a problem's images."""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import cache

import numpy as np

from visaudit.arrays import Ints
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.engine.extremes import robust_axp, smallest_axp, smallest_cxp
from visaudit.studies.explain.method.engine.naive import naive_enum, require_feasible_depth
from visaudit.studies.explain.method.engine.question import Oracle
from visaudit.studies.explain.method.engine.saturate import distinct_sets, saturate
from visaudit.studies.explain.method.engine.sets import Sets
from visaudit.studies.explain.method.engine.xpenum import xp_enum
from visaudit.studies.explain.method.erasers.choose import make_eraser
from visaudit.studies.explain.method.explanations import KINDS, Explanations, Found
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.threads import for_each_image
from visaudit.studies.explain.settings import Algorithm, EraserName, SearchSettings


def search(problem: Problem, settings: SearchSettings, seed: int = 0) -> Explanations:
    """An image's answers depend on the seed and its row, and for XpSatEnum on the other images."""
    if settings.algorithm == "naive":
        require_feasible_depth(len(problem.distinct_concepts), settings.depth)
    _compile(settings.eraser, settings.algorithm)
    return _search(problem, settings, seed)


def saturated(
    problem: Problem, settings: SearchSettings, enumerated: Explanations, images: Collection[int] | None = None
) -> Explanations:
    """XpSatEnum, from XpEnum's result. `images` keeps the exchange of explanations within a group."""
    _compile(settings.eraser, "xpsatenum")
    return _saturated(problem, settings, enumerated, images)


def _search(problem: Problem, settings: SearchSettings, seed: int) -> Explanations:
    started = time.perf_counter()
    eraser, distinct = make_eraser(settings.eraser, problem), problem.distinct_concepts
    images = range(len(problem.embeddings))
    changed: list[int] = []

    def explain(image: int) -> list[Found]:
        oracle = eraser.oracle(image)
        if oracle.changed_by_eraser():
            changed.append(image)
            return []
        if oracle.survives_all_erasure():
            return []
        return _found(image, _enumerate(oracle, settings, [seed, image]), oracle, distinct)

    reached = for_each_image(images, explain, settings.timeout and started + settings.timeout, "Explaining")
    result = Explanations(
        tuple(found for both in reached.values() for found in both),
        len(images),
        time.perf_counter() - started,
        skipped=tuple(image for image, both in reached.items() if not both),
        changed_by_eraser=tuple(sorted(changed)),
        unfinished=tuple(image for image in images if image not in reached),
        duplicate_concepts=tuple(np.delete(np.arange(len(problem.concepts)), distinct).tolist()),
    )
    return _saturated(problem, settings, result, None) if settings.algorithm == "xpsatenum" else result


def _enumerate(oracle: Oracle, settings: SearchSettings, seed: list[int]) -> tuple[Sets, Sets]:
    match settings.algorithm:
        case "naive":
            return naive_enum(oracle.abductive, settings.depth), naive_enum(oracle.contrastive, settings.depth)
        case "smallest":
            return smallest_axp(oracle, settings.solver_seconds), smallest_cxp(oracle)
        case "robust":
            return robust_axp(oracle), Sets.of([])
    return xp_enum(oracle, settings.iterations, settings.shrink == "minimal", np.random.default_rng(seed))


def _saturated(
    problem: Problem, settings: SearchSettings, enumerated: Explanations, images: Collection[int] | None
) -> Explanations:
    started = time.perf_counter() - enumerated.seconds
    eraser, distinct = make_eraser(settings.eraser, problem), problem.distinct_concepts
    before = [found for found in enumerated.found if images is None or found.image in images]
    own = {
        (image, kind): sets._replace(members=np.searchsorted(distinct, sets.members).astype(np.int32))
        for image, kind, sets, _ in before
    }
    axps, cxps = (distinct_sets([sets for (_, kind), sets in own.items() if kind == wanted]) for wanted in KINDS)
    minimal = settings.shrink == "minimal"

    def adopt(image: int) -> list[Found]:
        oracle = eraser.oracle(image)
        both = (
            saturate(oracle.abductive, own[image, "axp"], axps, minimal),
            saturate(oracle.contrastive, own[image, "cxp"], cxps, minimal),
        )
        return _found(image, both, oracle, distinct)

    explained = [image for image in enumerated.explained() if images is None or image in images]
    reached = for_each_image(explained, adopt, settings.timeout and started + settings.timeout, "Saturating")
    return replace(
        enumerated,
        found=tuple(reached[old.image][KINDS.index(old.kind)] if old.image in reached else old for old in before),
        seconds=time.perf_counter() - started,
        unfinished=tuple(sorted({*enumerated.unfinished, *explained} - set(reached))),
    )


def _found(image: int, both: tuple[Sets, Sets], oracle: Oracle, distinct: Ints) -> list[Found]:
    return [
        Found(image, kind, sets._replace(members=distinct[sets.members]), oracle.signs[sets.members])
        for kind, sets in zip(KINDS, both, strict=True)
    ]


@cache
def _compile(eraser: EraserName, algorithm: Algorithm) -> None:
    """Solve a toy problem, so that compiling the loops does not count as search time."""
    head = AffineMap(np.array([[1.0, 1.0], [0.0, 0.0]]), np.array([0.0, 0.5]))
    toy = Problem(np.ones((1, 2)), np.eye(2), ("a", "b"), head, np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]]))
    _search(toy, SearchSettings(eraser=eraser, algorithm=algorithm), 0)
