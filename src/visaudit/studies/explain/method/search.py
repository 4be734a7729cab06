"""The search of a problem's images, with one eraser and one algorithm."""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np

from visaudit.arrays import Ints
from visaudit.cores import cores
from visaudit.errors import InputError
from visaudit.progress import progress_bar
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.engine.extremes import robust_axp, smallest_axp, smallest_cxp
from visaudit.studies.explain.method.engine.naive import naive_enum, require_feasible_depth
from visaudit.studies.explain.method.engine.question import Oracle
from visaudit.studies.explain.method.engine.saturate import distinct_sets, saturate
from visaudit.studies.explain.method.engine.sets import ConceptSets
from visaudit.studies.explain.method.engine.xpenum import xp_enum
from visaudit.studies.explain.method.erasers import make_eraser
from visaudit.studies.explain.method.explanations import KINDS, Explanations, ImageExplanations
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.settings import Algorithm, EraserName, SearchSettings

MAX_EXPLANATIONS = 30_000_000
_IMAGES_TO_PROJECT_FROM = 8


def search(problem: Problem, settings: SearchSettings, seed: int = 0) -> Explanations:
    """Return the explanations of each of the problem's images.

    An image's explanations depend on the seed and its row, and for XpSatEnum on the other images.
    """
    if settings.algorithm == "naive":
        require_feasible_depth(len(problem.distinct_concepts), settings.depth)
    _compile(settings.eraser, settings.algorithm)
    return _search(problem, settings, seed)


def saturated(
    problem: Problem, settings: SearchSettings, enumerated: Explanations, images: Collection[int] | None = None
) -> Explanations:
    """Return XpSatEnum's result, given XpEnum's. With `images`, only those images exchange explanations."""
    _compile(settings.eraser, "xpsatenum")
    return _saturated(problem, settings, enumerated, images)


def short_explanations(problem: Problem, eraser_name: EraserName, depth: int) -> Explanations:
    """Return NaiveEnum's explanations, and also the CXps of images whose prediction survives erasing every concept.

    The paper skips those images. With few concepts they can be all the images of whichever class is left standing.
    """
    started, eraser, groups = time.perf_counter(), make_eraser(eraser_name, problem), []
    for image in range(len(problem.embeddings)):
        if not (oracle := eraser.oracle(image)).changed_by_eraser():
            axps = ConceptSets.of([]) if oracle.survives_all_erasure() else naive_enum(oracle.abductive, depth)
            cxps = naive_enum(oracle.contrastive, depth)
            groups += _with_signs(image, (axps, cxps), oracle, problem.distinct_concepts)
    return Explanations(tuple(groups), len(problem.embeddings), time.perf_counter() - started)


def _search(problem: Problem, settings: SearchSettings, seed: int) -> Explanations:
    started = time.perf_counter()
    eraser, distinct = make_eraser(settings.eraser, problem), problem.distinct_concepts
    images = range(len(problem.embeddings))
    changed: list[int] = []

    def explain(image: int) -> list[ImageExplanations]:
        oracle = eraser.oracle(image)
        if oracle.changed_by_eraser():
            changed.append(image)
            return []
        if oracle.survives_all_erasure():
            return []
        return _with_signs(image, _enumerate(oracle, settings, [seed, image]), oracle, distinct)

    reached = _for_each_image(images, explain, settings.timeout and started + settings.timeout, "Explaining")
    result = Explanations(
        tuple(group for both in reached.values() for group in both),
        len(images),
        time.perf_counter() - started,
        skipped=tuple(image for image, both in reached.items() if not both),
        changed_by_eraser=tuple(sorted(changed)),
        unfinished=tuple(image for image in images if image not in reached),
        duplicate_concepts=tuple(np.delete(np.arange(len(problem.concepts)), distinct).tolist()),
    )
    return _saturated(problem, settings, result, None) if settings.algorithm == "xpsatenum" else result


