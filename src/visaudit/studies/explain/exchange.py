"""Converts explanations to and from the files that the paper's own code writes."""

import math
import re
from pathlib import Path

import numpy as np

from visaudit.data.text import read_text
from visaudit.errors import InputError
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.formats import EXPLANATIONS
from visaudit.studies.explain.method.engine.sets import UNPROVEN, Sets
from visaudit.studies.explain.method.explanations import Explanations, Found, Kind
from visaudit.studies.explain.results import write_explanations
from visaudit.studies.explain.settings import ENUMERATOR_NAMES, Algorithm, EraserName, SearchSettings

_ERASERS: dict[str, EraserName] = {"O": "ortho", "S": "splice", "L": "leace"}
_ALGORITHMS: dict[str, Algorithm] = {"X": "xpenum", "S": "xpsatenum", "N": "naive"}
_KINDS: dict[str, Kind] = {"A": "axp", "C": "cxp"}
_LETTERS = {name: letter for letters in (_ERASERS, _ALGORITHMS) for letter, name in letters.items()}
_FILE = re.compile(r"binary_(C([OSL])([XSN])(B\d+)-N(\d+)_(.+))_[AC]\.csv")


def export_explanations(folder: Path, out: Path) -> str:
    """Random directions, and the algorithms that the paper lacks, are left out."""
    require_writable_folder(out)
    places = ("*.parquet", "explanations/*.parquet", "results/explanations/*.parquet")
    paths = [path for place in places for path in sorted(folder.glob(place)) if EXPLANATIONS.is_table(path)]
    with atomic_entries(out) as scratch:
        for path in paths:
            table, about = EXPLANATIONS.read_table(path)
            if about.get("directions") == "random" or about["algorithm"] not in ENUMERATOR_NAMES:
                continue
            concepts, model = len(about["concept_names"]), re.sub(r"\W+", "_", about.get("classifier", "arrays"))
            letters = _LETTERS[about["eraser"]] + _LETTERS[about["algorithm"]]
            name = f"C{letters}{about.get('behaviour_code', 'B0')}-N{concepts}_{model}"
            found = Explanations.from_table(table, about["images"], about["seconds"]).found
            for letter, kind in _KINDS.items():
                by_image = {each.image: each for each in found if each.kind == kind}
                with (scratch / f"binary_{name}_{letter}.csv").open("w", newline="\n") as file:
                    for image in range(about["images"]):
                        file.write(_rows(by_image[image], concepts) + "\n" if image in by_image else "\n")
            label = ENUMERATOR_NAMES[about["algorithm"]] + (" (partial)" if about["partial"] else "")
            (scratch / f"time_{name}.csv").write_text(f"{label},{about['seconds']}\n")
        if not (runs := len(list(scratch.glob("time_*")))):
            raise InputError(
                f"{folder} holds no XpEnum, XpSatEnum or NaiveEnum results. Give the --out folder of a search"
            )
    return f"Wrote {runs} searches to {out}"


def _rows(found: Found, concepts: int) -> str:
    sizes = found.sets.sizes
    bits = np.full((len(sizes), 2, concepts + 1), ord("0"), np.uint8)
    bits[:, :, -1] = ord(","), ord("\n")
    bits[np.repeat(np.arange(len(sizes)), sizes), (found.signs < 0).astype(int), found.sets.members] = ord("1")
    return "".join(f"{size},{row.tobytes().decode()}" for size, row in zip(sizes, bits, strict=True))


def import_explanations(folder: Path, out: Path) -> str:
    """The files hold neither the concepts' names nor any proof, so no explanation is marked minimal."""
    require_writable_folder(out)
    runs = {match[1]: match for path in sorted(folder.glob("binary_*.csv")) if (match := _FILE.fullmatch(path.name))}
    if not runs:
        raise InputError(f"{folder} holds no file named like binary_COXB26-N300_resnet_rival10_A.csv. Check the folder")
    with atomic_entries(out) as scratch:
        for name, match in runs.items():
            concepts = int(match[5])
            axps, cxps = (
                _read_binary(folder / f"binary_{name}_{letter}.csv", kind, concepts) for letter, kind in _KINDS.items()
            )
            seconds, partial = _read_time(folder / f"time_{name}.csv")
            found = tuple(sorted(axps + cxps, key=lambda each: each.image))
            images = max(len(axps), len(cxps))
            if len(axps) != len(cxps) and not partial:
                raise InputError(
                    f"binary_{name}_A.csv has {len(axps)} images and its _C.csv {len(cxps)}. Copy both files whole"
                )
            write_explanations(
                scratch / f"{name}.parquet",
                Explanations(found, images, seconds),
                SearchSettings(eraser=_ERASERS[match[2]], algorithm=_ALGORITHMS[match[3]]),
                [f"concept {index}" for index in range(concepts)],
                behaviour_code=match[4],
                classifier=match[6],
                partial=partial,
            )
    return f"Wrote {len(runs)} searches to {out}"


def _read_binary(path: Path, kind: Kind, concepts: int) -> list[Found]:
    found: list[Found] = []
    rows: list[np.ndarray] = []
    lines = read_text(path).splitlines()
    # The empty line after the last image is easily lost in an editor.
    for number, line in enumerate([*lines, ""] if lines and lines[-1].strip() else lines, start=1):
        size, *cells = re.split(r"[,;\t]", re.sub(r'[ "]', "", line))
        bits = "".join(cells)
        if not size and not bits:
            signs = np.array(rows, dtype=np.int8).reshape(len(rows), concepts)
            sets = Sets.of([np.flatnonzero(row) for row in signs], UNPROVEN)
            found.append(Found(len(found), kind, sets, signs[signs != 0]))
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
    return found


def _read_time(path: Path) -> tuple[float, bool]:
    text = read_text(path)
    try:
        seconds = float(re.split(r"[,;\t\n]", text.strip())[-1].strip('" '))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{path} does not end in a number of seconds. Write it as XpEnum,12.5")
    return seconds, "(partial)" in text
