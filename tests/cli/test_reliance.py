import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers
from tiny_models import TOWER, save_detector, save_pipeline

import visaudit
from visaudit.cli.main import main
from visaudit.data.imageset import Sample
from visaudit.models.settings import ModelOptions
from visaudit.store.formats import read_result
from visaudit.studies.reliance.result import BenchmarkResult, RelianceResult
from visaudit.studies.reliance.scorers import load_classifier_scorer

pytestmark = pytest.mark.usefixtures("photos")


def run(command, out="out"):
    assert main([*command.split(), "--out", out]) == 0
    return json.loads(Path(out, "findings.json").read_text())


@pytest.fixture
def scores(tiny_encoder):
    return f"reliance scores scores.csv --images photos --concept dog --encoder {tiny_encoder}"


@pytest.fixture
def model(tiny_encoder):
    return f"reliance run --concept dog --encoder {tiny_encoder} --rounds 1"


def test_scores_finds_an_effect_or_says_that_there_is_none(scores, capsys):
    finding = run(scores)["findings"][0]
    assert abs(finding["effect"]) == pytest.approx(0.8)
    assert finding["interval"] == pytest.approx([finding["effect"]] * 2)
    assert finding["p_value"] < 0.01
    assert finding["attribute"] in capsys.readouterr().out

    table = pd.read_csv("scores.csv")
    table.assign(score=np.random.default_rng(0).permutation(table["score"])).to_csv("scores.csv")
    assert run(scores)["findings"] == []
    assert "Nothing found" in capsys.readouterr().out


def test_scores_refuses_bad_input(scores, refused, tmp_path):
    refused(f"{scores} --images absent", "there is no folder absent")
    refused(f"{scores} --level 5", "--level")
    refused(f"{scores} --reasoner gemini", "'gemini' is none of vocabulary, anthropic, openai")
    refused(f"{scores} --reasoner anthropic", "ANTHROPIC_API_KEY is not set")
    refused(f"{scores} --replay", "there is no log")
    refused(f"{scores} --encoder hf:nobody/nothing", "cannot load the model hf:nobody/nothing")
    (tmp_path / "photos/secret7.png").write_text("broken")
    refused(scores, "cannot read the image photos/secret7.png")


def test_run_refuses_bad_input(model, refused):
    refused(f"{model} --images photos", "name one thing to audit")
    refused(f"{model} --images photos --scorer mine.py:red --mean 0.5", "go with --model")
    refused(f"{model} --scorer mine.py:red", "there are no images to try")
    refused(f"{model} --images photos --scorer mine.py:blue", "has no function 'blue'")
    refused(f"{model} --images photos --scorer mine.py:red --p2p_model instdiff", "has no diffusers pipeline")
    refused(f"{model} --images photos --scorer mine.py:short", "did not return 32 finite numbers")


def test_run_refuses_masks_that_it_cannot_use(model, refused):
    refused(f"{model} --images photos --scorer mine.py:red --masks absent", "absent does not exist")
    refused(f"{model} --images photos --scorer mine.py:red --segmenter magic", "--segmenter")
    with pytest.raises(visaudit.InputError, match="absent does not exist"):
        visaudit.audit_reliance(len, "photos", "dog", masks="absent")


@pytest.mark.slow
def test_a_function_gives_what_its_table_gives_and_replays_without_it(scores, model):
    command = f"{model} --images photos --scorer mine.py:red --pairs 0"
    first = run(command)
    assert first["findings"] == run(f"{scores} --rounds 1", "table")["findings"] != []
    Path("mine.py").unlink()
    assert run(f"{command} --replay") == first
    assert main([*command.split(), "--replay", "--concept", "cat", "--out", "out"]) == 2


METERED = """
from pathlib import Path

def score(images):
    paid = Path("paid").read_text() if Path("paid").exists() else ""
    if Path("outage").exists() and paid:
        raise ConnectionError("the service is down")
    Path("paid").write_text(paid + "." * len(images))
    return [0.9 if image.getpixel((9, 9))[0] > 128 else 0.1 for image in images]
"""


@pytest.mark.parametrize(("edit", "paid"), [("", 60), ("# Changed.", 32 + 60)])
def test_a_stopped_run_pays_its_scorer_once_unless_the_file_has_changed(edit, paid, model, capsys):
    Path("metered.py").write_text(METERED)
    command = f"{model} --images photos --scorer metered.py:score --pairs 0 --max-images 0"
    Path("outage").touch()
    assert main([*command.split(), "--out", "out"]) == 2 and len(Path("paid").read_text()) == 32
    Path("outage").unlink()
    Path("metered.py").write_text(METERED + edit)
    resumed = run(command)
    assert len(Path("paid").read_text()) == paid
    assert ("from the log of a run that was stopped" in capsys.readouterr().out) == (not edit)
    assert run(f"{command} --replay") == resumed

    assert run(command) == resumed and len(Path("paid").read_text()) == paid + 60, "its weights may have changed"
    assert "Warning: This run took" not in capsys.readouterr().out


def test_a_saved_result_loads_as_it_was(scores, capsys):
    run(scores)
    result = RelianceResult.load(Path("out"))
    assert result.findings and result.summary() in capsys.readouterr().out
    assert result.files() == {"findings.json": Path("out/findings.json").read_bytes()}


@pytest.mark.slow
def test_the_api_writes_nothing_until_saved_and_its_log_replays(scores, tiny_encoder, monkeypatch):
    series = pd.read_csv("scores.csv", index_col="file")["score"]
    with monkeypatch.context() as patch:
        patch.setattr("visaudit.store.journal.write_file", None)
        result = visaudit.audit_reliance(series, "photos", "dog", encoder=tiny_encoder)
    result.save("saved")
    saved = json.loads(Path("saved/findings.json").read_text())
    assert saved == run(scores) and saved["findings"] == result.data["findings"] != []
    assert run(f"{scores.replace('scores.csv', 'saved/scores.csv')} --replay", "saved") == saved


