"""Both experiments and the command, on a model whose evidence is known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import view_worlds
from captum.attr import Occlusion
from view_worlds import CLASSES, network, photos, prepare

from visaudit.cli.main import main
from visaudit.edits.given_masks import GivenMasks
from visaudit.ledger.evidence import Evidence
from visaudit.models.classifiers import Classifier
from visaudit.models.settings import ModelOptions
from visaudit.pipeline.stages.views.check import checks
from visaudit.store.atomic import write_files
from visaudit.studies.views.claims import claims
from visaudit.studies.views.correspondence import run as correspondence
from visaudit.studies.views.correspondence.result import CorrespondenceResult
from visaudit.studies.views.figures import draw_profile
from visaudit.studies.views.heatmaps import run as heatmaps
from visaudit.studies.views.networks import ViewedModel
from visaudit.studies.views.settings import CorrespondenceSettings, ViewSettings
from visaudit.studies.views.viewer.run import sample_views


@pytest.fixture(autouse=True)
def distinct_photos(monkeypatch):
    """By the three features of this model, most photos would pass for copies of each other."""
    monkeypatch.setattr(correspondence, "photo_groups", lambda samples, *_: np.arange(len(samples)))


def classifier(model=None):
    return Classifier(model or (network(), prepare), ModelOptions(classes=CLASSES))


def test_a_black_boxs_heatmap_is_captums_occlusion_of_its_log_odds():
    samples, layers = photos(3).samples, network()
    model = ViewedModel(classifier(view_worlds.black_box), samples[0])
    cells, found = model.read(model.see(samples), [[0], [1, 0], []])
    assert model.heatmap_method == "occlusion" and cells is None and [len(maps) for maps in found] == [1, 2, 0]
    batch = torch.stack([prepare(sample.open()) for sample in samples])
    falls = Occlusion(lambda batch: layers(batch).diff()[:, 0]).attribute(batch, (3, 12, 12), (3, 8, 8), 128 / 255)
    blue = falls[:, 0, ::4, ::4].flatten(1).numpy()
    assert np.allclose([found[0][0], *found[1]], np.clip([-blue[0], blue[1], -blue[1]], 0, None), atol=1e-3)
    assert found[1][0].any()


@pytest.mark.slow
def test_the_stages_experiments_find_what_was_planted_and_its_checks_can_fail(tmp_path):
    images, settings = photos(80, distracted=20), CorrespondenceSettings(matcher=None, candidates=32, voters=5)
    votes = correspondence.run(classifier(), images, GivenMasks(None), settings, 0, "cells")
    masks = votes.masks().set_index(["measure", "mask"])
    assert (mistakes := masks["photos"]["corrected", "object"]) >= 10 and masks["value"]["corrected", "object"] == 1
    assert masks["value"]["spoiled", "object"] == 0 and masks["high"]["corrected", "random"] < 0.6
    assert "The object is ahead" in votes.summary()

    untrained = network()
    torch.manual_seed(0)
    untrained[0].reset_parameters()
    maps = heatmaps.run(classifier(), classifier((untrained, prepare)), photos(16), 0, "cells")
    changes = maps.table().set_index(["measure", "method"])["value"]
    assert changes["on_object", "grad_cam"] == pytest.approx(0.1) and changes["fall", "moved"] < 0.25
    assert min(changes["fall", "grad_cam"], changes["fall", "occlusion"]) > 0.35

    def failures(votes, maps):
        for result in (votes, maps):
            result.save(tmp_path / "views")
        return [check.claim.split()[0] for check in checks(tmp_path, None) if not check.passed]

    undistracted = replace(votes, answers=votes.answers[:12])
    assert failures(undistracted, maps) == [] and "Could not tell what a mask does" in undistracted.summary()
    guessed = replace(votes, answers=[row | {"emd": row["shuffled_labels"]} for row in undistracted.answers])
    assert failures(guessed, replace(maps, rows=[row | {"fall": 0.3} for row in maps.rows])) == ["EMD-Corr:", "Hiding"]

    failures(votes, maps)
    write_files(tmp_path / "figures", draw_profile(tmp_path))
    measured = [claim.measure(Evidence(tmp_path / "figures")).value for claim in claims() if claim.measure]
    assert measured[2:4] == pytest.approx(
        [100 * (1 - mistakes / len(votes.answers)), 100 * masks["value"]["corrected", "lead"]], rel=1e-3
    )


def test_a_sample_needs_no_audit_and_a_larger_one_includes_a_smaller():
    small, large = (sample_views(classifier(), photos(30, 6), ViewSettings(sample=n, similar=False), 0) for n in (4, 9))
    assert "4 right and 4 wrong" in small.summary() and "9 right and 6 wrong" in large.summary()
    assert {picture.name for picture in small.pictures} < {picture.name for picture in large.pictures}


def test_the_command_skips_a_broken_photo_and_names_what_is_wrong_with_bad_input(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "from view_worlds import *\ndef model(): return network(), prepare\ndef box(): return black_box"
    )
    view_worlds.write(Path("photos"), photos(60))
    view_worlds.write(Path("few"), photos(12))
    Path("photos/red/broken.png").write_bytes(photos(1).samples[0].source[:200])

    def run(options):
        status = main(
            ["correspondence", "--out", "out", "--model", "mine.py:model", "--matcher", "none", *options.split()]
        )
        return status, "".join(capsys.readouterr())

    status, text = run("--images photos")
    assert status == 0 and "right for 100.0%" in text and "Give --masks" in text and "broken.png" in text
    assert len(CorrespondenceResult.load(Path("out")).answers) == 12 and Path("out/figures/accuracy.png").exists()
    for options, cause in {
        "--images few": "10 test photos",
        "--images photos/red": "fewer than two classes",
        "--images photos --model mine.py:box": "no feature map",
        "--images photos --matcher-size 100": "multiple of 98",
        "--images photos --masks absent": "absent",
    }.items():
        status, text = run(options)
        assert status == 2 and cause in text
