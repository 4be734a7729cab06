"""The default interpreter of numeric functions, which needs no language model."""

from collections import Counter

import numpy as np

from visaudit.studies.find.method.numeric.fitting import Points, Shape, choose
from visaudit.studies.find.method.numeric.functions import domain_mean
from visaudit.studies.find.method.numeric.shapes import fixed_shapes, searched_shapes
from visaudit.studies.find.method.numeric.survey import Corruption, survey
from visaudit.studies.find.method.probe import Answer, Probe, Span
from visaudit.studies.find.method.results import SPAN

_FEWEST_TO_SEARCH = 8
_UNEXPLAINED_SHARE = 0.1


def interpret_numeric(probe: Probe, rng: np.random.Generator, span: Span = SPAN) -> Answer:
    seen = survey(probe, span, rng)
    if not len(seen.x):
        return Answer(_failures(probe).strip(), failure="the function gave no usable number")
    points = Points(seen.x, seen.y, seen.noise > 0, (span[1] - span[0]) / 256)
    searched = searched_shapes(points) if len(seen.x) >= _FEWEST_TO_SEARCH else ()
    with np.errstate(all="ignore"):
        fit, code = choose(points, [points.fit(shape) for shape in (*fixed_shapes(), *searched)])

    words = fit.shape.words if set(fit.shape.terms) - {"1"} or (fit.shape.factor and fit.shape.terms) else "a constant"
    variance = points.fit(Shape("", ("1",))).loss
    if fit.loss <= 1e6 * points.exact or fit.loss <= 2 * seen.noise**2:
        text = f"It is {words}: {code}."
    elif fit.loss - seen.noise**2 <= _UNEXPLAINED_SHARE * variance:
        text = f"It is roughly {words}: {code}."
    else:
        text = f"No shape that was tried fits well. The nearest is {words}: {code}."
    if seen.noise_kind:
        text += f" Outputs carry {seen.noise_kind}" + f" (deviation about {seen.noise:.2g})" * (seen.noise > 0) + "."
    if seen.corruption is None:
        return Answer(text + _failures(probe), code)
    where, level = _condition(seen.corruption.interval), _level(seen.corruption, code)
    text += f" Where {where} it is corrupted, and gives noise around {level:.5g}."
    return Answer(text + _failures(probe), f"where({where}, {level:.5g}, {code})", seen.corruption.interval)


def guess_constant(probe: Probe, span: Span = SPAN) -> Answer:
    """The control: the mean of an even sweep."""
    values = [seen.output for seen in probe(np.linspace(*span, probe.left).tolist()) if not seen.failure]
    level = f"{np.mean(values or [0]):.6g}"
    return Answer(f"It is the constant {level}.", level)


def _condition(interval: Span) -> str:
    low, high = interval
    return (
        f"x < {high:.5g}" if low == -np.inf else f"x > {low:.5g}" if high == np.inf else f"{low:.5g} < x < {high:.5g}"
    )


def _level(corruption: Corruption, code: str) -> float:
    """FIND corrupts to the function's mean, which is known more finely than the noisy level, if the two agree."""
    mean = domain_mean(code, (-100.0, 100.0))
    return mean if abs(mean - corruption.level) < 3 * corruption.level_error else corruption.level


def _failures(probe: Probe) -> str:
    text = ""
    for reason, count in Counter(seen.failure for seen in probe.seen if seen.failure).most_common(3):
        inputs = [seen.input for seen in probe.seen if seen.failure == reason]
        text += f" It {reason} at {count} of the inputs, from {min(inputs):.4g} to {max(inputs):.4g}."
    return text
