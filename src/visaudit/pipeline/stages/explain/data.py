"""The explanation study's part of the `data` stage."""

from collections.abc import Mapping
from pathlib import Path

from visaudit.data.words.sources import candidate_words
from visaudit.store.formats import WORDS


def prepare(paths: Mapping[str, Path], out: Path) -> dict[str, object]:
    """Store the candidate words, which do not count as a dataset."""
    WORDS.write_json(out / "words.json", {"words": candidate_words(**paths)})
    return {}
