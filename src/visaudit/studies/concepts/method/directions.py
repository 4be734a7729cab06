"""Finds what a residual direction means: the labelled concept that it tracks, and the words nearest to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, unit_rows
from visaudit.studies.concepts.method.estimates import Analysis, Estimate, Row, bootstrap, exact
from visaudit.studies.concepts.method.probe_set import ProbeSet, defined_auc
from visaudit.studies.concepts.method.residual import Residual

_DRAWS, _SHUFFLES, _WORDS = 200, 999, 5


class NearWord(NamedTuple):
    """A word, with its cosine to a direction."""

    word: str
    cosine: float
    p_value: float  # The chance that shuffled scores bring any word as near.


def match_concepts(probes: ProbeSet, residual: Residual, seed: int) -> Analysis:
    """Match each direction to a concept, withheld ones included, on the validation rows, and test the match."""
    names, (_, validation, test) = [*probes.concept_names, *probes.withheld], probes.split
    truth, rng = np.column_stack([probes.concepts, *probes.withheld.values()]), np.random.default_rng(seed)
    features, rows, measures = probes.scaled_features, [], {}
    for index, (direction, weights) in enumerate(zip(*residual, strict=True)):
        scores = features @ direction
        aucs = defined_auc(np.tile(scores[validation, None], len(names)), truth[validation])
        testable = truth[test].any(axis=0) & ~truth[test].all(axis=0)
        best = int(np.where(testable, np.nan_to_num(np.abs(aucs - 0.5)), -1).argmax())
        sign, present = -1 if aucs[best] < 0.5 else 1, truth[test, best]
        auc = _auc(sign * scores[test], present, rng)
        random = defined_auc(features[test] @ rng.standard_normal((features.shape[1], _DRAWS)), present[:, None])
        random = np.maximum(random, 1 - random)
        control = bootstrap(np.median(random), random)
        row: Row = {"direction": index + 1, "raises": probes.task.class_names[weights.argmax()]}
        row |= {"lowers": probes.task.class_names[weights.argmin()], "concept": names[best], "sign": sign}
        rows.append(
            row | {"withheld": names[best] in probes.withheld} | auc.columns("auc") | control.columns("random_auc")
        )
        if index == 0:
            measures = {"auc": auc, "auc_random": control}
            measures |= {f"matches_{name}": exact(name == names[best]) for name in probes.withheld}
    return Analysis(
        {"elude_directions": rows}, {f"first_direction_{name}": estimate for name, estimate in measures.items()}
    )


def nearest_words(
    scores: Floats, embeddings: Floats, words: Sequence[str], vectors: Floats, seed: int
) -> list[NearWord]:
    """Return the words nearest to a direction, given the images' `scores` along it.

    In an image–text model's space, the direction is the sum of the images' `embeddings`, weighted by their centred
    scores. `vectors` are the embeddings of the `words`.
    """
    rng, centred = np.random.default_rng(seed), scores - scores.mean()
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    matches = (embeddings - embeddings.mean(axis=0)) @ vectors.T
    pulls, length = centred @ matches, max(float(np.linalg.norm(centred @ embeddings)), 1e-12)
    null = (rng.permuted(np.tile(centred, (_SHUFFLES, 1)), axis=1) @ matches).max(axis=1)
    return [
        NearWord(words[index], float(pulls[index] / length), float(1 + (null >= pulls[index]).sum()) / (1 + _SHUFFLES))
        for index in np.argsort(-pulls, kind="stable")[:_WORDS]
    ]


def _auc(scores: Floats, present: Bools, rng: np.random.Generator) -> Estimate:
    draws = rng.integers(len(scores), size=(len(scores), _DRAWS))
    return bootstrap(defined_auc(scores[:, None], present[:, None])[0], defined_auc(scores[draws], present[draws]))
