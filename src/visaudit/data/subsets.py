"""Subsets and splits chosen by position, so that they need no seed and no list of files."""

from collections import Counter
from dataclasses import replace

from visaudit.data.imageset import ImageSet

_TEST_EVERY = 5


def choose_subset(
    images: ImageSet,
    classes: int | None = None,
    train_per_class: int | None = None,
    test_per_class: int | None = None,
) -> ImageSet:
    """The first images of the first classes, in each split.

    Where the dataset has no split of its own, every fifth image of a class is a test image.
    """
    class_names = images.class_names[:classes]
    wanted = {None, *class_names}
    seen: Counter[str | None] = Counter()
    taken: Counter[tuple[str | None, bool]] = Counter()
    samples = []
    for sample in images.samples:
        if sample.label not in wanted:
            continue
        seen[sample.label] += 1
        train = seen[sample.label] % _TEST_EVERY != 0 if sample.train is None else sample.train
        limit = train_per_class if train else test_per_class
        if limit is None or taken[sample.label, train] < limit:
            taken[sample.label, train] += 1
            samples.append(replace(sample, train=train))
    return replace(images, samples=tuple(samples), class_names=class_names)
