"""Where object masks come from. Checking these settings imports neither NumPy nor torch."""

from pathlib import Path
from typing import Literal

from visaudit.settings import Settings

Segmenter = Literal["sam", "iem", "none"]


class MaskSettings(Settings):
    """The user's masks or boxes, and the segmenter for photos that have neither.

    `segmenter` is SAM 2.1 tiny, inpainting-error maximisation (which needs no weights) or none. `masks` is a folder of
    mask images named as the photos are, or a COCO JSON file with boxes or polygons.
    """

    segmenter: Segmenter = "sam"
    masks: Path | None = None
