"""Chooses the parts to confirm for a pair of classes: one for each cause, and as small as the cause allows.

Parts overlap. A background holds any mark in it and has the photo's colour and sharpness, and a frame holds some of
the background. So the narrow parts are tried first, and the background is then tried with those held as they were.
"""

from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from visaudit.edits.detail import INTERLACINGS
from visaudit.studies.shortcuts.method.candidates import (
    detail_changes,
    edge_regions,
    fixed_mark,
    painted_area,
    periodic_pattern,
    trimmed,
)
from visaudit.studies.shortcuts.method.parts import Background, Colour, Detail, Part, Pattern, Region
from visaudit.studies.shortcuts.method.photos import Pair, Scorer
from visaudit.studies.shortcuts.method.trial import Sides, Trial, run_trial

_NEARLY_AS_STRONG = 0.85  # A smaller region is preferred if it keeps this share of the effect.
_PART_OF = 0.5  # Colour or detail with less than this share of the background's effect is counted as part of that.
_LEFT_OVER = 0.3  # The background is a further cause if it keeps this share of its effect with the others held.
_CONCENTRATED = 2.0  # A region must have this many times the effect of its decoy, and of the rest of the background.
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
        mark = fixed_mark(_without(periodic_pattern(self.pair), self.pair)) or painted_area(self.pair)
        marked = self._strength(mark) if mark else 0.0
        least = max(self.floor, _PART_OF * max(whole, marked))
        chosen = self._colour_and_detail(_without(mark, self.pair), least)

        # Regions lie in the background, so there is none to find where that has no effect.
        if region := self._best_region(mark, tuple(chosen), search=not self.has_objects or whole > self.floor):
            # A border also darkens the photo and sharpens its edges, which is no further cause.
            chosen = [region, *(self._colour_and_detail(_without(region, self.pair), least) if chosen else ())]
        if whole > self.floor:
            rest = Background(tuple(chosen)) if chosen else background
            if self._strength(rest) > max(self.floor, _LEFT_OVER * whole):
                chosen.append(rest)
        return [Choice(part, self._sides(part, trial)) for part in chosen if (trial := self.trials[part])]

    def had_no_effect(self, kind: str) -> bool:
        """Whether every part of a kind that `choose` tried stayed under the floor."""
        return all(self._strength(part) <= self.floor for part in self.trials if part.kind == kind)

    def ignored_marks(self) -> list[Region | Pattern]:
        """Return the fixed and repeating patterns that `choose` found in the pixels, and whose swap had no effect."""
        marks = (part for part in self.trials if isinstance(part, Pattern) or (isinstance(part, Region) and part.mark))
        return list({type(mark): mark for mark in marks if self._strength(mark) <= self.floor}.values())

    def _colour_and_detail(self, measured_on: Pair, least: float) -> list[Part]:
        # Left in, a pattern would pass for noise, which can move a model that ignores the pattern itself.
        pattern = periodic_pattern(measured_on)
        candidates: list[Detail | Pattern] = [pattern] if pattern else []
        if pattern and pattern.alternates_rows:
            candidates += detail_changes(measured_on, INTERLACINGS)
        measured_on = _without(pattern, measured_on)
        candidates += detail_changes(measured_on)
        chosen: list[Part] = []
        for part in sorted(candidates, key=self._strength, reverse=True):
            if self._strength(part) > least and self._is_more_than_damage(part):
                chosen.append(part)
                if isinstance(part, Detail):  # Noise and blur also change the range of colours.
                    measured_on = measured_on.edited(part.degraded)
                break
        colour = Colour.fit(measured_on)
        return chosen + [colour] * (self._strength(colour) > least)

    def _is_more_than_damage(self, part: Detail | Pattern) -> bool:
        return isinstance(part, Pattern) or self._strength(part) - self._strength(part.on_other_side()) > self.floor

    def _best_region(self, mark: Region | None, held: tuple[Part, ...], search: bool) -> Region | None:
        edges = [replace(region, held=held) for region in edge_regions(self.has_objects)] if search else []
        marks = [mark] if mark else []
        candidates = [region for region in (*marks, *edges) if self._strength(region) > self.floor]
        least = _NEARLY_AS_STRONG * max(map(self._both_ways, candidates), default=0.0)
        for region in sorted(candidates, key=lambda region: (not region.mark, region.area)):
            if self._both_ways(region) >= least and (region.mark or self._is_concentrated(region)):
                tight = region if region.mark or region.is_frame else self._tightened(region)
                return tight if self._both_ways(tight) >= _NEARLY_AS_STRONG * least else region
        return mark if mark in candidates else None

    def _is_concentrated(self, region: Region) -> bool:
        """Whether the effect is in this region, and not in any piece of the background or of the scene."""
        rivals: list[Part] = [replace(region, decoy=True), *[Background((*region.held, region))] * self.has_objects]
        return all(self._both_ways(region) > _CONCENTRATED * self._both_ways(rival) for rival in rivals)

    def _tightened(self, region: Region) -> Region:
        photos = (self.pair.masked() if self.has_objects else self.pair).first(_TRIMMING_PHOTOS)
        few = replace(self, pair=photos, trials={})
        least = _NEARLY_AS_STRONG * few._both_ways(region)
        for _ in range(_TRIMS):
            smaller = max(trimmed(region), key=few._both_ways)
            if few._both_ways(smaller) < least:
                break
            region = smaller
        return region

    def _strength(self, part: Part) -> float:
        """Return the larger direction's effect, since a mark may matter only when it is removed."""
        return max(self._effects(part))

    def _both_ways(self, part: Part) -> float:
        """Return the mean of the directions. Adding a piece of a mark can suffice, but removing it takes the whole."""
        return fmean(self._effects(part))

    def _effects(self, part: Part) -> list[float]:
        if part not in self.trials:
            self.trials[part] = run_trial(part, self.pair, self.scorer)
        trial = self.trials[part]
        return [trial.estimate((side,)).value if trial else 0.0 for side in _valid_sides(part)]

    def _sides(self, part: Part, trial: Trial) -> Sides:
        return valid if len(valid := _valid_sides(part)) == 1 else trial.surest(self.floor)


def _without(part: Region | Pattern | None, pair: Pair) -> Pair:
    return pair.edited(part.erased) if part else pair


def _valid_sides(part: Part) -> Sides:
    """Detail can be held only where the donor can be degraded to match the recipient, and not the other way."""
    held = part.held if isinstance(part, Background | Region) else ()
    return tuple(side for side in part.recipients if all(1 - side in other.recipients for other in held))
