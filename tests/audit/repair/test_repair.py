"""What `visaudit repair` promises, checked on the weights that it writes."""

import json
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from playwright.sync_api import sync_playwright
from safetensors.torch import load_file

import visaudit
from visaudit.audit.repair import fine_tuning
from visaudit.audit.repair.result import RepairResult
from visaudit.cli.main import main
from visaudit.data.photos import load_class_folders
from visaudit.store.files import file_hashes

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
WEIGHTS = "out/model.safetensors"


def test_a_mark_in_every_photo_is_repaired_by_the_suggested_command_and_compare_calls_it_gone(world):
    report = world.audit()
    inputs = file_hashes(Path("photos")) | file_hashes(Path("audit"))
    assert main([*shlex.split(report["next_steps"][0]["command"])[1:], "--out", "out"]) == 0
    repair = json.loads(Path("out/repair.json").read_text())
    assert inputs == file_hashes(Path("photos")) | file_hashes(Path("audit"))
    assert world.worst_group(world.network()) == 0 and world.worst_group(world.network(weights=WEIGHTS)) >= 0.95

    assert (repair["outcome"], repair["confirmed"]) == ("repaired", True)
    assert RepairResult.load(Path("out")).data().items() < repair.items()
    worst, (finding,) = repair["test"]["worst_group"], repair["findings"]
    assert (worst["before"], worst["after"], worst["edited"], worst["photos"]) == (0, 1, True, 6)
    assert not repair["test"]["accuracy"]["edited"]
    assert finding["id"] == report["findings"][0]["id"]
    assert finding["effect"]["before"] == pytest.approx(report["findings"][0]["effect"], abs=0.05)
    assert abs(finding["effect"]["after"]) < 0.1

    assert main("compare audit out --out comparison".split()) == 0
    assert json.loads(Path("comparison/compare.json").read_text())["gone"] == [finding["id"]]
    # The second audit reuses the first's features, and must say what a fresh audit of the file says.
    second, fresh = json.loads(Path("out/audit/report.json").read_text()), world.audit(flags=f"--weights {WEIGHTS}")
    assert all(second[part] == fresh[part] for part in ("model", "findings", "accuracy", "verdict"))
    assert second["settings"] == fresh["settings"] | {"view_sample": 0}


@pytest.mark.slow
def test_the_test_photos_have_no_influence_on_the_weights(world):
    world.audit()
    first = world.repair()
    tested, weights = first["photos"]["test"], load_file(WEIGHTS)
    assert len(tested) == 12 and not set(tested) & set(first["photos"]["fitting"])
    for name in tested:
        pixels = np.array(Image.open(f"photos/{name}"))
        pixels[40, 10] += 9
        Image.fromarray(pixels).save(f"photos/{name}")
    report = json.loads(Path("audit/report.json").read_text())
    report["images"]["content_hash"] = load_class_folders(Path("photos")).content_hash()
    Path("audit/report.json").write_text(json.dumps(report))
    assert world.repair()["findings"] != first["findings"]
    assert all(torch.equal(tensor, weights[name]) for name, tensor in load_file(WEIGHTS).items())


@pytest.mark.slow
@pytest.mark.parametrize("model", ["one_logit", "no_bias", "sigmoids", "convolution"])
def test_every_form_of_head_is_repaired_under_its_own_keys(world, model):
    world.audit(model)
    assert world.repair(model)["outcome"] == "repaired"
    assert world.worst_group(world.network(model, WEIGHTS)) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("with_photos", [True, False])
def test_other_classes_keep_their_weights_and_their_photos(world, with_photos):
    Path("classes.txt").write_text("zebra\napple\nball")
    world.write_photos(("zebra", "apple", "ball")[: 2 + with_photos])
    world.audit("three", "--class zebra apple")
    repair = world.repair("three")
    old, new = (world.network("three", weights) for weights in (None, WEIGHTS))
    assert repair["changed_classes"] == ["zebra", "apple"] and world.worst_group(new) >= 0.95
    assert torch.equal(old[1].weight[2], new[1].weight[2]) and old[1].bias[2] == new[1].bias[2]
    assert torch.equal(old[0].gain, new[0].gain)
    assert world.worst_group(new, labels=[2]) == world.worst_group(old, labels=[2]) == 1
    assert ("have no photos here" in " ".join(repair["warnings"])) != with_photos
    assert (repair["test"]["other_classes"] or {}).get("after") == (1 if with_photos else None)


