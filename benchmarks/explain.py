"""Times the explanation engine beside the literal method, and shows how it grows.

The engine counts the queries that the literal search would ask, which leaves out its proofs. The literal time is that
count times the cost of a sample of such queries. The engine's time includes the proofs and the eraser's set-up.
"""

import argparse
import resource
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from visaudit.arrays import unit_rows
from visaudit.data.npz import read_npz
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.explanations import KINDS, Explanations
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.search import search
from visaudit.studies.explain.settings import ENUMERATORS, ERASERS, SearchSettings

ARRAYS = ("embeddings", "concepts", "concept_names", "weight", "bias", "fit_embeddings")
# The erasers that have a literal form, and how many of its queries to time.
SAMPLED_QUERIES = {"ortho": 5000, "splice": 5000, "leace": 12}


def random_problem(rng: np.random.Generator) -> Problem:
    """Return a made-up problem of the real one's size."""
    spread = np.geomspace(1, 0.05, 512)
    embeddings, concepts, weight, sample = (rng.standard_normal((rows, 512)) * spread for rows in (100, 300, 10, 500))
    return Problem.checked(embeddings, unit_rows(concepts), np.arange(300), weight, rng.standard_normal(10), sample)


def timed(problem: Problem, **settings: object) -> Explanations:
    """Return a search's result with its time, which is the median of five runs if they are quick."""
    runs = [search(problem, SearchSettings(**settings))]
    runs += [search(problem, SearchSettings(**settings)) for _ in range(4 if runs[0].seconds < 1 else 0)]
    return replace(runs[0], seconds=statistics.median(run.seconds for run in runs))


def literal_query_seconds(problem: Problem, eraser: str, algorithm: str, kind: str, rng: np.random.Generator) -> float:
    """Return the mean time of one query by the literal method."""
    from literal import LiteralImage  # It imports torch, which must not count in the engine's memory.

    image, concepts = LiteralImage(eraser, problem, 0), len(problem.concepts)
    # XpEnum's contrastive queries come from shrinking nearly every concept down to a few. All others are small sets.
    largest = concepts if (algorithm, kind) == ("xpenum", "cxp") else 2
    sizes = np.linspace(1, largest, SAMPLED_QUERIES[eraser]).round().astype(int)
    sets = [rng.choice(concepts, size, replace=False) for size in sizes]
    image.holds(kind, sets[0])
    started = time.perf_counter()
    for members in sets:
        image.holds(kind, members)
    return (time.perf_counter() - started) / len(sets)


def compare(problem: Problem, rng: np.random.Generator) -> None:
    """Print the engine's time beside the literal method's, for each eraser and algorithm."""
    runs = {}
    for shrink in ("minimal", "paper"):
        for eraser in SAMPLED_QUERIES:
            for algorithm in ENUMERATORS:
                found = timed(problem, eraser=eraser, algorithm=algorithm, shrink=shrink)
                runs[eraser, algorithm, shrink] = (
                    found.seconds,
                    {kind: found.pooled(kind).sets.queries for kind in KINDS},
                )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)

    print(f"Literal times are scaled up from a sample of queries of each kind: {SAMPLED_QUERIES}.\n")
    print("| Search | Shrink | Engine, s | Queries | Literal, s | Ratio |\n|---|---|---|---|---|---|")
    for eraser in SAMPLED_QUERIES:
        for algorithm in ENUMERATORS:
            costs = {kind: literal_query_seconds(problem, eraser, algorithm, kind, rng) for kind in KINDS}
            for shrink in ("minimal",) if algorithm == "naive" else ("minimal", "paper"):
                seconds, queries = runs[eraser, algorithm, shrink]
                literal = sum(costs[kind] * queries[kind] for kind in KINDS)
                name = f"{ERASERS[eraser].title} {ENUMERATORS[algorithm]} | {shrink * (algorithm != 'naive')}"
                count = sum(queries.values())
                print(f"| {name} | {seconds:.3f} | {count:,} | {literal:,.0f} | {literal / seconds:,.0f} |")
    for shrink in ("minimal", "paper"):
        total = sum(seconds for key, (seconds, _) in runs.items() if key[2] == shrink)
        print(f"All nine, {shrink} shrink: {total:.0f} s")
    print(f"Peak memory: {peak:.2f} GB\n")


def growth(problem: Problem, rng: np.random.Generator) -> None:
    """Print the engine's time with more images, classes or concepts, and at a greater depth."""

    def mixed(rows: np.ndarray, count: int, noise: float) -> np.ndarray:
        """Return the rows, followed by noisy copies of them up to `count`."""
        copies = rows[np.arange(count - len(rows)) % len(rows)]
        return np.vstack([rows, copies + noise * rows.std(axis=0) * rng.standard_normal(copies.shape)])

    def entry(found: Explanations) -> str:
        return f"{found.seconds:.2f} ({len(found.explained())})"

    weight, bias = problem.head
    variants = {
        "As given": problem,
        "Ten times the images": replace(
            problem, embeddings=mixed(problem.embeddings, 10 * len(problem.embeddings), 0.3)
        ),
        "1,000 classes": replace(problem, head=AffineMap(mixed(weight, 1000, 0.3), np.resize(bias, 1000))),
        "1,500 concepts": replace(problem, concepts=unit_rows(mixed(problem.concepts, 1500, 1.0))),
    }
    searches = [(eraser, algorithm) for eraser in SAMPLED_QUERIES for algorithm in ("naive", "xpenum")]
    names = [f"{ERASERS[eraser].title} {ENUMERATORS[algorithm]}" for eraser, algorithm in searches]
    print(f"| Seconds (images explained) | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|")
    for name, variant in variants.items():
        entries = [
            entry(timed(variant, eraser=eraser, algorithm=algorithm))
            if eraser == "splice" or len(variant.concepts) == len(problem.concepts)
            else ""
            for eraser, algorithm in searches
        ]
        print(f"| {name} | {' | '.join(entries)} |", flush=True)
    entries = [entry(timed(problem, eraser=e, algorithm=a, depth=3)) if a == "naive" else "" for e, a in searches]
    print(f"| Depth 3 | {' | '.join(entries)} |")


def main() -> None:
    """Run both benchmarks on the problem that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path, help="as for 'visaudit explain arrays'")
    path, rng = parser.parse_args().problem, np.random.default_rng(0)
    print(f"Problem: {path.name if path.exists() else f'random, since {path} is absent'}\n")
    problem = Problem.checked(**read_npz(path, ARRAYS)) if path.exists() else random_problem(rng)
    compare(problem, rng)
    growth(problem, rng)


if __name__ == "__main__":
    main()
