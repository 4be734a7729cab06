"""Which labelled attributes can serve as concepts, and how they are grouped."""

from collections.abc import Sequence

import numpy as np

from visaudit.arrays import Bools, Ints

_CUB_KINDS = {"color": "colour", "pattern": "pattern", "shape": "shape", "size": "size", "length": "size"}


def skipped_concepts(names: Sequence[str], truth: Bools, train: Bools, min_prevalence: float = 0.0) -> dict[str, str]:
    """Return the reason for each concept that is too rare to use, or is constant in a split."""
    reasons = {
        "constant in training": ~varies(truth[train]),
        f"in under {100 * min_prevalence:g}% of the training rows": truth[train].mean(axis=0) < min_prevalence,
        "constant in the held-out rows": ~varies(truth[~train]),
    }
    found = {name: [text for text, applies in reasons.items() if applies[column]] for column, name in enumerate(names)}
    return {name: texts[0] for name, texts in found.items() if texts}


def varies(truth: Bools) -> Bools:
    """Mark the columns that hold both values."""
    return np.asarray(truth.any(axis=0) & ~truth.all(axis=0))


def concept_kind(name: str) -> str:
    """Return a concept's kind: colour for CUB's `has_wing_color::blue`, and GROUP for any other `GROUP::VALUE`."""
    group, separator, _ = name.partition("::")
    if not separator:
        return "ungrouped"
    return _CUB_KINDS.get(group.rpartition("_")[2], group) if group.startswith("has_") else group


def concept_groups(names: Sequence[str]) -> Ints:
    """Return a group index for each concept. The values of one attribute, such as the wing colours, share one."""
    return np.unique([name.partition("::")[0] for name in names], return_inverse=True)[1]
