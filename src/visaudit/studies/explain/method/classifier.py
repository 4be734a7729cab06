"""A classifier in the form in which its behaviours can be explained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.errors import InputError
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.alignment import Alignment, align, zero_shot
from visaudit.studies.explain.method.erasers import make_eraser
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.vocabulary import (
    Vocabulary,
    distinct_words,
    random_directions,
    text_mean,
    word_subspace,
)
from visaudit.studies.explain.settings import ERASERS, ExplainSettings


@dataclass(frozen=True)
class AlignedClassifier:
    """A classifier and its images in the encoder's space, with the words and the random directions to erase."""

    alignment: Alignment
    labels: Ints
    class_names: tuple[str, ...]
    class_directions: Floats
    candidates: Vocabulary
    problems: dict[str, Problem]  # Over all the images: "words", and "random" as the control.

    @classmethod
    def build(
        cls,
        arrays: Mapping[str, NDArray[Any]],
        words: Sequence[str],
        class_names: Sequence[str],
        settings: ExplainSettings,
        seed: int,
    ) -> Self:
        """Choose the vocabulary, align the classifier and draw the control.

        `arrays` has `embeddings`, `labels`, `train`, `word_vectors` and `class_vectors`. With `features`, `weight` and
        `bias` too it is the vision-model set-up, and without them the zero-shot one.
        """
        embeddings, train, class_vectors = arrays["embeddings"], arrays["train"], arrays["class_vectors"]
        whole = distinct_words(words, arrays["word_vectors"], class_vectors, settings.max_word_cosine)
        if len(whole.names) < 2:
            raise InputError("fewer than two words differ from the class names and from each other. Give more words")
        basis = word_subspace(whole, embeddings[train], settings.dimensions)
        candidates = whole.reduced_to(basis)
        if "features" in arrays:
            head = AffineMap(arrays["weight"], arrays["bias"])
            alignment = align(arrays["features"], embeddings @ basis, head, train, settings.ridge)
        else:
            alignment = zero_shot(embeddings, basis, class_vectors, train)

        rng = np.random.default_rng(seed)
        sample = rng.permutation(alignment.embeddings[train])[: settings.fit_images]
        # Drawn before reducing: rounding can flip the basis's axes, which would give one seed another control.
        control = random_directions(whole, rng).reduced_to(basis)
        problems = {}
        for directions, vocabulary in {"words": candidates, "random": control}.items():
            names, concepts = vocabulary.strongest(alignment.embeddings, settings.concepts)
            problems[directions] = Problem(
                alignment.embeddings, concepts, names, alignment.head, sample, settings.normalise
            )
        class_directions = unit_rows((class_vectors - text_mean(arrays["word_vectors"], class_vectors)) @ basis)
        return cls(alignment, arrays["labels"], tuple(class_names), class_directions, candidates, problems)

    def problem(self, directions: str, rows: Ints) -> Problem:
        """Return the problem of explaining some images, with `directions` being "words" or "random"."""
        return replace(self.problems[directions], embeddings=self.alignment.embeddings[rows])

    def qualifying(self, directions: str, selected: Bools, settings: ExplainSettings) -> Ints:
        """Return the selected images whose prediction the alignment keeps, and erasing every concept changes.

        The second is asked of every eraser in use that is not lossy, so that all erasers meet the same images.
        """
        rows = np.flatnonzero(selected & self.alignment.faithful)
        for name in settings.erasers:
            if not ERASERS[name].lossy and len(rows):
                eraser = make_eraser(name, self.problem(directions, rows))
                rows = rows[[not eraser.oracle(image).survives_all_erasure() for image in range(len(rows))]]
        return rows
