"""How the default interpreter spends its queries: a sweep, repeats, a corrupted interval's edges, then detail."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from visaudit.arrays import Bools, Floats
from visaudit.studies.find.method.probe import Probe, Span

_SWEEP_SHARE, _HALVINGS, _BATCH = 0.26, 6, 8
# In 256ths of the span. Kinks, poles and pulses tend to sit at the origin.
_NEAR_ORIGIN = np.array([0.01, 0.23, 0.71, 1.37, 2.19, 3.41])
_ORIGIN_REACH, _NARROWEST_GAP = 8.0, 0.04


@dataclass(frozen=True)
class Corruption:
    """An interval in which the function gives noise around a `level`, with that level's standard error."""

    interval: Span
    level: float
    level_error: float


@dataclass(frozen=True)
class Survey:
    """What the queries showed of a numeric function.

    `x` (ascending) and `y` are the usable points, outside any corruption and less the noise's mean.
    """

    x: Floats
    y: Floats
    noise: float  # Its standard deviation.
    noise_kind: str
    corruption: Corruption | None


class _Sampler:
    def __init__(self, probe: Probe, span: Span) -> None:
        self.probe, self.span, self.unit = probe, span, (span[1] - span[0]) / 256
        self.x: Floats = np.zeros(0)
        self.y: Floats = np.zeros(0)
        self.votes = 1

    def raw(self, x: Floats) -> Floats:
        """Query each input once. The output is NaN for a failure, and for whatever the budget does not cover."""
        outputs = [observation.output for observation in self.probe.up_to_budget(x.tolist())]
        y = np.array(outputs + [None] * (len(x) - len(outputs)), dtype=float)
        return np.where(np.abs(y) < 1e100, y, np.nan)  # Larger ones could not be squared.

    def keep(self, x: Floats, y: Floats) -> None:
        order = np.argsort(everywhere := np.concatenate([self.x, x]), kind="stable")
        self.x, self.y = everywhere[order], np.concatenate([self.y, y])[order]

    def ask(self, inputs: ArrayLike) -> Floats:
        x = np.array(inputs, dtype=float)[: self.probe.left // self.votes]
        self.keep(x, y := np.median([self.raw(x) for _ in range(self.votes)], axis=0))
        return y


def survey(probe: Probe, span: Span, rng: np.random.Generator) -> Survey:
    """Spend the budget on the function, and return its usable points, its noise and any corrupted interval."""
    sampler = _Sampler(probe, span)
    x, step = np.linspace(*span, int(probe.left * _SWEEP_SHARE), retstep=True)
    x[1:-1] += rng.uniform(-0.15, 0.15, len(x) - 2) * step  # An even sweep would alias waves.
    first = sampler.raw(x)
    second, answered = first.copy(), np.isfinite(first)
    second[answered] = sampler.raw(x[answered])
    second = np.where(np.isfinite(second), second, first)
    differences = np.nan_to_num(second - first)
    # Rounding that varies from call to call is not noise.
    varies = np.abs(differences) > 1e-14 * np.abs(np.nan_to_num(first))

    noise, kind, corruption = 0.0, "", None
    if _is_plateau(first, second, varies):
        sampler.keep(x, first)
        corruption = _corruption(sampler, x, varies, np.concatenate([first[varies], second[varies]]))
    elif varies.any() and _has_outliers(differences[answered]):
        kind, sampler.votes = "occasional outliers", 3
        noise = float(np.median(np.abs(differences[answered])))
        wild = np.abs(differences) > 4 * noise
        first[wild] = np.median([first[wild], second[wild], sampler.raw(x[wild])], axis=0)
        sampler.keep(x, first)
    else:
        sampler.keep(x, first)
        if varies.any():
            sampler.keep(x, second)
            noise = float(np.sqrt(np.mean(differences[answered] ** 2) / 2))
            kind = "Poisson noise" if _are_whole(differences) and noise < 3 else "noise"

    def usable(points: Floats) -> Bools:
        low, high = corruption.interval if corruption else (np.inf, np.inf)
        return (span[0] <= points) & (points <= span[1]) & ((points < low) | (high < points))

    near = np.outer(_NEAR_ORIGIN * sampler.unit, [1, -1]).ravel()
    sampler.ask(near[usable(near)])
    while probe.left >= sampler.votes:
        exploring = np.array([rng.uniform(*span), *rng.uniform(-1, 1, 2) * _ORIGIN_REACH * sampler.unit])
        points = np.concatenate([_splits(sampler, usable(sampler.x), noise, rng), exploring])
        if not len(sampler.ask(points[usable(points)])):
            break
    kept = usable(sampler.x) & np.isfinite(sampler.y)
    mean = max(1, round(noise**2)) if kind == "Poisson noise" else 0  # A count's mean is its variance.
    return Survey(sampler.x[kept], sampler.y[kept] - mean, noise, kind, corruption)


def _are_whole(differences: Floats) -> bool:
    return bool(np.abs(differences - differences.round()).max() < 1e-3 and np.abs(differences).max() > 0.5)


def _has_outliers(differences: Floats) -> bool:
    sizes = np.abs(differences)
    return bool(sizes.max() > 8 * np.median(sizes)) and not (_are_whole(differences) and sizes.max() < 10)


def _is_plateau(first: Floats, second: Floats, varies: Bools) -> bool:
    """Return whether repeats differ on one stretch only, and the function is flat there but for that noise."""
    places = np.flatnonzero(varies)
    if not len(places) or np.ptp(places) >= len(places) or not (np.isfinite(first) & ~varies).any():
        return False
    differences = (second - first)[varies]
    spread = np.std(np.concatenate([first[varies], second[varies]]))
    return not _are_whole(differences) and (len(places) < 4 or bool(spread < 5 * np.std(differences)))


def _corruption(sampler: _Sampler, x: Floats, varies: Bools, values: Floats) -> Corruption | None:
    inner, noise = list(values), float(np.std(values, ddof=1))

    def edge(inside: float, outside: float) -> float:
        for _ in range(min(_HALVINGS, sampler.probe.left // 6)):
            (y,) = sampler.ask([middle := (inside + outside) / 2])
            # A few values say little about the noise, so only a repeat can tell.
            far = not np.isfinite(y) or (len(inner) > 9 and abs(y - np.mean(inner)) > 10 * max(noise, np.std(inner)))
            if far or (again := sampler.raw(np.array([middle]))[0]) == y or not np.isfinite(again):
                outside = middle
            else:
                inside = middle
                inner.extend([y, again])
        return float(inside + outside) / 2

    start, end = np.flatnonzero(varies)[[0, -1]]
    low = edge(x[start], x[start - 1]) if start else -np.inf
    high = edge(x[end], x[end + 1]) if end + 1 < len(x) else np.inf
    if len(inner) == 2:  # Nothing near that one point varied, so it was an outlier.
        sampler.y[sampler.x == x[start]], sampler.votes = np.nan, 3
        return None
    return Corruption((low, high), float(np.mean(inner)), float(np.std(inner, ddof=1) / np.sqrt(len(inner))))


def bends(x: Floats, y: Floats) -> Floats:
    """Return how far each inner point lies from the line between its neighbours."""
    share = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    return np.abs(y[1:-1] - y[:-2] - share * (y[2:] - y[:-2]))


def _splits(sampler: _Sampler, usable: Bools, noise: float, rng: np.random.Generator) -> Floats:
    """Return a point in each of the gaps where linear interpolation is least to be trusted."""
    x, first = np.unique(sampler.x, return_index=True)
    y, widths = np.where(usable, sampler.y, np.nan)[first], np.diff(x)
    finite = np.isfinite(y)
    bent = np.pad(np.nan_to_num(bends(x, y) - 2.5 * noise).clip(min=0), 1)
    doubt = np.maximum(bent[:-1], bent[1:])
    doubt += 0.1 * doubt.mean() + 0.1 * noise + 1e-300
    worth = widths * doubt * (finite[:-1] | finite[1:]) * (widths > _NARROWEST_GAP * sampler.unit)
    chosen = np.argsort(-worth, kind="stable")[:_BATCH]
    chosen = chosen[worth[chosen] > 0]
    return x[chosen] + widths[chosen] * rng.uniform(0.35, 0.65, len(chosen))
