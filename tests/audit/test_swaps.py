"""The swap tests as part of `visaudit audit`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from swap_worlds import DISC, photo

import visaudit
from visaudit.audit import outputs
from visaudit.audit.result import AuditResult
from visaudit.audit.standard import StandardAudit
from visaudit.cli.main import main
from visaudit.models.classifiers import Classifier

# Neither model ends in a linear layer.
MODELS = """
import numpy as np, torch
from swap_worlds import MARK_LOGITS, object_logit
class Model(torch.nn.Module):
    def __init__(self, logit):
        super().__init__()
        self.logit = logit
    def forward(self, batch):
        return torch.tensor([[0, self.logit(image.permute(1, 2, 0).numpy().astype(float))] for image in batch]).float()
def prepare(image):
    return torch.tensor(np.array(image.resize((48, 48)))).permute(2, 0, 1).float()
def region():
    return Model(MARK_LOGITS["region"]), prepare
def background():
    return Model(MARK_LOGITS["background"]), prepare
def fussy():
    def exact(image):
        assert image.size == (96, 96)
        return prepare(image)
    return Model(MARK_LOGITS["region"]), exact
def brittle():
    return Model(lambda pixels: object_logit(pixels) if pixels[0, 0].any() else np.nan), prepare
def twin():
    return Model(object_logit), prepare
