"""Synthetic binary factors, whose features and head are known, so the right explanations are too."""

import numpy as np
import pytest

from visaudit.studies.concepts.inputs import as_probe_set
from visaudit.studies.concepts.method.probe_set import ConceptLabels
from visaudit.studies.concepts.settings import ConceptsSettings

NAMES = list("abcdefgh")


def draw_arrays(seed=0, rows=600, effects=None, factors=None):
    """`effects` is classes × factors. By default class i follows factor i, for four classes."""
    rng, effects = np.random.default_rng(seed), 4 * np.eye(4, 8) if effects is None else np.array(effects, float)
    axes = np.linalg.qr(np.random.default_rng(99).standard_normal((24, 8)))[0].T
    factors = rng.random((rows, 8)) < 0.4 if factors is None else factors
    return {
        "features": factors @ axes + 0.05 * rng.standard_normal((len(factors), 24)),
        "weight": effects @ axes,
        "bias": -np.arange(len(effects)) * 1.0,  # Breaks ties, which noise would otherwise decide.
        "concept_labels": factors,
        "concept_names": np.array(NAMES),
    }


@pytest.fixture(scope="session")
def make_arrays():
    return draw_arrays


@pytest.fixture(scope="session")
def probe_set():
    def build(arrays, name="probes", **options):
        settings, weight = ConceptsSettings(**options), arrays["weight"]
        labels = ConceptLabels.build(
            name, arrays["concept_names"].tolist(), arrays["concept_labels"], None, settings, 0
        )
        logits, classes = arrays["features"] @ weight.T + arrays["bias"], [f"class {n}" for n in range(len(weight))]
        return as_probe_set(labels, arrays["features"], weight, logits, classes, logits.argmax(1), None, settings)

    return build
