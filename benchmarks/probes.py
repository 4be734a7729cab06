"""The batched solver beside scikit-learn at its best: float32, one BLAS thread per process and every core."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

ROWS, TEST_ROWS, FEATURES, CONCEPTS, CLASSES, FACTORS = 5994, 5794, 1024, 265, 200, 256


class Data(NamedTuple):
    features: np.ndarray
    concepts: np.ndarray
    labels: np.ndarray


def draw(rows: int, seed: int) -> Data:
    """Draw data like CUB's: rectified features with a decaying spectrum, and noisy concepts from 1% to 60% common."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    strengths = (np.arange(1, FACTORS + 1) ** -0.5).astype(np.float32)
    labels = np.arange(rows) % CLASSES
    centres = world.standard_normal((CLASSES, FACTORS), np.float32)
    factors = (0.45 * centres[labels] + rng.standard_normal((rows, FACTORS), np.float32)) * strengths
    features = factors @ world.standard_normal((FACTORS, FEATURES), np.float32)
    features += 0.5 * rng.standard_normal((rows, FEATURES), np.float32)
    evidence = factors @ world.standard_normal((FACTORS, CONCEPTS), np.float32)
    evidence += 2.5 * rng.standard_normal((rows, CONCEPTS), np.float32)
    cuts = [
        np.quantile(column, 1 - share)
        for column, share in zip(evidence.T, np.geomspace(0.01, 0.6, CONCEPTS), strict=True)
    ]
    return Data(features.clip(min=0, out=features), evidence > cuts, labels)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def fit_ours(rows: int, target: str, bfloat16: bool) -> tuple[float, float, np.ndarray]:
    """Fit our probes, and return the seconds, the peak gigabytes of this process and the held-out logits."""
    from visaudit.stats import design, probes

    train, fit = draw(rows, 1), probes.fit_label_probe if target == "labels" else probes.fit_concept_probes
    allowed = design.has_fast_bfloat16 if bfloat16 else lambda device: False
    with mock.patch.object(design, "has_fast_bfloat16", allowed):
        fit(train.features[:400, :200], train.labels[:400] if target == "labels" else train.concepts[:400, -4:])
        seconds, probe = timed(lambda: fit(train.features, getattr(train, target)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return seconds, peak, probe.logits(draw(TEST_ROWS, 2).features)


def fit_in_new_process(*arguments: Any) -> tuple[float, float, np.ndarray]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(fit_ours, *arguments).result()


def one_by_one(train: np.ndarray, concepts: np.ndarray, **options: Any) -> list[LogisticRegression]:
    with parallel_config("loky", n_jobs=-1, inner_max_num_threads=1):
        return Parallel()(
            delayed(LogisticRegression(max_iter=5000, **options).fit)(train, column) for column in concepts.T
        )


def main() -> None:
    import torch

    from visaudit.device import choose_device
    from visaudit.stats.design import has_fast_bfloat16

    train, test = draw(ROWS, 1), draw(TEST_ROWS, 2)
    scaler = StandardScaler().fit(train.features)
    scaled, scaled_test = scaler.transform(train.features), scaler.transform(test.features)
    precisions = {"bfloat16 directions": True} if has_fast_bfloat16(choose_device()) else {}
    precisions["float32 alone"] = False
    print(f"On {choose_device()}, with {torch.get_num_threads()} threads.")

    def aucs(logits: np.ndarray) -> np.ndarray:
        return roc_auc_score(test.concepts, logits, average=None)

    def aucs_of(models: list[LogisticRegression]) -> np.ndarray:
        return aucs(np.column_stack([model.decision_function(scaled_test) for model in models]))

    converged = aucs_of(one_by_one(scaled, train.concepts, solver="newton-cg", tol=1e-7))  # Also starts the workers.
    runs = {
        solver: timed(lambda s=solver: one_by_one(scaled, train.concepts, solver=s))
        for solver in ("lbfgs", "newton-cg")
    }
    print(f"\n{CONCEPTS} probes on {ROWS:,} × {FEATURES:,}; mean AUC {converged.mean():.3f}")
    for solver, (seconds, models) in runs.items():
        print(f"  scikit-learn, {solver}: {seconds:.1f} s; AUCs within {np.abs(aucs_of(models) - converged).max():.5f}")
    best, alone = min(seconds for seconds, _ in runs.values()), {}
    for name, bfloat16 in precisions.items():
        seconds, peak, logits = fit_in_new_process(ROWS, "concepts", bfloat16)
        alone.setdefault("concepts", seconds)
        gap = np.abs(aucs(logits) - converged).max()
        print(
            f"  visaudit, {name}: {seconds:.2f} s, {best / seconds:.1f} times faster; within {gap:.5f}; {peak:.2f} GB"
        )

    def multinomial(threads: int | None, **options: Any) -> np.ndarray:
        with threadpool_limits(threads):
            return LogisticRegression(max_iter=5000, **options).fit(scaled, train.labels).predict(scaled_test)

    to_converge, predicted = timed(lambda: multinomial(1, solver="lbfgs", tol=1e-7))
    print(f"\nOne classifier of {CLASSES} classes; accuracy {np.mean(predicted == test.labels):.1%}")
    print(f"  scikit-learn, run to convergence: {to_converge:.2f} s. At its default tolerance it stops early:")
    runs = {
        f"{solver}, {'one thread' if threads else 'all threads'}": timed(
            lambda s=solver, t=threads: multinomial(t, solver=s)
        )
        for solver in ("lbfgs", "newton-cg")
        for threads in (1, None)
    }
    for name, (seconds, theirs) in runs.items():
        print(
            f"  scikit-learn, {name}: {seconds:.2f} s; {np.mean(theirs == predicted):.2%} of predictions as converged"
        )
    for name, bfloat16 in precisions.items():
        seconds, peak, logits = fit_in_new_process(ROWS, "labels", bfloat16)
        alone.setdefault("labels", seconds)
        same = np.mean(logits.argmax(axis=1) == predicted)
        speed = f"{seconds:.2f} s, {to_converge / seconds:.1f} times faster than converging"
        print(f"  visaudit, {name}: {speed}; {same:.2%}; {peak:.2f} GB")

    print(f"\nAt {10 * ROWS:,} rows")
    for target, before in alone.items():
        seconds, peak, _ = fit_in_new_process(10 * ROWS, target, True)
        print(f"  {target}: {seconds:.1f} s, {seconds / before:.1f} times as long; {peak:.2f} GB")


if __name__ == "__main__":
    main()
