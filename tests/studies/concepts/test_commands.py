import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from visaudit.cli.main import main
from visaudit.studies.concepts.result import ConceptsResult
from visaudit.studies.concepts.run import run_on_arrays
from visaudit.studies.concepts.settings import ConceptsCase, ConceptsSettings


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_regions(arrays):
    """Each of three units fires in one corner, where its concept is."""
    masks = arrays["concept_labels"][:, :, None, None] & (np.arange(16) == np.arange(8)[:, None]).reshape(8, 4, 4)
    return arrays | {
        "masks": masks,
        "maps": masks[:, :3] + np.random.default_rng(0).normal(0, 0.1, (len(masks), 3, 4, 4)),
    }


@pytest.mark.slow
def test_two_probe_sets_give_every_figure_and_a_second_run_leaves_none_of_them_behind(make_arrays, capsys):
    names = {"concept_names": np.array(["a", "=1+1", "$c$", *"defg", "rare"])}
    for seed, name in enumerate(("one", "two")):
        arrays = make_arrays(seed, rows=500) | names
        arrays["concept_labels"][3:, 7] = False
        np.savez(name, **with_regions(arrays))
    command = "concepts arrays one.npz two.npz --out out --groups 2 --withhold a --budget 2"
    assert main(command.split()) == 0
    assert {path.stem for path in Path("out/figures").glob("*.png")} == set(
        "tcav netdissect dependence concept_vectors learnability fidelity elude elude_by_class elude_transfer ufo "
        "ufo_overlap".split()
    )
    content, summary = json.loads(Path("out/concepts.json").read_text()), pd.read_csv("out/figures/summary.csv")
    assert content["format_version"] == 1 and list(content["probes"][0]["skipped_concepts"]) == ["rare"]
    assert summary["measure"].tolist() == list(content["measures"])
    assert (summary["low"] <= summary["value"]).all() and (summary["value"] <= summary["high"]).all()
    assert pd.read_csv("out/figures/skipped_concepts.csv")["why"].str.startswith("too rare").tolist() == [True] * 2
    assert "'=1+1" in pd.read_csv("out/figures/concept_order.csv")["concept"].tolist()
    assert "best matches the withheld 'a'" in capsys.readouterr().out
    for name, data in ConceptsResult.load(Path("out")).files().items():
        if name == "concepts.json":
            assert json.loads(data) | {"files": content["files"]} == content
        else:
            assert data == Path("out", name).read_bytes()

    Path("out/mine.txt").write_text("kept")
    assert main("concepts arrays one.npz --out out --analyses fidelity".split()) == 0
    assert [path.name for path in Path("out").rglob("*.png")] == ["fidelity.png"] and Path("out/mine.txt").exists()


@pytest.mark.slow
def test_no_result_depends_on_the_order_of_the_concepts(make_arrays):
    arrays, order = with_regions(make_arrays(rows=150)), [5, 2, 7, 0, 3, 6, 1, 4]
    arrays["concept_labels"][:, 5] = arrays["concept_labels"][:, 0]  # A tie, which only the names may break.
    for name in ("one", "two"):
        Path(name).mkdir()
    np.savez("one/probes", **arrays)
    moved = {name: arrays[name][:, order] for name in ("concept_labels", "masks")}
    np.savez("two/probes", **arrays | moved | {"concept_names": arrays["concept_names"][order]})
    settings = ConceptsSettings(tcav_runs=2, random_concepts=10, ufo_runs=2, budget=2)
    one, two = (run_on_arrays([Path(name, "probes.npz")], settings, 0) for name in ("one", "two"))
    assert one.measures == two.measures and one.rows == two.rows


@pytest.mark.parametrize(
    ("words", "change", "message"),
    [
        (
            "good.npz bad.npz",
            {"concept_names": np.array(list("stuvwxyz"))},
            "'good.npz' (with 'a', ...) and 'bad.npz' (with 's', ...) have no concept in common",
        ),
        ("good.npz bad.npz", {"weight": np.eye(4, 24)}, "differ in 'weight'"),
        ("good.npz bad.npz", {"bias": np.zeros(4)}, "differ in 'bias'"),
        ("good.npz good.npz", {}, "is given twice"),
        ("good.npz --analyses dependence", {}, "Give a second one"),
        ("good.npz --withhold aa", {}, "Did you mean 'a'"),
        ("good.npz --groups 1", {}, "--groups"),
        ("good.npz --groups groups.csv", {}, "class in a group: 'clas 1'"),
        ("good.npz --level 2", {}, "--level"),
        ("bad.npz", {"concept_names": np.array(list("aacdefgh"))}, "two concepts called 'a'"),
        ("bad.npz", {"concept_labels": np.zeros((150, 8))}, "0 usable concepts of 8"),
        ("bad.npz", {"concept_labels": np.full((150, 8), 0.5)}, "should hold only 0 and 1"),
        ("bad.npz", {"features": np.full((150, 24), np.nan)}, "'features' has a NaN"),
        ("bad.npz", {"bias": np.array([99, 0, 0, 0])}, "no choice to explain"),
        ("bad.npz", {"labels": np.full(150, 4)}, "from 0 to 3"),
        ("bad.npz", {"maps": np.zeros((150, 2, 2, 2))}, "needs both 'maps' and 'masks'"),
    ],
)
def test_bad_input_is_refused_in_one_line(make_arrays, capsys, words, change, message):
    np.savez("good", **make_arrays(rows=150))
    np.savez("bad", **make_arrays(rows=150) | change)
    Path("groups.csv").write_text("class,group\nclass 0,x\nclas 1,y\n")
    assert main(f"concepts arrays {words} --out out".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not Path("out").exists()


@pytest.mark.parametrize("fields", [{"probes": ["a", "a"]}, {"analyses": ["dependence"]}, {"witheld": ["snow"]}])
def test_a_case_that_cannot_be_run_is_refused(fields):
    with pytest.raises(ValidationError):
        ConceptsCase.model_validate({"classifier": "model", "probes": ["a"]} | fields)
