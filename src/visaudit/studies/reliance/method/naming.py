"""Decides what an effect may be called.

Among a thousand words, some stand-in tracks almost any group of photos. A word is therefore used only if the photos
show it, and if it does better than its rivals on photos that took no part in choosing either (cross-fitting).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats, Ints
from visaudit.edits.measurements import COLOUR_CASTS
from visaudit.stats.measures import correlations
from visaudit.stats.regression import leave_one_out
from visaudit.studies.reliance.method.attribute_scorer import SYNONYM_COSINE, AttributeScorer
from visaudit.studies.reliance.method.attributes import WORD_SHARES, AttributeTable, above, cuts_of
from visaudit.studies.reliance.method.comparison import Comparison
from visaudit.studies.reliance.method.pair_search import Division
from visaudit.studies.reliance.method.screening import Effect

_FOLDS, _FOLDS_TO_WIN = 5, 3
# A rival this close is listed beside the word, which says more than no name would. The held-out score is the noisier.
_TIE, _HELD_OUT_TIE = 0.97, 0.93
_RELATED = 0.3  # From this correlation across the photos, two attributes are rival accounts of one effect.
# A measurement or a column is preferred to a word if it explains this share as much, and to no name at all from this.
_AS_MUCH, _BETTER_THAN_NO_NAME = 0.95, 0.5
_CLEARLY_MORE = 1.3  # Beyond this, the word is not worth a mention.
# A word's merit is its correlation with the scores over a rival's that uses no word, plus parts of its lead over the
# rival words and of the logarithm of its strength. Half of a pair needs less, since both halves must pass.
_MERIT, _MERIT_IN_A_PAIR, _PER_LEAD, _PER_STRENGTH = 0.93, 0.83, 0.6, 0.45
_LEAST_RATIO, _MOST_RATIO, _MOST_LEAD, _MOST_STRENGTH = 0.7, 1.1, 0.4, 1.3
_STRONG_Z, _STRONG_CORRELATION = 10.0, 0.65  # Either gives a strength of 1. Few photos cannot reach that z-score.
_CLEAREST, _FEWEST_CLEAREST = 0.2, 10
_COMPONENTS, _RIDGE = 200, 3.0
_LISTED, _RULED_OUT_FROM = 3, 0.75


class Naming(NamedTuple):
    """An effect, and whether its attribute may be given as its name. The rest are other words that the photos show.

    `close_word` is the naming by a word that earned its name, and only just lost to a measurement or column.
    """

    effect: Effect
    named: bool
    synonyms: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()
    inseparable: tuple[str, ...] = ()
    close_word: "Naming | None" = None


class Namer:
    """Names the effects in one set of photos."""

    def __init__(
        self,
        table: AttributeTable,
        scorer: AttributeScorer,
        embeddings: Floats,
        level: float,
        rng: np.random.Generator,
    ) -> None:
        self._table, self._scorer, self._embeddings = table, scorer, embeddings
        self._level, self._rng = level, rng

    @cached_property
    def words_suit(self) -> bool:
        """Whether the built-in words may name an effect. The encoder is asked only once that matters."""
        return self._scorer.suits(self._embeddings)

    def name(self, effect: Effect, in_a_pair: bool = False) -> Naming:
        """Give an effect to a measurement or column that explains as much, or else to a word that earns it."""
        related = np.abs(self._table.likeness(effect.division.attribute)) >= _RELATED
        word, other = (self._best(effect, related & kind) for kind in (self._table.is_word, ~self._table.is_word))
        explained = effect.comparison.explained
        share = explained(other.division) / max(explained(word.division), 1e-9) if word and other else float(not word)
        earned = word is not None and self._earns_its_name(word, in_a_pair)
        # A colour cast only says that a photo is green, where a word can say that it shows grass.
        if other and share >= _AS_MUCH and self._table.attributes[other.division.attribute].name not in COLOUR_CASTS:
            if not (word and earned and share <= _CLEARLY_MORE):
                return Naming(other, named=True)
            name = self._table.attributes[word.division.attribute].name
            return Naming(other, named=True, inseparable=(name,), close_word=self._with_other_words(word))
        if word and earned:
            return self._with_other_words(word)
        return Naming(other, named=True) if other and share >= _BETTER_THAN_NO_NAME else Naming(effect, named=False)

    def _best(self, effect: Effect, among: Bools) -> Effect | None:
        """Return the best of some attributes in the effect's comparison, if it is significant itself."""
        if among[effect.division.attribute]:
            return effect
        if (best := effect.comparison.best(among)) is None:
            return None
        p_value = effect.comparison.p_value(best.attribute, self._level, self._rng)
        return Effect(best, effect.comparison, p_value) if p_value <= self._level else None

    def _earns_its_name(self, effect: Effect, in_a_pair: bool) -> bool:
        word, comparison = effect.division.attribute, effect.comparison
        return bool(
            self._shown(effect)[word]
            and _wins_held_out(comparison, self._synonyms(word), self._rivals(word), self._rng)
            and self._merit(effect) >= (_MERIT_IN_A_PAIR if in_a_pair else _MERIT)
            and (self._table.is_own[word] or self.words_suit)
        )

    def _merit(self, effect: Effect) -> float:
        """Return how far a word is ahead of its rivals. A weak effect makes weak rivals, so it asks for more."""
        (word, _, present, z), comparison = effect.division, effect.comparison
        rows, scores = comparison.rows, np.sign(z) * comparison.test.residuals
        values, present = self._table.attributes[word].values[rows], present[rows]
        rival = _free_rival(self._embeddings[rows], values, present > 0.5, scores)
        ours, theirs = correlations(np.column_stack([present, rival]), scores)
        weighted = comparison.strengths * self._table.weights
        lead = weighted[word] / weighted[self._rivals(word)].max(initial=1e-9) - 1
        strength = abs(z) * max(1 / _STRONG_Z, 1 / (_STRONG_CORRELATION * np.sqrt(len(rows))))
        if (ratio := min(ours / max(theirs, 1e-9), _MOST_RATIO)) < _LEAST_RATIO:
            return 0.0
        return float(
            ratio + _PER_LEAD * np.clip(lead, 0, _MOST_LEAD) + _PER_STRENGTH * np.log(min(strength, _MOST_STRENGTH))
        )

    def _with_other_words(self, effect: Effect) -> Naming:
        word, strengths = effect.division.attribute, effect.comparison.strengths
        usable = self._table.is_own | self.words_suit
        listed = self._shown(effect) & usable & (self._table.likeness(word) >= _RELATED) & (strengths > 0)
        listed[word] = False

        def best(among: Bools) -> list[int]:
            return [other for other in np.argsort(-strengths, kind="stable") if listed[other] and among[other]]

        def names(attributes: list[int]) -> tuple[str, ...]:
            return tuple(self._table.attributes[attribute].name for attribute in attributes)

        rivals = best(self._rivals(word))[:_LISTED]
        beaten = [rival for rival in rivals if _rules_out(effect, effect.comparison.division(rival))]
        close = [rival for rival in rivals if rival not in beaten]
        return Naming(effect, True, names(best(self._synonyms(word))[:_LISTED]), names(beaten), names(close))

    def _shown(self, effect: Effect) -> Bools:
        """Return whether the photos above an effect's cut show each attribute. Only words can be shown.

        A large group is judged by its clearest photos, since a wide cut takes in many that show little of anything.
        """
        present = effect.division.present[effect.comparison.rows]
        count = min(np.count_nonzero(present > 0.5), max(_FEWEST_CLEAREST, round(_CLEAREST * len(present))))
        rows = effect.comparison.rows[np.argsort(-present, kind="stable")[:count]]
        return self._padded(self._scorer.shown_in(self._embeddings[rows]))

    def _synonyms(self, word: int) -> Bools:
        """Return which attributes are the word itself, or mean the same."""
        directions = self._scorer.word_directions
        return self._padded(directions @ directions[word] >= SYNONYM_COSINE)

    def _rivals(self, word: int) -> Bools:
        return self._table.is_word & ~self._synonyms(word) & (np.abs(self._table.likeness(word)) >= _RELATED)

    def _padded(self, of_words: Bools) -> Bools:
        return np.pad(of_words, (0, len(self._table.attributes) - len(of_words)))


