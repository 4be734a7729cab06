import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import leakage_arrays
from torchvision.datasets import ImageFolder

import visaudit
from visaudit.audit.plan import make_plan
from visaudit.audit.result import AuditResult
from visaudit.cli.main import main
from visaudit.data.class_names import output_aliases


def audit(flags="", model="shortcut", images="photos", status=0):
    command = f"audit --model mine.py:{model} --images {images} --out out --classes classes.txt --no-swaps {flags}"
    assert main(command.split()) == status
    return json.loads(Path("out/report.json").read_text()) if status in (0, 3) else None


@pytest.mark.slow
def test_a_planted_shortcut_is_the_first_finding_and_fails_the_gate(draw_photos, capsys):
    draw_photos()
    report = audit("--fail-on-finding", status=3)
    first = report["findings"][0]
    assert (first["class"], first["attribute"]) == ("apple", "snow")
    assert {finding["attribute"] for finding in report["findings"]} == {"snow"}
    assert [finding["class"] for finding in report["findings"]].count("apple") == 1

    model, prepare = runpy.run_path("mine.py")["shortcut"]()
    apples = [prepare(Image.open(path)) for path in Path("photos/apple").iterdir()]
    scores = np.array(
        [model(apple[None]).softmax(1)[0, ["zebra", "apple"].index(first["scored_class"])].item() for apple in apples]
    )
    snowy = np.array([apple[0, 0, 2] > 0.5 for apple in apples])
    assert first["effect"] == pytest.approx(scores[snowy].mean() - scores[~snowy].mean(), abs=0.03)
    assert first["control"]["found_in_shuffled"] == 0 and max(map(abs, first["control"]["shuffled_interval"])) < 0.3
    for side, expected in (("examples_with", True), ("examples_without", False)):
        assert [Image.open(f"photos/{example['file']}").getpixel((0, 8))[0] > 128 for example in first[side]] == [
            expected
        ] * 6

    assert [(match["label"], match["output"]) for match in report["class_match"]] == [("apple", 1), ("zebra", 0)]
    (confusion,) = (subject for subject in report["subjects"] if subject["kind"] == "confusion")
    rule = confusion["explanations"][0]
    assert (confusion["title"], rule["kind"], rule["positive"]) == ("apple mistaken for zebra", "cxp", ["snow"])
    printed = capsys.readouterr()
    assert first["sentence"] in printed.out and printed.err.startswith("Auditing 240 photos. The networks need")


@pytest.mark.slow
def test_an_honest_black_box_passes_the_gate_and_the_report_says_what_was_left_out(draw_photos):
    draw_photos()
    report = audit("--fail-on-finding", model="honest")
    assert report["findings"] == [] and "no linear head" in report["left_out"][0]
    assert "Nothing found" in Path("out/report.html").read_text()
    Path("classes.txt").write_text("apple\nzebra")
    audit("--fail-on-finding", model="honest", status=2)


def test_too_few_photos_are_said_to_be_so_and_never_pass_the_gate(draw_photos, capsys):
    draw_photos(count=10)
    assert "Too few photos to test" in audit()["left_out"][0]
    assert "Nothing could be tested" in capsys.readouterr().out
    audit("--fail-on-finding", status=2)


def test_messy_files_give_the_clean_ones_findings_and_broken_ones_are_listed(draw_photos):
    def save(image, path):
        turned = Image.Exif()
        turned[0x0112] = 6
        forms = [
            lambda: image.convert("L").save(path, "PNG"),
            lambda: image.convert("RGBA").save(path, "PNG"),
            lambda: image.convert("CMYK").save(path, "TIFF"),
            lambda: image.convert("L").convert("P").save(path, "PNG"),
            lambda: Image.fromarray(np.array(image.convert("L")).astype(np.uint16) * 257).save(path, "PNG"),
            lambda: image.save(path, "WEBP", lossless=True),
            lambda: image.transpose(Image.Transpose.ROTATE_90).save(path, "PNG", exif=turned),
        ]
        forms[int(path.stem.split()[-1]) % len(forms)]()

    def numbers(report):
        return [
            (finding["subject"], finding["attribute"], finding["effect"], finding["p_value"])
            for finding in report["findings"]
        ]

    draw_photos()
    draw_photos(
        "messy", name=lambda label, n: f"{label.upper()}/été {999 - n}.{['JPG', 'png', 'dat'][n % 3]}", save=save
    )
    broken = {"APPLE/cut.png": Path("photos/apple/1.png").read_bytes()[:300], "ZEBRA/empty.jpg": b""}
    for name, content in (broken | {".DS_Store": b"x", "APPLE/._cut.png": b"x"}).items():
        Path("messy", name).write_bytes(content)
    clean, messy = audit(), audit(images="messy")
    assert numbers(messy) == numbers(clean) != []
    assert [skipped["file"] for skipped in messy["skipped_files"]] == list(broken)
    assert all(name in Path("out/report.html").read_text() for name in broken)