@pytest.mark.parametrize(
    "given",
    [{}, {"secret1.png": np.nan}, {"secret1.png": "high"}, {"absent.png": 1}, pd.Series(1, ["secret1.png"] * 2)],
)
def test_a_mapping_of_scores_is_refused_as_its_table_is(given):
    pd.DataFrame(given.items(), columns=["file", "score"]).to_csv("scores.csv", index=False)
    messages = []
    for form in (given, "scores.csv"):
        with pytest.raises(visaudit.InputError) as refusal:
            visaudit.audit_reliance(form, "photos", "dog")
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


@pytest.mark.slow
def test_guessed_preprocessing_is_warned_of_until_it_is_given(model, capsys):
    Path("net.py").write_text(
        "from torch import nn\n"
        "def build():\n    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 2))\n"
    )
    command = f"{model} --images photos --model net.py:build --class 1 --pairs 0"
    run(command)
    assert "Warning: " in capsys.readouterr().out
    run(f"{command} --image-size 32 --mean 0.5 --std 0.25")
    assert "Warning: " not in capsys.readouterr().out


def test_a_hub_classifier_scores_as_its_transformers_pipeline_does(tmp_path):
    config = transformers.ViTConfig(**TOWER, image_size=32, id2label={0: "cat", 1: "dog, hound", 2: "fox"})
    transformers.ViTForImageClassification(config).save_pretrained("vit")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("vit")
    photo = Sample("", tmp_path / "photos/secret1.png")
    reference = {
        prediction["label"]: prediction["score"]
        for prediction in transformers.pipeline("image-classification", "vit")(photo.open())
    }
    for wanted in (["hound", "fox"], ["1-2"]):
        (score,) = load_classifier_scorer("hf:vit", ModelOptions(), wanted)[0]([photo])
        assert score == pytest.approx(1 - reference["cat"], abs=1e-5)


@pytest.mark.slow
def test_a_detector_is_audited_on_images_from_real_pipelines(model, tmp_path):
    save_detector("OwlViT", tmp_path / "owl")
    save_pipeline("StableDiffusion", tmp_path / "sd")
    command = (
        f"{model} --detector hf:owl --text2image diffusers:sd --draw-size 16 --draw-steps 1 --max-images 30 --pairs 2"
    )
    first = run(command)
    assert (first["images_made"], first["photos"], first["findings"]) == (30, 0, [])
    assert Path("out/experiments.html").read_text().count("<img") >= 10
    shutil.rmtree("sd")
    assert run(command) == first


def test_the_first_two_beach_systems_are_bench_and_bird(tiny_encoder):
    Path("objects").mkdir()
    Path("photos").rename("objects/bus")
    bench = f"reliance bench --images objects --encoder {tiny_encoder} --bias beach --classifiers 0 1 --out out"
    assert main(bench.split()) == 0
    assert read_result(Path("out/bench_summary"), "skipped").table["object"].tolist() == ["bench", "bird"]


@pytest.mark.slow
def test_bench_takes_the_papers_flags_and_exemplars(tiny_encoder, tmp_path, refused, capsys):
    save_detector("OwlViT", tmp_path / "owl")
    folder = tmp_path / "exemplars/color/red/0.5_discount"
    folder.mkdir(parents=True)
    (folder / "data.json").write_text(json.dumps([{"label": "red_kite"}, {"label": "red_bus"}]))
    np.save(folder / "images.npy", np.random.default_rng(0).integers(256, size=(2, 15, 24, 24, 3), dtype=np.uint8))
    (tmp_path / "objects").mkdir()
    Path("photos").rename("objects/bus")
    models = f"--encoder {tiny_encoder} --judge {tiny_encoder} --clip {tiny_encoder} --detector hf:owl"
    bench = f"reliance bench --images objects {models} --rounds 1 --pairs 0"
    red = f"{bench} --bias_mode color --bias red --bias_discount 0.5 --path2exemplars exemplars"
    refused(f"{red} --classifiers 2", "not an index from 0 to 1")
    refused(f"{bench} --bias_mode color --bias pink", "unknown bias 'pink'")
    refused(f"{bench} --bias_mode clip", "needs concepts")

    assert main([*red.split(), "--classifiers", "0", "--path2save", "kite"]) == 0
    assert read_result(tmp_path / "kite/bench_summary", "skipped").table["reason"].tolist() == [
        "0 photos show the object"
    ]

    save_pipeline("StableDiffusion", tmp_path / "sd")
    drawn = "--generator diffusers:sd --draw-size 16 --draw-steps 1 --max-images 0"
    assert main([*red.split(), *drawn.split(), "--classifiers", "1", "--out", "bus"]) == 0
    assert read_result(tmp_path / "bus/bench_summary", "systems").table["photos"].tolist() == [75]
    assert Path("bus/color/red/0.5_discount/bus/experiments.html").exists()
    assert {path.stem for path in Path("bus/bench_summary").glob("*.png")} == {
        "systems_categories",
        "systems_baselines",
        "systems_rounds",
    }

    assert main([*bench.split(), "--task", "clip", "--labels", "bus", "--out", "clip"]) == 0
    assert Path("clip/bench_summary/real_subjects.png").exists()
    assert main([*bench.split(), "--bias_mode", "unbiased", "--labels", "bus", "--out", "unbiased"]) == 0
    printed = capsys.readouterr().out
    assert "bus relying on nothing: nothing found" in printed
    assert BenchmarkResult.load(Path("unbiased/bench_summary")).summary() in printed
