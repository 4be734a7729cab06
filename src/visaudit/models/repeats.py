"""Checks that a model gives a photo the same answer every time, and in any batch."""

from collections.abc import Callable, Sequence

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.imageset import Sample
from visaudit.errors import InputError

_TOO_MUCH = 0.05  # Of probability. It is the smallest effect that an audit reports.
_ROUNDING = 0.02  # Of the largest score. Half precision keeps only about three digits.
_CAUSES = {
    "between calls": "Switch off its dropout and sampling, and any random crop or flip in its preprocessing",
    "with the other photos in its batch": "Put its batch normalisation in evaluation mode, with stored statistics",
}


def check_repeats(
    model: str,
    photos: Sequence[Sample],
    run: Callable[[Sequence[Sample]], Floats],
    probabilities: Callable[[Floats], Floats],
) -> tuple[str, ...]:
    """Return a warning if the scores of these photos waver, and refuse a model whose probabilities plainly do.

    `run` gives the scores of one batch, without the cache.
    """

    def scores(*batches: Sequence[Sample]) -> Floats:
        return np.nan_to_num(np.concatenate([run(batch) for batch in batches if batch]), neginf=0, posinf=0)

    def differ(first: Floats, second: Floats) -> bool:
        change = np.abs(probabilities(first) - probabilities(second)).max()
        return bool(change > _TOO_MUCH or np.abs(first - second).max() > _ROUNDING * np.abs(first).max())

    if not photos:
        return ()
    half = len(photos) // 2
    whole, halves = scores(photos), scores(photos[:half], photos[half:])
    if not differ(whole, halves):
        return ()
    when, fix = list(_CAUSES.items())[np.allclose(whole, scores(photos), rtol=1e-3)]
    change = float(np.abs(probabilities(whole) - probabilities(halves)).max())
    fault = f"answer for a photo changes {when}, by up to {100 * change:.2g} points of probability"
    if change > _TOO_MUCH:
        raise InputError(f"{model} cannot be tested: its {fault}. {fix}")
    return (f"The model's {fault} in {len(photos)} photos, which can hide a reliance or fake one. {fix}.",)
