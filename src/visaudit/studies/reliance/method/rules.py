"""Fits a conclusion to scores. A *cut* is the similarity from which an image counts as showing an attribute."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import nnls

from visaudit.arrays import Bools, Floats
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.records import Conclusion, Term

# Presence goes from 27% to 73% over this share of a standard deviation on either side of the cut.
SOFTNESS = 0.3
SMALLEST_GROUP = 3
# This share of each image's variance is pooled, and the rest comes from its residual.
_POOLED = 0.9
_SHARES = np.array([0.02, 0.03, 0.045, 0.06, 0.09, 0.12, 0.17, 0.25, 0.35, 0.5, 0.65, 0.75, 0.85, 0.92])
_EVEN_CUTS = 20
# One more hypothesis must add this to twice the log-likelihood, which beats the best of a thousand words by chance.
EVIDENCE_PER_HYPOTHESIS = 16.0


def presence(similarity: Floats, cut: Floats | float, spread: Floats | float) -> Floats:
    """Return how far each similarity is above the cut, as a soft step from 0 to 1 whose width follows `spread`."""
    return 0.5 + 0.5 * np.tanh((similarity - cut) / (2 * SOFTNESS * np.maximum(spread, 1e-9)))


def cuts_at(similarity: Floats, shares: Floats) -> Floats:
    """Return the cuts that leave each share of the images above them, as shares × columns.

    No cut leaves so few images on one side that a held-out half could not test it.
    """
    least = min(0.5, (SMALLEST_GROUP + 1) / len(similarity))
    below = np.rint((1 - shares.clip(least, 1 - least)) * len(similarity)).astype(int).clip(1, len(similarity) - 1)
    ordered = np.sort(similarity, axis=0)
    return (ordered[below - 1] + ordered[below]) / 2


def z_scores(present: Floats, scores: Floats, contexts: Floats) -> Floats:
    """Return the z-score of the scores' rise with each column of `present`, as contexts × columns.

    A context is a weight for each image. Each image's variance is taken partly from its own residual. With a pooled
    variance alone, any small group that happens to hold a few outliers would look overwhelming.
    """
    sizes = np.maximum(contexts.sum(axis=1, keepdims=True), 1e-6)
    residuals = scores - contexts @ scores[:, None] / sizes
    pooled = (contexts * np.square(residuals)).sum(axis=1, keepdims=True) / sizes
    variances = np.square(contexts) * (_POOLED * pooled + (1 - _POOLED) * np.square(residuals))
    totals, effects, weighted = np.split(np.vstack([contexts, contexts * residuals, variances]) @ present, 3)
    means, whole = totals / sizes, variances.sum(axis=1, keepdims=True)
    spread = variances @ np.square(present) - 2 * means * weighted + np.square(means) * whole
    # The last term keeps a column that is all but constant from scoring by rounding error.
    return effects / np.sqrt(spread.clip(min=0) + 0.25 * pooled + 1e-30)


@dataclass(frozen=True)
class Rule:
    """A conclusion made exact, with a cut and a spread for each hypothesis and a weight for each term.

    `loss` is minus twice the log-likelihood, up to a constant, plus a penalty for each hypothesis. Methods take a
    hypothesis by its `index` among the conclusion's, and `present` as `presence` returns it.
    """

    attribute_scorer: AttributeScorer
    conclusion: Conclusion
    cuts: Floats
    spreads: Floats
    weights: Floats
    loss: float = 0.0

    @classmethod
    def fit(cls, attribute_scorer: AttributeScorer, conclusion: Conclusion, embeddings: Floats, scores: Floats) -> Self:
        """Choose the cuts one at a time and the weights by non-negative least squares, in two passes."""
        similarity = embeddings @ attribute_scorer.hypothesis_directions(conclusion.hypotheses).T
        by_share, spreads = cuts_at(similarity, _SHARES), similarity.std(axis=0)
        # Evenly spaced cuts too, since no quantile falls in the gap between two clear groups.
        candidates = np.vstack([by_share, np.linspace(by_share[0], by_share[-1], _EVEN_CUTS)])
        rule = cls(attribute_scorer, conclusion, np.median(by_share, axis=0), spreads, np.zeros(len(conclusion.terms)))
        visibility = attribute_scorer.concept_visibility(embeddings)
        visibility = visibility - visibility.mean()
        centred = scores - scores.mean()
        for _ in range(2):
            for index in range(len(spreads)):
                term = rule._term_of(index)
                present = presence(similarity, rule.cuts, spreads)
                columns = rule._columns(present)
                residual = centred - np.delete(columns, term, axis=1) @ np.delete(rule.weights, term)
                tried = presence(similarity[:, [index]], candidates[:, index], spreads[index])
                best = rule._best_column(present, index, tried, residual)
                rule = replace(rule, cuts=np.where(np.arange(len(spreads)) == index, candidates[best], rule.cuts))
            columns = rule._columns(presence(similarity, rule.cuts, spreads))
            # Visibility may have either sign. The second pass places the cuts on scores adjusted for it.
            design = np.column_stack([columns - columns.mean(axis=0), visibility, -visibility])
            (*term_weights, rising, falling), error = nnls(design, scores - scores.mean())
            weights, centred = np.array(term_weights), scores - scores.mean() - (rising - falling) * visibility
            loss = len(scores) * np.log(error**2 + 1e-9 * scores.var() + 1e-300)
            rule = replace(rule, weights=weights, loss=loss + EVIDENCE_PER_HYPOTHESIS * len(spreads))
        return rule

    def presence(self, embeddings: Floats) -> Floats:
        """Return how far each image shows each attribute, from 0 to 1, as images × hypotheses."""
        return presence(
            embeddings @ self.attribute_scorer.hypothesis_directions(self.conclusion.hypotheses).T,
            self.cuts,
            self.spreads,
        )

    def expected(self, embeddings: Floats) -> Floats:
        """Return a number for each image that rises with its expected score.

        A term that the scores did not bear out still orders the images.
        """
        return self._columns(self.presence(embeddings)) @ (self.weights + 1e-9)

    def context(self, present: Floats, index: int) -> Floats:
        """Return how far a hypothesis can matter in each image, given the rest of its term."""
        term = self.term(index)
        others = [other for other in self._members(self._term_of(index)) if other != index]
        favoured = self._favoured(present)[:, others]
        return (favoured if term.join == "and" else 1 - favoured).prod(axis=1)

    def sides(self, present: Floats, index: int) -> tuple[Bools, Bools]:
        """Return the images with a hypothesis's attribute and those without, of those in which it can matter."""
        inside, shows = self.context(present, index) > 0.5, present[:, index] > 0.5
        return inside & shows, inside & ~shows

    def keeping(self, indices: list[int]) -> Self:
        """Return the rule with only these hypotheses, at the same cuts."""
        kept = [self.conclusion.hypotheses[index] for index in indices]
        terms = [Term(tuple(h for h in term.hypotheses if h in kept), term.join) for term in self.conclusion.terms]
        left = [number for number, term in enumerate(terms) if term.hypotheses]
        conclusion = Conclusion(tuple(terms[number] for number in left))
        return type(self)(
            self.attribute_scorer, conclusion, self.cuts[indices], self.spreads[indices], self.weights[left]
        )

    def term(self, index: int) -> Term:
        """Return the term that a hypothesis belongs to."""
        return self.conclusion.terms[self._term_of(index)]

    def _best_column(self, present: Floats, index: int, tried: Floats, scores: Floats) -> int:
        favoured = tried if self.conclusion.hypotheses[index].direction > 0 else 1 - tried
        return int(np.argmax(z_scores(favoured, scores, self.context(present, index)[None])))

    def _favoured(self, present: Floats) -> Floats:
        return np.where([hypothesis.direction > 0 for hypothesis in self.conclusion.hypotheses], present, 1 - present)

    def _columns(self, present: Floats) -> Floats:
        """Return how far each term holds in each image, as images × terms."""
        favoured = self._favoured(present)
        by_term = (favoured[:, self._members(number)] for number in range(len(self.conclusion.terms)))
        return np.column_stack(
            [
                states.prod(axis=1) if term.join == "and" else 1 - (1 - states).prod(axis=1)
                for term, states in zip(self.conclusion.terms, by_term, strict=True)
            ]
        )

    def _term_of(self, index: int) -> int:
        return [number for number, term in enumerate(self.conclusion.terms) for _ in term.hypotheses][index]

    def _members(self, term: int) -> list[int]:
        return [index for index in range(len(self.cuts)) if self._term_of(index) == term]
