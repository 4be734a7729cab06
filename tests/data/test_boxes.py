import json

import numpy as np
import pytest
from PIL import Image
from samples import write_images

from visaudit.data.imageset import Box
from visaudit.data.photos import load_dataset_folder, load_photos
from visaudit.errors import InputError

# The photos are 40 by 32 pixels.
OBJECTS = {"a": [Box("cat", 10, 8, 20, 16), Box("no", 0, 0, 10, 8)], "b": [Box("no", 20, 16, 20, 16)], "c": []}
CLASSES = ("no", "cat")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def coco(path, objects=OBJECTS, size=(40, 32), **marks):
    content = {
        "images": [{"id": s, "file_name": f"{s}.png", "width": size[0], "height": size[1]} for s in objects],
        "categories": [{"id": 5 + 2 * at, "name": name} for at, name in enumerate(CLASSES)],
        "annotations": [
            {"image_id": stem, "category_id": 5 + 2 * CLASSES.index(box.name), "bbox": box[1:], **marks}
            for stem, boxes in objects.items()
            for box in boxes
        ],
    }
    write(path, json.dumps(content))


def voc(folder, objects=OBJECTS, extra=""):
    for stem, boxes in objects.items():
        entries = "".join(
            f"<object><name>{name}</name>{extra}<part><name>paw</name><bndbox><xmin>1</xmin></bndbox></part><bndbox>"
            f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for name, x, y, w, h in boxes
        )
        write(folder / f"{stem}.xml", f"<annotation><filename>old.jpg</filename>{entries}</annotation>")


def yolo(folder, objects=OBJECTS):
    for stem, boxes in objects.items():
        rows = [
            f"{CLASSES.index(n)} {(x + w / 2) / 40} {(y + h / 2) / 32} {w / 40} {h / 32}" for n, x, y, w, h in boxes
        ]
        if rows:
            write(folder / f"{stem}.txt", "\n".join(rows))


def rows(path):
    lines = [f"{s}.png,40,32,{n},{x},{y},{x + w},{y + h}" for s, boxes in OBJECTS.items() for n, x, y, w, h in boxes]
    write(path, "\n".join(["filename,width,height,class,xmin,ymin,xmax,ymax", *lines, "c.png,40,32,,,,,"]))


@pytest.mark.parametrize(
    ("photos", "writer", "place"),
    [
        ("val2017", coco, "annotations/instances_val2017.json"),
        ("train", coco, "train/_annotations.coco.json"),
        ("JPEGImages", voc, "Annotations"),
        (".", voc, "."),
        ("images/val", yolo, "labels/val"),
        ("valid/images", yolo, "valid/labels"),
        ("train", rows, "train/_annotations.csv"),
    ],
)
def test_each_format_gives_the_same_boxes_whether_found_or_given(tmp_path, photos, writer, place):
    write_images(tmp_path / photos, [f"{stem}.png" for stem in OBJECTS])
    writer(tmp_path / place)
    if writer is yolo:
        write(tmp_path / "data.yaml", "path: ../elsewhere\nnames:\n  1: cat\n  0: no\n")
    if photos == "JPEGImages":
        write_images(tmp_path / "SegmentationClass", ["a.png"])
    given = [(tmp_path,), (tmp_path / photos, tmp_path / place), *[(tmp_path / "data.yaml",)] * (writer is yolo)]
    for arguments in given:
        images, _ = load_photos(*arguments)
        assert {sample.source.stem: list(sample.boxes) for sample in images.samples} == OBJECTS
        assert [(s.labels, s.label) for s in images.samples] == [({"cat", "no"}, None), ({"no"}, "no"), (set(), None)]
        assert set(images.class_names) == set(CLASSES)
        assert set(images.passed_over) <= {"SegmentationClass/a.png"}


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_splits_with_the_same_file_names_keep_their_own_boxes(tmp_path, form):
    for split, objects in (("train", {"a": OBJECTS["a"]}), ("valid", {"a": OBJECTS["b"]})):
        write_images(tmp_path / split / "images", ["a.png"])
        if form == "coco":
            coco(tmp_path / split / "_annotations.coco.json", objects)
        else:
            yolo(tmp_path / split / "labels", objects)
    write_images(tmp_path / "test/images", ["a.png"])
    images, _ = load_photos(tmp_path)
    assert [(len(sample.boxes), sample.train) for sample in images.samples] == [(2, True), (1, False)]
    assert images.passed_over == {"test/images/a.png": "it has no annotation"}


