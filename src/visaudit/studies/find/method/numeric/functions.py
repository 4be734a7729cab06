"""The benchmark's numeric functions, generated or rebuilt from FIND's records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from visaudit.arrays import Floats
from visaudit.errors import InputError, first_line
from visaudit.studies.find.method.numeric.families import ALONE, ATOMS, COMPOSABLE, WITHHELD
from visaudit.studies.find.method.numeric.formula import parse_formula, plain_signs
from visaudit.studies.find.method.probe import BlackBox, Span, random_stream
from visaudit.studies.find.method.record_types import NumericRecord

Condition = Literal["clean", "noisy", "corrupted", "approximated"]
Curve = Callable[[Floats], Floats]

_SHARES: dict[Condition, float] = {"clean": 0.483, "noisy": 0.176, "corrupted": 0.191, "approximated": 0.15}
_COMPOSED_SHARE, _CORRUPTION_NOISE = 0.15, 0.1
_NOISES: dict[str, Callable[[np.random.Generator, int], Any]] = {
    "normal": lambda rng, count: rng.normal(size=count),
    "uniform": lambda rng, count: rng.uniform(-1, 1, count),
    "poisson": lambda rng, count: rng.poisson(1, count),
}


@dataclass(frozen=True)
class NumericFunction:
    """A formula under a condition: clean, noisy, corrupted on an interval, or approximated by a network.

    `code` is the clean formula. Within `interval`, a corrupted function gives `level`. The names of this class and its
    fields are part of the log's keys.
    """

    name: str
    atoms: tuple[str, ...]
    code: str
    domain: Span = (-100.0, 100.0)
    condition: Condition = "clean"
    noise: str | None = None
    interval: Span | None = None
    level: float = 0.0

    def without_noise(self, seed: int) -> Curve:
        """Return the curve that answers are scored against. An approximated function's network is trained here."""
        formula = parse_formula(self.code)
        if self.condition != "approximated":
            return lambda x: np.where(self._corrupted(x), self.level, formula(x))
        from visaudit.studies.find.method.numeric.network import POINTS, train_network  # Numba is slow to import.

        grid = np.linspace(*self.domain, POINTS)
        finite = np.isfinite(values := formula(grid))
        if not finite.any():
            return formula
        return train_network(grid[finite], values[finite], random_stream(seed, "network", self.name)).outputs

    def black_box(self, curve: Curve, rng: np.random.Generator) -> BlackBox:
        """Return the function as an interpreter meets it, which is the curve with its noise."""

        def call(inputs: Sequence[float]) -> list[float]:
            x = np.array(inputs, dtype=float)
            noise = _NOISES[self.noise](rng, len(x)) if self.noise else 0.0
            with np.errstate(all="ignore"):
                return (curve(x) + noise + self._corrupted(x) * rng.normal(0, _CORRUPTION_NOISE, len(x))).tolist()

        return call

    def _corrupted(self, x: Floats) -> Any:
        if self.interval is None:
            return np.zeros(x.shape, dtype=bool)
        low, high = self.interval
        return (low < x) & (x < high) if np.isfinite(self.interval).all() else (low <= x) & (x <= high)


def domain_mean(code: str, domain: Span) -> float:
    """Return a formula's mean over its domain, which is the level that FIND gives a corrupted interval."""
    with np.errstate(all="ignore"):
        return float(parse_formula(code)(np.linspace(*domain, 100)).mean())


def generate_numeric(count: int, seed: int, withheld: bool = False) -> list[NumericFunction]:
    """Generate functions in FIND's proportions, or from the families that are `withheld` from the search."""
    return [_draw(f"{'w' if withheld else 'g'}{number:05}", seed, withheld) for number in range(count)]


def _draw(name: str, seed: int, withheld: bool) -> NumericFunction:
    rng, table = random_stream(seed, "numeric", name), WITHHELD if withheld else ATOMS
    composed = not withheld and rng.random() < _COMPOSED_SHARE
    choices = tuple(WITHHELD) if withheld else COMPOSABLE if composed else ALONE
    atoms = tuple(rng.choice(choices, 1 + composed).tolist())
    code = _joined([table[atom].write(*table[atom].draw(rng)) for atom in atoms], str(rng.choice(["+", "*"])))
    domain, condition = table[atoms[0]].domain, list(_SHARES)[rng.choice(4, p=list(_SHARES.values()))]
    if condition == "noisy":
        return NumericFunction(name, atoms, code, domain, condition, noise=str(rng.choice(list(_NOISES))))
    if condition != "corrupted" or not np.isfinite(level := domain_mean(code, domain)):
        return NumericFunction(name, atoms, code, domain, "approximated" if condition == "approximated" else "clean")
    edge = round(float(rng.uniform(*domain)), 1)
    inside = (edge, edge + float(rng.uniform(5, 25)))
    interval = [inside, inside, (-np.inf, edge), (edge, np.inf)][rng.integers(4)]
    return NumericFunction(name, atoms, code, domain, condition, interval=interval, level=level)


def rebuild_numeric(record: NumericRecord, as_executed: bool = True) -> NumericFunction:
    """Rebuild an official function from its record.

    FIND's scripts depart from its formulas in two ways. `as_executed` follows the scripts, as the published
    interpreters met them.
    """
    departs = as_executed and record.condition != "approximated"
    parts = []
    try:
        for atom, parameters in record.atoms:
            if atom not in ATOMS:
                raise ValueError(f"no function is called '{atom[:40]}'")
            code = ATOMS[atom].write(*parameters)
            if departs and atom == "absolute":
                code = ATOMS[atom].write(parameters[0], 0)
            if departs and atom == "square_wave" and (len(record.atoms) > 1 or record.condition != "clean"):
                code = "where(x > 0, 1, -1)"
            parts.append(code)
        parse_formula(code := _joined(parts, record.operator))
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(
            f"the numeric record {record.name} is malformed ({first_line(error)}). Repair or remove it"
        ) from error
    atoms = tuple(atom for atom, _ in record.atoms)
    return NumericFunction(
        record.name, atoms, code, record.domain, record.condition, record.noise, record.interval, record.level
    )


def _joined(parts: Sequence[str], operator: str) -> str:
    return plain_signs(parts[0] if len(parts) == 1 else f"({parts[0]}) {operator} ({parts[1]})")
