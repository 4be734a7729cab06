"""Which outputs a label means: by a map, through WordNet or by number, and what is said when they do not line up."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import visaudit
from visaudit.cli.main import main
from visaudit.data.label_map import read_label_map
from visaudit.data.wordnet import senses


def prepare(image):
    return torch.tensor(np.array(image.convert("L"))[::4, 0] / 255.0).float()[None, None]


def model(width, first, second):
    """Return a model whose outputs in `first` answer to zebras, and those in `second` to apples."""
    layer = torch.nn.Linear(6, width, bias=False)
    layer.weight.data.zero_()
    layer.weight.data[first, 0], layer.weight.data[second, 1] = 9.0, 9.0
    return torch.nn.Sequential(torch.nn.Flatten(), layer), prepare


def draw(draw_photos, zebra, apple):
    draw_photos(count=10, name=lambda label, number: f"{zebra if label == 'zebra' else apple}/{number}.png")


def audit(given, **options):
    return visaudit.audit(given, "photos", swaps=False, **options)


def matches(result):
    return {match["label"]: (match["outputs"], match["matched_by"]) for match in result.data["class_match"]}


def test_wordnet_gives_a_broad_label_the_sum_of_its_classes(draw_photos):
    draw(draw_photos, "Dogs", "beagle")
    network, _ = given = model(1000, [151, 200, 268], [162])
    result, dogs = audit(given), [output for output in range(151, 269) if output != 162]
    assert matches(result) == {"Dogs": (dogs, "WordNet"), "beagle": ([162], "name")}
    for photo in result.tables["photos"].itertuples():
        own = network(prepare(Image.open(f"photos/{photo.file}"))[None]).softmax(1)[0].detach()
        assert photo.predicted == photo.label
        assert photo.probability == pytest.approx(own[dogs if photo.label == "Dogs" else [162]].sum().item(), abs=1e-5)


def test_a_rarer_sense_is_taken_only_if_the_photos_bear_it_out(draw_photos):
    draw(draw_photos, "cat", "good")
    assert senses("cat") == [list(range(281, 288)), list(range(288, 294))] and senses("good")[0] == []
    found = matches(audit(model(1000, [291], [0])))
    assert found == {"cat": (senses("cat")[1], "WordNet"), "good": ([0], "predictions")}


def test_a_label_map_names_the_outputs_and_its_faults_are_refused(draw_photos):
    draw(draw_photos, "striped", "round")
    given, names = model(5, [0, 1], [4]), list("abcde")
    result = audit(given, classes=names, label_map={"Striped": range(3), "round": "e", "other": 3})
    assert matches(result) == {"round": ([4], "label map"), "striped": ([0, 1, 2], "label map")}
    assert result.data["accuracy"]["value"] == 1
    for label_map, message in [
        ({"striped": "0-2", "round": "2-4"}, "output 2 to both"),
        ({"striped": "0-5"}, "for 'striped'.*0 to 4"),
        ({"stripes": 0}, "Did you mean 'striped'"),
    ]:
        with pytest.raises(visaudit.InputError, match=message):
            audit(given, classes=names, label_map=label_map)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.csv", "dog,151-268\ncat,tabby,tiger cat\n"),
        ("map.csv", "\ufefflabel;outputs\r\ndog;151 – 268\r\ncat;tabby\r\ncat;tiger cat\r\n"),
        ("map.csv", ',label,outputs\n0,dog,151-268\n1,cat,"tabby, tiger cat"\n'),
        ("map.txt", "# Pets\ndog: 151-268\ncat: tabby, tiger cat\n"),
        ("map.tsv", "dog\t151-268\ncat\ttabby|tiger cat\n"),
        ("map.json", '{"dog": "151-268", "cat": ["tabby", "tiger cat"]}'),
        ("map.yaml", "dog: 151-268\ncat: [tabby, tiger cat]\n"),
    ],
)
def test_a_label_map_is_read_as_people_write_it(name, text):
    Path(name).write_text(text)
    assert read_label_map(Path(name)) == {"dog": ["151-268"], "cat": ["tabby", "tiger cat"]}


@pytest.mark.parametrize(
    ("outputs", "how"),
    [((2, 10), "number"), ((4, 2), "number in text order"), ((1, 9), "number from 1")],
)
def test_the_answers_decide_what_numbers_mean(draw_photos, outputs, how):
    draw(draw_photos, "2", "10")
    result = audit(model(12, [outputs[0]], [outputs[1]]))
    assert matches(result) == {"2": ([outputs[0]], how), "10": ([outputs[1]], how)}
    assert result.tables["photos"]["correct"].all()


def test_numbers_are_indices_of_named_classes_only_if_most_labels_bear_that_out(draw_photos):
    draw(draw_photos, "0", "497")
    given = model(1000, [0], [497, 442, 663])  # 442 is where 497 falls in text order.
    given[0][1].weight.data[663, 1] = 10  # The church always comes second.
    assert matches(audit(given)) == {"0": ([0], "number"), "497": ([497], "number")}
    Path("photos/497").rename("photos/1")
    assert matches(audit(given)) == {"0": ([0], "number"), "1": ([663], "predictions")}


def test_numbers_that_the_answers_do_not_settle_are_asked_about(draw_photos):
    draw(draw_photos, "2", "10")
    with pytest.raises(visaudit.InputError, match="'10' could mean output 1 or 2 or 9 or 10"):
        audit(model(12, [7], [8]))


def test_a_wrong_order_is_said_before_the_long_passes_with_the_matching_that_fits(draw_photos, capsys):
    draw_photos(count=10)
    command = "audit --model mine.py:honest --images photos --out out --classes classes.txt --no-swaps".split()
    main(command)
    assert "line up" not in capsys.readouterr().err
    Path("classes.txt").write_text("apple\nzebra\n")
    main(command)
    first = capsys.readouterr().err.splitlines()[0]
    assert "'apple' → output 1 (zebra), 'zebra' → output 0 (apple)" in first

    Path("map.csv").write_text("apple,1\nzebra,0\n")
    main([*command, "--label-map", "map.csv"])
    assert not json.loads(Path("out/report.json").read_text())["warnings"]
    assert pd.read_csv("out/photos.csv")["correct"].all()


def test_two_classes_with_one_name_stay_apart(draw_photos):
    draw(draw_photos, "n02012849", "n03126707")
    result = audit(model(1000, [134], [517]))
    assert {record["title"] for record in result.data["classes"]} == {"crane (134)", "crane (517)"}


@pytest.mark.parametrize("text", ["outputs,label\n151-268,dog\n", "label,outputs,notes\ndog,151-268,checked\n"])
def test_a_label_maps_header_says_which_column_is_which(text, tmp_path):
    (tmp_path / "map.csv").write_text(text)
    assert read_label_map(tmp_path / "map.csv") == {"dog": ["151-268"]}
