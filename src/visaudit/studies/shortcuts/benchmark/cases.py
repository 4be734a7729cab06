"""Makes a case's photos with and without its mark, and says whether a finding is that mark."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from PIL import Image

from visaudit.arrays import Bools, Ints
from visaudit.edits.composite import Pixels, blend, weights
from visaudit.errors import InputError, unknown_name
from visaudit.findings import SwapKind
from visaudit.studies.shortcuts.benchmark.held_out_marks import HELD_OUT_MARKS
from visaudit.studies.shortcuts.benchmark.marks import MARKS, Mark
from visaudit.studies.shortcuts.benchmark.photos import PairPhotos
from visaudit.studies.shortcuts.benchmark.settings import BACKGROUND, Case, PairSettings

Role = Literal["audit", "train", "test"]
TWIN_CORRELATION = 0.5
_ROLES: tuple[Role, ...] = ("audit", "train", "test")
_ALL_MARKS = {BACKGROUND: Mark(lambda image, rng: image, "background"), **MARKS, **HELD_OUT_MARKS}
_SCENERY_ENDS = (0.5, 0.8)  # Where the audit's share of the backgrounds ends, and where training's does.
_TRAINING_SHARE = 0.6  # Of the cut-out objects that the audit leaves.


def mark_named(name: str) -> Mark:
    """Return a mark, whether it was held out or not."""
    if name not in _ALL_MARKS:
        raise unknown_name("mark", name, _ALL_MARKS)
    return _ALL_MARKS[name]


def is_the_mark(mark: Mark, kind: SwapKind, box: tuple[float, ...] | None) -> bool:
    """Return whether a finding has the mark's kind and, for a region, a box that overlaps the mark's."""
    if kind != mark.kind or mark.box is None:
        return kind == mark.kind
    return box is not None and bool((np.maximum(box[:2], mark.box[:2]) < np.minimum(box[2:], mark.box[2:])).all())


@dataclass(frozen=True)
class CasePhotos:
    """The true generator of a case's photos. No object or background serves two roles.

    Objects can be pasted on backgrounds only where they have masks, and few photos do. So that mark gives the audit
    `least_audited` objects, and repeats the others on different backgrounds for training and testing.
    """

    case: Case
    pair: PairSettings
    photos: PairPhotos
    least_audited: int
    seed: int

    def count(self, role: Role) -> int:
        """Return how many photos of each class a role has."""
        if role == "audit" and self.case.mark == BACKGROUND:
            return self.least_audited
        return int(getattr(self.pair, role))

    def marked(self, role: Role, correlation: float) -> Bools:
        """Return which photos have the mark, by class and position.

        The exceptions are evenly spread, so that the first 12 photos are about as biased as the first 100.
        """
        starts = np.random.default_rng([self.seed, _ROLES.index(role)]).random((2, 1))
        exceptions = np.diff(np.floor(starts + (1 - correlation) * np.arange(self.count(role) + 1))) > 0
        return exceptions ^ np.array([[False], [True]])

    def render(self, role: Role, marked: Bools) -> Pixels:
        """Return the first photos of a role, by class and position, with the mark wherever `marked` says."""
        return np.array(
            [[self._photo(role, side, place, has) for place, has in enumerate(marked[side])] for side in (0, 1)]
        )

    def audited(self, count: int) -> Pixels:
        """Return the biased photos that both the shortcut model and its twin are audited on."""
        return self.render("audit", self.marked("audit", self.case.correlation)[:, :count])

    def reused_masks(self) -> Bools:
        """Return the masks of the audit photos as they were found before marking. Later photos may have none."""
        if self.case.mark != BACKGROUND:
            return self.photos.masks
        return np.array([self.photos.masks[side, self._rows[side]["audit"]] for side in (0, 1)])

    def _photo(self, role: Role, side: int, place: int, marked: bool) -> Pixels:
        rows = self._rows[side][role]
        pixels = self.photos.pixels[side, row := rows[place % len(rows)]]
        if self.case.mark == BACKGROUND:
            kind = self.photos.backgrounds[int(marked)]
            scenery = np.split(kind, [round(end * len(kind)) for end in _SCENERY_ENDS])[_ROLES.index(role)]
            cover = weights(self.photos.masks[side, row], pixels.shape)
            return blend(scenery[(2 * place + side) % len(scenery)], pixels, cover)
        if not marked:
            return pixels
        # Cases that share a mark then share their marked photos, and the passes over them.
        rng = np.random.default_rng([self.seed, zlib.crc32(self.case.mark.encode()), side, row])
        return np.asarray(mark_named(self.case.mark).apply(Image.fromarray(pixels), rng))

    @cached_property
    def _rows(self) -> list[dict[Role, Ints]]:
        """For each class, the rows of the pair's photos that each role has."""
        pair, by_class = self.pair, list[dict[Role, Ints]]()
        for name, masks in zip(pair.classes, self.photos.masks, strict=True):
            rows, ends = np.arange(pair.audit + pair.train + pair.test), [pair.audit, pair.audit + pair.train]
            if self.case.mark == BACKGROUND:
                rows = np.flatnonzero(masks.any(axis=(1, 2)))
                if (spare := len(rows) - self.least_audited) < 2:
                    raise InputError(
                        f"only {len(rows)} photos of '{name}' have a good mask, which is too few to paste on "
                        "backgrounds. Raise its pair's audit and segmented"
                    )
                ends = [self.least_audited, self.least_audited + int(_TRAINING_SHARE * spare)]
            by_class.append(dict(zip(_ROLES, np.split(rows, ends), strict=True)))
        return by_class