@pytest.mark.slow
def test_an_interrupted_audit_repeats_no_finished_batch(draw_photos, band_encoder, monkeypatch):
    draw_photos()
    with monkeypatch.context() as patch:
        patch.setattr(band_encoder, "interrupt_after", 100)
        audit(status=130)
    assert not Path("out").exists()
    assert audit()["findings"] and band_encoder.embedded == 240


@pytest.mark.slow
def test_a_leaking_bottleneck_is_a_finding(draw_photos):
    draw_photos(count=30)
    np.savez("cbm.npz", **leakage_arrays(0, leak=2.0))
    report = audit("--bottleneck cbm.npz", model="honest")
    (finding,) = report["findings"]
    assert (finding["study"], finding["control"]["found_in_shuffled"]) == ("leakage", 0)
    assert report["leakage"]["subject"]["sha256"] in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--class zebro", "Did you mean 'zebra'"),
        ("--images nowhere", "there is no folder nowhere"),
        ("--mean 0.5 0.5", "--mean: give one number or three"),
        ("--mean 123.7", "divide by 255"),
        ("--std 0", "--std: Input should be greater than 0"),
        ("--classes mine.py", "2 outputs and 11 class names"),
        ("--bottleneck none.npz", "there is no file none.npz"),
        ("--accept none.json", "there is no file none.json"),
        ("--groups patient", "has no labels.csv"),
        ("--labels out/photos.csv", "would replace your table"),
    ],
)
def test_bad_input_is_refused_before_the_passes(draw_photos, band_encoder, capsys, flags, message):
    draw_photos(count=1)
    audit(flags, status=2)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and band_encoder.embedded == 0 and not Path("out").exists()


def test_the_plan_ranks_by_mistakes_and_groups_what_has_no_class_by_prediction():
    labels = ["a"] * 40 + ["b"] * 30 + ["mostly d"] * 30 + ["mixed"] * 60 + ["c"] * 5
    predicted = np.array([0] * 40 + [1] * 20 + [0] * 10 + [3] * 29 + [0] + [4] * 30 + [2, 3] * 15 + [2] * 5)
    plan = make_plan(labels, predicted, output_aliases("abcde", 5), only=(), most=3)
    assert [group.title for group in plan.slices] == ["b", "mostly d", "a", "b mistaken for a"]
    assert [match.matched_by for match in plan.matches] == ["name", "name", "name", "none", "predictions"]
    assert "c (5)" in plan.notes[0] and "predicted as e (30)" in plan.notes[1]
    assert [group.title for group in make_plan(labels, predicted, output_aliases("abcde", 5), ["E"], 3).slices] == [
        "predicted as e"
    ]


@pytest.mark.slow
def test_the_api_gives_the_commands_result_as_frames(draw_photos):
    draw_photos()
    result = visaudit.audit(runpy.run_path("mine.py")["shortcut"](), "photos", classes=["zebra", "apple"], swaps=False)
    assert result.findings["effect"].tolist() == [finding["effect"] for finding in audit()["findings"]]
    assert result.tables["class_match"]["output"].tolist() == [1, 0] and result.tables["skipped_files"].empty
    assert result._repr_html_().startswith("<iframe sandbox") and "<script" not in result._repr_html_()
    result.save("saved")
    assert json.loads(Path("saved/report.json").read_text())["findings"] == result.data["findings"]
    assert AuditResult.load(Path("saved")).data() == result.data
    with pytest.raises(visaudit.InputError, match=r"^max_classes: .* not 0"):
        visaudit.audit("mine.py:shortcut", "photos", max_classes=0)


@pytest.mark.slow
def test_a_dataset_or_a_list_of_images_is_audited_as_its_folder_is(draw_photos):
    draw_photos()
    model, dataset = runpy.run_path("mine.py")["shortcut"](), ImageFolder("photos")
    options = {"classes": ["zebra", "apple"], "swaps": False}
    expected = visaudit.audit(model, "photos", **options).tables["photos"].set_index("file")["probability"]
    found = visaudit.audit(model, dataset, **options).tables["photos"].set_index("file")["probability"]
    assert found.to_dict() == pytest.approx(expected.to_dict())
    images, labels = [image for image, _ in dataset], [dataset.classes[target] for target in dataset.targets]
    result = visaudit.audit(model, images, labels=labels, **options)
    assert (result.findings["class"][0], result.findings["attribute"][0]) == ("apple", "snow")
