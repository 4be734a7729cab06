"""Which pairs of classes to test."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from visaudit.arrays import Floats


def class_pairs(log_probabilities: Floats) -> list[tuple[int, int]]:
    """Return one pair fewer than there are classes, the most confusable first.

    `log_probabilities[i, j]` is the mean log probability of class j in the photos of class i. The pairs are a spanning
    tree, so each class meets its nearest rival, and any mark that some classes have and others lack divides some pair.
    """
    distances = 1 - np.minimum(log_probabilities + log_probabilities.T, 0)
    tree = minimum_spanning_tree(np.triu(distances, 1)).tocoo()
    return [(int(tree.row[edge]), int(tree.col[edge])) for edge in np.argsort(tree.data, kind="stable")]
