import os
import unicodedata

import pytest
from samples import write_images

from visaudit.data.class_lists import read_class_names
from visaudit.data.class_names import explain_matches, imagenet_aliases, output_aliases
from visaudit.data.photos import list_photos, load_class_folders, load_dataset_folder, load_photos
from visaudit.data.words.sources import read_word_list
from visaudit.errors import InputError


def labelled(*arguments):
    return {sample.name: sample.label for sample in load_photos(*arguments)[0].samples}


@pytest.mark.parametrize(
    "expected",
    [
        {"a.png": None, "b c é.JPG": None, "no extension": None, "saved.jfif": None},
        {"cat/1.png": "cat", "cat/more/2.png": "cat", "dog/1.png": "dog", "loose.png": None},
        {"Train/cat/1.png": "cat", "val/cat/1.png": "cat", "test/dog/1.png": "dog", "test/3.png": None},
        {"seg_train/cat/1.png": "cat", "seg_test/dog/1.png": "dog", "val2017/cat/1.png": "cat"},
        {"train/1.png": "train", "test tube/1.png": "test tube", "bus/1.png": "bus"},
        {"train/train/1.png": "train", "train/bus/1.png": "bus"},
        {"images/cat/1.png": "cat", "images/dog/1.png": "dog", "preview.png": None},
        {"images/1.png": None},
        {"fold_0/cat/1.png": "cat", "fold_0/dog/1.png": "dog", "fold_1/cat/1.png": "cat"},
        {"scottish fold/1.png": "scottish fold", "banana split/1.png": "banana split"},
        {"train/cat/1.png": "cat", "train/dog/1.png": "dog", "holdout/cat/1.png": "cat"},
        {"Training/cat/1.png": "cat", "Training/dog/1.png": "dog", "Testing/cat/1.png": "cat"},
        {"train/cat/1.png": "cat", "train/dog/1.png": "dog", "site B/cat/1.png": "cat", "site B/dog/1.png": "dog"},
        {"train/n1/images/1.png": "n1", "train/n2/images/1.png": "n2", "val/images/1.png": None},
        {"train/cat/1.png": "cat", "train/dog/1.png": "dog", "test/test/1.png": None},
        {"train/steam/1.png": "train", "train/diesel/1.png": "train", "bus/1.png": "bus", "bus/2.png": "bus"},
        {f"{name}/{part}/1.png": name for name in ("train", "bus") for part in ("train", "test")},
        {f"{name}/{part}/1.png": name for name in ("train", "bus", "car", "van") for part in ("day", "night")},
        {"cat/day/1.png": "cat", "cat/night/1.png": "cat", "dog/day/1.png": "dog", "dog/night/1.png": "dog"},
        {"export/images/cat/1.png": "cat", "export/images/dog/1.png": "dog"},
    ],
)
def test_layouts_give_their_classes_and_clutter_is_ignored(tmp_path, expected):
    write_images(tmp_path, [*expected, "._a.png", ".ipynb_checkpoints/a.png", "__MACOSX/cat/1.png", "cat/.hidden.png"])
    for name in (".DS_Store", "notes.txt", "Thumbs.db"):
        (tmp_path / name).write_text("not an image")
    assert labelled(tmp_path) == expected


@pytest.mark.parametrize(
    ("splits", "train"),
    [
        ([""], [None]),
        (["train/"], [None]),
        (["val/", "test/"], [None, None]),
        (["train/", "val/", "test/"], [True, False, False]),
        (["export/seg_train/", "export/Validation/"], [True, False]),
    ],
)
def test_every_commands_reader_sees_the_same_photos_classes_and_split(tmp_path, splits, train):
    expected = {
        f"{split}{label}/{number}.png": (label, part)
        for split, part in zip(splits, train, strict=True)
        for label in ("cat", "dog")
        for number in range(5)
    }
    write_images(tmp_path, expected)
    for photos in (load_photos(tmp_path)[0], load_dataset_folder(tmp_path), load_class_folders(tmp_path)):
        assert {sample.name: (sample.label, sample.train) for sample in photos.samples} == expected
    assert [sample.name for sample in list_photos(tmp_path)] == sorted(expected)


def test_a_reader_of_classes_follows_a_table_and_says_what_it_leaves_out(tmp_path, capsys):
    write_images(tmp_path, ["1.png", "2.png"])
    (tmp_path / "labels.csv").write_text("file,class\n2.png,cat")
    for samples in (load_photos(tmp_path)[0].samples, load_dataset_folder(tmp_path).samples):
        assert [sample.name for sample in samples] == ["2.png"]
    assert capsys.readouterr().err.count("left out: 1") == 1
    # `reliance run` needs no classes. Its stored logs hold a score for every photo in the folder.
    assert len(list_photos(tmp_path)) == 2


