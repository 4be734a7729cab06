"""The input of a search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from visaudit.arrays import Floats, Ints, finite_floats, require_shape
from visaudit.errors import InputError
from visaudit.stats.regression import AffineMap


@dataclass(frozen=True)
class Problem:
    """The embeddings of some images, the directions of concepts and an affine classifier, all in one space."""

    embeddings: Floats  # Images × dimensions, centred.
    concepts: Floats  # Concepts × dimensions.
    concept_names: tuple[str, ...]
    head: AffineMap  # Embedding → logits.
    fit_embeddings: Floats | None = None  # The sample that LEACE is fitted on.
    normalise: bool = False  # Erase from each embedding at unit length, then restore its length.

    @classmethod
    def checked(
        cls,
        embeddings: ArrayLike,
        concepts: ArrayLike,
        concept_names: ArrayLike,
        weight: ArrayLike,
        bias: ArrayLike,
        fit_embeddings: ArrayLike | None = None,
        *,
        normalise: bool = False,
    ) -> Self:
        """Build a problem from a user's arrays, and refuse wrong shapes and values that are not finite."""
        embeddings = finite_floats("embeddings", embeddings, (None, None))
        rows = (None, embeddings.shape[1])
        concepts, weight = finite_floats("concepts", concepts, rows), finite_floats("weight", weight, rows)
        if len(weight) < 2:
            raise InputError("'weight' has one row. Give a row per class; for a single logit, add a row of zeros")
        names = np.asarray(concept_names)
        require_shape("concept_names", names, (len(concepts),))
        texts = tuple(name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names)
        head = AffineMap(weight, finite_floats("bias", bias, (len(weight),)))
        sample = None if fit_embeddings is None else finite_floats("fit_embeddings", fit_embeddings, rows)
        return cls(embeddings, concepts, texts, head, sample, normalise)

    def of_images(self, rows: Ints) -> Self:
        """Return the same problem for some of its images."""
        return replace(self, embeddings=self.embeddings[rows])

    def scales(self) -> Floats:
        """Return what each embedding is divided by before erasure."""
        lengths = np.linalg.norm(self.embeddings, axis=1)
        return np.where((lengths > 0) & self.normalise, lengths, 1.0)

    @cached_property
    def distinct_concepts(self) -> Ints:
        """The rows of `concepts` that are not exact copies of earlier ones."""
        first: dict[bytes, int] = {}
        for row, concept in enumerate(self.concepts + 0.0):  # Adding zero turns −0 into 0.
            first.setdefault(concept.tobytes(), row)
        return np.array(list(first.values()), dtype=np.int32)


ProblemOf = Callable[[Ints], Problem]  # Gives the problem of explaining the images in some rows.
