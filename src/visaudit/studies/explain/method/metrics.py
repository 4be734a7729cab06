"""The paper's metrics, for one eraser, algorithm and kind. Each returns the rows of a table.

An explanation's coverage is the share of the explained images that have it.
"""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.studies.explain.method.engine.sets import MINIMAL, REDUCIBLE, UNPROVEN
from visaudit.studies.explain.method.explanations import Explanations
from visaudit.studies.explain.method.incidence import Incidence

Rows = list[dict[str, object]]

TOP = 10
_DECAY_POINTS = 30
_LARGEST_OVERLAP = 5


def explanations_per_image(incidence: Incidence) -> Rows:
    """Return the mean and standard deviation of the number of explanations of an image."""
    counts = incidence.matrix.sum(axis=0)[incidence.images]
    return [{"mean": float(counts.mean()), "sd": float(counts.std())}] if len(counts) else []


def seconds_per_image(explanations: Explanations) -> Rows:
    """Return the search time per image reached, and whether the time limit cut the search short."""
    reached = len(explanations.skipped) + len(explanations.explained())
    return [{"seconds": explanations.seconds / max(reached, 1), "partial": bool(explanations.unfinished)}]


def top_explanations(incidence: Incidence, names: Sequence[str]) -> Rows:
    """Return the commonest explanations in words, with their coverage."""
    images = len(incidence.images)
    return [
        {
            "rank": row + 1,
            "positive": incidence.explanation(row).words(names, 1),
            "negative": incidence.explanation(row).words(names, -1),
            "images": int(count),
            "coverage": int(count) / images,
        }
        for row, count in enumerate(incidence.counts[:TOP])
    ]


def coverage_decay(incidence: Incidence) -> Rows:
    """Return the coverage at ranks that are spaced evenly on a log scale."""
    if not len(incidence):
        return []
    ranks = np.unique(np.geomspace(1, len(incidence), _DECAY_POINTS).round().astype(int))
    return [{"rank": int(rank), "coverage": int(incidence.counts[rank - 1]) / len(incidence.images)} for rank in ranks]


def maximum_coverage(incidence: Incidence) -> Rows:
    """Return the share of images that K explanations cover together, by greedy set cover."""
    if not len(incidence.images):
        return []
    covered = [0, *(count for _, count in incidence.greedy_cover(TOP))]
    return [{"k": k, "coverage": covered[min(k, len(covered) - 1)] / len(incidence.images)} for k in range(1, TOP + 1)]


def coverage_by_size(incidence: Incidence) -> Rows:
    """Return how many explanations of size 1, 2 and 3+ have each coverage."""
    return [
        {"size": label, "coverage": int(count) / len(incidence.images), "explanations": int(number)}
        for size, label in enumerate(("1", "2", "3+"), start=1)
        for count, number in zip(
            *np.unique(incidence.counts[np.minimum(incidence.sizes, 3) == size], return_counts=True), strict=True
        )
    ]


def generalisability(first: Incidence, second: Incidence) -> Rows:
    """Return the intersection over union of the top K explanations of two halves of the images."""
    tops = [(set(first.keys[:k].tolist()), set(second.keys[:k].tolist())) for k in range(1, _LARGEST_OVERLAP + 1)]
    return [{"k": k, "iou": len(one & two) / len(one | two)} for k, (one, two) in enumerate(tops, start=1) if one | two]


def validity(incidence: Incidence, relevant: Bools) -> Rows:
    """Return the mean validity ratio, and the shares of explanations that are wholly, partly and not valid.

    An explanation's ratio is the share of its concepts that are positive and relevant, or negative and not.
    """
    if not len(incidence):
        return []
    _, sets, signs = incidence.pooled
    valid = np.add.reduceat(relevant[sets.members] == (signs > 0), sets.starts(), dtype=np.int64)
    ratios = valid[incidence.examples] / incidence.sizes
    measures: dict[str, Floats | Bools] = {
        "mean_ratio": ratios,
        "valid": ratios >= 0.99,
        "mixed": (ratios > 0.01) & (ratios < 0.99),
        "invalid": ratios <= 0.01,
    }
    return [{name: float(np.average(values, weights=incidence.counts)) for name, values in measures.items()}]


def rcic(incidence: Incidence) -> Rows:
    """Return the share of all appearances that come from explanations of at most K concepts."""
    if not len(incidence):
        return []
    return [
        {"k": k, "share": float(np.average(incidence.sizes <= k, weights=incidence.counts))} for k in range(1, TOP + 1)
    ]


def sizes_and_proofs(incidence: Incidence) -> Rows:
    """Return the range of the explanations' sizes, and how many are proven minimal, proven reducible or neither."""
    _, sizes, status, _ = incidence.pooled.sets
    smallest, median, largest = np.quantile(sizes, [0, 0.5, 1]).tolist() if len(sizes) else [None] * 3
    proofs = {"minimal": MINIMAL, "reducible": REDUCIBLE, "unproven": UNPROVEN}
    counts = {name: int((status == value).sum()) for name, value in proofs.items()}
    return [{"explanations": len(sizes), **counts, "smallest": smallest, "median": median, "largest": largest}]
