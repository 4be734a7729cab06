"""Makes a burst of frames from one photo, to test that they count as one piece of evidence."""

from dataclasses import replace

import numpy as np

from visaudit.data.imageset import Box, Sample


def burst(
    sample: Sample, frames: int, rng: np.random.Generator, sides: tuple[float, float] = (0.85, 0.95)
) -> list[Sample]:
    """Return random crops of a photo, each keeping a share of its width and height that lies between `sides`.

    The frames keep the photo's class, attributes and captions. They lose its boxes and masks, which no longer fit.
    """
    width, height = sample.open().size
    left, top = (max(0, round(sample.crop.x)), max(0, round(sample.crop.y))) if sample.crop else (0, 0)

    def frame(number: int) -> Sample:
        share, (across, down) = float(rng.uniform(*sides)), rng.random(2).tolist()
        kept_width, kept_height = max(1, round(share * width)), max(1, round(share * height))
        x, y = left + round(across * (width - kept_width)), top + round(down * (height - kept_height))
        crop = Box("frame", x, y, kept_width, kept_height)
        return replace(sample, name=f"{sample.name} (frame {number})", crop=crop, boxes=(), masks=())

    return [frame(number + 1) for number in range(frames)]
