"""The batched probe solver, beside scikit-learn with one BLAS thread per process, every core and float32."""

import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.preprocessing import StandardScaler

from visaudit.stats.measures import auc
from visaudit.stats.probes import fit_concept_probes

ROWS, FEATURES, CONCEPTS, FACTORS = 1500, 512, 223, 64


def main() -> None:
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((2 * ROWS, FACTORS))
    mixed = factors @ rng.standard_normal((FACTORS, FEATURES)) + 2 * rng.standard_normal((2 * ROWS, FEATURES))
    features = np.maximum(mixed, 0).astype(np.float32)
    concepts = factors @ rng.standard_normal((FACTORS, CONCEPTS)) + 8 * rng.standard_normal((2 * ROWS, CONCEPTS)) > 12

    started = time.perf_counter()
    ours = fit_concept_probes(features[:ROWS], concepts[:ROWS]).logits(features[ROWS:])
    our_seconds = time.perf_counter() - started

    scaled = StandardScaler().fit(features[:ROWS]).transform(features)
    reference = MultiOutputClassifier(LogisticRegression(max_iter=5000), n_jobs=-1)
    reference.fit(scaled[:ROWS], concepts[:ROWS, :4])  # Starts the worker processes before the timing.
    started = time.perf_counter()
    reference.fit(scaled[:ROWS], concepts[:ROWS])
    theirs = np.column_stack([probe.decision_function(scaled[ROWS:]) for probe in reference.estimators_])
    their_seconds = time.perf_counter() - started

    gap = np.abs(auc(ours, concepts[ROWS:]) - auc(theirs, concepts[ROWS:])).max()
    print(
        f"{CONCEPTS} probes on {ROWS:,} × {FEATURES}: {our_seconds:.1f} s; scikit-learn {their_seconds:.1f} s; "
        f"{their_seconds / our_seconds:.1f} times faster; largest AUC difference {gap:.4f}"
    )


if __name__ == "__main__":
    main()
