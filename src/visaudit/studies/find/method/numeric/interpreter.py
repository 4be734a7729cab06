"""The default interpreter of numeric functions, which needs no language model."""

from collections import Counter

import numpy as np

from visaudit.studies.find.method.numeric.fitting import Points, Shape, choose
from visaudit.studies.find.method.numeric.functions import domain_mean
from visaudit.studies.find.method.numeric.shapes import fixed_shapes, searched_shapes
from visaudit.studies.find.method.numeric.survey import Corruption, survey
from visaudit.studies.find.method.probe import Answer, Probe, Span
from visaudit.studies.find.settings import SPAN

_FEWEST_TO_SEARCH = 8
_UNEXPLAINED_SHARE = 0.1


def interpret_numeric(probe: Probe, rng: np.random.Generator, span: Span = SPAN) -> Answer:
    """Sample the function, fit every candidate shape, and describe the simplest one that fits."""
    sampled = survey(probe, span, rng)
    if not len(sampled.x):
        return Answer(_failures(probe).strip(), failure="the function gave no usable number")
    points = Points(sampled.x, sampled.y, sampled.noise > 0, (span[1] - span[0]) / 256)
    searched = searched_shapes(points) if len(sampled.x) >= _FEWEST_TO_SEARCH else ()
    with np.errstate(all="ignore"):
        fit, code = choose(points, [points.fit(shape) for shape in (*fixed_shapes(), *searched)])

    words = fit.shape.words if set(fit.shape.terms) - {"1"} or (fit.shape.factor and fit.shape.terms) else "a constant"
    variance = points.fit(Shape("", ("1",))).loss
    if fit.loss <= 1e6 * points.exact or fit.loss <= 2 * sampled.noise**2:
        text = f"It is {words}: {code}."
    elif fit.loss - sampled.noise**2 <= _UNEXPLAINED_SHARE * variance:
        text = f"It is roughly {words}: {code}."
    else:
        text = f"No shape that was tried fits well. The nearest is {words}: {code}."
    if sampled.noise_kind:
        text += (
            f" Outputs carry {sampled.noise_kind}"
            + f" (deviation about {sampled.noise:.2g})" * (sampled.noise > 0)
            + "."
        )
    if sampled.corruption is None:
        return Answer(text + _failures(probe), code)
    where, level = _condition(sampled.corruption.interval), _level(sampled.corruption, code)
    text += f" Where {where} it is corrupted, and gives noise around {level:.5g}."
    return Answer(text + _failures(probe), f"where({where}, {level:.5g}, {code})", sampled.corruption.interval)


def guess_constant(probe: Probe, span: Span = SPAN) -> Answer:
    """Answer with the mean of an even sweep, as the control."""
    values = [query.output for query in probe(np.linspace(*span, probe.left).tolist()) if not query.failure]
    level = f"{np.mean(values or [0]):.6g}"
    return Answer(f"It is the constant {level}.", level)


def _condition(interval: Span) -> str:
    low, high = interval
    return (
        f"x < {high:.5g}" if low == -np.inf else f"x > {low:.5g}" if high == np.inf else f"{low:.5g} < x < {high:.5g}"
    )


def _level(corruption: Corruption, code: str) -> float:
    """Return the corrupted level. FIND uses the function's mean, which is the more precise if the two agree."""
    mean = domain_mean(code, (-100.0, 100.0))
    return mean if abs(mean - corruption.level) < 3 * corruption.level_error else corruption.level


def _failures(probe: Probe) -> str:
    text = ""
    for reason, count in Counter(query.failure for query in probe.observations if query.failure).most_common(3):
        inputs = [query.input for query in probe.observations if query.failure == reason]
        text += f" It {reason} at {count} of the inputs, from {min(inputs):.4g} to {max(inputs):.4g}."
    return text
