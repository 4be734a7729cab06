import json
import re

import pytest
from samples import noise_image, write_images

from visaudit.data.attributes import define_attributes, vote_by_class
from visaudit.data.datasets.coco import load_coco
from visaudit.data.datasets.cub import load_cub
from visaudit.data.imageset import Box, ImageSet, Sample, choose_subset
from visaudit.data.labelled import load_labelled_folder
from visaudit.data.photos import load_class_folders, load_photos
from visaudit.data.prepared import read_image_set, write_image_set
from visaudit.data.words import builtin_words
from visaudit.errors import InputError
from visaudit.studies.concepts.inputs import read_class_groups


def names(images):
    return [sample.name for sample in images.samples]


def test_class_folders_load_in_natural_order_without_hidden_files(tmp_path):
    write_images(tmp_path, ["b/x_10.JPG", "b/x_2.png", "a/y.png", "a/._y.png", ".hidden/z.png", "a/.cache/y.png"])
    images = load_class_folders(tmp_path, {"a": "apple"})
    assert names(images) == ["a/y.png", "b/x_2.png", "b/x_10.JPG"]
    assert (images.class_names, images.labels().tolist()) == (("apple", "b"), [0, 1, 1])


def test_a_datasets_own_split_is_kept(tmp_path):
    write_images(tmp_path, ["train/a/1.png", "train/b/1.png", "val/b/1.png"])
    images = choose_subset(load_class_folders(tmp_path))
    assert (images.train_mask().tolist(), images.labels().tolist()) == ([True, True, False], [0, 1, 1])


def test_a_subset_does_not_depend_on_how_much_more_the_copy_holds(tmp_path):
    def subset(count):
        write_images(tmp_path / str(count), [f"{label}/{n}.png" for label in "abc" for n in range(1, count)])
        return choose_subset(load_class_folders(tmp_path / str(count)), classes=1, train_per_class=5, test_per_class=2)

    assert names(subset(12)) == names(subset(30)) == [f"a/{n}.png" for n in (1, 2, 3, 4, 5, 6, 10)]
    assert names(subset(12).where(~subset(12).train_mask())) == ["a/5.png", "a/10.png"]


@pytest.fixture
def cub(tmp_path):
    folder = tmp_path / "CUB_200_2011"
    write_images(folder / "images", ["001.Blue_Jay/a.jpg", "002.Crow/b.jpg"])
    (folder / "attributes").mkdir()
    for name, text in {
        "images.txt": "1 001.Blue_Jay/a.jpg\n2 002.Crow/b.jpg\n",
        "classes.txt": "1 001.Blue_Jay\n2 002.Crow\n",
        "image_class_labels.txt": "2 2\n1 1\n",
        "train_test_split.txt": "1 1\n2 0\n",
        "bounding_boxes.txt": "1 5.0 2.0 10.0 20.0\n2 30.0 -4.0 99.0 14.0\n",
        "attributes/image_attribute_labels.txt": "1 1 1 4 2.5\n1 2 1 3 0 1.5\n2 1 0 3 1\n2 2 1 3 1\n",
        "../attributes.txt": "1 has_wing_color::blue\n2 has_wing_color::black\n",
    }.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("place", ["..", ".", "attributes"])
def test_cub_loads_with_its_quirks(cub, place):
    (cub.parent / "attributes.txt").rename(cub / place / "attributes.txt")
    for root in (cub, cub.parent):
        images = load_cub(root)
        assert (images.class_names, images.labels().tolist()) == (("Blue Jay", "Crow"), [0, 1])
        assert images.attribute_matrix().tolist() == [[True, True], [False, True]]
        assert [sample.open().size for sample in images.samples] == [(10, 20), (10, 10)]
        assert (images.train_mask().tolist(), images.note) == ([True, False], "")


