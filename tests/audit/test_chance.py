"""Whether a model is better than chance on its labels."""

import numpy as np
import pytest

from visaudit.audit.chance import accuracy_against_chance


def answers(truth, right, others, rng):
    """A model that knows a share of the labels, and otherwise draws from `others`."""
    return np.where(rng.random(len(truth)) < right, truth, rng.choice(others, len(truth)))


@pytest.mark.parametrize(
    ("counts", "outputs", "right", "others", "at_chance"),
    [
        ((40, 40, 40), 3, 0.0, range(3), True),
        ((40, 40, 40), 3, 0.4, range(3), False),
        ((190, 10), 2, 0.0, [0], True),  # It is right in 95% of the photos.
        ((190, 10), 2, 0.6, range(2), False),  # It is right less often than that, but not by chance.
        ((40, 40, 40), 1000, 0.3, range(1000), False),
        ((40, 40, 40), 1000, 0.0, range(1000), True),
        ((2, 1), 2, 1.0, [0], False),
        ((200, 1), 2, 0.0, [0], False),  # One photo of another class says too little.
        ((60,), 2, 0.0, range(2), True),
    ],
)
def test_only_a_model_that_knows_something_beats_chance(counts, outputs, right, others, at_chance):
    truth = np.repeat(np.arange(len(counts)), counts)
    predicted = answers(truth, right, others, np.random.default_rng(0))
    assert accuracy_against_chance(truth, predicted, outputs)["at_chance"] == at_chance


def test_chance_and_the_p_value_are_those_of_shuffling_the_predictions():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [90, 40, 20])
    predicted = answers(truth, 0.08, [0, 0, 1, 2, 3], rng)
    record = accuracy_against_chance(truth, predicted, 4)
    shuffled = (rng.permuted(np.tile(predicted, (20_000, 1)), axis=1) == truth).mean(axis=1)
    assert record["chance"] == pytest.approx(shuffled.mean(), abs=0.002)
    assert 0.01 < record["p_value"] == pytest.approx((shuffled >= record["value"]).mean(), abs=0.01)
