"""The swap tests as part of `visaudit audit`."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from swap_worlds import DISC, photo

import visaudit
from visaudit.audit import swaps
from visaudit.audit.result import AuditResult
from visaudit.cli.main import main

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
def twin():
    return Model(object_logit), prepare
"""


@pytest.fixture
def audit(monkeypatch):
    # The stand-in encoder sees too little of these photos to tell them apart.
    monkeypatch.setattr(swaps, "duplicate_groups", lambda embeddings, _: np.arange(len(embeddings)))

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

    twin = audit("twin")
    assert twin["findings"] == [] and "top right corner" in " ".join(twin["swaps"]["notes"])
    assert twin["swaps"]["masks"] == {"method": "your masks", "kept": 40, "dropped": {}}


def test_a_background_is_named_and_one_class_is_paired_with_its_rival(audit):
    (finding,) = audit("background", ("other background", "background"), "--class apple")["findings"]
    assert finding["kind"] == "background" and finding["marks_with"] and finding["marks_without"]
    assert not set(finding["marks_with"]) & set(finding["marks_without"])


def test_a_preprocessing_that_takes_only_the_photos_size_gets_swaps_of_that_size(audit):
    (finding,) = audit("fussy", side=96)["findings"]
    assert finding["kind"] == "region"


def test_swaps_can_be_left_out_and_say_when_they_cannot_run(audit):
    assert "Swap tests were left out" in " ".join(audit("region", marks=["region"])["left_out"])
    report = audit("region", flags="--no-swaps")
    assert report["findings"] == [] and report["swaps"] is None
    with pytest.raises(visaudit.InputError, match="nowhere"):
        visaudit.audit("swapped.py:region", "photos", masks="nowhere")
