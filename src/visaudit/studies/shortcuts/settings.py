"""The options of the swap tests, with their defaults."""

from pydantic import Field

from visaudit.settings import Settings


class SwapSettings(Settings):
    """How the swap tests choose and confirm a part.

    Attributes:
        level: The chance of a false finding in one pair of classes.
        floor: What a part's effect has to exceed for sure. Even a sound model moves a little, and enough photos would
            show that.
        min_effect: What it has to exceed as measured, both when it is chosen and when it is confirmed.
        sample: How many photos of a class are examined whatever happens.
        most_photos: How many are used where there is something to confirm.
    """

    level: float = Field(default=0.01, gt=0, le=0.5)
    floor: float = Field(default=0.1, ge=0)
    min_effect: float = Field(default=0.15, ge=0)
    sample: int = Field(default=40, ge=12)
    most_photos: int = Field(default=100, ge=12)
