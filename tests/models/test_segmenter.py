import numpy as np
import pytest
import torch
import transformers
from samples import noise_image
from tiny_segmenters import save_dinov2, save_sam

from visaudit.errors import InputError
from visaudit.models.segmenter import PATCH_GRID, SAM_SIDE, BoxSegmenter, PatchEncoder


def test_sam_gets_the_pixels_and_boxes_that_the_librarys_processor_would_give(tmp_path):
    segmenter, picture, calls = BoxSegmenter(save_sam(tmp_path)), noise_image(0, (SAM_SIDE, SAM_SIDE)), []
    segmenter._model.register_forward_pre_hook(lambda _, __, inputs: calls.append(inputs), with_kwargs=True)
    boxes = [(0.25, 0.125, 0.5, 1.0), (0.0, 0.0, 0.75, 0.5)]
    outlines = segmenter.outline(picture, boxes, 128)
    assert (outlines.logits.shape, outlines.confidence.shape) == ((2, 3, 128, 128), (2, 3))

    pixels = transformers.Sam2ImageProcessor(size={"height": SAM_SIDE, "width": SAM_SIDE})
    in_pixels = [(np.array(boxes) * SAM_SIDE).tolist()]
    expected = transformers.Sam2Processor(pixels)(picture, input_boxes=in_pixels, return_tensors="pt")
    for name in ("pixel_values", "input_boxes"):
        torch.testing.assert_close(calls[0][name], expected[name], atol=1e-4, rtol=0)


def test_dinov2_describes_a_fixed_grid_of_patches(tmp_path):
    patches = PatchEncoder(save_dinov2(tmp_path)).encode(noise_image(0, (90, 30)))
    assert (patches.attention.shape, patches.features.shape) == ((2, PATCH_GRID**2), (PATCH_GRID**2, 16))
    assert np.all((patches.attention > 0) & (patches.attention.sum(axis=1, keepdims=True) < 1))


@pytest.mark.parametrize("network", [BoxSegmenter, PatchEncoder])
def test_a_missing_model_is_one_message(network):
    with pytest.raises(InputError, match="cannot load the model nobody/nothing"):
        network("nobody/nothing")