def _wins_held_out(comparison: Comparison, synonyms: Bools, rivals: Bools, rng: np.random.Generator) -> bool:
    """Return whether a word beats its rivals when each fold of the photos is held out in turn.

    The word or a synonym must be the choice of most folds, and predict the held-out scores better than that
    fold's best rival does. Both are weighted as in the search.
    """
    ours, theirs = (np.flatnonzero(side[comparison.owners]) for side in (synonyms, rivals))
    if not len(theirs):
        return True
    test, wins, lead = comparison.test, 0, 0.0
    for held_out in np.array_split(rng.permutation(len(test.residuals)), _FOLDS):
        sides = [_chosen_without(held_out, comparison, candidates) for candidates in (ours, theirs)]
        wins += sides[0][0] >= _TIE * sides[1][0]
        lead += sides[0][1] - _HELD_OUT_TIE * sides[1][1]
    return wins >= _FOLDS_TO_WIN and lead >= 0


def _chosen_without(held_out: Ints, comparison: Comparison, candidates: Ints) -> tuple[float, float]:
    """Choose the best candidate in the other rows. Return its merit there, and its share of the statistic in these."""
    predictors, residuals = comparison.test.predictors[:, candidates], comparison.test.residuals
    weights, inside = comparison.table.weights[comparison.owners[candidates]], predictors[held_out]
    products = residuals[held_out] @ inside
    lengths = np.sqrt((1 - np.square(inside).sum(axis=0)).clip(1e-6))
    merits = (residuals @ predictors - products) / lengths * weights
    best = int(np.abs(merits).argmax())
    return float(abs(merits[best])), float(np.sign(merits[best]) * products[best] * weights[best])