@pytest.mark.slow
def test_a_finding_within_a_class_is_repaired_by_balancing_its_groups(draw_photos):
    draw_photos()
    model, prepare = runpy.run_path("mine.py")["shortcut"]()
    before, classes = {name: value.clone() for name, value in model.state_dict().items()}, ["zebra", "apple"]
    audit = visaudit.audit((model, prepare), "photos", classes=classes, swaps=False)
    result = visaudit.repair(audit, (model, prepare), "photos", classes=classes)
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert visaudit.compare(audit, result).data["gone"] == audit.findings["id"].tolist() and result.data["confirmed"]
    assert not result.tables["groups"]["edited"].any() and "<iframe" in result._repr_html_()

    result.save("out")
    apples = [name for name in result.data["photos"]["test"] if name.startswith("apple")]
    batch = torch.stack([prepare(Image.open(f"photos/{name}")) for name in apples])
    snowy = batch[:, 0, 0, 2] > 0.5
    worst = result.data["test"]["worst_group"]
    assert worst["before"] == (model(batch)[snowy].argmax(1) == 1).float().mean() == 0
    model.load_state_dict(load_file(WEIGHTS))
    assert (model(batch)[snowy].argmax(1) == 1).all() and worst["after"] > 0.9


@pytest.mark.slow
def test_a_label_of_several_outputs_moves_them_alike(world):
    Path("classes.txt").write_text("zebra\npear\nquince")
    Path("map.csv").write_text("label,classes\napple,pear\napple,quince")
    world.audit("three", "--label-map map.csv")
    assert world.repair("three")["outcome"] == "repaired"
    change = load_file(WEIGHTS)["1.weight"] - world.network("three")[1].weight
    assert change[1].abs().max() > 0.5 and torch.allclose(change[1], change[2], atol=1e-5)


@pytest.mark.slow
def test_without_a_gain_there_is_no_model_and_none_is_left_from_before(world, capsys):
    world.audit()
    world.repair(flags="--export")
    world.audit("blind")
    world.audit("sound", out="clean")
    assert world.repair("sound", "--audit clean")["outcome"] == "nothing_to_repair"
    left = {file.name for file in Path("out").rglob("[!.]*") if file.is_file()}
    assert left == {"repair.json", "repair.html"}
    assert main("compare audit out --out comparison".split()) == 2 and "wrote no model" in capsys.readouterr().err

    # It can lose the mark only by guessing, which is no repair.
    assert world.repair("blind")["outcome"] == "no_gain" and not Path(WEIGHTS).exists()
    assert "Nothing improved, so no model was written" in capsys.readouterr().out


@pytest.mark.slow
def test_the_export_of_a_black_box_makes_the_mark_useless(world, capsys):
    world.audit("headless")
    world.repair("headless", status=2)
    assert "no head to refit" in capsys.readouterr().err and not Path("out").exists()
    assert world.repair("headless", "--export")["outcome"] == "exported" and not Path(WEIGHTS).exists()
    table = pd.read_csv("out/weights.csv")
    paths = [Path("photos" if row.role == "photo" else "out", row.file) for row in table.itertuples()]
    table["marked"] = [Image.open(path).getpixel((42, 6)) == (250, 20, 250) for path in paths]
    train = table[table["split"] == "train"]
    assert train["weight"].mean() == pytest.approx(1, abs=1e-3)
    assert (train.groupby(["label", "marked"])["weight"].sum() / len(train)).tolist() == pytest.approx([0.25] * 4, 0.01)
    assert (table.groupby("source")["split"].nunique() == 1).all()
    assert (table["label"] == table["source"].str.split("/").str[0]).all()


@pytest.mark.slow
def test_fine_tuning_repairs_a_model_whose_features_hide_the_object(world, monkeypatch):
    monkeypatch.setattr(fine_tuning, "_LEARNING_RATE", 0.05)
    world.audit("blind")
    repair = world.repair("blind", "--fine-tune 3")
    assert (repair["outcome"], repair["fit"]["method"]) == ("repaired", "fine_tuned")
    assert world.worst_group(world.network("blind", WEIGHTS)) >= 0.95


