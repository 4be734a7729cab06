"""`make faults`: a copy of the real demo is harmed again and again, and must end with the unharmed one's tables."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import pytest
from checkouts import ROOT, Checkout, stages_run, tables

from visaudit.store.cache import default_cache_folder

pytestmark = pytest.mark.faults

WARM_CACHE = default_cache_folder() / "vectors-v1.sqlite"
# Each stage is killed as soon as this appears below results/demo: part of its work is then done, and part is not.
KILLS = {
    "data": ".data.partial-*/explain/*.parquet",
    "train_explain": "cells/train_explain/[a-z]*",
    "embed_explain": ".embed_explain.partial-*/*.safetensors",
    "explain": "cells/explain/[a-z]*",
    "train_leakage": "logs/train_leakage/**/*.safetensors",
    "leakage_variants": "cells/leakage_variants/[a-z]*",
    "reliance": "cells/reliance/[a-z]*",
    "find": "cells/find/[a-z]*",
    "concepts": "cells/concepts/[a-z]*",
    # Its input, so it is killed as it starts. It draws in memory, and its scratch folder is gone too soon to catch.
    "plot_concepts": "concepts/*",
}


@contextmanager
def full_disk(folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", folder], check=True)
    try:
        (folder / "filler").write_bytes(bytes(64 * 1024))
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def finished_tasks(checkout):
    return {file: file.stat().st_mtime_ns for file in checkout.root.glob("results/demo/cells/*/[!.]*/.cell.json")}


def demo_threads():
    """The unharmed demo's number, since another would round differently."""
    return json.loads((ROOT / "results/demo/provenance/train_leakage.json").read_text())["machine"]["threads"]


def refusal(result):
    assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr[-3000:]
    print(message := result.stderr.splitlines()[-1])
    return message


def test_no_fault_changes_the_tables_or_loses_a_finished_task(tmp_path, monkeypatch):
    if os.geteuid():
        pytest.skip("filling a disk safely needs root, to mount a small one")
    demo, cache = Checkout(tmp_path / "demo"), tmp_path / "cache" / WARM_CACHE.name
    cache.parent.mkdir()
    shutil.copy(WARM_CACHE, cache)
    monkeypatch.setenv("VISAUDIT_CACHE", str(cache.parent))
    monkeypatch.setenv("OMP_NUM_THREADS", str(demo_threads()))
    monkeypatch.setenv("VISAUDIT_JOBS", "1")  # Beside another, a stage could finish before its turn to be killed.
    with closing(sqlite3.connect(cache)) as database, database:
        assert database.execute("UPDATE vectors SET data = zeroblob(length(data)) WHERE rowid % 500 = 0").rowcount

    kills, kept = dict(KILLS), {}
    while kills:
        with (log := tmp_path / "log").open("w") as output:
            process = demo.start("visaudit-pipeline", "make", "figures", "demo", output=output)
        while not (stage := at_work(demo, kills, log)):
            assert process.poll() is None, f"it ended before {list(kills)} were killed: {log.read_text()[-3000:]}"
            time.sleep(0.05)
        if stage == "explain":
            assert "another run" in refusal(demo.make("figures"))
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print("Killed", stage)
        del kills[stage]
        assert kept.items() <= finished_tasks(demo).items()
        kept = finished_tasks(demo)
        if stage == "data":
            # Both, since DVC's order varies, and a stage that finished here could no longer be killed.
            with full_disk(demo.root / "results/demo/cells"), full_disk(demo.root / "results/demo/logs"):
                assert "space" in refusal(demo.make("figures"))
    assert stages_run(demo.make("reproduce"))
    assert kept.items() <= finished_tasks(demo).items() and demo.tables() == tables(ROOT / "figures/demo")

    largest = max(demo.root.glob("results/demo/find/*/*"), key=lambda file: file.stat().st_size)
    for file in demo.root.glob(".dvc/cache/files/md5/*/*"):
        if file.stat().st_size == largest.stat().st_size:
            file.chmod(0o644)
            file.write_text("damaged")
            file.chmod(0o444)  # DVC checks a writable file itself, but trusts a read-only one.
    largest.unlink()
    assert "damaged file(s) from DVC's cache" in (result := demo.make("reproduce")).stderr
    assert result.returncode == 0 and largest.exists() and demo.tables() == tables(ROOT / "figures/demo")
    assert not list(demo.root.rglob(".*.partial-*"))


def at_work(demo, kills, log):
    stage = log.read_text().rpartition("Running stage '")[2].partition("@")[0]
    with suppress(FileNotFoundError):  # A scratch folder can vanish as it is listed.
        if stage in kills and any((demo.root / "results/demo").glob(kills[stage])):
            return stage
    return None
