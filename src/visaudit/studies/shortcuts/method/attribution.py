"""Measures how much of a class's decision follows its object, and how much the rest of the photo."""

from typing import NamedTuple

from visaudit.studies.shortcuts.method.parts import Background
from visaudit.studies.shortcuts.method.photos import Pair, Scorer
from visaudit.studies.shortcuts.method.trial import Estimate, run_trial


class Attribution(NamedTuple):
    """How far a class's probability falls when the object, or everything else, comes from the other class."""

    object_effect: Estimate
    rest_effect: Estimate
    photos: int


def attributions(pair: Pair, scorer: Scorer) -> tuple[Attribution, Attribution] | None:
    """Compare swapping the object with swapping the rest, for each class. Return nothing if too few have masks.

    Both come from the background swap: one class's object on the other's background is also the other class's photo
    with its object swapped.
    """
    trial = run_trial(Background(), pair, scorer)
    if trial is None:
        return None

    def of(side: int) -> Attribution:
        with_other_object = trial.swapped[1 - side][:, pair.outputs[side]]
        object_effect = Estimate.of(trial.scores(side)[1] - with_other_object)
        return Attribution(object_effect, trial.estimate((side,)), trial.pair.size)

    return of(0), of(1)


def called_without_object(pair: Pair, scorer: Scorer) -> list[tuple[float, float]]:
    """Return how often each class is the answer for its own photos with the object filled in.

    Beside it is the control: how often it is the answer for the other class's photos, filled in likewise.
    """
    answers = [scorer([photo.background for photo in photos]).argmax(axis=1) for photos in pair.masked().photos]
    return [
        (float((answers[side] == output).mean()), float((answers[1 - side] == output).mean()))
        for side, output in enumerate(pair.outputs)
    ]
