"""The swap test: each photo gets a part from the other class, and, as the control, from its own class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from visaudit.arrays import Floats
from visaudit.studies.shortcuts.method.parts import Colour, Detail, Part
from visaudit.studies.shortcuts.method.photos import FEWEST_IN_A_HALF, Pair, Photo, Scorer

Sides = tuple[int, ...]  # The classes of a pair whose photos receive a part.


class Estimate(NamedTuple):
    """A mean, with its standard error and the degrees of freedom of that."""

    value: float
    error: float
    freedom: int

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        """Estimate the mean of values on a ring, where each shares a photo with the next and with no other."""
        centred = values - values.mean()
        # Sharing could also lower the variance. That is not counted on, since it is estimated from few values.
        shared = max(0.0, float(centred @ np.roll(centred, 1)))
        variance = (float(centred @ centred) + 2 * shared) / (len(values) - 1)
        return cls(float(values.mean()), max(float(np.sqrt(variance / len(values))), 1e-6), len(values) - 1)

    @property
    def spread(self) -> float:
        """The standard deviation of independent values that would give the same standard error."""
        return self.error * float(np.sqrt(self.freedom + 1))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, for a mean that lies between −1 and 1."""
        margin = float(stats.t.ppf(0.975, self.freedom)) * self.error
        return max(-1.0, self.value - margin), min(1.0, self.value + margin)

    def p_value(self, floor: float) -> float:
        """Return the one-sided p-value of Student's test that the mean is above a floor."""
        return float(stats.t.sf((self.value - floor) / self.error, self.freedom))


@dataclass(frozen=True)
class Trial:
    """The model's probabilities for the swaps and controls of one part, by the side that received it."""

    part: Part
    pair: Pair
    swapped: dict[int, Floats]
    controls: dict[int, Floats]

    def scores(self, side: int) -> tuple[Floats, Floats]:
        """Return the probability that is measured, with the swap and with the control.

        It is that of the photo's class. A change of colour or a degradation has no control with the same damage, and
        damage alone could lower that. So there it is the donor class's probability, which has to rise.
        """
        output = self.pair.outputs[1 - side if self.measures_donor else side]
        return self.swapped[side][:, output], self.controls[side][:, output]

    @property
    def measures_donor(self) -> bool:
        """Whether `scores` are those of the donor's class."""
        return isinstance(self.part, Colour | Detail)

    def effects(self, sides: Sides) -> Floats:
        """Return how far each swap moved the probability towards the donor's class, beyond its control."""
        changes = np.mean([np.subtract(*self.scores(side)) for side in sides], axis=0)
        return changes if self.measures_donor else -changes

    def estimate(self, sides: Sides) -> Estimate:
        """Return the mean effect on some sides."""
        return Estimate.of(self.effects(sides))

    def surest(self, floor: float) -> Sides:
        """Return the direction, or both together, whose effect is most clearly above the floor."""
        options: list[Sides] = [(side,) for side in self.swapped] + [(0, 1)] * (len(self.swapped) == 2)
        # A few photos that happen to agree must not look surer than they are.
        spreads = [self.effects(sides).var() + 0.05 / len(sides) for sides in options]
        clarity = [(self.estimate(sides).value - floor) for sides in options] / np.sqrt(spreads)
        return options[int(np.argmax(clarity))]


def donors(pair: Pair, side: int, index: int) -> tuple[Photo, Photo]:
    """Return a photo's two donors: one of the other class, and the next one of its own class."""
    return pair.photos[1 - side][index], pair.photos[side][(index + 1) % pair.size]


def run_trial(part: Part, pair: Pair, scorer: Scorer) -> Trial | None:
    """Swap a part in every photo that can take it. Return nothing if too few can."""
    pair = pair.masked() if part.needs_masks else pair
    pair = pair.first(pair.size)
    if pair.size < FEWEST_IN_A_HALF:
        return None
    images = [
        part.swap(recipient, donor)
        for side in part.recipients
        for index, recipient in enumerate(pair.photos[side])
        for donor in donors(pair, side, index)
    ]
    answers = dict(zip(part.recipients, scorer(images).reshape(len(part.recipients), pair.size, 2, -1), strict=True))
    swapped, controls = ({side: both[:, which] for side, both in answers.items()} for which in (0, 1))
    return Trial(part, pair, swapped, controls)
