"""The conversion of explanations to and from the CSV files that the paper's code writes."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from visaudit.data.text import read_text
from visaudit.errors import InputError
from visaudit.studies.explain.method.engine.sets import UNPROVEN, ConceptSets
from visaudit.studies.explain.method.explanations import Explanations, ImageExplanations, Kind
from visaudit.studies.explain.result import EXPLANATIONS, StoredSearch, StreamedResult
from visaudit.studies.explain.settings import ENUMERATORS, ERASERS, Algorithm, SearchSettings

# The letters in the names of the paper's files.
_ERASERS = {eraser.letter: name for name, eraser in ERASERS.items() if eraser.letter}
_ALGORITHMS: dict[str, Algorithm] = {"X": "xpenum", "S": "xpsatenum", "N": "naive"}
_KINDS: dict[str, Kind] = {"A": "axp", "C": "cxp"}
_LETTERS = {name: letter for letters in (_ERASERS, _ALGORITHMS) for letter, name in letters.items()}
_FILE = re.compile(
    rf"binary_(?P<id>C(?P<eraser>[{''.join(_ERASERS)}])(?P<algorithm>[{''.join(_ALGORITHMS)}])"
    r"(?P<behaviour>B\d+)-N(?P<concepts>\d+)_(?P<classifier>.+))_[AC]\.csv"
)


@dataclass(frozen=True)
class ParquetSearches(StreamedResult):
    """Searches that are stored in visaudit's format, with a Parquet file for each."""

    searches: Mapping[str, StoredSearch]

    def summary(self) -> str:
        """Return how many searches there are."""
        return f"{len(self.searches)} searches, as Parquet files."

    def pieces(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Yield each search's file."""
        return ((f"{name}.parquet", [search.content()]) for name, search in self.searches.items())

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Find the searches in the folder of any `explain` command. They stay on disk until they are asked for."""
        places = ("*.parquet", "explanations/*.parquet", "results/explanations/*.parquet")
        paths = (path for place in places for path in sorted(folder.glob(place)) if EXPLANATIONS.is_table(path))
        return cls({path.relative_to(folder).with_suffix("").as_posix(): StoredSearch(path) for path in paths})


@dataclass(frozen=True)
class PaperSearches(StreamedResult):
    """Searches that are stored in the paper's format, under ids such as COXB26-N300_resnet_rival10."""

    searches: Mapping[str, StoredSearch]

    def summary(self) -> str:
        """Return how many searches there are."""
        return f"{len(self.searches)} searches, as the paper's CSV files."

    def pieces(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Yield each search's three files. An explanation takes two bytes per concept, so a piece is one image."""
        for name, search in self.searches.items():
            found, details = search.read()
            for letter, kind in _KINDS.items():
                yield f"binary_{name}_{letter}.csv", _binary_rows(found, kind, len(details["concept_names"]))
            label = ENUMERATORS[details["algorithm"]] + (" (partial)" if details["partial"] else "")
            yield f"time_{name}.csv", [f"{label},{details['seconds']}\n".encode()]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the paper's files. They hold neither the concepts' names nor proofs, so nothing is marked minimal."""
        matches = (_FILE.fullmatch(path.name) for path in sorted(folder.glob("binary_*.csv")))
        if not (by_id := {match["id"]: match for match in matches if match}):
            example = "binary_COXB26-N300_resnet_rival10_A.csv"
            raise InputError(f"{folder} holds no file named like {example}. Check the folder")
        return cls({name: _read_search(folder, match) for name, match in by_id.items()})


def export_explanations(folder: Path) -> PaperSearches:
    """Return the searches in a folder that the paper's code could have run, which leaves out random directions."""
    searches = {}
    for search in ParquetSearches.load(folder).searches.values():
        _, details = search.read()
        eraser, algorithm = _LETTERS.get(details["eraser"]), _LETTERS.get(details["algorithm"])
        if eraser and algorithm and details.get("directions") != "random":
            behaviour, model = details.get("behaviour_code", "B0"), details.get("classifier", "arrays")
            suffix = re.sub(r"\W+", "_", model)
            searches[f"C{eraser}{algorithm}{behaviour}-N{len(details['concept_names'])}_{suffix}"] = search
    if not searches:
        erasers = ", ".join(ERASERS[name].title for name in _ERASERS.values())
        raise InputError(
            f"{folder} holds no XpEnum, XpSatEnum or NaiveEnum results under the paper's erasers ({erasers}). "
            "Give the --out folder of a search"
        )
    return PaperSearches(searches)


def import_explanations(folder: Path) -> ParquetSearches:
    """Return the searches in a folder of the paper's files."""
    return ParquetSearches(PaperSearches.load(folder).searches)


def _binary_rows(found: Explanations, kind: Kind, concepts: int) -> Iterator[bytes]:
    """Yield for each image a line `size,positive bits,negative bits` per explanation, and then an empty line."""
    by_image = {group.image: group for group in found.per_image if group.kind == kind}
    for image in range(found.images):
        if group := by_image.get(image):
            sizes = group.sets.sizes
            bits = np.full((len(sizes), 2, concepts + 1), ord("0"), np.uint8)
            bits[:, :, -1] = ord(","), ord("\n")
            bits[np.repeat(np.arange(len(sizes)), sizes), (group.signs < 0).astype(int), group.sets.members] = ord("1")
            yield b"".join(b"%d,%b" % (size, row.tobytes()) for size, row in zip(sizes, bits, strict=True))
        yield b"\n"


def _read_search(folder: Path, match: re.Match[str]) -> StoredSearch:
    name, concepts = match["id"], int(match["concepts"])
    axps, cxps = (
        _read_binary(folder / f"binary_{name}_{letter}.csv", kind, concepts) for letter, kind in _KINDS.items()
    )
    seconds, partial = _read_time(folder / f"time_{name}.csv")
    if len(axps) != len(cxps) and not partial:
        raise InputError(
            f"binary_{name}_A.csv has {len(axps)} images and its _C.csv {len(cxps)}. Copy both files whole"
        )
    return StoredSearch.of(
        Explanations(tuple(sorted(axps + cxps, key=lambda group: group.image)), max(len(axps), len(cxps)), seconds),
        SearchSettings(eraser=_ERASERS[match["eraser"]], algorithm=_ALGORITHMS[match["algorithm"]]),
        [f"concept {index}" for index in range(concepts)],
        behaviour_code=match["behaviour"],
        classifier=match["classifier"],
        partial=partial,
    )


def _read_binary(path: Path, kind: Kind, concepts: int) -> list[ImageExplanations]:
    per_image: list[ImageExplanations] = []
    rows: list[np.ndarray] = []
    lines = read_text(path).splitlines()
    # The empty line after the last image is easily lost in an editor.
    for number, line in enumerate([*lines, ""] if lines and lines[-1].strip() else lines, start=1):
        size, *fields = re.split(r"[,;\t]", re.sub(r'[ "]', "", line))
        bits = "".join(fields)
        if not size and not bits:
            signs = np.array(rows, dtype=np.int8).reshape(len(rows), concepts)
            sets = ConceptSets.of([np.flatnonzero(row) for row in signs], UNPROVEN)
            per_image.append(ImageExplanations(len(per_image), kind, sets, signs[signs != 0]))
            rows = []
            continue
        if len(bits) != 2 * concepts or bits.strip("01"):
            raise InputError(
                f"{path}, line {number}: expected a size and two runs of {concepts} bits. "
                "Use the file as it was written, since a spreadsheet turns bits into numbers"
            )
        positive, negative = np.frombuffer(bits.encode(), np.int8).reshape(2, concepts)
        rows.append(positive - negative)
        if not size == str(bits.count("1")) == str(np.count_nonzero(rows[-1])) != "0":
            raise InputError(f"{path}, line {number}: the size {size!r} does not agree with the bits. Correct the line")
    return per_image


def _read_time(path: Path) -> tuple[float, bool]:
    text = read_text(path)
    try:
        seconds = float(re.split(r"[,;\t\n]", text.strip())[-1].strip('" '))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{path} does not end in a number of seconds. Write it as XpEnum,12.5")
    return seconds, "(partial)" in text
