"""Fidelity against the number of concepts (Ramaswamy et al. 2023, Overlooked Factors).

Fidelity is an explanation's agreement with the model's predicted class, on test images.
"""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Bools, Ints
from visaudit.stats.inference import mcnemar_p_value
from visaudit.stats.probes import fit_label_probe
from visaudit.studies.concepts.method.estimates import HUMAN_LIMIT, Analysis, exact, gain, mean, share
from visaudit.studies.concepts.method.linear import forward_order
from visaudit.studies.concepts.method.probe_set import ProbeSet

_C_GRID, _RANDOM_DRAWS = (0.01, 0.1, 1.0), 3


def doublings(most: int) -> list[int]:
    """Return 1, 2, 4 and so on, ending with `most` itself."""
    return [*(2**power for power in range((most - 1).bit_length())), most]


def fidelity_by_size(probes: ProbeSet, level: float, seed: int) -> Analysis:
    """Refit a linear explanation on the best 1, 2, 4, ... concepts, and on as many drawn at random."""
    task, count, rng = probes.task, len(probes.concept_names), np.random.default_rng(seed)
    order = forward_order(probes.concepts[task.split.train], task.targets(task.split.train), count)
    orders = [rng.permutation(count) for _ in range(_RANDOM_DRAWS)]
    chosen = {size: _agreement(probes, order[:size]) for size in doublings(count)}
    random = {
        size: np.mean([_agreement(probes, drawn[:size]) for drawn in orders], axis=0) for size in doublings(count)[:-1]
    }
    random[count], none, limit = chosen[count].astype(float), task.majority_agrees(), min(HUMAN_LIMIT, count)
    rows = [
        {"concepts": size} | share(hits).columns("fidelity") | mean(random[size], 0, 1).columns("random")
        for size, hits in chosen.items()
    ]
    measures = {f"fidelity_{size}_concepts": share(hits) for size, hits in chosen.items()} | {
        "fidelity_no_concepts": share(none),
        "fidelity_at_limit": share(chosen[limit]),
        "fidelity_at_limit_random": mean(random[limit], 0, 1),
        "fidelity_all_concepts": share(chosen[count]),
        "fidelity_lost_at_limit": gain(chosen[count], chosen[limit]),
        "concepts_help": exact(mcnemar_p_value(none, chosen[limit]) <= level),
    }
    order_rows = [{"place": place, "concept": probes.concept_names[column]} for place, column in enumerate(order, 1)]
    return Analysis({"fidelity": rows, "concept_order": order_rows}, measures)


def _agreement(probes: ProbeSet, columns: Sequence[int] | Ints) -> Bools:
    task, inputs = probes.task, probes.concepts[:, columns].astype(float)
    fits = (
        fit_label_probe(inputs[task.split.train], task.predicted[task.split.train], c).logits(inputs) for c in _C_GRID
    )
    return task.agrees(max(fits, key=lambda logits: task.agrees(logits, task.split.validation).sum()), task.split.test)
