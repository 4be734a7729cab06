import json

import pandas as pd
import pytest
from samples import write_images

from visaudit.data.labelled import load_labelled_folder
from visaudit.data.photos import load_dataset_folder, load_photos
from visaudit.data.settings import PhotoOptions
from visaudit.data.tables import read_rows_for
from visaudit.errors import InputError

ONE_EACH = {"pics/001.png": "Cat", "pics/002.png": "golf ball", "pics/003.png": "Cat"}
SEVERAL = [{"cat", "dog"}, {"cat"}, {"dog"}, {"dog", "fox"}, {"fox"}]


@pytest.fixture
def folder(tmp_path):
    write_images(tmp_path / "photos", ONE_EACH)
    return tmp_path / "photos"


def read(folder, text, name="table.csv", **options):
    (folder.parent / name).write_text(text)
    return load_photos(folder, folder.parent / name, options=PhotoOptions(**options))


def classes(loaded):
    assert all(sample.labels is None for sample in loaded[0].samples)
    return {sample.name: sample.label for sample in loaded[0].samples}


@pytest.mark.parametrize(
    "text",
    [
        "image,label\n001,Cat\n002,golf ball\n003,Cat",
        "id,breed\n1,Cat\n2,golf ball\n3,Cat",
        ",id_code,site,diagnosis\n3,001.png,a,Cat\n1,002.png,b,golf ball\n2,003.png,a,Cat",
        "My photos\nPicture;Kind\n001.PNG;Cat\n002.PNG;golf ball\n003.PNG;Cat",
        "001.png,Cat\n002.png,golf ball\n003.png,Cat",
        "Cat\t001.png\ngolf ball\t002.png\nCat\t003.png",
        '001.png Cat\n002.png  "golf ball"\n003.png Cat',
        "path,class\n/kaggle/input/pics/001.png,Cat\nD:\\x\\pics\\002.png,golf ball\n./003.png,Cat",
        "filename, Cat, golf ball, Unlabeled\n001.png, 1, 0, 0\n002.png, 0, 1, 0\n003.png, 1, 0, 0",
        "file,labels\n001,['Cat']\n002,['golf ball']\n003,['Cat']",
    ],
)
def test_tables_as_people_write_them(folder, text):
    assert classes(read(folder, text)) == ONE_EACH


def test_numbers_and_spaces_in_names_do_not_confuse_the_columns(tmp_path):
    write_images(tmp_path / "photos", ["1.png", "2.png", "a b.png"])
    assert classes(read(tmp_path / "photos", "image_id,label\n1,2\n2,1")) == {"1.png": "2", "2.png": "1"}
    assert classes(read(tmp_path / "photos", "a b.png 0\n1.png 7")) == {"a b.png": "0", "1.png": "7"}


def test_a_table_of_patients_leaves_the_classes_to_the_folders(tmp_path):
    write_images(tmp_path, ["cat/1.png", "dog/1.png"])
    (tmp_path / "labels.csv").write_text("file,owner\ncat/1.png,ann\ndog/1.png,bo")
    samples = load_photos(tmp_path, groups="owner")[0].samples
    assert [(sample.label, sample.group) for sample in samples] == [("cat", "ann"), ("dog", "bo")]


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl", "metadata.parquet", "labels.xlsx"])
def test_a_table_in_the_folder_is_found_in_any_format(folder, name):
    frame, path = pd.DataFrame({"file_name": list(ONE_EACH), "label": list(ONE_EACH.values())}), folder / name
    writers = {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}
    writers.get(path.suffix, lambda path: frame.to_json(path, orient="records", lines=True))(path)
    loaded = load_photos(folder)
    assert (classes(loaded), loaded[0].passed_over) == (ONE_EACH, {})
    path.write_bytes(b"\x00damaged")
    with pytest.raises(InputError, match=name):
        load_photos(folder)


def test_each_split_may_have_its_own_table(tmp_path):
    for split, label in (("train", "cat"), ("test", "dog")):
        write_images(tmp_path / split, ["1.png"])
        (tmp_path / split / "metadata.jsonl").write_text(json.dumps({"file_name": "1.png", "label": label}))
    found = {(sample.name, sample.label, sample.train) for sample in load_photos(tmp_path)[0].samples}
    assert found == {("train/1.png", "cat", True), ("test/1.png", "dog", False)}


@pytest.mark.parametrize("column", [("text", "a cat"), ("about", "a cat asleep on a mat"), ("objects", "{'bbox': []}")])
def test_metadata_without_labels_is_mentioned_and_leaves_the_photos_as_they_are(folder, column):
    (folder / "metadata.csv").write_text("file_name,{}\npics/001.png,{}".format(*column))
    images, notes = load_photos(folder)
    assert (len(images), list(images.passed_over)) == (3, ["metadata.csv"])
    assert "metadata.csv was not used" in notes[0]


