"""The views that an audit stores, for a model whose evidence is known."""

from pathlib import Path

import numpy as np
import pytest
import torch
import view_worlds
from PIL import Image
from tiny_segmenters import save_dinov2
from view_worlds import CLASSES, SNOW_CELL, black_box, network, object_cell, photos, prepare

import visaudit
from visaudit.audit import views as audit_views
from visaudit.audit.invocation import Invocation
from visaudit.audit.settings import AuditSettings
from visaudit.models.segmenter import PatchEncoder
from visaudit.models.settings import ModelOptions
from visaudit.studies.views.viewer.result import FILE, Views

pytestmark = pytest.mark.usefixtures("with_views")


def audit(model=None, **options):
    result = visaudit.audit(model or (network(), prepare), "photos", classes=CLASSES, swaps=False, **options)
    result.save("out")
    return result


def test_the_stored_views_point_at_the_evidence_and_their_answers_are_the_models():
    view_worlds.write(Path("photos"), photos(100, wrong=6))
    result, views = audit(view_sample=10), Views.load(Path("out"))
    assert "10 right and 6 wrong" in views.summary() and views.files() == {FILE: Path("out", FILE).read_bytes()}
    assert "Patches are matched by the model's features" in result.summary and views.heatmap_method == "Grad-CAM"
    for photo in views.photos:
        name, (first, second) = views.pictures[photo.picture].name, photo.classes
        image = Image.open(Path("photos", name))
        assert first.heatmap.argmax() == object_cell(name) and first.heatmap.max() > 2 * second.heatmap.max()
        assert first.probability == pytest.approx(black_box([image]).max())
        assert [len(view.exemplars) for view in photo.classes] == [3 * photo.sampled] * 2
        for view in photo.classes:
            others = [views.pictures[exemplar.picture] for exemplar in view.exemplars]
            assert all(other.label == view.name and other.name != name for other in others)
        for edit in photo.counterfactuals:
            hidden = np.isin(np.arange(49), edit.cells).reshape(7, 7).repeat(4, 0).repeat(4, 1)
            (answer,) = black_box([Image.fromarray(np.where(hidden[..., None], 128, image).astype(np.uint8))])
            assert edit.probability == pytest.approx(answer[CLASSES.index(first.name)], abs=1e-5)
            assert len(edit.cells) == 10 and answer[CLASSES.index(edit.predicted)] == pytest.approx(answer.max())
        if "snow" in photo.places:
            assert photo.places["snow"].argmax() == SNOW_CELL
    shown = [photo for photo in views.photos if photo.counterfactuals]
    assert {edit.view for photo in shown for edit in photo.counterfactuals} == {
        "heatmap",
        "similar",
        "concept",
        "control",
    }
    assert all(len(photo.neighbours.pictures) == 50 for photo in shown) and any("snow" in p.places for p in shown)


@pytest.mark.slow
def test_a_repeat_loads_no_matcher_and_runs_the_model_on_one_photo(tmp_path, monkeypatch):
    view_worlds.write(Path("photos"), photos(60))
    folder, loads, passed, layers = save_dinov2(tmp_path / "dinov2"), [], [], network()
    monkeypatch.setattr(
        "visaudit.studies.views.networks.PatchEncoder", lambda _: loads.append(1) or PatchEncoder(folder)
    )
    layers[0].register_forward_hook(lambda layer, inputs, output: passed.append(len(output)))

    def passes(**options):
        passed.clear()
        audit((layers, prepare), view_sample=2, **options)
        return sum(passed)

    first, stored = passes(), Path("out", FILE).read_bytes()
    repeat = passes()
    assert Views.load(Path("out")).matched_by == "DINOv2" and Path("out", FILE).read_bytes() == stored
    assert loads == [1] and repeat - passes(views=False) == 2 and first - repeat > 120
    with pytest.raises(visaudit.InputError, match="without --no-views"):
        Views.load(Path("out"))
    invocation = Invocation.of("m", Path("p"), ModelOptions(), AuditSettings(views=False, view_sample=9), {})
    assert "--no-views --view-sample 9" in invocation.command()


def test_a_black_box_gets_occlusion_and_only_so_many_photos_get_views(monkeypatch):
    view_worlds.write(Path("photos"), photos(60))
    monkeypatch.setattr(audit_views, "MOST_SHOWN", 3)
    result, views = audit(black_box, view_sample=0), Views.load(Path("out"))
    assert views.heatmap_method == "occlusion" and "No similar photos are shown" in result.summary
    assert len(views.photos) == 3
    for photo in views.photos:
        heatmap = photo.classes[0].heatmap
        assert heatmap[object_cell(views.pictures[photo.picture].name)] > heatmap.max() / 2 and not photo.neighbours


def test_a_failure_in_a_view_leaves_the_audit_as_it_was(monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("no memory\nat all")

    view_worlds.write(Path("photos"), photos(60))
    monkeypatch.setattr("visaudit.studies.views.viewer.run.counterfactuals", fail)
    failed, plain = dict(audit().data), dict(audit(views=False).data)
    assert failed.pop("left_out") == [*plain.pop("left_out"), "The views of photos were left out: no memory."]
    assert all(failed[name] == plain[name] for name in plain.keys() - {"settings", "next_steps"})


def test_a_damaged_file_is_named():
    Views([], [], "Grad-CAM").save(Path("out"))
    content = Path("out", FILE).read_bytes()
    for damaged in (content[:20], content.replace(b"pictures", b"pictured")):
        Path("out", FILE).write_bytes(damaged)
        with pytest.raises(visaudit.InputError, match=f"{FILE} is damaged"):
            Views.load(Path("out"))