@pytest.mark.parametrize("form", ["coco", "voc"])
def test_crowds_and_difficult_objects_are_kept_apart(tmp_path, form):
    write_images(tmp_path, ["b.png"])
    coco(tmp_path / "boxes.json", iscrowd=1) if form == "coco" else voc(tmp_path, extra="<difficult>1</difficult>")
    (sample,) = load_photos(tmp_path)[0].samples
    assert (sample.boxes, list(sample.ignored_boxes), sample.labels) == ((), OBJECTS["b"], {"no"})


@pytest.mark.parametrize("drawn_on", ["stored", "upright", "upright and doubled"])
def test_a_box_covers_its_object_in_every_exif_orientation(tmp_path, drawn_on):
    def box_of(image):
        ys, xs = np.nonzero(np.asarray(image.convert("L")))
        return [int(xs.min()), int(ys.min()), int(np.ptp(xs)) + 1, int(np.ptp(ys)) + 1]

    stored, scale = Image.new("L", (40, 32)), 1 + ("doubled" in drawn_on)
    stored.paste(255, (2, 4, 12, 10))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored.save(tmp_path / f"{orientation}.png", exif=exif)
    content = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "spot"}]}
    for sample in load_photos(tmp_path)[0].samples:
        seen = stored if drawn_on == "stored" else sample.open()
        size = {"width": scale * seen.width, "height": scale * seen.height}
        content["images"].append({"id": sample.name, "file_name": sample.name, **size})
        content["annotations"].append(
            {"image_id": sample.name, "category_id": 1, "bbox": [scale * side for side in box_of(seen)]}
        )
    write(tmp_path / "boxes.json", json.dumps(content))
    samples = load_photos(tmp_path)[0].samples
    assert len(samples) == 8
    assert [list(sample.boxes[0][1:]) for sample in samples] == [box_of(sample.open()) for sample in samples]


def test_class_folders_outrank_boxes_that_were_not_asked_for(tmp_path):
    write_images(tmp_path, ["tabby/a.png", "pug/b.png"])
    coco(tmp_path / "masks.json")
    images, notes = load_photos(tmp_path)
    assert (images.class_names, list(images.passed_over)) == (("pug", "tabby"), ["masks.json"])
    assert "--labels" in notes[0]
    assert load_photos(tmp_path, tmp_path / "masks.json")[0].class_names == CLASSES


def test_a_command_that_needs_one_class_does_not_take_it_from_boxes(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    voc(tmp_path)
    assert [sample.label for sample in load_dataset_folder(tmp_path).samples] == [None, None]
    with pytest.raises(InputError, match=r"a\.png has several classes"):
        load_photos(tmp_path)[0].labels()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0 20 16 10 8", "line 1: the box is not in shares"),
        ("a.txt", "0 .5 .5 .1 .1\n2 .5 .5 .1 .1", "line 2: there is no class 2"),
        ("a.txt", "0 .5 .5 .1 .1 .9", "it has 6 numbers"),
        ("a.xml", "<annotation><object><bndbox>", r"a\.xml is not in VOC format"),
        ("a.json", '{"images": [], "categories": [], "annotations": [{"bbox": [1]}]}', "not in COCO format"),
    ],
)
def test_damaged_annotations_are_named(tmp_path, name, text, message):
    write_images(tmp_path, ["a.png"])
    write(tmp_path / "classes.txt", "cat\ndog")
    write(tmp_path / name, text)
    with pytest.raises(InputError, match=message):
        load_photos(tmp_path)


def test_captions_beside_photos_are_not_boxes(tmp_path):
    write_images(tmp_path, ["a.png"])
    write(tmp_path / "a.txt", "2 dogs on a lawn")
    images, _ = load_photos(tmp_path)
    assert (images.samples[0].labels, list(images.passed_over)) == (None, ["a.txt"])
