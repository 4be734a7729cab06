"""Measures what each finding costs in accuracy."""

from collections.abc import Mapping

import numpy as np

from visaudit.audit.advice import works_against
from visaudit.findings import Cost, Finding


def cost(finding: Finding, correct: Mapping[str, bool], labelled: set[str]) -> Cost | None:
    """Return a finding's cost, or nothing where no label says which answers are right.

    Args:
        finding: A finding with its `members`.
        correct: Whether the model is right, by file name, for the photos whose label names a class.
        labelled: The names of the classes that such labels name.
    """
    if finding.scope is None:
        return None
    if swap := finding.swap:
        if not {finding.scope.label, swap.other_class} <= labelled:
            return None
        usual, absent, reverse = swap.accuracy.usual, swap.accuracy.absent, swap.accuracy.reversed
        photos = finding.photos_with * (1 if swap.both_ways else 2)
        return Cost(absent if reverse is None else reverse, usual, usual - absent, photos)
    files = [file for file in finding.members if file in correct]
    right = np.array([correct[file] for file in files], dtype=bool)
    against = np.array([finding.members[file] == works_against(finding) for file in files], dtype=bool)
    if against.all() or not against.any():
        return None
    better = float(right[~against].mean())
    return Cost(float(right[against].mean()), better, better - float(right.mean()), len(files))
