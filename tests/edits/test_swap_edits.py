"""The edits that swap tests are made of."""

import numpy as np
import pytest
from scipy import ndimage
from swap_worlds import DISC, photo

from visaudit.edits.colour import ColourTransfer, Palette
from visaudit.edits.composite import filled
from visaudit.edits.detail import DEGRADATIONS, Degradation, signature


def test_nothing_of_a_filled_object_stays():
    pixels = np.random.default_rng(0).integers(200, size=(48, 48, 3), dtype=np.uint8)
    painted = np.where(DISC[..., None], 255, pixels).astype(np.uint8)
    assert filled(painted, DISC).max() < 200 and (filled(painted, DISC)[~DISC] == pixels[~DISC]).all()


def test_a_colour_transfer_recovers_a_cast_from_other_photos():
    rng = np.random.default_rng(0)
    plain, cast = ([photo(0, mark, rng) for _ in range(12)] for mark in (None, "colour"))
    unseen = photo(0, None, rng)
    assert np.abs(ColourTransfer.between(plain, Palette.of(cast))(unseen) - unseen * (1.25, 1, 0.75)).mean() < 2


@pytest.mark.parametrize("true", [Degradation("blur", 1.2), Degradation("noise", 10), Degradation("pixelation", 0.33)])
def test_the_signature_tells_which_degradation_other_photos_have_had(true):
    def textures(seed):
        noise = np.random.default_rng(seed).standard_normal((6, 48, 48, 3))
        fields = sum(4 * scale**2 * ndimage.gaussian_filter(noise, (0, scale, scale, 0)) for scale in (1, 2, 4))
        return (128 + 2 * fields).clip(0, 255).astype(np.uint8)

    def typical(edit, images):
        return np.median([signature(edit(image)) for image in images], axis=0)

    target, clean = typical(true, textures(0)), textures(1)
    assert min(DEGRADATIONS, key=lambda edit: np.linalg.norm(typical(edit, clean) - target)) == true
