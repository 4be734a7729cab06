"""What the standard tests measure, as `report.json` stores it."""

from typing import Literal, TypedDict

from visaudit.studies.shortcuts.result import Effect

ORIGINAL = "original"

# What counts as a right answer: the photo's label, the model's answer for the unedited photo, or each where it applies.
Measure = Literal["accuracy", "agreement", "both"]


class VariantRecord(TypedDict):
    """The share of right answers on one variant of the photos, and its gap from that on the originals."""

    accuracy: float
    interval: tuple[float, float]
    gap: Effect | None


class Measurements(TypedDict):
    """What both tests record. `photos` counts the originals."""

    measure: Measure
    classes: list[str]
    photos: int
    variants: dict[str, VariantRecord]


class BackgroundsRecord(Measurements):
    """ImageNet-9's variants. `gap` is the accuracy on Mixed-Same less that on Mixed-Rand."""

    gap: Effect


class Gain(TypedDict):
    """The class that the watermark wins the most answers for, and its number of answers on each variant."""

    name: str
    output: int
    answers: dict[str, int]


class CartonRecord(TypedDict):
    """The watermark test on the photos of cartons alone."""

    photos: int
    variants: dict[str, VariantRecord]


class WatermarkRecord(Measurements):
    """ImageNet-W's test. `gap` is the accuracy with the watermark less that on the originals.

    `beyond_controls` holds the accuracy with the watermark less that with each control.
    """

    gap: Effect
    beyond_controls: dict[str, Effect]
    gains_most: Gain | None
    carton: CartonRecord | None


class StandardTests(TypedDict):
    """Both tests. One that was left out is None."""

    backgrounds: BackgroundsRecord | None
    watermark: WatermarkRecord | None
