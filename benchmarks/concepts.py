"""Times TCAV for 50 concepts beside Captum, on the same activations. One class is scored, which suits Captum best."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from probes import draw, timed

ROWS, CONCEPTS, RUNS, EXAMPLES, CLASSES, SCORED = 3000, 50, 10, 50, 10, 200
TIMES_FASTER, GIGABYTES = 5, 2


class Problem(NamedTuple):
    """The arguments that both implementations take."""

    features: np.ndarray
    weight: np.ndarray
    concept_sets: np.ndarray
    random_sets: np.ndarray
    rows: np.ndarray
    output: int


def problem(concepts: int) -> Problem:
    """Draw features, a head and the example sets of so many concepts."""
    data, rng = draw(ROWS, 1), np.random.default_rng(0)
    features = (data.features - data.features.mean(axis=0)) / data.features.std()
    weight = rng.standard_normal((CLASSES, features.shape[1])) / np.sqrt(features.shape[1])
    shown = [rng.choice(np.flatnonzero(present), EXAMPLES, replace=False) for present in data.concepts.T[-concepts:]]
    random = [rng.choice(ROWS, EXAMPLES, replace=False) for _ in range(RUNS)]
    return Problem(features, weight, np.array(shown), np.array(random), np.arange(SCORED), 0)


def ours() -> tuple[float, float, np.ndarray]:
    """Return visaudit's seconds, peak gigabytes and scores. Run it in a fresh process, so that the peak is only its."""
    from visaudit.studies.concepts.method.tcav import class_gradients, fit_cavs, tcav_scores

    def scores(given: Problem) -> np.ndarray:
        gradients = class_gradients(given.weight, given.features[given.rows] @ given.weight.T, given.output)
        return tcav_scores(gradients, fit_cavs(given.features, given.concept_sets, given.random_sets))

    scores(problem(1))
    whole = problem(CONCEPTS)
    seconds, found = timed(lambda: scores(whole))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return seconds, peak, found


def main() -> None:
    """Print both implementations' times, and whether the target is met."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, peak, scores = pool.submit(ours).result()

    from threadpoolctl import threadpool_limits
    from with_captum import Logistic, captum_scores

    from visaudit.studies.concepts.method.tcav import PENALTY_C

    whole, times = problem(CONCEPTS), []
    print(f"\nTCAV for {CONCEPTS} concepts × {RUNS} random sets, of {EXAMPLES} × {whole.features.shape[1]:,} each")
    for name, classifier in {"its default classifier": None, "the same objective": Logistic(C=PENALTY_C)}.items():
        with threadpool_limits(1, "blas"):  # More threads only slow fits as small as these.
            captum_scores(*problem(1), classifier)
            theirs, found = timed(lambda fitter=classifier: captum_scores(*whole, fitter))
        gap = np.abs(found - scores).mean(axis=1).max()
        print(f"  Captum, {name}: {theirs:.2f} s; each concept's scores within {gap:.3f} of ours on average")
        times.append(theirs)
    met = min(times) / seconds >= TIMES_FASTER and peak < GIGABYTES
    print(f"  visaudit: {seconds:.2f} s, {min(times) / seconds:.1f} times faster than the quicker; {peak:.2f} GB")
    print(f"  The target of {TIMES_FASTER} times, under {GIGABYTES} GB, is {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
