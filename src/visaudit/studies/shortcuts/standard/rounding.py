"""Makes a printed gap equal the difference of the two printed shares that it is between."""

from copy import deepcopy

from visaudit.studies.shortcuts.standard.result import ORIGINAL, Measurements, StandardTests


def with_printed_gaps(tests: StandardTests) -> StandardTests:
    """Return a copy of the standard tests in which each gap is between shares that were rounded to whole points."""
    tests = deepcopy(tests)
    if backgrounds := tests["backgrounds"]:
        _round_variants(backgrounds)
        backgrounds["gap"]["effect"] = _printed_gap(backgrounds, "mixed_same", "mixed_rand")
    if watermark := tests["watermark"]:
        _round_variants(watermark)
        watermark["gap"]["effect"] = _printed_gap(watermark, "watermark", ORIGINAL)
        for control, gap in watermark["beyond_controls"].items():
            gap["effect"] = _printed_gap(watermark, "watermark", control)
    return tests


def _round_variants(record: Measurements) -> None:
    for name, variant in record["variants"].items():
        if gap := variant["gap"]:
            gap["effect"] = _printed_gap(record, name, ORIGINAL)


def _printed_gap(record: Measurements, variant: str, baseline: str) -> float:
    first, second = (round(100 * record["variants"][name]["accuracy"]) for name in (variant, baseline))
    return (first - second) / 100
