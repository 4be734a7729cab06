"""Ortho NaiveEnum on the additive fast path, beside one erasure and one head evaluation per query."""

import math
import time

import numpy as np

from visaudit.explain.problem import Problem
from visaudit.explain.search import search
from visaudit.explain.settings import SearchSettings

IMAGES, CONCEPTS, DIMENSIONS, CLASSES = 100, 300, 512, 10
SAMPLED_QUERIES = 5000


def random_problem(rng: np.random.Generator) -> Problem:
    return Problem.checked(
        rng.standard_normal((IMAGES, DIMENSIONS)),
        rng.standard_normal((CONCEPTS, DIMENSIONS)),
        np.arange(CONCEPTS),
        rng.standard_normal((CLASSES, DIMENSIONS)),
        rng.standard_normal(CLASSES),
    )


def literal_seconds_per_query(problem: Problem, rng: np.random.Generator) -> float:
    """The pseudo-inverse and the projections are computed once, outside the timing."""
    embedding, inverse = problem.embeddings[0], np.linalg.pinv(problem.concepts)
    projections = problem.concepts @ embedding
    pairs = rng.integers(CONCEPTS, size=(SAMPLED_QUERIES, 2))
    started = time.perf_counter()
    for pair in pairs:
        erased = np.zeros(CONCEPTS)
        erased[pair] = projections[pair]
        problem.head(embedding - inverse @ erased).argmax()
    return (time.perf_counter() - started) / SAMPLED_QUERIES


def main() -> None:
    rng = np.random.default_rng(0)
    problem = random_problem(rng)
    found = search(problem, SearchSettings(algorithm="naive", depth=2))
    # A pair is asked about only if neither of its members holds alone.
    queries = sum(CONCEPTS + math.comb(CONCEPTS - int((each.sets.sizes == 1).sum()), 2) for each in found.found)
    literal = literal_seconds_per_query(problem, rng) * queries
    print(
        f"NaiveEnum, {queries:,} queries: {found.seconds:.2f} s; literal erasure {literal:.0f} s "
        f"(scaled up from {SAMPLED_QUERIES:,} queries); {literal / found.seconds:.0f} times faster"
    )


if __name__ == "__main__":
    main()
