"""Images as bytes, to be stored, sent or shown."""

import io

from PIL import Image

from visaudit.data.imageset import Sample


def as_sample(image: Image.Image) -> Sample:
    """Without loss, so that the pixels are all that has changed."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return Sample("a new image", buffer.getvalue())


def jpeg_bytes(image: Image.Image, longest_side: int) -> bytes:
    small, buffer = image.copy(), io.BytesIO()
    small.thumbnail((longest_side, longest_side))
    small.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()
