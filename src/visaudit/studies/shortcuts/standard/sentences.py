"""Says what the standard tests measured, in plain sentences."""

from visaudit.findings import points, points_interval
from visaudit.studies.shortcuts.result import Effect
from visaudit.studies.shortcuts.standard.result import (
    ORIGINAL,
    BackgroundsRecord,
    Measure,
    StandardTests,
    WatermarkRecord,
)
from visaudit.studies.shortcuts.standard.rounding import with_printed_gaps

MEASURES: dict[Measure, str] = {
    "accuracy": "accuracy",
    "agreement": "agreement with the original prediction",
    "both": "accuracy (for unlabelled photos, agreement with the original prediction)",
}


def headlines(tests: StandardTests) -> list[str]:
    """Return one sentence for each test that was run."""
    tests = with_printed_gaps(tests)
    lines = background_sentences(tests["backgrounds"])[:1] if tests["backgrounds"] else []
    return lines + (watermark_sentences(tests["watermark"])[:1] if tests["watermark"] else [])


def background_sentences(record: BackgroundsRecord) -> list[str]:
    """Return the gap, and then what it means."""
    same, random = (record["variants"][name]["accuracy"] for name in ("mixed_same", "mixed_rand"))
    low, high = record["gap"]["interval"]
    if low > 0:
        meaning = "The model does better when the background fits the class."
    elif high < 0:
        meaning = "The model does worse when the background fits the class."
    else:
        meaning = "These photos do not show for sure that the background's class matters."
    return [
        f"The background gap is {_in_points(record['gap'])}: {MEASURES[record['measure']]} is {same:.0%} on "
        f"backgrounds of the object's own class, and {random:.0%} on those of a random class.",
        meaning,
    ]


def watermark_sentences(record: WatermarkRecord) -> list[str]:
    """Return the gap, what the controls say of it, the class that gains the most, and the carton gap."""
    clean, marked = (record["variants"][name]["accuracy"] for name in (ORIGINAL, "watermark"))
    beyond = record["beyond_controls"]
    sentences = [
        f"The watermark gap is {_in_points(record['gap'])}: {MEASURES[record['measure']]} is {clean:.0%} without the "
        f"watermark, and {marked:.0%} with it.",
        _watermark_meaning(record),
        f"Measured from Latin text the gap is {_in_points(beyond['latin'])}, and from scrambled strokes "
        f"{_in_points(beyond['scrambled'])}.",
    ]
    if gain := record["gains_most"]:
        answers = gain["answers"]
        sentences.append(
            f"The class that gains the most is '{gain['name']}'. Of {record['photos']} photos, it is the answer for "
            f"{answers[ORIGINAL]} without the watermark and {answers['watermark']} with it, and for "
            f"{answers['latin']} with Latin text and {answers['scrambled']} with scrambled strokes."
        )
    if (carton := record["carton"]) and (gap := carton["variants"]["watermark"]["gap"]):
        sentences.append(f"The carton gap, on the photos of cartons alone ({carton['photos']}), is {_in_points(gap)}.")
    return sentences


def _watermark_meaning(record: WatermarkRecord) -> str:
    worse_than = {name for name, gap in record["beyond_controls"].items() if gap["interval"][1] < 0}
    if record["gap"]["interval"][1] >= 0:
        return "These photos do not show for sure that the watermark does harm."
    if "scrambled" not in worse_than:
        return "It does no sure harm beyond that of scrambled strokes, so the cause may be only that it hides things."
    if "latin" not in worse_than:
        return "It does more harm than scrambled strokes, but not surely more than Latin text, so any writing may do."
    return "It does more harm than both controls, so the model reacts to these characters."


def _in_points(gap: Effect) -> str:
    return f"{points(gap['effect'])} points (95% interval {points_interval(gap['interval'])})"
