"""Each metric on four images whose answers can be worked out on paper."""

import numpy as np
import pytest

from visaudit.studies.explain.method import metrics
from visaudit.studies.explain.method.engine.sets import ConceptSets
from visaudit.studies.explain.method.explanations import Explanations, ImageExplanations
from visaudit.studies.explain.method.incidence import Incidence

NAMES = ["snow", "red", "sand", "night"]
SNOW, NOT_SNOW, PAIR, TRIPLE = {0: 1}, {0: -1}, {1: 1, 2: -1}, {1: 1, 2: 1, 3: 1}
PER_IMAGE = [[PAIR, SNOW], [SNOW, PAIR], [SNOW, TRIPLE], [NOT_SNOW]]  # A fifth is skipped, and counts in no share.
GROUPS = tuple(
    ImageExplanations(
        image,
        "axp",
        ConceptSets.of([list(signs) for signs in signed_sets]),
        np.array([sign for signs in signed_sets for sign in signs.values()]),
    )
    for image, signed_sets in enumerate(PER_IMAGE)
)
EXPLANATIONS = Explanations(GROUPS, images=5, seconds=10.0, skipped=(4,))
INCIDENCE = Incidence.of(EXPLANATIONS, "axp")


def column(rows, name):
    return [row[name] for row in rows]


def test_explanations_per_image():
    assert metrics.explanations_per_image(INCIDENCE) == [pytest.approx({"mean": 1.75, "sd": 3**0.5 / 4})]


def test_seconds_are_per_image_reached_and_a_cut_run_is_marked():
    assert metrics.seconds_per_image(EXPLANATIONS) == [{"seconds": 2, "partial": False}]
    assert metrics.seconds_per_image(Explanations(GROUPS, 5, 10.0, unfinished=(4,))) == [
        {"seconds": 2.5, "partial": True}
    ]


def test_individual_coverage_tells_signs_apart():
    assert [tuple(row.values()) for row in metrics.top_explanations(INCIDENCE, NAMES)] == [
        (1, ["snow"], [], 3, 0.75),
        (2, ["red"], ["sand"], 2, 0.5),
        (3, [], ["snow"], 1, 0.25),
        (4, ["red", "sand", "night"], [], 1, 0.25),
    ]
    assert column(metrics.coverage_decay(INCIDENCE), "coverage") == [0.75, 0.5, 0.25, 0.25]


def test_maximum_coverage_passes_over_an_explanation_that_adds_nothing():
    assert column(metrics.maximum_coverage(INCIDENCE), "coverage") == [0.75] + [1] * 9


def test_coverage_by_size():
    rows = [tuple(row.values()) for row in metrics.coverage_by_size(INCIDENCE)]
    assert rows == [("1", 0.25, 1), ("1", 0.75, 1), ("2", 0.5, 1), ("3+", 0.25, 1)]


def test_generalisability():
    # The first half ranks snow, pair, triple; the second snow, not snow, pair.
    halves = (Incidence.of(EXPLANATIONS, "axp", np.array(half)) for half in ([0, 2], [1, 3]))
    assert column(metrics.generalisability(*halves), "iou") == pytest.approx([1, 1 / 3, 1 / 2, 1 / 2, 1 / 2])


def test_validity():
    # Snow (3 times) and the pair (2) are wholly valid, the triple is a third valid, and "not snow" is invalid.
    (row,) = metrics.validity(INCIDENCE, np.array([True, True, False, False]))
    assert row == pytest.approx({"mean_ratio": (5 + 1 / 3) / 7, "valid": 5 / 7, "mixed": 1 / 7, "invalid": 1 / 7})


def test_rcic():
    assert column(metrics.rcic(INCIDENCE), "share")[:4] == pytest.approx([4 / 7, 6 / 7, 1, 1])


def test_no_explanations_cover_nothing_and_have_no_ratios():
    empty = Incidence.of(EXPLANATIONS, "cxp")
    assert column(metrics.maximum_coverage(empty), "coverage") == [0] * 10
    assert (
        metrics.rcic(empty) == metrics.validity(empty, np.ones(4, bool)) == metrics.generalisability(empty, empty) == []
    )
