import numpy as np

from visaudit.edits import mask_checks as checks
from visaudit.edits.prompts import best_outline, box_mask, outline_within, prompt_boxes, saliency
from visaudit.models.segmenter import PATCH_GRID, Outlines, Patches

BODY, HEAD, CORNER = (0.25, 0.25, 0.75, 0.875), (0.25, 0.25, 0.5, 0.5), (0, 0, 0.1875, 0.1875)


def patches_of(*things):
    """Each thing is a box, the kind of its features and its attention. The rest is background of two kinds."""
    kinds, attention = np.arange(PATCH_GRID**2) % 2, np.full(PATCH_GRID**2, 0.1)
    for box, kind, weight in things:
        inside = box_mask(box, PATCH_GRID).ravel()
        kinds[inside], attention[inside] = kind, weight
    features = np.eye(8)[kinds] + np.random.default_rng(0).normal(0, 0.05, (len(kinds), 8))
    return Patches(attention[None], features)


def outlines_of(*boxes):
    """One prompt's alternatives, of which SAM is surest of the first."""
    logits = np.array([[np.where(box_mask(box, 128), 5.0, -5.0) for box in boxes]])
    return Outlines(logits, np.linspace(0.95, 0.85, len(boxes))[None])


def test_the_central_object_is_boxed_although_a_corner_mark_draws_more_attention():
    assert prompt_boxes(saliency(patches_of((BODY, 2, 1), (CORNER, 3, 5)))) == [BODY]


def test_the_whole_object_is_chosen_over_its_most_salient_part_and_over_a_mark():
    patches = patches_of((BODY, 2, 1), (HEAD, 2, 6), (CORNER, 3, 5))
    found = best_outline(outlines_of(HEAD, CORNER, BODY, (0, 0, 1, 1)), patches, saliency(patches))
    np.testing.assert_array_equal(found.mask, box_mask(BODY, 128))
    assert checks.segmentation_fault(found) is None


def test_a_part_of_the_object_is_dropped():
    patches = patches_of((BODY, 2, 1), (HEAD, 2, 6))
    assert checks.segmentation_fault(best_outline(outlines_of(HEAD), patches, saliency(patches))) == checks.INCOMPLETE


def test_even_attention_means_no_object():
    patches = patches_of()
    assert checks.segmentation_fault(best_outline(outlines_of(BODY), patches, saliency(patches))) == checks.NO_OBJECT


def test_a_users_box_is_kept_where_no_mask_spans_it():
    snug = (0.28, 0.28, 0.72, 0.85)
    np.testing.assert_array_equal(outline_within(outlines_of(HEAD, snug), [BODY]).mask, box_mask(snug, 128))
    np.testing.assert_array_equal(outline_within(outlines_of(HEAD, CORNER), [BODY]).mask, box_mask(BODY, 128))
