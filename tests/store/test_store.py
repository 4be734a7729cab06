import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from visaudit.errors import InputError
from visaudit.store.atomic import atomic_file, atomic_folder
from visaudit.store.cache import VectorCache, content_key, default_cache_folder
from visaudit.store.files import Format

CONTENT = {"json": {"a": 1}, "table": pa.table({"a": [1, 2]}), "arrays": {"a": np.arange(6).reshape(2, 3).T}}


@pytest.fixture(params=CONTENT)
def kind(request):
    return request.param


def write(form, kind, path):
    getattr(form, f"write_{kind}")(path, CONTENT[kind])


def read(form, kind, path):
    return getattr(form, f"read_{kind}")(path)


def test_files_read_back_whole(tmp_path):
    for kind in CONTENT:
        write(Format("thing"), kind, tmp_path / kind)
    assert Format("thing").read_json(tmp_path / "json") == CONTENT["json"]
    assert Format("thing").read_table(tmp_path / "table")[0].equals(CONTENT["table"])
    assert Format("thing").read_arrays(tmp_path / "arrays")[0]["a"].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_newer_foreign_damaged_and_missing_files_are_named(tmp_path, kind):
    path = tmp_path / "file"
    with pytest.raises(InputError, match="is missing"):
        read(Format("thing"), kind, path)
    write(Format("thing", version=2), kind, path)
    with pytest.raises(InputError, match="Upgrade visaudit"):
        read(Format("thing"), kind, path)
    with pytest.raises(InputError, match="not a visaudit 'other' file"):
        read(Format("other"), kind, path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="is damaged"):
        read(Format("thing", version=2), kind, path)


def test_a_failed_write_keeps_the_old_content_and_leaves_nothing_else(tmp_path):
    (tmp_path / "folder").mkdir()
    old = tmp_path / "folder" / "old"
    old.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(old) as file, atomic_folder(old.parent) as folder:
        file.write_text("half")
        (folder / "new").write_text("half")
        raise KeyboardInterrupt
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["folder", "old"]
    assert old.read_text() == "old"


def test_keys_depend_on_where_parts_end():
    assert content_key("ab", "c") != content_key("a", "bc")


def test_a_damaged_cache_entry_counts_as_absent(tmp_path):
    VectorCache(tmp_path).put({"good": np.ones(2), "bad": np.ones(2)})
    with closing(sqlite3.connect(next(tmp_path.iterdir()))) as database, database:
        database.execute("UPDATE vectors SET data = zeroblob(8) WHERE key = 'bad'")
    found = VectorCache(tmp_path).get(["good", "bad", "absent"])
    assert {key: vector.tolist() for key, vector in found.items()} == {"good": [1, 1]}


def test_a_ruined_cache_file_is_named(tmp_path):
    VectorCache(tmp_path).put({"key": np.ones(2)})
    next(tmp_path.iterdir()).write_bytes(b"ruined" * 100)
    with pytest.raises(InputError, match="Delete it"):
        VectorCache(tmp_path).get(["key"])


def test_the_cache_is_where_the_environment_says_or_else_in_the_home_folder(tmp_path, monkeypatch):
    for variable, expected in (("HOME", ".cache/visaudit"), ("XDG_CACHE_HOME", "visaudit"), ("VISAUDIT_CACHE", "")):
        for stronger in ("XDG_CACHE_HOME", "VISAUDIT_CACHE"):
            monkeypatch.setenv(stronger, "")
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert default_cache_folder() == tmp_path / variable / expected
