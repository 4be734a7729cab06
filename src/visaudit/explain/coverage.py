"""How many of a behaviour's images its explanations account for."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice

from visaudit.explain.explanations import Explanations, Kind

Signed = tuple[tuple[int, int], ...]  # An explanation's identity: (concept, sign) pairs.


def images_by_explanation(explanations: Explanations, kind: Kind) -> dict[Signed, int]:
    """The images that have each explanation, as the bits of an integer."""
    images: defaultdict[Signed, int] = defaultdict(int)
    for found in explanations.found:
        if found.kind == kind:
            pairs = zip(found.sets.members.tolist(), found.signs.tolist(), strict=True)
            for size in found.sets.sizes.tolist():
                images[tuple(islice(pairs, size))] |= 1 << found.image
    return dict(images)


def most_common(images: Mapping[Signed, int], count: int) -> list[tuple[Signed, int]]:
    """The explanations that most images have, with how many. Ties go to shorter ones, then earlier concepts."""
    ranked = sorted(images, key=lambda signed: (-images[signed].bit_count(), len(signed), signed))
    return [(signed, images[signed].bit_count()) for signed in ranked[:count]]


def greedy_cover(images: Mapping[Signed, int], count: int) -> list[int]:
    """How many images have at least one of the best 1, 2, ... `count` explanations, chosen greedily."""
    candidates = sorted(set(images.values()))
    covered, totals = 0, []
    for _ in range(count):
        covered = max((covered | candidate for candidate in candidates), key=int.bit_count, default=0)
        totals.append(covered.bit_count())
    return totals
