"""Finds the photo that a name in a table or an annotation file means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from visaudit.data.layouts import is_training

_Parts = tuple[str, ...]
_EXTENSION = re.compile(r"\.(?![0-9]+$)\w{2,5}$")
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(\.0)?")


class NameIndex:
    """The names or paths of photos, to be looked up as people write them.

    A written name may lack its extension or its first folders, or start with folders from another computer. Failing
    that, it may differ in case, or be a number that lost its leading zeros in a spreadsheet.
    """

    def __init__(self, names: Iterable[str], folder: Path | None = None) -> None:
        """Index names that start from `folder`."""
        self._above = _parts(str(folder.absolute())) if folder else ()
        self._by_spelling: defaultdict[tuple[int, str], list[tuple[int, _Parts]]] = defaultdict(list)
        for position, name in enumerate(names):
            *folders, file = _parts(name)
            stem = _EXTENSION.sub("", file)
            for spelling in enumerate((file, stem, file.casefold(), _plain(stem))):
                self._by_spelling[spelling].append((position, tuple(map(str.casefold, folders))))

    def find(self, name: str) -> list[int]:
        """Return the positions of the photos that fit a name best: none, one or, if it is ambiguous, several."""
        *parts, file = _parts(name)
        written = tuple(map(str.casefold, parts))
        for spelling in enumerate((file, file, file.casefold(), _plain(file))):
            fits = {position: self._fit(written, folders) for position, folders in self._by_spelling.get(spelling, ())}
            if best := max(fits.values(), default=0):
                return [position for position, fit in fits.items() if fit == best]
        return []

    def _fit(self, written: _Parts, folders: _Parts) -> float:
        """Return how well the folders in a name fit those of a photo, or 0 if they contradict them."""
        if written == folders:
            return float("inf")
        shared = min(len(written), len(folders))
        if written[len(written) - shared :] != folders[len(folders) - shared :]:
            return 0
        if len(written) > shared and self._above:  # test/1.jpg is not the 1.jpg of a folder called train.
            splits = {is_training(written[-shared - 1]), is_training(self._above[-1])}
            if splits == {True, False}:
                return 0
        return 1 + shared


def _parts(name: str) -> _Parts:
    # macOS and other systems spell the same accented name with different code points.
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    return tuple(part for part in parts if part not in ("", ".", "..")) or ("",)


def _plain(stem: str) -> str:
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(stem)) else stem.casefold()
