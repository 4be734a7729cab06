import numpy as np
import pytest

from visaudit.edits import mask_checks as checks
from visaudit.edits.mask_checks import Segmentation


def rectangles(*boxes):
    mask = np.zeros((128, 128), dtype=bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


OBJECT = rectangles((30, 30, 90, 100))
SCATTERED = rectangles(*((x, y, x + 15, y + 15) for x in (20, 80) for y in (20, 80)))


@pytest.mark.parametrize(
    ("found", "fault"),
    [
        (Segmentation(OBJECT), None),
        (Segmentation(rectangles((30, 30, 90, 128))), None),
        (Segmentation(rectangles((20, 30, 60, 90), (66, 30, 100, 90))), None),
        (Segmentation(rectangles()), checks.TINY),
        (Segmentation(rectangles((60, 60, 66, 66))), checks.TINY),
        (Segmentation(rectangles((3, 3, 125, 125))), checks.NEARLY_EVERYTHING),
        (Segmentation(rectangles((12, 12, 116, 116))), checks.NEARLY_EVERYTHING),
        (Segmentation(rectangles((1, 64, 127, 127))), checks.ON_BORDER),
        (Segmentation(rectangles((4, 4, 30, 30))), checks.AT_EDGE),
        (Segmentation(rectangles((10, 110, 118, 122))), checks.AT_EDGE),
        (Segmentation(SCATTERED), checks.FRAGMENTS),
        (Segmentation(OBJECT, confidence=0.5), checks.UNSURE),
        (Segmentation(OBJECT, stability=0.4), checks.UNSURE),
        (Segmentation(OBJECT, prominence=0.5), checks.NO_OBJECT),
        (Segmentation(OBJECT, completeness=0.6), checks.INCOMPLETE),
    ],
)
def test_each_bad_mask_is_dropped_for_its_reason(found, fault):
    assert checks.segmentation_fault(found) == fault


def test_a_users_mask_may_have_any_shape_but_must_leave_a_background():
    assert checks.given_mask_fault(SCATTERED) is None
    assert checks.given_mask_fault(rectangles((0, 64, 128, 128))) is None
    assert checks.given_mask_fault(rectangles()) == checks.TINY
    assert checks.given_mask_fault(~rectangles()) == checks.NEARLY_EVERYTHING
    assert checks.given_mask_fault(~OBJECT) == checks.INVERTED


def test_a_mark_is_off_centre_in_place_and_missing_from_another_class():
    mark, labels = rectangles((20, 20, 45, 45)), ["a"] * 6 + ["b"] * 6
    wandering = [np.roll(mark, 14 * step, axis=1) for step in range(6)]
    assert checks.fixed_marks([mark] * 5 + [OBJECT] * 7, labels) == [True] * 5 + [False] * 7
    for masks in ([mark] * 12, wandering + [OBJECT] * 6, [OBJECT] * 6 + [rectangles()] * 6):
        assert not any(checks.fixed_marks(masks, labels))


def test_tidying_removes_specks_and_pinholes_but_not_a_ring():
    untidy = OBJECT & ~rectangles((50, 50, 54, 54)) | rectangles((5, 5, 9, 9))
    np.testing.assert_array_equal(checks.tidied(untidy), OBJECT)
    for mask in (OBJECT & ~rectangles((40, 40, 80, 90)), rectangles(), ~rectangles()):
        np.testing.assert_array_equal(checks.tidied(mask), mask)
