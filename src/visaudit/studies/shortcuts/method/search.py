"""Chooses the parts to confirm for a pair of classes: one for each cause, and as small as the cause allows.

Parts overlap. A background holds any mark in it and has the photo's colour and sharpness, and a frame holds some of
the background. So the narrow parts are tried first, and the background is then tried with those held as they were.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from visaudit.studies.shortcuts.method.candidates import decoy, detail_changes, edge_regions, fixed_mark, trimmed
from visaudit.studies.shortcuts.method.parts import Background, Colour, Part, Region
from visaudit.studies.shortcuts.method.photos import Pair, Scorer
from visaudit.studies.shortcuts.method.trial import Sides, Trial, run_trial

_NEARLY_AS_STRONG = 0.8  # A smaller region is preferred if it keeps this share of the effect.
_EXPLAINS_BACKGROUND = 0.7  # Colour or detail with less than this share of the background's effect is part of that.
_CONCENTRATED = 1.5  # A region must have this many times the effect of the rest of the background.
_TRIMS, _TRIMMING_PHOTOS = 4, 8


class Choice(NamedTuple):
    """A part to confirm, and the sides that should receive it."""

    part: Part
    sides: Sides


@dataclass
class Search:
    """The search among the parts of one pair of classes. `has_objects` says whether both have enough good masks."""

    pair: Pair
    scorer: Scorer
    floor: float
    has_objects: bool
    trials: dict[Part, Trial | None] = field(default_factory=dict)

    def choose(self) -> list[Choice]:
        """Return the parts whose effect on these photos is above the floor, at most one of each kind."""
        background = Background()
        whole = self._strength(background) if self.has_objects else 0.0
        mark = fixed_mark(self.pair)
        marked = self._strength(mark) if mark else 0.0
        least = max(self.floor, _EXPLAINS_BACKGROUND * max(whole, marked))
        overall = [Colour.fit(self.pair), max(detail_changes(self.pair), key=self._strength, default=None)]
        chosen: list[Part] = [part for part in overall if part and self._strength(part) > least]

        # Regions lie in the background, so there is none to find where that has no effect.
        region = self._best_region(mark, tuple(chosen), search=not self.has_objects or whole > self.floor)
        if region:
            # A border darkens the photo and sharpens its edges, which is no further cause.
            least = _EXPLAINS_BACKGROUND * self._strength(region)
            chosen = [region, *(part for part in chosen if self._strength(part) > least)]
        if whole > self.floor:
            rest = Background(tuple(chosen)) if chosen else background
            if self._strength(rest) > max(self.floor, (1 - _EXPLAINS_BACKGROUND) * whole * bool(chosen)):
                chosen.append(rest)
        return [Choice(part, self._sides(part, trial)) for part in chosen if (trial := self.trials[part])]

    def had_no_effect(self, kind: str) -> bool:
        """Whether every part of a kind that `choose` tried stayed under the floor."""
        return all(self._strength(part) <= self.floor for part in self.trials if part.kind == kind)

    def ignored_mark(self) -> Region | None:
        """Return the fixed mark that `choose` found in the pixels, if swapping it had no effect."""
        marks = (part for part in self.trials if isinstance(part, Region) and part.mark)
        return next((mark for mark in marks if self._strength(mark) <= self.floor), None)

    def _best_region(self, mark: Region | None, held: tuple[Part, ...], search: bool) -> Region | None:
        edges = [replace(region, held=held) for region in edge_regions(self.has_objects)] if search else []
        strongest = max(map(self._strength, [*edges, *filter(None, [mark])]), default=0.0)
        least = max(self.floor, _NEARLY_AS_STRONG * strongest)
        if mark and self._strength(mark) > least:
            return mark
        for region in sorted(edges, key=lambda region: region.area):
            if self._strength(region) > least and self._is_concentrated(region):
                tight = self._tightened(region)
                return tight if self._strength(tight) > least else region
        return mark if mark and self._strength(mark) > self.floor else None

    def _is_concentrated(self, region: Region) -> bool:
        """Whether the effect is in this region, and not in any piece of the background or of the scene."""
        if self.has_objects:
            return self._strength(region) > _CONCENTRATED * self._strength(Background((*region.held, region)))
        return self._strength(region) - self._strength(replace(decoy(region), held=region.held)) > self.floor

    def _tightened(self, region: Region) -> Region:
        few = replace(self, pair=(self.pair.masked() if self.has_objects else self.pair).first(_TRIMMING_PHOTOS))
        few.trials = {}
        least = _NEARLY_AS_STRONG * few._strength(region)
        for _ in range(0 if region.is_frame else _TRIMS):
            smaller = max(trimmed(region), key=few._strength)
            if few._strength(smaller) < least:
                break
            region = smaller
        return region

    def _strength(self, part: Part) -> float:
        if part not in self.trials:
            self.trials[part] = run_trial(part, self.pair, self.scorer)
        trial = self.trials[part]
        if trial is None:
            return 0.0
        return max(trial.estimate((side,)).value for side in _valid_sides(part))

    def _sides(self, part: Part, trial: Trial) -> Sides:
        return valid if len(valid := _valid_sides(part)) == 1 else trial.surest(self.floor)


def _valid_sides(part: Part) -> Sides:
    """Detail can be held only where the donor can be degraded to match the recipient, and not the other way."""
    held = part.held if isinstance(part, Background | Region) else ()
    return tuple(side for side in part.recipients if all(1 - side in other.recipients for other in held))