"""


@pytest.fixture
def audit(monkeypatch):
    # The stand-in encoder sees too little of these photos to tell them apart.
    monkeypatch.setattr(outputs, "photo_groups", lambda samples, *_: np.arange(len(samples)))

    def run(model, marks=(None, "region"), flags="", status=0, side=48):
        Path("swapped.py").write_text(MODELS)
        rng = np.random.default_rng(0)
        for label, (name, mark) in enumerate(zip(("zebra", "apple"), marks, strict=False)):
            for folder in ("photos", "masks"):
                Path(folder, name).mkdir(parents=True, exist_ok=True)
            for number in range(20):
                Image.fromarray(photo(label, mark, rng)).resize((side, side)).save(f"photos/{name}/{number}.png")
                Image.fromarray(DISC).save(f"masks/{name}/{number}.png")
        command = f"audit --model swapped.py:{model} --images photos --classes classes.txt --masks masks --out out"
        assert main(f"{command} {flags}".split()) == status
        return json.loads(Path("out/report.json").read_text())

    return run


def test_a_mark_in_every_photo_of_a_class_is_the_first_finding_and_not_its_twins(audit, capsys):
    (finding,) = audit("region", flags="--fail-on-finding", status=3)["findings"]
    assert (finding["evidence"], finding["kind"], finding["flipped"]) == ("swaps", "region", 1)
    assert {finding["class"], finding["other_class"]} == {"zebra", "apple"}
    assert finding["box"] == pytest.approx([38 / 48, 2 / 48, 46 / 48, 10 / 48], abs=0.09)
    printed, page = capsys.readouterr(), Path("out/report.html").read_text()
    assert finding["sentence"] in printed.out and "the swap tests" in printed.err
    assert page.count('class="triplet"') == 4 and page.count('class="close-ups"') == 2
    assert AuditResult.load(Path("out")).data()["findings"] == [finding]
    table = pd.read_csv("out/photos.csv")
    changed = table[finding["id"]][table["label"] == finding["class"]].dropna()
    assert changed.all() and 2 * len(changed) == finding["cost"]["photos"]
    assert finding["cost"]["lost"] == pytest.approx(0.5)  # A model that reads only the mark is left guessing.
    assert [record["findings"] for record in AuditResult.load(Path("out")).classes] == [[finding["id"]]] * 2

    twin = audit("twin", flags="--fail-on-inconclusive", status=4)
    assert twin["images"]["tested"] == 40 and all("only the swap tests ran" in c["reason"] for c in twin["classes"])
    assert twin["findings"] == [] and "top right corner" in " ".join(twin["swaps"]["notes"])
    assert twin["swaps"]["masks"] == {"method": "your masks", "kept": 40, "dropped": {}}
    assert twin["standard_tests"]["backgrounds"]["gap"]["effect"] == 0


@pytest.mark.slow
def test_a_background_is_named_and_one_class_is_paired_with_its_rival(audit):
    report = audit("background", ("other background", "background"), "--class apple")
    (finding,) = report["findings"]
    assert finding["kind"] == "background" and finding["marks_with"] and finding["marks_without"]
    assert not set(finding["marks_with"]) & set(finding["marks_without"])

    backgrounds, watermark = report["standard_tests"].values()
    assert (backgrounds["gap"]["effect"], backgrounds["photos"], backgrounds["measure"]) == (0.5, 40, "accuracy")
    assert watermark["classes"] == ["apple"] and AuditResult.load(Path("out")).data()["standard_tests"]["watermark"]
    section = BeautifulSoup(Path("out/report.html").read_text(), "html.parser").find(id="standard-tests")
    assert len(section("img")) == 12 and "The background gap is +50 points" in section.text


@pytest.mark.slow
def test_a_preprocessing_that_takes_only_the_photos_size_gets_swaps_of_that_size(audit):
    report = audit("fussy", side=96)
    assert [finding["kind"] for finding in report["findings"]] == ["region"] and all(report["standard_tests"].values())


def test_swaps_can_be_left_out_and_say_when_they_cannot_run(audit):
    alone = audit("region", marks=["region"])
    assert "Swap tests were left out" in " ".join(alone["left_out"])
    assert "The background gap was left out: it needs two classes" in " ".join(alone["left_out"])
    assert alone["standard_tests"]["backgrounds"] is None and alone["standard_tests"]["watermark"]["photos"] == 20
    report = audit("region", flags="--no-swaps")
    assert report["findings"] == [] and report["swaps"] is None and report["standard_tests"] is None
    assert report["not_run"] == ["The swap tests, which --masks is for, did not run: --no-swaps left them out."]
    with pytest.raises(visaudit.InputError, match="nowhere"):
        visaudit.audit("swapped.py:region", "photos", masks="nowhere")


@pytest.mark.slow
def test_a_model_that_fails_on_a_blacked_out_photo_keeps_the_rest_of_its_audit(audit):
    report = audit("brittle")
    assert "The background gap was left out: swapped.py:brittle gives NaN" in " ".join(report["left_out"])
    assert report["swaps"] and report["standard_tests"]["watermark"]


def unlabelled_photos(count):
    Path("swapped.py").write_text(MODELS)
    rng = np.random.default_rng(0)
    for folder in ("loose", "masks"):
        Path(folder).mkdir()
    for number in range(count):
        Image.fromarray(photo(number % 2, None, rng)).save(f"loose/{number}.png")
        Image.fromarray(DISC).save(f"masks/{number}.png")


@pytest.mark.slow
@pytest.mark.usefixtures("audit")
def test_with_no_labels_the_standard_tests_measure_agreement_in_a_bounded_number_of_passes(monkeypatch, nasty):
    unlabelled_photos(100)
    passes, run, features = [], StandardAudit.run, Classifier._checked_features

    def counted(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(Classifier, "_checked_features", lambda *given: passes.extend(given[-1]) or features(*given))
            run(*arguments)

    monkeypatch.setattr(StandardAudit, "run", counted)
    result = visaudit.audit("swapped.py:twin", "loose", masks="masks", classes=[nasty, "n02971356"])
    assert [(test["measure"], test["photos"]) for test in result.data["standard_tests"].values()] == [
        ("agreement", 60)
    ] * 2
    assert 500 < len(passes) <= 600 and result.data["standard_tests"]["watermark"]["carton"] is None
    result.save("out")
    section = BeautifulSoup(Path("out/report.html").read_text(), "html.parser").find(id="standard-tests")
    assert "accuracy" not in section.text + result.summary and "agreement with the original" in result.summary
    assert nasty in section.text and not section("img", onerror=True)


@pytest.mark.usefixtures("audit")
def test_a_few_cartons_get_their_gap_beyond_the_limit_on_classes_and_with_no_masks():
    unlabelled_photos(36)
    rows = [f"{number}.png,{'carton' if number in (1, 3, 5) else 'zebra'}" for number in (1, 3, 5, *range(0, 36, 2))]
    Path("loose/labels.csv").write_text("\n".join(["file,class", *rows]))
    result = visaudit.audit("swapped.py:twin", "loose", classes=["zebra", "n02971356"], max_classes=1)
    watermark = result.data["standard_tests"]["watermark"]
    assert watermark["classes"] == ["zebra", "carton"] and watermark["carton"]["photos"] == 3


def test_the_background_gap_is_left_out_where_no_object_is_known(audit, tmp_path):
    (tmp_path / "one").mkdir()
    Image.fromarray(DISC).save(tmp_path / "one/0.png")
    report = audit("twin", flags="--masks one --segmenter none")
    assert "The background gap was left out: too few photos of 'zebra', 'apple'" in " ".join(report["left_out"])
    assert report["standard_tests"]["backgrounds"] is None and report["standard_tests"]["watermark"]["photos"] == 40
