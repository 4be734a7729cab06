"""In a large set, the encoder sees only the tested classes and a sample. The passes can run on other machines."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ray_cluster import two_nodes

import visaudit
from visaudit.audit import outputs, run
from visaudit.audit.inputs import read_inputs
from visaudit.audit.settings import AuditSettings
from visaudit.errors import InputError
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import ModelOptions

OPTIONS = {"classes": "classes.txt", "swaps": False, "only": ["apple"]}


@pytest.mark.slow
def test_photos_outside_the_tested_class_are_scored_but_mostly_not_embedded(
    draw_photos, band_encoder, monkeypatch, with_views
):
    draw_photos(count=100)
    with monkeypatch.context() as patch:
        patch.setattr(outputs, "SAMPLE", 40)
        sampled = visaudit.audit("mine.py:shortcut", "photos", **OPTIONS, view_sample=2)
        embedded = band_encoder.embedded
        assert 100 < embedded <= 140
        Path("photos/zebra").rename("photos/Zebra")
        for file in Path("photos/Zebra").iterdir():
            file.rename(file.with_stem(file.stem[::-1] + "x"))
        visaudit.audit("mine.py:shortcut", "photos", **OPTIONS, views=False)
        assert band_encoder.embedded == embedded  # The sample goes by content.
    shutil.rmtree("photos")
    draw_photos(count=100)
    whole = visaudit.audit("mine.py:shortcut", "photos", **OPTIONS, views=False)
    assert band_encoder.embedded == 200

    def found(result):
        return [(finding["class"], finding["attribute"], finding["effect"]) for finding in result.data["findings"]]

    assert found(sampled) == found(whole) and found(whole)[0][:2] == ("apple", "snow")
    pd.testing.assert_frame_equal(sampled.tables["photos"], whole.tables["photos"])
    assert [note for note in sampled.data["left_out"] if note.startswith(f"Only {embedded} of the 200 photos")]
    assert not [note for note in sampled.data["left_out"] if "were left out" in note]
    assert not [note for note in whole.data["left_out"] if note.startswith("Only")]


def test_the_rival_in_the_swaps_is_searched_for_copies_though_it_is_not_audited(draw_photos, monkeypatch):
    draw_photos(count=30)
    for file in Path("photos/zebra").iterdir():
        file.write_bytes(Path("photos/zebra/0.png").read_bytes())
    monkeypatch.setattr(outputs, "SAMPLE", 1)
    result = visaudit.audit("mine.py:shortcut", "photos", **OPTIONS | {"swaps": True}, segmenter="none")
    assert result.tables["photos"].query("label == 'zebra'")["group"].nunique() == 1


def test_a_machine_whose_file_holds_another_model_is_refused(draw_photos):
    def execute(network, batches):
        Path("mine.py").write_text(Path("mine.py").read_text().replace("linear(6.0)", "linear(5.0)"))
        return (network.load()(batch) for batch in batches)

    draw_photos(count=40)
    settings = AuditSettings(swaps=False)
    inputs = read_inputs("mine.py:shortcut", Path("photos"), ModelOptions(classes=Path("classes.txt")), settings)
    with pytest.raises(InputError, match="another machine has other weights"):
        run.run(inputs, executor=execute)


@pytest.mark.slow
def test_an_audit_on_ray_stores_the_rows_that_one_machine_computes(draw_photos, tiny_encoder, tmp_path, monkeypatch):
    draw_photos(count=60)
    noting = f"def prepare(image):\n    print(os.getpid(), file=open({str(tmp_path / 'seen')!r}, 'a'), flush=True)"
    Path("mine.py").write_text("import os" + Path("mine.py").read_text().replace("def prepare(image):", noting))
    arguments = f"audit --model mine.py:shortcut --images photos --classes classes.txt --encoder {tiny_encoder}"
    command = [sys.executable, "-c", "import sys, visaudit.cli.main as m; sys.exit(m.main())", *arguments.split()]
    command += ["--out", "out", "--no-swaps", "--no-views"]
    with two_nodes(tmp_path) as (setting, _), subprocess.Popen(command, env=os.environ | setting) as driver:
        assert driver.wait() == 0
    by_process = pd.Series(Path("seen").read_text().split()).value_counts()
    assert by_process.drop(str(driver.pid)).sum() > 120 - 48  # The command itself tries the model on 48 photos.

    monkeypatch.setattr(run, "LazyEncoder", LazyEncoder)
    monkeypatch.setenv("VISAUDIT_CACHE", str(on_ray := os.environ["VISAUDIT_CACHE"]) + "-alone")
    alone = visaudit.audit("mine.py:shortcut", "photos", classes="classes.txt", encoder=tiny_encoder, swaps=False)
    remote, local = (stored_vectors(folder) for folder in (on_ray, os.environ["VISAUDIT_CACHE"]))
    assert remote.keys() == local.keys() and all(np.allclose(remote[key], local[key], atol=1e-5) for key in local)
    findings = json.loads(Path("out/report.json").read_text())["findings"]
    assert [finding["id"] for finding in findings] == [finding["id"] for finding in alone.data["findings"]]


def stored_vectors(folder):
    with closing(sqlite3.connect(Path(folder, "vectors-v1.sqlite"))) as database:
        return {key: np.frombuffer(data, "<f4") for key, data in database.execute("SELECT key, data FROM vectors")}
