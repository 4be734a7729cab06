"""Files that the release wrote still open, and give what they gave."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch
from released import runs
from released.runs import losses, read, run
from released.surface import differences, snapshot

from visaudit.data.prepared import read_image_set, write_image_set

pytestmark = pytest.mark.usefixtures("unpacked")

ROUNDING = 1e-4  # Another processor adds in another order.


def facts(path):
    """Read a JSON file without its version, which may rise, and its sentences, which may be reworded."""
    wording = {"format_version", "why_nothing", "conclusion", "unconfirmed", "stopped", "verdict"}
    return json.loads(
        Path(path).read_text(encoding="utf-8"),
        object_hook=lambda content: {key: value for key, value in content.items() if key not in wording},
    )


def assert_same_bottleneck(now):
    released = read("expected/leakage.json")
    assert now["subject"]["sha256"] == released["subject"]["sha256"] and now["same_data"]
    assert now["concept_auc"] == pytest.approx(released["concept_auc"], abs=0.005)
    # One photo of the 60 that are held out may change sides.
    assert now["head"]["accuracy"] == pytest.approx(released["head"]["accuracy"], abs=0.02)


@pytest.mark.parametrize("name", ["arrays", "run"])
def test_explanations_export_to_the_same_files(name):
    run(f"explain export explained/{name}")
    released = {path.name: path.read_bytes() for path in Path("exported", name).iterdir()}
    assert any(content.strip() for file, content in released.items() if file.startswith("binary_"))
    assert {file: Path("out", file).read_bytes() for file in released} == released


@pytest.mark.slow
def test_an_explain_run_is_redrawn():
    assert losses(snapshot("explain_report"), runs.explain_report()) == []


@pytest.mark.parametrize("name", runs.LOGGED)
def test_a_log_replays_with_no_model_or_key(name):
    shutil.rmtree("clip")
    assert losses(snapshot(f"replay_{name}"), runs.replay(name)) == []
    folder = Path("logged", name)
    (result,) = [*folder.rglob("findings.json"), *folder.glob("summary.json")]
    assert differences(facts(result), facts("out" / result.relative_to(folder)), ROUNDING) == []


@pytest.mark.slow
def test_a_bottleneck_is_probed_with_the_same_outcome():
    assert losses(snapshot("leakage_probe"), runs.leakage_probe()) == []
    assert_same_bottleneck(read("out/leakage.json"))


def test_a_bottleneck_is_audited_with_the_same_outcome():
    """This opens the same checkpoint as `leakage probe` does, without its slow figures."""
    shutil.copy("photos/concepts.csv", "photos/labels.csv")
    model = f"--model {runs.MODEL} --classes classes.txt --encoder {runs.ENCODER}"
    run(f"audit {model} --images few --bottleneck bottleneck --bottleneck-data photos")
    assert_same_bottleneck(read("out/report.json")["leakage"])


def test_a_classifier_checkpoint_gives_its_weights_and_class_names():
    run(runs.WEIGHTS)
    released, now = read("expected/report.json"), read("out/report.json")
    for field in ("weights_hash", "classes", "head"):
        assert now["model"][field] == released["model"][field]
    assert differences(released["class_match"], now["class_match"]) == []


def test_an_image_set_is_read_whole():
    """Only the pipeline opens these, so the file is read and written back."""
    write_image_set(Path("again.parquet"), read_image_set(Path("images.parquet")))
    released, now = pq.read_table("images.parquet"), pq.read_table("again.parquet")
    assert differences(released.to_pylist(), now.to_pylist()) == []
    old, new = (json.loads(table.schema.metadata[b"visaudit"]) for table in (released, now))
    del old["format_version"]
    assert differences(old, new) == []


def rows_computed(cache, monkeypatch):
    """Run with this cache, and count the rows that go through the encoder's two towers and the classifier."""
    rows = Counter()

    def count(module, _, output):
        if type(module).__name__ in ("CLIPVisionEmbeddings", "CLIPTextEmbeddings", "Flatten"):
            rows[type(module).__name__] += len(output)

    monkeypatch.setenv("VISAUDIT_CACHE", cache)
    with torch.nn.modules.module.register_module_forward_hook(count):
        run(runs.CACHED, f"with_{cache}")
    return rows


def cached_keys(cache):
    with closing(sqlite3.connect(Path(cache, "vectors-v1.sqlite"))) as database:
        return set(database.execute("SELECT key FROM vectors"))


def test_cached_vectors_are_reused(monkeypatch):
    """The encoder's weights are stored and the classifier's sums are exact, so no key depends on the processor."""
    keys, photos = cached_keys("cache"), len(list(Path("photos/dog").iterdir()))
    without, with_it = rows_computed("empty", monkeypatch), rows_computed("cache", monkeypatch)
    assert without["CLIPVisionEmbeddings"] == photos and without["CLIPTextEmbeddings"] > 0
    assert with_it["CLIPVisionEmbeddings"] == with_it["CLIPTextEmbeddings"] == 0
    # The classifier is still tried on a few made-up images, whose outputs are part of its key.
    assert without["Flatten"] - with_it["Flatten"] == photos
    assert cached_keys("cache") == keys
    assert differences(facts("with_empty/findings.json"), facts("with_cache/findings.json"), ROUNDING) == []
    assert read("with_cache/findings.json")["findings"]
