import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy import ndimage
from torch.nn import functional

from visaudit.edits import iem
from visaudit.edits.mask_checks import overlap, segmentation_fault


def literal_gradient(image, mask):
    """The published objective, with two-dimensional convolutions and automatic differentiation."""
    offsets = torch.arange(iem.KERNEL_WIDTH, dtype=torch.float64) - iem.KERNEL_WIDTH // 2
    kernel = torch.exp(-(offsets**2 + offsets[:, None] ** 2) / (2 * iem.SIGMA**2))

    def blur(values):
        blurred = values[:, None]
        for _ in range(2):
            blurred = functional.conv2d(blurred, (kernel / kernel.sum())[None, None], padding="same")
        return blurred[:, 0] + iem.FAR_WEIGHT * values.sum((1, 2), keepdim=True)

    pixels, inside = torch.tensor(image), torch.tensor(mask[None], dtype=torch.float64, requires_grad=True)
    objective = 0
    for side in (inside, 1 - inside):
        predicted = blur(pixels * (1 - side)) / blur(1 - side)
        mean = (pixels * side).sum((1, 2), keepdim=True) / side.sum()
        objective += (side * (pixels - predicted).abs().mean(0)).sum() / side.sum()
        objective -= iem.SPREAD_WEIGHT * (side * (pixels - mean) ** 2).sum()
    return torch.autograd.grad(objective, inside)[0][0].numpy()


def literal_climb(image, mask, steps):
    for _ in range(steps):
        slope, padded, moved = literal_gradient(image, mask), np.pad(mask, 1), mask.copy()
        for y, x in np.ndindex(mask.shape):
            neighbours = padded[y, x + 1], padded[y + 2, x + 1], padded[y + 1, x], padded[y + 1, x + 2]
            if slope[y, x] and any(neighbour != mask[y, x] for neighbour in neighbours):
                moved[y, x] = slope[y, x] > 0
        mask = ndimage.convolve(moved.astype(int), np.ones((3, 3), int), mode="constant") >= 4
    return mask


def blobs(count, side=24):
    images = np.random.default_rng(0).normal(0, 0.25, (count, 3, side, side))
    for index, image in enumerate(images):
        image[index % 3, 5 + index : 15 + index, 7:19] += 0.8
    return images


def disc(box, noise, patch=False):
    picture, truth = Image.new("RGB", (128, 128), (70, 130, 60)), Image.new("1", (128, 128))
    ImageDraw.Draw(picture).ellipse(box, fill=(200, 60, 50))
    ImageDraw.Draw(truth).ellipse(box, fill=1)
    if patch:
        ImageDraw.Draw(picture).rectangle((5, 5, 22, 22), fill="yellow")
    values = np.asarray(picture) + np.random.default_rng(0).normal(0, noise, (128, 128, 3))
    return Image.fromarray(values.clip(0, 255).astype(np.uint8)), np.asarray(truth)


def test_the_gradient_is_that_of_the_published_objective():
    images, mask = blobs(2), iem.centred_square(24)
    for image, found in zip(images, iem.gradient(images, np.stack([mask, mask])), strict=True):
        np.testing.assert_allclose(found, literal_gradient(image, mask), rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("steps", [3, 16, 17])
def test_a_batch_that_stops_early_ends_where_the_literal_loop_does(steps):
    images, start = blobs(3), iem.centred_square(24)
    for image, found in zip(images, iem.climb(images, np.stack([start] * 3), steps), strict=True):
        np.testing.assert_array_equal(found, literal_climb(image, start, steps))


def test_the_side_that_touches_less_of_the_border_is_the_object():
    blob = np.zeros((24, 24), dtype=bool)
    blob[5:15, 7:19] = True
    assert overlap(iem.climb(blobs(1), ~blob[None])[0], blob) > 0.7


@pytest.mark.parametrize("box", [(24, 30, 104, 98), (50, 50, 80, 80), (55, 30, 110, 80)])
@pytest.mark.parametrize(("noise", "patch"), [(0, False), (15, False), (5, True)])
def test_a_disc_is_found_and_a_corner_patch_is_left_out(box, noise, patch):
    picture, truth = disc(box, noise, patch)
    (found,) = iem.segment_pictures([picture], 128)
    assert overlap(found.mask, truth) > 0.85
    assert not found.mask[:24, :24].any()
    assert segmentation_fault(found) is None


def test_pictures_without_an_object_are_dropped():
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    horizon = np.repeat([[[90, 140, 230]], [[60, 120, 40]]], 32, axis=0).repeat(64, axis=1).astype(np.uint8)
    pictures = [Image.new("RGB", (9, 300), colour) for colour in ("black", "grey")]
    pictures += map(Image.fromarray, (noise, horizon))
    assert all(map(segmentation_fault, iem.segment_pictures(pictures, 128)))