def test_options_name_the_columns_that_are_not_obvious(folder):
    text = "before,after,file,kind,class\n001,003,x,Cat,1\n002,002,y,golf ball,2\n003,001,z,Cat,3"
    with pytest.raises(InputError, match="--file-column"):
        read(folder, text)
    assert classes(read(folder, text, file_column="Before", label_column=("KIND",))) == ONE_EACH
    with pytest.raises(InputError, match=r"--label-column.*Did you mean 'kind'"):
        read(folder, text, file_column="before", label_column=("kinds",))
    with pytest.raises(InputError, match=r"--file-column.*Did you mean 'before'"):
        read(folder, text, file_column="befor")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,kind,town\n001,cat,a", "kind, town.*--label-column"),
        ("file,kind,night,blurred\n001,cat,0,1", "--label-column"),
        ("file,weight\n001,0.5\n002,0.7", "--label-column"),
        ("file,class\n001,cat\n002,dog\n001,dog", "line 4: '001' is also on line 2"),
        ("file,class\n001,cat\n001,cat\n002,dog\n002,cat", "line 3: '001' is also on line 2"),
        ("009.png cat\n001.png dog", "line 1: there is no file '009.png'"),
        ("file,class\nother/001.png,cat", "there is no file"),
    ],
)
def test_doubtful_tables_are_refused(folder, text, message):
    with pytest.raises(InputError, match=message):
        read(folder, text)


def test_a_name_that_fits_two_photos_is_refused(folder):
    write_images(folder, ["more/001.jpg"])
    with pytest.raises(InputError, match=r"could be more/001\.jpg or pics/001\.png"):
        read(folder, "file,class\n001,cat")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("class", lambda labels: ["|".join(labels)]),
        ("label", lambda labels: ['"' + "; ".join(labels) + '"']),
        ("label", lambda labels: ['"' + ", ".join(labels) + '"']),
        ("tags", lambda labels: [" ".join(labels)]),
        ("labels", lambda labels: [f'"{labels}"']),
        ("labels", lambda labels: [str(labels).replace(",", "")]),
        ("cat,dog,fox", lambda labels: [",".join(str(int(name in labels)) for name in ("cat", "dog", "fox"))]),
        ("class", lambda labels: labels),
    ],
)
def test_several_labels_for_a_photo(tmp_path, header, cells):
    write_images(tmp_path, [f"{row}.png" for row in range(6)])
    expected = [*SEVERAL, set()]
    lines = [f"{row}.png,{cell}" for row, labels in enumerate(expected) for cell in cells(sorted(labels)) or [""]]
    (tmp_path / "labels.csv").write_text("\n".join([f"file,{header}", *lines]))
    images, _ = load_photos(tmp_path)
    assert [sample.labels for sample in images.samples] == expected
    assert [sample.label for sample in images.samples] == [None, "cat", "dog", None, "fox", None]
    assert images.class_names == ("cat", "dog", "fox")
    with pytest.raises(InputError, match=r"0\.png has several labels \(cat, dog\)"):
        load_dataset_folder(tmp_path)


@pytest.mark.parametrize(
    "names",
    [("black bear", "brown bear", "bear"), ("dog", "hot dog", "cat"), ("tench, Tinca tinca", "goldfish", "hen, fowl")],
)
def test_names_of_several_words_are_not_lists(folder, names):
    text = "\n".join(["file,labels", *(f'{file},"{name}"' for file, name in zip(ONE_EACH, names, strict=True))])
    assert tuple(classes(read(folder, text)).values()) == names


def test_a_class_is_one_class_in_any_case_unless_it_is_a_letter(folder):
    loaded = read(folder, "file,class\n001,apple\n002,APPLE\n003,apple")
    assert loaded[0].class_names == ("apple",) and "'APPLE' as 'apple'" in loaded[1][0]
    assert load_labelled_folder(folder, folder.parent / "table.csv").class_names == ("apple",)
    assert read(folder, "file,class\n001,a\n002,A\n003,a")[0].class_names == ("A", "a")


def test_a_table_from_elsewhere_is_matched_to_photos_as_labels_are(folder):
    samples, path = load_photos(folder)[0].samples, folder.parent / "predictions.csv"
    path.write_text("id,cat,dog\n003,0.1,0.9\n777,0.5,0.5\n001,0.8,0.2")
    table, rows = read_rows_for(path, samples)
    assert (rows, table.numbers("cat").tolist()) == ([2, None, 0], [0.1, 0.5, 0.8])
    path.write_text("id,cat\n003,0.1\n003,0.5")
    with pytest.raises(InputError, match="also on line 2"):
        read_rows_for(path, samples)