def test_a_dataset_starts_with_its_training_photos_and_trains_on_none_without_a_class(tmp_path):
    names = ["train/c2/1.png", "train/c10/1.png", "test/c1/1.png", "loose.png"]
    write_images(tmp_path, names)
    photos = load_dataset_folder(tmp_path)
    assert [sample.name for sample in photos.samples] == names
    assert (photos.class_names, photos.train_mask().tolist()) == (("c2", "c10", "c1"), [True, True, False, False])


def test_linked_folders_are_followed_once_and_odd_bytes_in_a_name_can_be_printed(tmp_path):
    write_images(tmp_path, ["elsewhere/1.png", os.fsdecode(b"mine/dog/caf\xe9.png")])
    (tmp_path / "mine/cat").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "mine/dog/loop").symlink_to(tmp_path / "mine")
    assert labelled(tmp_path / "mine") == {"cat/1.png": "cat", r"dog/caf\xe9.png": "dog"}


@pytest.mark.parametrize(
    ("photos", "stray"),
    [
        (["train/cat/1.png", "train/dog/1.png"], "my run/plot.png"),
        (["cat/1.png", "dog/1.png"], "explained/figures/1.png"),
        (["images/cat/1.png", "images/dog/1.png"], "masks/cat/1.png"),
    ],
)
def test_every_file_is_a_photo_or_is_passed_over(tmp_path, photos, stray):
    write_images(tmp_path, [*photos, stray, ".hidden.png", "._litter.png"])
    for name in ("notes.docx", "old labels.xlsx", ".DS_Store", "Thumbs.db"):
        (tmp_path / name).write_text("not an image")
    (tmp_path / photos[1]).parent.with_name("best").symlink_to("dog")
    images, notes = load_photos(tmp_path)
    link = photos[1].replace("dog/1.png", "best")
    assert set(images.passed_over) == {stray, link, ".hidden.png", "notes.docx", "old labels.xlsx"}
    assert "were left out: 1" in notes[0]
    for read in (images, load_dataset_folder(tmp_path), load_class_folders(tmp_path)):
        assert [(sample.name, sample.label) for sample in read.samples] == [(photos[0], "cat"), (photos[1], "dog")]


def test_tiny_imagenets_validation_photos_get_their_classes_from_its_list(tmp_path):
    write_images(tmp_path, ["train/n1/images/a.png", "train/n2/images/b.png", "val/images/c.png"])
    (tmp_path / "val/val_annotations.txt").write_text("c.png\tn2\t0\t0\t9\t9\n")
    assert [(s.label, s.train) for s in load_photos(tmp_path)[0].samples] == [("n1", True), ("n2", True), ("n2", False)]


def test_a_photo_in_two_classes_is_listed(tmp_path, capsys):
    write_images(tmp_path, ["cat/1.png", "dog/1.png"])
    (tmp_path / "dog/2.png").write_bytes((tmp_path / "cat/1.png").read_bytes())
    load_dataset_folder(tmp_path)
    assert "two classes: cat/1.png (cat) = dog/2.png (dog). " in capsys.readouterr().err


def test_a_table_of_labels_is_found_or_named_and_says_what_it_leaves_out(tmp_path):
    write_images(tmp_path, ["x/1.png", "x/2.png", "3.png"])
    (tmp_path / "labels.csv").write_text(
        "My labels\n;File Name ; LABEL\n0;x\\2.png;cat\n\n1;3.png;\n", encoding="utf-16"
    )
    expected = {"x/2.png": "cat", "3.png": None}
    assert labelled(tmp_path) == labelled(tmp_path / "labels.csv") == expected
    assert "are not in labels.csv, and were left out: 1" in load_photos(tmp_path)[1][0]
    (tmp_path / "other.csv").write_text("path,image,class\n3.png,3.png,cat")
    with pytest.raises(InputError, match="the columns 'path' and 'image'"):
        load_photos(tmp_path, tmp_path / "other.csv")


def test_too_many_photos_are_refused(tmp_path):
    write_images(tmp_path, ["1.png", "2.png", "3.png"])
    with pytest.raises(InputError, match="over 2 images"):
        load_photos(tmp_path, limit=2)


