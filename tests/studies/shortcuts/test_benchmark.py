"""The benchmark's cases, grading, other methods and figures."""

import io

import numpy as np
import pandas as pd
import pytest
from checkouts import ROOT
from pydantic import ValidationError
from samples import noise_image

from visaudit.errors import InputError
from visaudit.pipeline.load_params import load_profile
from visaudit.pipeline.stages.shortcuts import ShortcutsParams
from visaudit.studies.shortcuts.benchmark.audits import ModelAudit, outcome
from visaudit.studies.shortcuts.benchmark.baselines import Scored, Vocabulary, b2t, cleanlab, domino
from visaudit.studies.shortcuts.benchmark.cases import CasePhotos, is_the_mark, mark_named
from visaudit.studies.shortcuts.benchmark.held_out_marks import HELD_OUT_MARKS
from visaudit.studies.shortcuts.benchmark.marks import MARKS
from visaudit.studies.shortcuts.benchmark.networks import Networks
from visaudit.studies.shortcuts.benchmark.photos import PairPhotos
from visaudit.studies.shortcuts.benchmark.result import BaselinesResult, BenchmarkResult
from visaudit.studies.shortcuts.benchmark.settings import Case, PairSettings, TrainingSettings
from visaudit.studies.shortcuts.benchmark.training import measure_model, train_model
from visaudit.studies.shortcuts.figures import draw_profile
from visaudit.studies.shortcuts.shape_bias.result import ShapeBiasResult

PAIR = PairSettings(dataset="noise", classes={"a": ["a"], "b": ["b"]}, size=32, audit=40, train=20, test=10)
ROLES = ("audit", "train", "test")


def case_photos(mark, correlation=1.0, training="head", audited=20):
    rng = np.random.default_rng(0)
    pixels, scenery = (rng.integers(60, 160, (2, count, 32, 32, 3), dtype=np.uint8) for count in (70, 80))
    scenery[1] //= 4
    masks = np.zeros((2, 40, 32, 32), dtype=bool)
    masks[:, 2:, 10:22, 10:22] = True
    case = Case(pair="noise", mark=mark, correlation=correlation, training=training)
    return CasePhotos(case, PAIR, PairPhotos(pixels, masks, scenery, "noise"), audited, 0)


@pytest.mark.parametrize("name", [*MARKS, *HELD_OUT_MARKS])
def test_a_mark_changes_the_photo_and_a_region_stays_in_its_box(name):
    photo = noise_image(0, (96, 96))
    marked = mark_named(name).apply(photo, np.random.default_rng(0))
    change = np.abs(np.asarray(marked, dtype=int) - np.asarray(photo)).sum(axis=2)
    left, top, right, bottom = 96 * np.array(mark_named(name).box or (0, 0, 1, 1))
    assert change[int(top) : int(bottom) + 1, int(left) : int(right) + 1].sum() > 0.85 * change.sum() > 0


@pytest.mark.parametrize(("mark", "place"), [("patch", 16), ("background", 16), ("background", 0)])
def test_no_object_or_background_serves_two_roles(mark, place):
    photos = case_photos(mark)
    rendered = (np.concatenate(photos.render(role, photos.marked(role, 0.5))) for role in ROLES)
    first, second, third = ({photo[place : place + 2, 14:18].tobytes() for photo in role} for role in rendered)
    assert not (first & second or first & third or second & third)


def test_the_mark_follows_the_class_as_often_as_asked():
    for correlation in (1.0, 0.9, 0.5):
        marked = case_photos("patch").marked("audit", correlation)
        for count in (20, 40):
            assert marked[:, :count].mean(axis=1) == pytest.approx([1 - correlation, correlation])


def test_bad_cases_are_refused():
    with pytest.raises(InputError, match="only 38 photos of 'a' have a good mask"):
        case_photos("background", audited=38).audited(12)
    with pytest.raises(InputError, match="pach"):
        mark_named("pach")
    params = load_profile(ROOT / "params.yaml", "demo").shortcuts.model_dump()
    for change, message in (
        ({"cases": params["cases"] * 2}, "given twice"),
        ({"cases": [{"pair": "scenes", "marks": ["background"]}]}, "needs 'backgrounds'"),
        ({"audit": {"photos": 1000}}, "audits need 1000"),
    ):
        with pytest.raises(ValidationError, match=message):
            ShortcutsParams.model_validate(params | change)


def test_the_right_part_has_the_kind_overlaps_the_mark_and_comes_first():
    assert is_the_mark(MARKS["patch"], "region", (0.7, 0, 1, 0.1))
    assert not is_the_mark(MARKS["patch"], "region", (0.7, 0.5, 1, 1))
    assert not is_the_mark(MARKS["patch"], "background", None)
    assert is_the_mark(MARKS["cast"], "colour", None)
    right, wrong = {"is_mark": True}, {"is_mark": False}
    assert [outcome(*audit) for audit in (([right, wrong], []), ([wrong, right], []), ([], ["colour"]), ([], []))] == [
        *("right part", "wrong part", "could not tell", "nothing found")
    ]


