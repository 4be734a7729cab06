"""Puts a measurement's or a column's side of a cut into words, and says how two groups of photos measure."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from visaudit.arrays import Ints
from visaudit.edits.measurements import written
from visaudit.studies.reliance.method.attributes import SMALLEST_SIDE, Attribute

_LISTED, _LEVEL = 3, 0.01
_DIFFERS_FROM = 0.7  # The area under the ROC curve from which a difference is worth a reader's time.


def condition(attribute: Attribute, cut: float, is_above: bool) -> str:
    """Return the words that complete "photos ..." for one side of a cut, such as "whose contrast is under 31"."""
    if attribute.flag is not None:
        return f"that are {'' if attribute.flag == is_above else 'not '}flagged '{attribute.name}'"
    if attribute.category is not None:
        return f"whose {attribute.name} is {'' if is_above else 'not '}'{attribute.category}'"
    value = written(attribute.name if attribute.kind == "measurement" else "", cut)
    return f"whose {attribute.name} is {'over' if is_above else 'under'} {value}"


def measured_differences(attributes: Sequence[Attribute], these: Ints, others: Ints) -> tuple[str, ...]:
    """Return the measurements in which two groups of photos clearly differ, with their medians, clearest first."""
    measurements, found = [(each.name, each.values) for each in attributes if each.kind == "measurement"], []
    for name, values in measurements:
        first, second = (values[rows][~np.isnan(values[rows])] for rows in (these, others))
        if min(len(first), len(second)) < SMALLEST_SIDE or np.median(first) == np.median(second):
            continue
        test = stats.mannwhitneyu(first, second)
        area = max(share := test.statistic / (len(first) * len(second)), 1 - share)
        if area >= _DIFFERS_FROM and test.pvalue * len(measurements) <= _LEVEL:
            typical = f"{written('', float(np.median(first)))} against {written(name, float(np.median(second)))}"
            found.append((area, f"{name} {typical}"))
    return tuple(text for _, text in sorted(found, reverse=True)[:_LISTED])
