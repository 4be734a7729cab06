"""The edits that swap tests are made of."""

import numpy as np
import pytest
from scipy import ndimage
from swap_worlds import DISC, photo

from visaudit.edits.colour import ColourTransfer, Palette
from visaudit.edits.composite import filled
from visaudit.edits.detail import DEGRADATIONS, Degradation, signature
from visaudit.edits.spectrum import with_band


def test_nothing_of_a_filled_object_stays():
    pixels = np.random.default_rng(0).integers(200, size=(48, 48, 3), dtype=np.uint8)
    painted = np.where(DISC[..., None], 255, pixels).astype(np.uint8)
    assert filled(painted, DISC).max() < 200 and (filled(painted, DISC)[~DISC] == pixels[~DISC]).all()


def test_a_colour_transfer_recovers_a_cast_from_other_photos():
    rng = np.random.default_rng(0)
    plain, cast = ([photo(0, mark, rng) for _ in range(12)] for mark in (None, "colour"))
    unseen = photo(0, None, rng)
    assert np.abs(ColourTransfer.between(plain, Palette.of(cast))(unseen) - unseen * (1.25, 1, 0.75)).mean() < 2


def test_a_band_of_frequencies_is_removed_or_taken_from_a_donor_and_the_rest_stays():
    rows, columns = np.indices((48, 64))
    slow, lines = 128 + 60 * np.sin(np.pi * rows / 24), 20 * np.cos(np.pi * columns / 2)
    plain, lined = (np.rint(values)[..., None].repeat(3, axis=2).astype(np.uint8) for values in (slow, slow + lines))
    frequencies = np.zeros((32, 32), bool)
    frequencies[0, [8, -8]] = True
    assert np.abs(with_band(lined, frequencies, None) - plain.astype(int)).max() <= 1
    assert np.abs(with_band(plain, frequencies, lined[::-1]) - lined.astype(int)).max() <= 1


def test_interlacing_moves_every_second_row():
    pixels = photo(1, None, np.random.default_rng(0))
    moved = Degradation("interlacing", 2)(pixels)
    assert (moved[::2] == pixels[::2]).all() and (moved[1::2, 2:] == pixels[1::2, :-2]).all()


@pytest.mark.parametrize(
    "true",
    [("blur", 1.2), ("noise", 10), ("grain", 8), ("specks", 0.02), ("banding", 32), ("pixelation", 0.33)],
    ids=lambda true: true[0],
)
def test_the_signature_tells_which_degradation_other_photos_have_had(true):
    true = Degradation(*true)

    def textures(seed):
        noise = np.random.default_rng(seed).standard_normal((6, 48, 48, 3))
        fields = sum(4 * scale**2 * ndimage.gaussian_filter(noise, (0, scale, scale, 0)) for scale in (1, 2, 4))
        return (128 + 2 * fields).clip(0, 255).astype(np.uint8)

    def typical(edit, images):
        return np.median([signature(edit(image)) for image in images], axis=0)

    target, clean = typical(true, textures(0)), textures(1)
    assert min(DEGRADATIONS, key=lambda edit: np.linalg.norm(typical(edit, clean) - target)) == true
