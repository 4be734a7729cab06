"""Class-level concept labels, as Koh et al. made them for CUB."""

from collections import Counter
from dataclasses import replace

from visaudit.data.imageset import ImageSet

CLASS_LEVEL = "class-level concepts"
_ONE_CLASS_IN = 20  # Their rule is ten of 200 species.


def vote_by_class(images: ImageSet) -> ImageSet:
    """Give each image the attributes of most of its class's training images, and keep those that enough classes have.

    An image in which the part is out of view has no vote, and a tie counts as present.
    """
    voted: dict[str | None, set[str]] = {}
    for label in images.class_names:
        voters = [sample for sample in images.samples if sample.train and sample.label == label]
        present = Counter(name for sample in voters for name in sample.attributes)
        unseen = Counter(name for sample in voters for name in sample.unseen)
        voted[label] = {name for name, votes in present.items() if 2 * votes >= len(voters) - unseen[name]}
    classes_with = Counter(name for names in voted.values() for name in names)
    kept = tuple(name for name in images.attribute_names if classes_with[name] * _ONE_CLASS_IN >= len(voted))
    of_class = {label: frozenset(names.intersection(kept)) for label, names in voted.items()}
    samples = tuple(
        replace(sample, attributes=of_class.get(sample.label, frozenset()), unseen=frozenset())
        for sample in images.samples
    )
    note = "; ".join(filter(None, [images.note, CLASS_LEVEL]))
    return replace(images, samples=samples, attribute_names=kept, note=note)
