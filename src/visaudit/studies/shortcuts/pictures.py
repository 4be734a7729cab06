"""The images that show a swap finding."""

import numpy as np
from PIL import Image
from scipy import ndimage

from visaudit.data.images import jpeg_bytes
from visaudit.edits.composite import Pixels, weights
from visaudit.studies.shortcuts.method.confirmation import Outcome
from visaudit.studies.shortcuts.method.parts import Region
from visaudit.studies.shortcuts.method.photos import Scorer
from visaudit.studies.shortcuts.method.trial import donors
from visaudit.studies.shortcuts.result import Pictures, Shown

_SIDE, _CLOSE_UPS, _CLOSE_UP_MARGIN = 288, 4, 0.04
_BACKGROUNDS = 12
_OUTLINE = (255, 214, 0)


def pictures(outcome: Outcome, names: tuple[str, str], scorer: Scorer) -> Pictures:
    """Return the finding's triplets. A region is outlined on the first photo of each, and shown close up."""
    part, pair = outcome.trial.part, outcome.trial.pair
    triplets = []
    for row in outcome.rows:
        photo, (other, same) = pair.photos[outcome.side][row], donors(pair, outcome.side, row)
        images = [photo.pixels, part.swap(photo, same), part.swap(photo, other)]
        answers = scorer(images)
        if isinstance(part, Region):
            images[0] = _outlined(photo.pixels, part)
        first, second, third = (
            Shown(_jpeg(image), int(answer.argmax()), float(answer.max()))
            for image, answer in zip(images, answers, strict=True)
        )
        triplets.append((first, second, third))
    close_ups = {
        name: [_jpeg(_close_up(photo.pixels, part)) for photo in photos[:_CLOSE_UPS]]
        for name, photos in zip(names, pair.photos, strict=True)
        if isinstance(part, Region)
    }
    backgrounds = {
        name: [photo.background for photo in photos[:_BACKGROUNDS]]
        for name, photos in zip(names, pair.photos, strict=True)
        if part.kind == "background"
    }
    return Pictures(triplets, close_ups, backgrounds)


def _outlined(pixels: Pixels, region: Region) -> Pixels:
    inside = weights(region.mask if region.is_frame else region.box.mask(), pixels.shape) > 0.5
    line = inside & ~ndimage.binary_erosion(inside, iterations=max(1, min(inside.shape) // 100))
    return np.where(line[..., None], np.array(_OUTLINE, dtype=np.uint8), pixels)


def _close_up(pixels: Pixels, region: Region) -> Pixels:
    """A frame is shown by one corner."""
    box = np.array((0, 0, 0.4, 0.4) if region.is_frame else region.box)
    height, width = pixels.shape[:2]
    margins = _CLOSE_UP_MARGIN * np.array([-1, -1, 1, 1])
    left, top, right, bottom = ((box + margins).clip(0, 1) * [width, height, width, height]).astype(int)
    return pixels[top : max(bottom, top + 1), left : max(right, left + 1)]


def _jpeg(pixels: Pixels) -> bytes:
    return jpeg_bytes(Image.fromarray(pixels), _SIDE)
