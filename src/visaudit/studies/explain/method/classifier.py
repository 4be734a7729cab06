"""A classifier in the form in which its behaviours can be explained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.errors import InputError
from visaudit.stats.regression import AffineMap
from visaudit.studies.explain.method.alignment import Alignment, align, zero_shot
from visaudit.studies.explain.method.erasers import make_eraser
from visaudit.studies.explain.method.photo_vocabulary import likeliest_classes, photo_vocabulary
from visaudit.studies.explain.method.presence import Candidates
from visaudit.studies.explain.method.problem import Problem, ProblemOf
from visaudit.studies.explain.method.split import Split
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
    draws: tuple[ProblemOf, ...] = ()  # The draws of random directions that a user's rules are tested against.
    absent: frozenset[str] = frozenset()  # Those of the user's words that the images do not show.

    @classmethod
    def build(
        cls,
        arrays: Mapping[str, NDArray[Any]],
        words: Sequence[str],
        class_names: Sequence[str],
        settings: ExplainSettings,
        seed: int,
        draws: int = 0,
    ) -> Self:
        """Choose the paper's vocabulary, align the classifier and draw the control.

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

        def problem(vocabulary: Vocabulary) -> Problem:
            names, concepts = vocabulary.strongest(alignment.embeddings, settings.concepts)
            return Problem(alignment.embeddings, concepts, names, alignment.head, sample, settings.normalise)

        # Drawn before reducing: rounding can flip the basis's axes, which would give one seed another control.
        controls = [problem(random_directions(whole, rng).reduced_to(basis)) for _ in range(max(draws, 1))]
        problems = {"words": problem(candidates), "random": controls[0]}
        class_directions = unit_rows((class_vectors - text_mean(arrays["word_vectors"], class_vectors)) @ basis)
        drawn = tuple(control.of_images for control in controls[:draws])
        return cls(alignment, arrays["labels"], tuple(class_names), class_directions, candidates, problems, drawn)

    @classmethod
    def of_photos(
        cls,
        arrays: Mapping[str, NDArray[Any]],
        candidates: Candidates,
        class_names: Sequence[str],
        split: Split,
        settings: ExplainSettings,
        seed: int,
        draws: int,
    ) -> Self:
        """Choose a small vocabulary that the images show, and draw the control. `arrays` is as for `build`."""
        features, head = features_and_head(arrays)
        classes = likeliest_classes(features, head.__call__)
        logits = AffineMap(head.weight[classes], head.bias[classes])(features).astype(np.float64)
        words, controls, absent = photo_vocabulary(
            arrays["embeddings"], logits, candidates, split, settings.concepts, draws, seed
        )
        every = np.arange(len(logits))
        problems = {
            "words": words.problem(every, settings.normalise),
            "random": controls[0].problem(every, settings.normalise),
        }
        parts = {"train": np.flatnonzero(split.choosing), "test": np.flatnonzero(~split.choosing)}
        alignment = Alignment(
            problems["words"].embeddings,
            problems["words"].head,
            predicted=classes[logits.argmax(axis=1)],
            faithful=np.ones(len(logits), dtype=bool),
            train=split.choosing,
            quality=tuple(words.quality(part, rows) for part, rows in parts.items() if len(rows) > 1),
        )
        centre = text_mean(candidates.vectors, arrays["class_vectors"])
        return cls(
            alignment,
            arrays["labels"],
            tuple(class_names),
            unit_rows(arrays["class_vectors"] - centre),
            Vocabulary(candidates.names, unit_rows(candidates.vectors - centre)),
            problems,
            tuple(partial(control.problem, normalise=settings.normalise) for control in controls),
            absent,
        )

    def problem(self, directions: str, rows: Ints) -> Problem:
        """Return the problem of explaining some images, with `directions` being "words" or "random"."""
        return self.problems[directions].of_images(rows)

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


def features_and_head(arrays: Mapping[str, NDArray[Any]]) -> tuple[Floats, AffineMap]:
    """Return the classifier's features and its head, which in the zero-shot set-up are the encoder's."""
    if "features" in arrays:
        return arrays["features"], AffineMap(arrays["weight"], arrays["bias"])
    return arrays["embeddings"], AffineMap(arrays["class_vectors"], np.zeros(len(arrays["class_vectors"])))