def _enumerate(oracle: Oracle, settings: SearchSettings, seed: list[int]) -> tuple[ConceptSets, ConceptSets]:
    match settings.algorithm:
        case "naive":
            return naive_enum(oracle.abductive, settings.depth), naive_enum(oracle.contrastive, settings.depth)
        case "smallest":
            return smallest_axp(oracle, settings.solver_seconds), smallest_cxp(oracle)
        case "robust":
            return robust_axp(oracle), ConceptSets.of([])
    return xp_enum(oracle, settings.iterations, settings.shrink == "minimal", np.random.default_rng(seed))


def _saturated(
    problem: Problem, settings: SearchSettings, enumerated: Explanations, images: Collection[int] | None
) -> Explanations:
    started = time.perf_counter() - enumerated.seconds
    eraser, distinct = make_eraser(settings.eraser, problem), problem.distinct_concepts
    before = [group for group in enumerated.per_image if images is None or group.image in images]
    image_sets = {
        (image, kind): sets._replace(members=np.searchsorted(distinct, sets.members).astype(np.int32))
        for image, kind, sets, _ in before
    }
    axps, cxps = (distinct_sets([sets for (_, kind), sets in image_sets.items() if kind == wanted]) for wanted in KINDS)
    minimal = settings.shrink == "minimal"

    def adopt(image: int) -> list[ImageExplanations]:
        oracle = eraser.oracle(image)
        both = (
            saturate(oracle.abductive, image_sets[image, "axp"], axps, minimal),
            saturate(oracle.contrastive, image_sets[image, "cxp"], cxps, minimal),
        )
        return _with_signs(image, both, oracle, distinct)

    explained = [image for image in enumerated.explained() if images is None or image in images]
    reached = _for_each_image(explained, adopt, settings.timeout and started + settings.timeout, "Saturating")
    return replace(
        enumerated,
        per_image=tuple(reached[old.image][KINDS.index(old.kind)] if old.image in reached else old for old in before),
        seconds=time.perf_counter() - started,
        unfinished=tuple(sorted({*enumerated.unfinished, *explained} - set(reached))),
    )


def _with_signs(
    image: int, both: tuple[ConceptSets, ConceptSets], oracle: Oracle, distinct: Ints
) -> list[ImageExplanations]:
    return [
        ImageExplanations(image, kind, sets._replace(members=distinct[sets.members]), oracle.signs[sets.members])
        for kind, sets in zip(KINDS, both, strict=True)
    ]


@cache
def _compile(eraser: EraserName, algorithm: Algorithm) -> None:
    """Solve a toy problem, so that compiling the loops does not count as search time."""
    head = AffineMap(np.array([[1.0, 1.0], [0.0, 0.0]]), np.array([0.0, 0.5]))
    toy = Problem(np.ones((1, 2)), np.eye(2), ("a", "b"), head, np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]]))
    _search(toy, SearchSettings(eraser=eraser, algorithm=algorithm), 0)


def _for_each_image(
    images: Sequence[int], work: Callable[[int], list[ImageExplanations]], deadline: float | None, description: str
) -> dict[int, list[ImageExplanations]]:
    """Share the images among the cores, and return in order the results of those started before the deadline."""

    def in_time(image: int) -> list[ImageExplanations] | None:
        return work(image) if deadline is None or time.perf_counter() < deadline else None

    results: dict[int, list[ImageExplanations]] = {}
    total = 0
    threads = ThreadPoolExecutor(cores())
    try:
        with progress_bar(description, len(images), "images") as bar:
            for image, result in zip(images, threads.map(in_time, images), strict=True):
                if result is not None:
                    results[image] = result
                    total += sum(len(group.sets.sizes) for group in result)
                    expected = total * len(images) // max(len(results), min(_IMAGES_TO_PROJECT_FROM, len(images)))
                    # With a time limit the search may well stop first, so only what it has found counts.
                    if (expected if deadline is None else total) > MAX_EXPLANATIONS:
                        raise InputError(
                            f"this search would find about {expected:,} explanations, and the limit set by memory is "
                            f"{MAX_EXPLANATIONS:,}. Lower the depth, or use fewer images or concepts"
                        )
                bar.update()
    finally:
        threads.shutdown(cancel_futures=True)
    return results
