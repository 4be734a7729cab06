"""Which labelled attributes can serve as concepts, and how they are grouped."""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Bools, Ints

_CUB_KINDS = {"color": "colour", "pattern": "pattern", "shape": "shape", "size": "size", "length": "size"}


def skipped_concepts(names: Sequence[str], truth: Bools, train: Bools, min_prevalence: float = 0.0) -> dict[str, str]:
    """Why each unusable concept is so. One that is constant in a split can be neither learnt nor scored."""
    reasons = {
        "constant in training": ~varies(truth[train]),
        f"in under {100 * min_prevalence:g}% of the training rows": truth[train].mean(axis=0) < min_prevalence,
        "constant in the held-out rows": ~varies(truth[~train]),
    }
    found = {name: [why for why, applies in reasons.items() if applies[column]] for column, name in enumerate(names)}
    return {name: whys[0] for name, whys in found.items() if whys}


def varies(truth: Bools) -> Bools:
    return np.asarray(truth.any(axis=0) & ~truth.all(axis=0))


def concept_kind(name: str) -> str:
    """CUB's `has_wing_color::blue` is a colour. Any other `GROUP::VALUE` is of the kind GROUP."""
    group, separator, _ = name.partition("::")
    if not separator:
        return "ungrouped"
    return _CUB_KINDS.get(group.rpartition("_")[2], group) if group.startswith("has_") else group


def concept_groups(names: Sequence[str]) -> Ints:
    """An index that the values of one attribute share, such as all the wing colours."""
    return np.unique([name.partition("::")[0] for name in names], return_inverse=True)[1]
