"""A permutation test of many predictors at once: the max-T test of Westfall and Young (1993)."""

import numpy as np
from scipy import stats

from visaudit.arrays import Floats, Ints
from visaudit.stats.regression import column_space

_SHUFFLES_PER_LEVEL, _SHUFFLES_PER_BATCH = 5, 100
# After this many shuffles have done as well as the observation, more would not change the verdict.
_ENOUGH_AS_HIGH = 10
_CALIBRATING_SHUFFLES, _CALIBRATED_AT = 600, 0.05
_POWER = 0.8


class MaxT:
    """Tests whether a response goes with any of many predictors, beyond what some covariates explain.

    A predictor's p-value is the chance that the best of all of them does as well on a shuffled response, so it holds
    however that predictor was chosen. It is the residuals that are shuffled (Freedman and Lane 1983), and only within
    `strata`. `weights` multiply the predictors' statistics, so that the likelier ones get more of the level.

    Attributes:
        predictors: What the covariates leave of each predictor, as a column of length 1.
        residuals: What they leave of the standardised response.
        z: Each predictor's partial correlation with the response, times the root of the number of rows.
    """

    def __init__(self, predictors: Floats, response: Floats, covariates: Floats, strata: Ints, weights: Floats) -> None:
        self._basis = column_space(np.column_stack([np.ones(len(response)), covariates])).astype(np.float32)
        self._strata = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        self._weights, self._root = weights.astype(np.float32), float(np.sqrt(len(response)))
        self.residuals = self._unexplained((response - response.mean()) / max(response.std(), 1e-300))
        adjusted = self._unexplained(predictors)
        lengths = np.sqrt(np.einsum("ij,ij->j", adjusted, adjusted))
        # A predictor that the covariates explain, or that is all but constant, would otherwise score by rounding.
        self.predictors = np.divide(adjusted, np.where(lengths > 0.5, lengths, np.inf), out=adjusted)
        self.z: Floats = self._statistics(self.residuals[None])[0]
        self._maxima = np.zeros(0)

    def p_value(self, predictor: int, level: float, rng: np.random.Generator) -> float:
        """Return a predictor's two-sided p-value, from enough shuffles to resolve `level`."""
        # Shuffles that tie with the observation must count, whatever order they were summed in.
        observed = abs(self.z[predictor]) * self._weights[predictor] - 1e-4
        while len(self._maxima) < _SHUFFLES_PER_LEVEL / level and (self._maxima >= observed).sum() < _ENOUGH_AS_HIGH:
            self._shuffle(rng)
        return (1 + int((self._maxima >= observed).sum())) / (1 + len(self._maxima))

    def chance_z(self, rng: np.random.Generator) -> float:
        """Return the weighted z-score that the best predictor stays below in 95% of shuffles."""
        while len(self._maxima) < _CALIBRATING_SHUFFLES:
            self._shuffle(rng)
        return float(np.quantile(self._maxima, 1 - _CALIBRATED_AT))

    def smallest_correlation(self, level: float, weight: float, rng: np.random.Generator) -> float:
        """Estimate the least correlation that a predictor of this weight needs, to be significant four times in five.

        The shuffles give the number of independent tests that the predictors amount to, and Fisher's z gives the power.
        """
        rows, usual = len(self.residuals), min(self.chance_z(rng) / self._root, 1 - 1e-9)
        null = stats.beta(0.5, (rows - 2) / 2)  # Of a squared correlation.
        needed = np.sqrt(null.isf(null.sf(usual**2) * level / _CALIBRATED_AT)) / weight
        if needed >= 1:
            return 1.0
        return float(np.tanh(np.arctanh(needed) + stats.norm.ppf(_POWER) / np.sqrt(rows - 3)))

    def _shuffle(self, rng: np.random.Generator) -> None:
        shuffled = np.tile(self.residuals, (_SHUFFLES_PER_BATCH, 1))
        for rows in self._strata:
            shuffled[:, rows] = rng.permuted(shuffled[:, rows], axis=1)
        statistics = self._statistics(shuffled) * self._weights
        self._maxima = np.append(self._maxima, np.maximum(statistics.max(axis=1), -statistics.min(axis=1)))

    def _statistics(self, responses: Floats) -> Floats:
        lengths = np.linalg.norm(self._unexplained(responses.T), axis=0)[:, None]
        return (self._root * responses / np.where(lengths > 1e-3, lengths, np.inf)) @ self.predictors

    def _unexplained(self, columns: Floats) -> Floats:
        columns = columns.astype(np.float32, copy=False)
        explained = self._basis @ (self._basis.T @ columns)
        return np.subtract(columns, explained, out=explained)
