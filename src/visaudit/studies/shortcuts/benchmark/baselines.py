"""B2T's score, Domino and cleanlab's check, written from their descriptions, and how their reports are graded."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from scipy.special import softmax
from scipy.stats import norm

from visaudit.arrays import Bools, Floats, Ints
from visaudit.edits.composite import Pixels

_MARK_WORDS = 10
_B2T_WORDS = 20
_COMPONENTS, _DIMENSIONS, _SLICES, _SLICE_WORDS = 25, 128, 5, 3
_LABEL_WEIGHT, _EM_STEPS, _START_NOISE, _SMOOTHING = 10, 100, 1e-3, 1e-6
_LEAST_VARIANCE = 0.1  # Of the mean variance. Without it, a component of one photo would never take in another.
_FOLDS, _MOST_ROOM = 5, 0.3


class Report(NamedTuple):
    """What a method told its user, and whether any of that points at the mark."""

    said: Sequence[str]
    points_at_mark: bool


class Vocabulary(NamedTuple):
    """Words, and a unit vector for each."""

    words: Sequence[str]
    vectors: Floats

    def nearest(self, direction: Floats, count: int) -> list[str]:
        """Return up to `count` words whose cosine rises along a direction, the steepest first."""
        rises = self.vectors @ direction
        return [self.words[row] for row in np.argsort(-rises, kind="stable")[:count] if rises[row] > 0]

    def naming(self, marked: Floats, unmarked: Floats) -> set[str]:
        """Return the words that count as naming a mark, given the embeddings of the same photos with and without it.

        They are those that it raises the most and those that it lowers the most, since a mistake may lack the mark.
        Each change is in units of the word's spread among photos, or words that swing with anything would name it.
        """
        with_it, without = marked @ self.vectors.T, unmarked @ self.vectors.T
        spreads = np.sqrt(with_it.var(axis=0) + without.var(axis=0)) + _SMOOTHING
        order = np.argsort((with_it - without).mean(axis=0) / spreads, kind="stable")
        return {self.words[row] for row in (*order[:_MARK_WORDS], *order[-_MARK_WORDS:])}


class Scored(NamedTuple):
    """The audited photos' embeddings and labels, and a model's probabilities for them."""

    embeddings: Floats
    labels: Ints
    probabilities: Floats

    @property
    def wrong(self) -> Bools:
        """Which photos the model gets wrong."""
        return self.probabilities.argmax(axis=1) != self.labels


def b2t(scored: Scored, vocabulary: Vocabulary, mark_words: Collection[str]) -> Report:
    """Report, for each class, the words whose mean cosine is higher on its mistakes than on its other photos."""
    said: list[str] = []
    for label in (0, 1):
        wrong, right = (scored.embeddings[(scored.labels == label) & rows] for rows in (scored.wrong, ~scored.wrong))
        if len(wrong) and len(right):
            said += vocabulary.nearest(wrong.mean(axis=0) - right.mean(axis=0), _B2T_WORDS)
    return Report(said, any(word in mark_words for word in said))


def domino(scored: Scored, vocabulary: Vocabulary, mark_words: Collection[str], exceptions: Bools, seed: int) -> Report:
    """Report the slices where labels and predictions part the most, each by its nearest words.

    A slice without a mistake is not reported. The report points at the mark if a word names it, or if one slice or
    all together hold several photos, most of which are `exceptions`: photos that go against the correlation.
    """
    members = mixture_components(scored, np.random.default_rng(seed))
    errors = 1 - scored.probabilities[np.arange(len(members)), scored.labels]
    slices = sorted((members == component for component in np.unique(members)), key=lambda rows: -errors[rows].mean())
    said: list[str] = []
    reported = [rows for rows in slices[:_SLICES] if scored.wrong[rows].any()]
    for rows in reported:
        its_class = scored.embeddings[scored.labels == np.bincount(scored.labels[rows]).argmax()]
        said += vocabulary.nearest(scored.embeddings[rows].mean(axis=0) - its_class.mean(axis=0), _SLICE_WORDS)
    isolated = any(rows.sum() > 1 and exceptions[rows].mean() > 0.5 for rows in (*reported, np.any(reported, axis=0)))
    return Report(said, isolated or any(word in mark_words for word in said))


def mixture_components(scored: Scored, rng: np.random.Generator) -> Ints:
    """Fit Domino's mixture by expectation–maximisation, and return each photo's likeliest component.

    A component is a diagonal Gaussian over the embeddings' principal components, with one categorical distribution over
    labels and one over predictions. Each starts on one cell of the confusion matrix.
    """
    left, spreads, _ = np.linalg.svd(scored.embeddings - scored.embeddings.mean(axis=0), full_matrices=False)
    points = (left * spreads)[:, :_DIMENSIONS].astype(np.float64)
    categories = (np.eye(2)[scored.labels], scored.probabilities.astype(np.float64))
    cells = 2 * scored.labels + scored.probabilities.argmax(axis=1)
    shares = cells[:, None] == np.resize(np.unique(cells), _COMPONENTS)
    shares = shares + _START_NOISE * rng.random(shares.shape)
    shares /= shares.sum(axis=1, keepdims=True)
    least = _LEAST_VARIANCE * points.var(axis=0).mean() + _SMOOTHING**2
    for _ in range(_EM_STEPS):
        sizes = shares.sum(axis=0) + _SMOOTHING
        averaging = (shares / sizes).T
        means = averaging @ points
        variances = (averaging @ points**2 - means**2).clip(0) + least
        logs = np.log(sizes) - ((points[:, None] - means) ** 2 / variances + np.log(variances)).sum(axis=2) / 2
        for values in categories:
            logs += _LABEL_WEIGHT * np.log(values @ (averaging @ values).T + _SMOOTHING)
        shares = softmax(logs, axis=1)
    return shares.argmax(axis=1)


def cleanlab(images: Pixels, labels: Ints) -> Report:
    """Report the pixel properties that alone leave under 30% of the errors made by guessing the commonest class.

    It never looks at the model. It cannot name most marks either, so any report counts as pointing at the mark.
    """
    measured = [_properties(image) for image in images]
    guessing, said = np.bincount(labels).max() / len(labels), []
    for name in measured[0]:
        accuracy = _naive_bayes_accuracy(np.array([found[name] for found in measured]), labels)
        if 1 - accuracy < _MOST_ROOM * (1 - guessing):
            said.append(name)
    return Report(said, bool(said))


def _naive_bayes_accuracy(values: Floats, labels: Ints) -> float:
    """Return the cross-validated accuracy of one Gaussian for each class."""
    folds, right = np.arange(len(labels)) % _FOLDS, 0
    for held in (folds == fold for fold in range(_FOLDS)):
        groups = (values[~held & (labels == label)] for label in (0, 1))
        logs = [np.log(len(seen)) + norm.logpdf(values[held], seen.mean(), seen.std() + _SMOOTHING) for seen in groups]
        right += int((np.argmax(logs, axis=0) == labels[held]).sum())
    return right / len(labels)


def _properties(pixels: Pixels) -> dict[str, float]:
    """Size and aspect ratio are left out, since all of a case's photos share them."""
    image = Image.fromarray(pixels)
    grey = image.convert("L")
    return {
        "dark": float(np.percentile(np.asarray(grey), 99)),
        "light": float(np.percentile(np.asarray(grey), 5)),
        "low information": image.entropy(),
        "blurry": float(np.asarray(grey.filter(ImageFilter.FIND_EDGES))[1:-1, 1:-1].std()),
        "greyscale": float((pixels == pixels[..., :1]).all()),
    }
