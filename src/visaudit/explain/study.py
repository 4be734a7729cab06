"""Explains one behaviour in words, and again in random directions as the control."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from visaudit.arrays import Bools
from visaudit.explain.alignment import Alignment
from visaudit.explain.coverage import Signed, greedy_cover, images_by_explanation, most_common
from visaudit.explain.explanations import KINDS, Explanations, Kind
from visaudit.explain.problem import Problem
from visaudit.explain.search import search
from visaudit.explain.settings import ExplainSettings, SearchSettings
from visaudit.explain.vocabulary import Vocabulary, random_directions

Directions = Literal["words", "random"]


class Rule(NamedTuple):
    """An explanation in words, and the share of the behaviour's images that have it."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]
    coverage: float


@dataclass(frozen=True)
class Coverage:
    """Shares are of all the images searched, so an image with no explanation counts as not covered."""

    kind: Kind
    explanations: int
    top: tuple[Rule, ...]
    best_cover: tuple[float, ...]


@dataclass(frozen=True)
class SearchResult:
    directions: Directions
    settings: SearchSettings
    concept_names: tuple[str, ...]
    image_rows: tuple[int, ...]
    explanations: Explanations
    coverage: tuple[Coverage, ...]


def explain_behaviour(
    alignment: Alignment, selected: Bools, words: Vocabulary, settings: ExplainSettings, seed: int
) -> Iterator[SearchResult]:
    """Images whose prediction the alignment changes are left out: they would explain another model."""
    rows = np.flatnonzero(selected & alignment.faithful)[: settings.max_images]
    if not len(rows):
        return
    candidates: dict[Directions, Vocabulary] = {
        "words": words,
        "random": random_directions(words, np.random.default_rng(seed)),
    }
    for directions, vocabulary in candidates.items():
        names, concepts = vocabulary.strongest(alignment.embeddings, settings.concepts)
        problem = Problem(alignment.embeddings[rows], concepts, names, alignment.head)
        for search_settings in settings.searches:
            explanations = search(problem, search_settings, seed)
            coverage = tuple(_coverage(explanations, kind, names, settings.top) for kind in KINDS)
            yield SearchResult(directions, search_settings, names, tuple(rows.tolist()), explanations, coverage)


def _coverage(explanations: Explanations, kind: Kind, names: Sequence[str], top: int) -> Coverage:
    def words(signed: Signed, wanted: int) -> tuple[str, ...]:
        return tuple(names[concept] for concept, sign in signed if sign == wanted)

    images, total = images_by_explanation(explanations, kind), explanations.images
    rules = (Rule(words(signed, 1), words(signed, -1), count / total) for signed, count in most_common(images, top))
    cover = (count / total for count in greedy_cover(images, top))
    return Coverage(kind, explanations.count(kind), tuple(rules), tuple(cover))
