"""An explanation problem: embeddings, concept directions and an affine classifier."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from visaudit.arrays import Floats, finite_floats, require_shape
from visaudit.errors import InputError
from visaudit.stats.regression import AffineMap


@dataclass(frozen=True)
class Problem:
    embeddings: Floats  # Images × dimensions, centred.
    concepts: Floats  # Concepts × dimensions.
    concept_names: tuple[str, ...]
    head: AffineMap  # Embedding → logits.

    @classmethod
    def checked(
        cls,
        embeddings: ArrayLike,
        concepts: ArrayLike,
        concept_names: ArrayLike,
        weight: ArrayLike,
        bias: ArrayLike,
    ) -> Self:
        embeddings = finite_floats("embeddings", embeddings, (None, None))
        concepts = finite_floats("concepts", concepts, (None, embeddings.shape[1]))
        weight = finite_floats("weight", weight, (None, embeddings.shape[1]))
        if len(weight) < 2:
            raise InputError("'weight' has one row. Give a row per class; for a single logit, add a row of zeros")
        names = np.asarray(concept_names)
        require_shape("concept_names", names, (len(concepts),))
        texts = tuple(name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names)
        return cls(embeddings, concepts, texts, AffineMap(weight, finite_floats("bias", bias, (len(weight),))))
