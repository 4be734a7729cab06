import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from samples import encoded, noise_image, write_images

from visaudit.data.imageset import Box, Sample
from visaudit.edits.given_masks import GivenMasks, read_mask
from visaudit.edits.mask_checks import overlap
from visaudit.edits.prompts import box_mask
from visaudit.errors import InputError

CORNERS = (0.25, 0.5, 0.75, 1.0)
TRUTH = box_mask(CORNERS, 64)
PHOTO = Sample("cat/1.jpg", encoded(noise_image(0, (40, 32))), "cat")


def painted(inside, outside=0, dtype=np.uint8):
    return Image.fromarray(np.array([outside, inside], dtype=dtype)[TRUTH.astype(int)])


def with_palette(*colours):
    image = painted(1)
    image.putpalette([value for colour in colours for value in colour])
    return image


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("bits.png", Image.fromarray(TRUTH)),
        ("ones.png", painted(1)),
        ("white.bmp", painted(255)),
        ("white.jpg", painted(255)),
        ("red.jpg", painted((200, 0, 0), (0, 0, 0))),
        ("soft.png", painted(255).filter(ImageFilter.GaussianBlur(1.2))),
        ("deep.png", painted(1, dtype=np.uint16)),
        ("float.tif", painted(0.98, 0.01, np.float32)),
        ("blue.png", painted((0, 0, 1), (0, 0, 0))),
        ("palette.png", with_palette((0, 0, 0), (128, 0, 0))),
        ("blank_palette.png", with_palette((0, 0, 0), (0, 0, 0))),
        ("cut_out.png", painted((0, 0, 0, 255), (255, 255, 255, 0))),
        ("opaque.png", painted((255, 255, 255, 255), (0, 0, 0, 255))),
    ],
)
def test_every_common_kind_of_mask_is_read(name, image, tmp_path):
    image.save(tmp_path / name)
    assert overlap(read_mask(tmp_path / name), TRUTH) > 0.97


def test_every_label_but_zero_is_the_object(tmp_path):
    Image.fromarray(np.array([[0, 1, 2, 255]], dtype=np.uint8)).save(tmp_path / "labels.png")
    assert read_mask(tmp_path / "labels.png").tolist() == [[False, True, True, True]]


@pytest.mark.parametrize("image", [painted(1, 2), noise_image(0), with_palette((68, 1, 84), (253, 231, 37))])
def test_a_mask_without_a_black_background_is_refused(image, tmp_path):
    image.save(tmp_path / "1.png")
    with pytest.raises(InputError, match=r"cannot tell the object from the background in the mask .*1\.png"):
        read_mask(tmp_path / "1.png")


def test_masks_are_matched_by_the_end_of_their_path(tmp_path):
    write_images(tmp_path, ["cat/1.png", "dog/1.png", "2.jpg.png", "val/dog/3.bmp", "cat/4.png", "v1.5.png"])
    expected = {"cat/1.jpg": "cat/1.png", "val/dog/1.jpeg": "dog/1.png", "cat/2.jpg": "2.jpg.png"}
    expected |= {"dog/3.jpg": "val/dog/3.bmp", "dog/4.jpg": None, "v1.5.jpg": "v1.5.png", "v1.6.jpg": None}
    samples = [Sample(name, name.encode()) for name in expected]
    assert GivenMasks(tmp_path).matches(samples) == list(expected.values())


def test_a_name_that_could_mean_two_things_is_refused(tmp_path):
    write_images(tmp_path, ["1.png", "2.png", "2.bmp"])
    with pytest.raises(InputError, match=r"could belong to cat/1\.jpg or to dog/1\.jpg"):
        GivenMasks(tmp_path).matches([Sample("cat/1.jpg", b"cat"), Sample("dog/1.jpg", b"dog")])
    with pytest.raises(InputError, match=r"both 2\.bmp and 2\.png"):
        GivenMasks(tmp_path).matches([Sample("2.jpg", b"")])


def coco(path, *annotations):
    content = {
        "images": [{"id": 7, "file_name": "1.jpg", "width": 400, "height": 320}],
        "categories": [{"id": 1, "name": "Cat"}, {"id": 2, "name": "sofa"}],
        "annotations": [{"image_id": 7, "category_id": 1} | annotation for annotation in annotations],
    }
    (path / "objects.json").write_text(json.dumps(content))
    return path / "objects.json"


@pytest.mark.parametrize(
    ("annotation", "boxes"),
    [
        ({"bbox": [100, 160, 200, 160]}, (CORNERS,)),
        ({"bbox": [100, 160, 200, 160], "segmentation": {"counts": "0", "size": [320, 400]}}, (CORNERS,)),
        ({"segmentation": [[100, 160, 300, 160, 300, 320, 100, 320]]}, ()),
    ],
)
def test_coco_gives_the_objects_of_the_photos_class_at_the_photos_size(annotation, boxes, tmp_path):
    path = coco(tmp_path, annotation, {"category_id": 2, "bbox": [0, 0, 400, 100]})
    (found,) = GivenMasks(path).objects([PHOTO], 64)
    assert overlap(found.mask, TRUTH) > 0.95
    assert found.boxes == boxes


def test_a_samples_boxes_follow_its_crop():
    boxed = replace(PHOTO, boxes=(Box("animal", 10, 16, 20, 16),))
    whole, cropped, bare = GivenMasks(None).objects([boxed, replace(boxed, crop=Box("", 0, 16, 20, 99)), PHOTO], 64)
    np.testing.assert_array_equal(whole.mask, TRUTH)
    np.testing.assert_array_equal(cropped.mask, box_mask((0.5, 0, 1, 1), 64))
    assert (whole.boxes, cropped.boxes, bare) == ((CORNERS,), ((0.5, 0, 1, 1),), None)


def test_a_bad_path_is_refused_at_once(tmp_path):
    (tmp_path / "list.json").write_text("[1]")
    (tmp_path / "masks.csv").write_text("file")
    for path, message in {
        tmp_path / "absent": "does not exist",
        tmp_path: "no mask images",
        tmp_path / "masks.csv": "not a folder or a JSON file",
        tmp_path / "list.json": "not in COCO format",
        coco(tmp_path, {"caption": "a cat"}): "no boxes or polygons",
    }.items():
        with pytest.raises(InputError, match=message):
            GivenMasks(path)