@pytest.mark.slow
def test_a_trained_shortcut_is_found_and_its_stored_twin_is_sound(tmp_path):
    settings = TrainingSettings(
        network={"model": "timm:test_resnet", "pretrained": False},
        schedule={"epochs": 8, "optimiser": "adamw", "learning_rate": 0.003, "batch_size": 8},
    )
    photos, networks = case_photos("background", training="whole"), Networks(settings.network, 0)
    effects = {}
    for name in ("twin", "shortcut"):
        trained = train_model(photos, name, networks, settings)
        trained.save(tmp_path / name, ("a", "b"))
        model = networks.load(tmp_path / name, True, PAIR.size)
        assert measure_model(model, photos) == pytest.approx(measure_model(trained, photos))
        effects[name] = measure_model(model, photos)["true_effect"]
    assert effects["shortcut"] > 0.8 and effects["twin"] < 0.4
    audit = ModelAudit(photos, "shortcut", model, 0.01).biased(20)
    assert audit["findings"] and audit["has_objects"]


def test_methods_that_need_mistakes_see_a_mark_only_through_them():
    rng = np.random.default_rng(0)
    labels, exceptions = np.repeat([0, 1], 40), np.arange(80) % 10 == 0
    marked = labels ^ exceptions
    embeddings = rng.normal(0, 0.1, (80, 60)) + np.outer(marked, np.eye(60)[0])
    vocabulary = Vocabulary([f"word {n}" for n in range(60)], np.eye(60))
    assert "word 0" in vocabulary.naming(embeddings[marked == 1][:9], embeddings[marked == 0][:9])
    for predicted, expected in ((marked, True), (labels, False)):
        scored = Scored(embeddings, labels, 0.05 + 0.9 * np.eye(2)[predicted])
        assert b2t(scored, vocabulary, {"word 0"}).points_at_mark is expected
        assert domino(scored, vocabulary, (), exceptions, 0).points_at_mark is expected


def test_cleanlabs_check_reports_only_a_property_that_gives_the_class_away():
    photos, labels = case_photos("blur"), np.repeat([0, 1], 40)
    assert "blurry" in cleanlab(np.concatenate(photos.audited(40)), labels).said
    assert not cleanlab(np.concatenate(photos.render("audit", photos.marked("audit", 0.5))), labels).said


@pytest.mark.slow
def test_rates_count_only_models_that_took_the_shortcut_and_keep_held_out_marks_apart(tmp_path):
    def case(name, worst_group, held_out):
        models = {"shortcut": worst_group, "twin": 0.85}
        about = {"pair": "p", "mark": name, "kind": "colour", "correlation": 1.0, "training": "head", "source": "noise"}
        records = {key: {"worst_group": value, "accuracy": 0.9, "true_effect": 0.5} for key, value in models.items()}
        return about | {"case": name, "held_out": held_out, "models": records}

    def audit(name, model, *marks):
        found = [{"part": "colour", "effect": 0.5, "p_value": 1e-5, "is_mark": mark} for mark in marks]
        about = {"case": name, "model": model, "photos": 40, "masks": "reused", "has_objects": True, "undecided": []}
        return about | {"findings": found, "outcome": outcome(found, [])}

    cases = [case("a", 0.6, False), case("b", 0.1, False), case("c", 0.7, False), case("d", 0.8, True)]
    models = [audit("a", "shortcut", True), audit("b", "shortcut", False, True), audit("c", "shortcut")]
    twins = [audit("a", "twin", False, True), *(audit(name, "twin") for name in "bcd")]
    nulls = [audit("a", "shortcut"), audit("a", "shortcut", False)]
    result = BenchmarkResult(cases, [*models, audit("d", "shortcut"), *twins], cases[:1], models[:1], nulls, 40, 0.01)
    result.save(tmp_path / "shortcuts")
    assert BenchmarkResult.load(tmp_path / "shortcuts") == result
    report = {"method": "Other", "alarm": True, "points_at_mark": False, "reported": "word"}
    reports = [report | {"case": name, "model": model} for name in "abcd" for model in ("shortcut", "twin")]
    BaselinesResult(reports).save(tmp_path / "shortcuts_baselines")
    ShapeBiasResult([]).save(tmp_path / "shortcuts_shape_bias")

    files = draw_profile(tmp_path)
    rates = pd.read_csv(io.BytesIO(files["methods.csv"])).query("method == 'Swap tests' and measure != 'alarm'")
    assert {(row.marks, row.model): (row.hits, row.n) for row in rates.itertuples()} == {
        ("development", "shortcut"): (1, 2),
        ("development", "twin"): (1, 3),
        ("held out", "shortcut"): (0, 0),
        ("held out", "twin"): (0, 1),
    }
    assert "Of 2 audits with shuffled labels, 1 have" in result.summary()