def test_labels_match_by_name_or_wordnet_id_and_never_by_position():
    names = ["n01440764", "n03028079-church", "007.Chain_Saw", "GOLF-BALL", "crane", "0", "my stuff"]
    assert list(explain_matches(names, imagenet_aliases()).values()) == [
        *[(0, "WordNet id"), (497, "WordNet id"), (491, "name"), (574, "name")],
        *[(None, "ambiguous"), (None, "none"), (None, "none")],
    ]
    aliases = output_aliases(["zebra", "café", "C++", "C#", "n01440764"], 5)
    names = [unicodedata.normalize("NFD", "Café"), "zebra", "C#", "tench"]
    assert [match.output for match in explain_matches(names, aliases).values()] == [1, 0, 3, 4]
    for names, expected in ((["1", "a"], [1, None]), (["1", "2"], [None, None])):
        assert [match.output for match in explain_matches(names, output_aliases([], 2)).values()] == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("names.txt", "\ufeffdog\r\n\r\n cat \r\n"),
        ("names.txt", "1 cat\n0 dog"),
        ("names.csv", 'index,name\n1,"dog"\n2,cat'),
        ("names.csv", "cat;1\ndog;0"),
        ("names.txt", "{0: 'dog',\n 1: 'cat'}"),
        ("names.txt", "dog, cat"),
        ("names.txt", "# mine\ndog\ncat"),
        ("names.txt", "/c/cat 1\n/d/dog 0"),
        ("names.txt", "names = ['dog', 'cat']"),
        ("names.csv", '"index","name"\n"1","cat"\n"0","dog"'),
        ("names.csv", '"","x"\n"1","dog"\n"2","cat"'),
        ("names.csv", "My classes\nLabel;Class name;Photos\n1;cat;40\n0;dog;12"),
        ("names.yaml", "nc: 2\nnames:\n  1: cat\n  0: dog"),
        ("names.json", '{"id2label": {"1": "cat", "0": "dog"}, "size": 3}'),
        ("names.json", '{"categories": [{"id": 2, "name": "cat"}, {"id": 1, "name": "dog"}]}'),
        ("names.json", '["dog", "cat"]'),
        ("names.json", '{"cat": 1, "dog": 0}'),
        ("names.json", '{"1": "cat", "0": "dog"}'),
    ],
)
def test_class_names_as_people_save_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_class_names(tmp_path / name) == ("dog", "cat")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0 crane\n1 crane\n2 dog", ("crane", "crane", "dog")),
        ("0 stars\n1 star\n2 stars", ("0 stars", "1 star", "2 stars")),
        ("grade 0\ngrade 1", ("grade 0", "grade 1")),
        ("tench, Tinca tinca\ngoldfish, Carassius", ("tench, Tinca tinca", "goldfish, Carassius")),
        ("!\n#\n$", ("!", "#", "$")),
    ],
)
def test_class_names_are_kept_as_they_are(tmp_path, text, names):
    (tmp_path / "names.txt").write_text(text)
    assert read_class_names(tmp_path / "names.txt") == names


@pytest.mark.parametrize(
    ("data", "message"),
    [("лиля ёж".encode("cp1251"), "Save it in UTF-8"), (b"id,name\n0,a\n0,b", "repeats or skips")],
)
def test_a_class_list_that_would_be_misread_is_refused(tmp_path, data, message):
    (tmp_path / "names.csv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_class_names(tmp_path / "names.csv")


def test_numbers_in_names_are_never_blurred_and_ids_in_a_list_count():
    aliases = output_aliases(["4_door", "1", "10", "n01440764 tench, Tinca tinca", "003.Blue_Jay"], 5)
    names = ["2_door", "-1", "1.0", "n01440764", "blue jay"]
    assert [match.output for match in explain_matches(names, aliases).values()] == [None, None, None, 3, 4]


def test_an_unclosed_quote_is_refused(tmp_path):
    write_images(tmp_path, ["1.png", "2.png"])
    (tmp_path / "Labels.CSV").write_text('file,class\n1.png,"cat\n2.png,dog\n')
    with pytest.raises(InputError, match="Close its quote"):
        load_photos(tmp_path)
    with pytest.raises(InputError, match="close any quote"):
        read_word_list(tmp_path / "Labels.CSV")


@pytest.mark.parametrize(
    "text",
    [
        "snow\nwords\ncar",
        "- snow\n- words\n2. car",
        '[\n"snow",\n"words",\n"car"\n]',
        "['snow', 'words', 'car']",
        "phrase,count,notes\nsnow,3,check later\nwords,2,\ncar,1,new",
        "thing;count\nsnow;3\nwords;2\ncar;1",
        "attribute,notes\nsnow,a\nwords,b\ncar,c",
    ],
)
def test_word_lists_keep_their_words_and_nothing_else(tmp_path, text):
    (tmp_path / "words.txt").write_text(text)
    assert read_word_list(tmp_path / "words.txt") == ["snow", "words", "car"]