@pytest.mark.parametrize(
    ("text", "message"),
    [("1 1 2 3 4\n2 1 two 3 4\n", "line 2 of .*bounding_boxes"), ("1 1 2 3 4\n", "image 2 .* no box")],
)
def test_a_damaged_cub_file_is_named(cub, text, message):
    (cub / "bounding_boxes.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        load_cub(cub)


def test_cub_without_its_attributes_serves_only_as_photos(cub):
    (cub.parent / "attributes.txt").unlink()
    assert [sample.label for sample in load_photos(cub.parent)[0].samples] == ["Blue Jay", "Crow"]
    with pytest.raises(InputError, match=r"attributes\.txt is missing"):
        load_cub(cub)


def test_cub_takes_greyscale_photos_and_notes_what_was_out_of_view(cub):
    noise_image(0).convert("L").save(cub / "images/002.Crow/b.jpg")
    (cub / "attributes/image_attribute_labels.txt").write_text("1 1 0 1 2\n1 2 0 4 2\n2 1 1 1 2\n2 2 0 2 2\n")
    first, second = load_cub(cub).samples
    assert (first.unseen, second.unseen, second.open().mode) == ({"has_wing_color::blue"}, set(), "RGB")


def test_a_class_has_what_most_of_its_training_images_show():
    def sample(label, present="", unseen="", train=True):
        return Sample("", b"", label, train, frozenset(present), unseen=frozenset(unseen))

    # t is tied, h is mostly hidden, m is in a minority, and x is only in a test image.
    birds = (
        sample("a", "thm"),
        sample("a", "t", "h"),
        sample("a", "", "h"),
        sample("a"),
        sample("a", "xm", train=False),
    )
    voted = vote_by_class(ImageSet((*birds, sample("b", "t")), ("a", "b"), tuple("thmx")))
    assert voted.attribute_names == ("t", "h")
    assert voted.attribute_matrix().tolist() == [[True, True]] * 5 + [[True, False]]

    species = tuple(sample(str(n), "9" * (n < 9) + "X" * (n < 10)) for n in range(200))
    assert vote_by_class(ImageSet(species, tuple(s.label for s in species), ("9", "X"))).attribute_names == ("X",)


def test_concept_columns_may_be_written_as_spreadsheets_and_pandas_write_them(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    table = tmp_path / "mine.csv"
    table.write_text("Unnamed: 0;File;Class;Red;Round;Big\n0;a.png;7;TRUE;1,0;no\n1;b.png;-2;False;0.00;Yes\n")
    assert load_labelled_folder(tmp_path, table).attribute_matrix().tolist() == [[1, 1, 0], [0, 0, 1]]
    table.write_text("file,class,red\na.png,7,1.000e+00\nb.png,7,0E+00\n")
    assert load_labelled_folder(tmp_path, table).attribute_matrix().tolist() == [[1], [0]]
    for cell in ("0.5", "", "10", "nan", "1e+01"):
        table.write_text(f"file,class,red\na.png,7,1\nb.png,7,{cell}\n")
        with pytest.raises(InputError, match=re.escape(f"line 3: 'red' is {cell or 'empty'}")):
            load_labelled_folder(tmp_path, table)


def test_a_group_is_one_group_however_it_is_typed(tmp_path):
    (table := tmp_path / "groups.csv").write_text("class,group\nbar,Café\npub,CAFE\u0301.\ndam,outdoor\n")
    assert read_class_groups(table) == {"Café": ["bar", "pub"], "outdoor": ["dam"]}


@pytest.fixture
def coco(tmp_path):
    write_images(tmp_path, ["a.jpg", "b.jpg"])
    listed = [{"id": 7, "file_name": "b.jpg"}, {"id": 3, "file_name": "a.jpg"}]
    captions = [(3, "Snow."), (3, "a dog in snow "), (7, "snow"), (7, "a lawn")]
    boxes = [{"image_id": 7, "category_id": 18, "bbox": [1, 2, 3, 4]}]
    for name, content in {
        "captions": {"images": listed, "annotations": [{"image_id": id_, "caption": text} for id_, text in captions]},
        "boxes": {"images": listed, "annotations": boxes, "categories": [{"id": 18, "name": "dog"}]},
        "attributes": {"snow": {"caption_pattern": r"\bsnow", "accepted_words": ["snow", "ice"]}},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    images = load_coco(tmp_path, [tmp_path / "captions.json", tmp_path / "boxes.json"])
    return define_attributes(images, tmp_path / "attributes.json")


def test_coco_merges_boxes_and_captions_and_two_captions_make_an_attribute(coco):
    first, second = coco.samples
    assert (first.name, first.captions, first.attributes) == ("a.jpg", ("Snow.", "a dog in snow"), {"snow"})
    assert (second.boxes, second.attributes) == ((Box("dog", 1, 2, 3, 4),), {"dog"})


@pytest.mark.parametrize("text", ["[]", "{", '{"images": [], "annotations": [{"image_id": 1}]}'])
def test_other_json_is_not_taken_for_coco(tmp_path, text):
    (tmp_path / "file.json").write_text(text)
    with pytest.raises(InputError, match=r"file\.json is not"):
        load_coco(tmp_path, [tmp_path / "file.json"])


@pytest.mark.parametrize(
    "definition",
    [{"accepted_words": [" "], "caption_pattern": "a"}, {"accepted_words": ["a"], "caption_pattern": "a|"}],
)
def test_an_attribute_that_everything_would_match_is_refused(coco, tmp_path, definition):
    (tmp_path / "attributes.json").write_text(json.dumps({"snow": definition}))
    with pytest.raises(InputError, match=r"attributes\.json: .*snow"):
        define_attributes(coco, tmp_path / "attributes.json")


def test_a_labelled_folder(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    (tmp_path / "labels.csv").write_text("file,class,split,red\na.png,van,Train,1\nb.png,car,val,0\n")
    images = load_labelled_folder(tmp_path)
    assert [(s.label, s.train, s.attributes) for s in images.samples] == [("van", True, {"red"}), ("car", False, set())]


def test_a_prepared_set_holds_everything(cub, coco, tmp_path):
    for images in (load_cub(cub), coco):
        write_image_set(tmp_path / "set.parquet", images)
        stored = read_image_set(tmp_path / "set.parquet")
        assert (stored.fingerprint(), stored.attribute_words) == (images.fingerprint(), images.attribute_words)
        assert [(s.name, s.boxes, s.captions, s.open()) for s in stored.samples] == [
            (s.name, s.boxes, s.captions, s.open()) for s in images.samples
        ]


def test_the_word_list_is_long_and_has_no_repeats():
    words = builtin_words()
    assert len({word.text for word in words}) == len(words) >= 1000
    assert all(word.text in word.phrase("{dog}") and "{dog}" in word.phrase("{dog}") for word in words)


@pytest.mark.slow
def test_real_datasets_load_with_their_documented_counts(outside):
    cub = load_cub(outside("data/cub"))
    assert (cub.train_mask().sum(), len(cub), len(cub.attribute_names)) == (1500, 2889, 312)
    assert "reduced labels" in cub.note
    assert len(load_class_folders(outside("data/eurosat"))) == 3000
    assert load_class_folders(outside("data/imagenette")).train_mask().sum() == 1300

    def counts(images):
        return dict(zip(images.attribute_names, images.attribute_matrix().sum(axis=0), strict=True))

    coco, dogs = outside("data/coco"), outside("data/dogs")
    assert counts(load_coco(coco / "val2017", sorted((coco / "annotations").glob("*.json"))))["bus"] == 104
    found = counts(define_attributes(load_coco(dogs / "images", [dogs / "captions.json"]), dogs / "attributes.json"))
    assert (found["grass"], found["snow"], found["white"]) == (249, 96, 96)
