"""Nothing that visaudit did not write is lost from an output folder."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from samples import leakage_arrays

from visaudit.cli.main import main
from visaudit.store.atomic import atomic_folder, write_files
from visaudit.store.files import Format
from visaudit.store.journal import Journal


def results(run):
    return {
        "report.json": Format("audit").json_bytes({"run": run}),
        "rows.parquet": Format("rows").table_bytes(pa.table({"run": [run]})),
        "head.safetensors": Format("head").array_bytes({"run": np.array([run])}),
        "report.html": f"<title>Audit of model {run}</title>".encode(),
        "photos.csv": f"run\n{run}".encode(),
        "figures/first.png": f"Matplotlib {run}".encode(),
    }


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_rerun_replaces_and_removes_its_own_files_in_silence(tmp_path, capsys):
    write_files(tmp_path, results(1) | {"figures/optional.png": b"drawn"})
    write_files(tmp_path, {"other.md": b"from another command"})
    write_files(tmp_path, results(2), ["figures/optional.png", "figures/never.png"])
    assert contents(tmp_path) == results(2) | {"other.md": b"from another command"} and not capsys.readouterr().err


@pytest.mark.parametrize("name", results(0))
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_users_file_in_the_way_is_kept_and_named(tmp_path, capsys, name, after_a_run):
    (tmp_path / "figures").mkdir()
    if after_a_run:
        write_files(tmp_path, results(1))
    for mine in (b"mine", b""):
        (tmp_path / name).write_bytes(mine)
        write_files(tmp_path, results(2))
    assert contents(tmp_path) == results(2) | {f"{name}.bak": b"mine", f"{name}.bak2": b""}
    assert f"is now {Path(name).name}.bak2" in capsys.readouterr().err


def test_a_folder_from_a_version_without_listings_is_recognised(tmp_path, capsys):
    (tmp_path / "figures").mkdir()
    mine = {"figures/later.png": b"Matplotlib, but the user's", "figures/photo.png": b"as old as the run"}
    for name, content in (results(1) | mine | {"figures/optional.png": b"Matplotlib"}).items():
        (tmp_path / name).write_bytes(content)
        os.utime(tmp_path / name, (0, 2000 if "later" in name else 1000))
    write_files(tmp_path, results(2), ["figures/optional.png", *mine])
    assert contents(tmp_path) == results(2) | mine and "an earlier version" in capsys.readouterr().err


def test_a_folder_that_visaudit_owns_has_no_listing(tmp_path):
    with atomic_folder(tmp_path / "stage") as scratch:
        write_files(scratch / "part", {"table.csv": b"1"})
    assert [path.name for path in (tmp_path / "stage/part").iterdir()] == ["table.csv"]


def test_a_log_keeps_a_users_journal(tmp_path):
    (tmp_path / "journal.json").write_text("mine")
    Journal(tmp_path).note("step", 1)
    assert (tmp_path / "journal.json.bak").read_text() == "mine" and Journal(tmp_path).has("step", 1)


def test_leakage_arrays_leaves_a_users_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("visaudit.studies.leakage.figures.draw", lambda result: {"4_static_leakage.png": b"drawn"})
    np.savez(tmp_path / "arrays.npz", **leakage_arrays(0, rows=200, leak=3.0))
    (mine := tmp_path / "figures/3_cka.png").parent.mkdir()
    mine.write_text("mine")
    assert main(["leakage", "arrays", str(tmp_path / "arrays.npz"), "--out", str(tmp_path)]) == 0
    assert mine.read_text() == "mine" and "3_cka.png" in capsys.readouterr().err
