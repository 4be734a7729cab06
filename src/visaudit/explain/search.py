"""Runs one eraser and one algorithm over a problem's images."""

import time

import numpy as np

from visaudit.explain.explanations import KINDS, Explanations, Found, Sets
from visaudit.explain.naive import naive_enum, require_feasible_depth
from visaudit.explain.oracle import AdditiveOracle
from visaudit.explain.ortho import Ortho
from visaudit.explain.problem import Problem
from visaudit.explain.settings import SearchSettings
from visaudit.explain.xpenum import xp_enum
from visaudit.progress import progress_bar


def search(problem: Problem, settings: SearchSettings, seed: int = 0) -> Explanations:
    distinct = np.sort(np.unique(problem.concepts, axis=0, return_index=True)[1])
    if settings.algorithm == "naive":
        require_feasible_depth(len(distinct), settings.depth)
    _compile(settings)

    started = time.perf_counter()
    eraser = Ortho(problem.concepts[distinct], problem.head, distinct)
    found, skipped = [], []
    with progress_bar(f"Explaining ({settings.algorithm})", len(problem.embeddings), "images") as bar:
        for image, embedding in enumerate(problem.embeddings):
            oracle = eraser.oracle(embedding)
            if oracle.has_explanations():
                # A stream per image, so that its answers do not depend on the other images.
                both = _enumerate(oracle, settings, np.random.default_rng([seed, image]))
                for kind, sets in zip(KINDS, both, strict=True):
                    renumbered = sets._replace(members=distinct[sets.members])
                    found.append(Found(image, kind, renumbered, oracle.signs[sets.members]))
            else:
                skipped.append(image)
            bar.update()
    seconds = time.perf_counter() - started

    duplicates = np.setdiff1d(np.arange(len(problem.concepts)), distinct)
    return Explanations(tuple(found), len(problem.embeddings), tuple(skipped), tuple(duplicates.tolist()), seconds)


def _enumerate(oracle: AdditiveOracle, settings: SearchSettings, rng: np.random.Generator) -> tuple[Sets, Sets]:
    if settings.algorithm == "naive":
        return naive_enum(oracle.abductive(), settings.depth), naive_enum(oracle.contrastive(), settings.depth)
    return xp_enum(oracle, settings.iterations, settings.shrink, rng)


def _compile(settings: SearchSettings) -> None:
    """Solve a toy problem, so that compiling the loops does not count as search time."""
    toy = AdditiveOracle(np.array([1.0, 0.0]), np.array([[2.0, 0.0], [0.5, 0.0]]), np.ones(2, dtype=np.int8))
    _enumerate(toy, settings, np.random.default_rng(0))
