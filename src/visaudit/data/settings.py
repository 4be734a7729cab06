"""The settings that say how to read a user's photos and their labels."""

from typing import Self

from pydantic import model_validator

from visaudit.settings import Settings


class PhotoOptions(Settings):
    """What a user may say about their photos, where the files leave it open.

    Attributes:
        file_column: The column of the table that names each photo.
        label_column: The column that holds its class, or one column for each class.
        pixel_range: The values that become black and white, in images of more than eight bits.
    """

    file_column: str | None = None
    label_column: tuple[str, ...] = ()
    pixel_range: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.pixel_range and self.pixel_range[0] >= self.pixel_range[1]:
            raise ValueError("the pixel range needs the value for black first, and then a higher one for white")
        return self
