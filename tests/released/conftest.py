import pytest
from released import runs


@pytest.fixture
def unpacked(tmp_path, monkeypatch):
    """Work among the files that the release wrote, whose relative names are part of the keys of its logs."""
    runs.unpack(tmp_path)
    monkeypatch.chdir(tmp_path)
