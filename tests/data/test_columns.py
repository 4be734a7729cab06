import numpy as np
import pytest

from visaudit.data.columns import column_attributes
from visaudit.data.imageset import Sample
from visaudit.data.labelled import load_scored_images
from visaudit.data.photos import load_photos
from visaudit.errors import InputError

NAN = float("nan")


def read(cells):
    found = column_attributes([Sample("", b"", columns=(("site", cell),)) for cell in cells])
    return {attribute.value: attribute.values.tolist() for attribute in found}


def table(folder, header, rows, name="labels.csv"):
    for number in range(len(rows)):
        (folder / f"{number}.png").touch()
    (folder / name).write_text("\n".join([header, *(f"{number}.png,{row}" for number, row in enumerate(rows))]))
    return folder / name


def test_each_common_value_is_an_indicator_however_it_was_typed():
    found = read(["St Mary", "st  mary", "ST MARY", "St Mary", *["None"] * 4, "rare", "", "NA"])
    expected = {"St Mary": [1] * 4 + [0] * 5 + [NAN] * 2, "None": [0] * 4 + [1] * 4 + [0, NAN, NAN]}
    np.testing.assert_equal(found, expected)


def test_a_few_whole_numbers_are_categories():
    assert read(["1", "1.0", "1", "1", "2,0", "2", "2", "2"]) == {"1": [1] * 4 + [0] * 4, "2,0": [0] * 4 + [1] * 4}


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,5", "1,25", "", "−3", "\uff14"], [0.5, 1.25, NAN, -3, 4]),
        ([*map(str, range(20, 40)), ">89"], [*range(20, 40), NAN]),
        (["0.5", "1.5"] * 4, [0.5, 1.5] * 4),
    ],
)
def test_amounts_are_read_as_numbers(cells, numbers):
    np.testing.assert_equal(read(cells), {None: numbers})


@pytest.mark.parametrize(
    "cells", [["a"] * 8 + [""], ["0.5"] * 8, [""] * 8, list("abcdefgh"), ["1,200", "2,500", "950", "3,100"], []]
)
def test_constant_unique_and_ambiguous_columns_give_nothing(cells):
    assert read(cells) == {}


def test_a_table_gives_groups_and_its_other_columns(tmp_path):
    rows = ["cat,7,a,0", "cat,7.0,a,1", "dog,Ann Lee,b,2", "dog,ann  lee,b,3", "dog,,b,4", "dog,NA,,5", "dog,07,b,6"]
    table(tmp_path, "Filename,Label,Patient ID,Site,Unnamed: 0", rows)
    photos, notes = load_photos(tmp_path, groups="PATIENT_id")
    assert [sample.group for sample in photos.samples] == ["7", "7", "Ann Lee", "Ann Lee", None, None, "07"]
    assert photos.samples[0].columns == (("site", "a"),)
    assert notes == ["Some photos have no 'PATIENT_id' in labels.csv, and each counts as its own group: 2."]
    ungrouped = load_photos(tmp_path)[0].samples[0]
    assert (ungrouped.group, ungrouped.columns) == (None, (("patient id", "7"), ("site", "a")))


def test_numbers_with_unclear_commas_are_named(tmp_path):
    table(tmp_path, "file,class,dose,note", [f'cat,"{number},250","a, b"' for number in range(1, 5)])
    (note,) = load_photos(tmp_path)[1]
    assert note.startswith("The column 'dose' of labels.csv was not read as numbers")


def test_a_table_of_scores_does_too(tmp_path):
    scores = table(tmp_path, "file,score,video,camera", ["0.1,v1,x", "0.2,V1,y"], "scores.csv")
    photos, _ = load_scored_images(scores, tmp_path, "video")
    assert [(s.group, s.columns) for s in photos.samples] == [("v1", (("camera", "x"),)), ("v1", (("camera", "y"),))]


def test_groups_that_cannot_be_read_are_refused_with_the_fix(tmp_path):
    with pytest.raises(InputError, match=r"has no labels\.csv\. Give --labels"):
        load_photos(tmp_path, groups="patient")
    table(tmp_path, "file,class,patient,visit", ["cat,1,", "dog,2,NA"])
    for column, message in (("Pateint", "Did you mean 'patient'"), ("visit", "is empty"), ("class", "the classes")):
        with pytest.raises(InputError, match=message):
            load_photos(tmp_path, groups=column)