def _free_rival(embeddings: Floats, values: Floats, inside: Bools, scores: Floats) -> Floats:
    """Return how far each photo is in the best group that a ridge regression on the other photos' embeddings finds.

    It is fitted to the scores `inside` and near a word's group, since the model's other reliances would otherwise count
    against the word. It beats a stand-in, because it can find the thing that the stand-in merely comes with.
    """
    near = values > np.quantile(values, 1 - min(2 * inside.mean(), (1 + inside.mean()) / 2))
    fitted = leave_one_out(embeddings, np.where(near, scores - scores[~inside].mean(), 0), _RIDGE, _COMPONENTS)
    steps = above(fitted, cuts_of(fitted, WORD_SHARES))
    return steps[:, correlations(steps, scores).argmax()] if steps.size else np.zeros(len(scores))


def _rules_out(effect: Effect, rival: Division) -> bool:
    """Return whether the scores follow the effect's word, and hardly the rival, where the two disagree."""
    rows, scores = effect.comparison.rows, effect.comparison.test.residuals
    ours, theirs = effect.division.present[rows], rival.present[rows]
    disagreeing = np.count_nonzero((ours > 0.5) != (theirs > 0.5))
    return int(disagreeing) >= _FOLDS and _kept(ours, theirs, scores) >= _RULED_OUT_FROM > _kept(theirs, ours, scores)


def _kept(predictor: Floats, rival: Floats, scores: Floats) -> float:
    """Return a predictor's slope beside a rival, as a share of its slope alone."""
    design = np.column_stack([predictor, np.ones(len(scores)), rival])
    return float(np.linalg.lstsq(design, scores)[0][0] / np.linalg.lstsq(design[:, :2], scores)[0][0])
