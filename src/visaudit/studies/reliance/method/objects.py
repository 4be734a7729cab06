"""Finds the objects that an edit needs, one photo at a time, and counts the photos that have no usable mask."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from visaudit.data.imageset import Box, Sample, as_sample
from visaudit.edits.regions import Region
from visaudit.findings import PairedTest
from visaudit.studies.reliance.method.backends import Masker, NoMask
from visaudit.studies.reliance.method.environment import AgentEnvironment

# A mask takes about a second, so a search gives up after this many failures for each pair that is wanted.
_FAILURES_PER_PAIR = 3


class ObjectSearch:
    """The masks of one test or tool call, with a count of where they came from and of why others were dropped."""

    def __init__(self, env: AgentEnvironment) -> None:
        self._env = env
        self._masker: Masker = env.backends.masker or (lambda *_: NoMask("the run has no segmenter"))
        self._methods: Counter[str] = Counter()
        self._dropped: Counter[str] = Counter()

    def locate(self, photo: Sample, name: str) -> Sequence[Box]:
        """Return the boxes of a named object in a photo, or none if the run has no locator."""
        return self._env.backends.locator(photo, name) if self._env.backends.locator else ()

    def concept_in(self, photo: Sample) -> Region | NoMask:
        """Return the region of the run's concept in a photo."""
        return self._counted(self._masker(photo, self._env.concept, self.locate(photo, self._env.concept)))

    def inside(self, photo: Sample, boxes: Sequence[Box]) -> Region | NoMask:
        """Return the region of whatever is in these boxes."""
        # A copy has neither the photo's name nor its annotations, which would lead to the mask of the concept.
        return self._counted(self._masker(as_sample(photo.open()), "object", boxes))

    def until_hopeless(self, photos: Iterable[Sample]) -> Iterator[Sample]:
        """Yield the photos, and stop once too many masks have been dropped."""
        for photo in photos:
            if self._dropped.total() >= _FAILURES_PER_PAIR * self._env.settings.pairs:
                return
            yield photo

    def outlined(self, photos: Iterable[Sample]) -> Iterator[tuple[Sample, Region]]:
        """Yield each photo that has a usable mask, with the concept's region. A mask is found only when it is due."""
        for photo in self.until_hopeless(photos):
            if not isinstance(region := self.concept_in(photo), NoMask):
                yield photo, region

    def added_to(self, test: PairedTest) -> PairedTest:
        """Return the test with an account of its masks."""
        methods = " and ".join(method for method, _ in self._methods.most_common())
        return replace(test, masks=methods or None, dropped=dict(self._dropped.most_common()))

    def _counted(self, found: Region | NoMask) -> Region | NoMask:
        if isinstance(found, NoMask):
            self._dropped[found.reason] += 1
        else:
            self._methods[found.method] += 1
        return found