@pytest.mark.slow
def test_only_the_chosen_findings_are_repaired(world, capsys):
    (finding,) = world.audit()["findings"]
    world.audit(flags="--accept audit/report.json")
    repair = world.repair()
    assert repair["outcome"] == "nothing_to_repair" and "accepted" in repair["not_repaired"][0]["reason"]
    for name in (finding["id"], "1", "region"):
        assert [row["id"] for row in world.repair(flags=f"--finding {name}")["findings"]] == [finding["id"]]
    world.repair(flags="--finding colour", status=2)
    assert f"Choose from: {finding['id']}" in capsys.readouterr().err


@pytest.mark.slow
def test_what_does_not_belong_to_the_audit_gets_one_line_and_no_output(world, capsys):
    def refused(words, model="two", flags=""):
        capsys.readouterr()
        before = file_hashes(Path())
        world.repair(model, flags, status=2)
        (line,) = (line for line in capsys.readouterr().err.splitlines() if not line.startswith("Warning"))
        assert words in line and file_hashes(Path()) == before

    world.audit()
    Path("reversed.txt").write_text("apple\nzebra")
    refused("another model", "sound")
    refused("Give the same --classes", flags="--classes reversed.txt")
    refused("activation was 'softmax'", flags="--activation sigmoid")
    refused("is not an audit", flags="--audit photos")
    refused("write over its audit", flags="--out audit")
    refused("write over its audit", flags="--out .")
    refused("among the photos", flags="--out photos/new")
    world.repair()
    refused("which it reads", flags=f"--weights {WEIGHTS}")
    refused("another model", flags=f"--weights {WEIGHTS} --out again")

    shutil.copy("photos/apple/0.png", "photos/zebra/0.png")
    refused("the audit is of other photos")
    Path("photos/zebra/0.png").rename("photos/zebra/new.png")
    refused("lacks 1 of the audited photos, such as zebra/0.png")
    Path("audit/photos.csv").unlink()
    refused("photos.csv is missing")


@pytest.mark.slow
def test_findings_without_labels_cannot_be_repaired(draw_photos, capsys):
    draw_photos()
    common = "--model mine.py:shortcut --images photos --classes classes.txt"
    assert main(f"audit {common} --no-swaps --out audit".split()) == 0
    report = json.loads(Path("audit/report.json").read_text())
    report["findings"] = [finding | {"subject_kind": "predicted"} for finding in report["findings"]]
    Path("audit/report.json").write_text(json.dumps(report))
    assert main(f"repair {common} --audit audit --out out".split()) == 2
    assert "cannot be repaired: its photos have no label" in capsys.readouterr().err


@pytest.mark.slow
def test_a_table_of_photos_that_a_spreadsheet_saved_gives_the_same_weights(draw_photos):
    draw_photos(name=lambda label, number: f"{label}/é, {number}.png")
    common = "--model mine.py:shortcut --images photos --classes classes.txt"
    assert main(f"audit {common} --no-swaps --out audit".split()) == 0
    assert main(f"repair {common} --audit audit --out first".split()) == 0
    table = pd.read_csv("audit/photos.csv").sort_values("probability").replace({True: "TRUE", False: "FALSE"})
    table.to_csv("audit/photos.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    assert main(f"repair {common} --audit audit --out out".split()) == 0
    assert torch.equal(load_file(WEIGHTS)["1.weight"], load_file("first/model.safetensors")["1.weight"])


@pytest.mark.slow
@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
def test_the_page_fits_a_phone_marks_our_edits_and_shows_the_users_text_as_text(world, nasty):
    Path("classes.txt").write_text(f"zebra\n{(nasty := nasty + 'x')}")
    world.write_photos(("zebra", nasty))
    world.audit()
    world.repair(flags="--export")
    assert {folder.name for folder in Path("out/swapped").iterdir()} > {"zebra"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, faults = browser.new_page(viewport={"width": 390, "height": 800}, offline=True), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(Path("out/repair.html").resolve().as_uri())
        worst, _, accuracy = page.locator("#figures .card").all_inner_texts()
        assert page.inner_text("h1") == "Repaired" and "0% → 100%" in worst
        assert "On our edits" in worst and "On our edits" not in accuracy
        assert nasty in page.inner_text("#findings") and page.locator("img").count() == 6
        assert page.evaluate("[...document.links].every((a) => !a.hash || document.querySelector(a.hash))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.evaluate("window.ran") is None and faults == []
