"""Reads the records of FIND's official release. The scripts and weights beside them are never opened."""

import math
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from visaudit.data.text import read_json
from visaudit.errors import InputError, first_line
from visaudit.studies.find.method.record_types import NeuronRecord, NumericRecord, Trial

_Record = TypeVar("_Record")
_CONDITIONS: dict[str, Any] = {
    "function_code.py": "clean",
    "noised_function_code.py": "noisy",
    "corrupted_function_code.py": "corrupted",
    "load_mlp.py": "approximated",
}
_OPERATORS = {"sum_two": "+", "multiply_two": "*"}


def read_numeric(root: Path) -> list[NumericRecord]:
    """Read and check the records of the numeric functions, in the order of their ids."""
    folder = _folder(root, "numeric")
    variants = read_json(path := folder / "func_name_dict.json")
    if not isinstance(variants, dict):
        raise InputError(f"{path} should map each function's id to its variant. Download it again")
    by_id = {_last_part(name): variant for name, variant in variants.items()}
    return list(_read(folder / "data.json", "dir", lambda name, entry: _numeric(name, entry, by_id)).values())


def read_neurons(root: Path, family: str) -> list[NeuronRecord]:
    """Read and check the records and unit tests of the `entities` or `relations` neurons."""
    folder = _folder(root, f"neurons_{family}")
    trials = _read(folder / "unit_test_data.json", "name", lambda _, entry: _trials(entry, family == "relations"))

    def neuron(name: str, entry: Mapping[str, Any]) -> NeuronRecord:
        if name not in trials:
            raise ValueError("unit_test_data.json has no tests for it")
        second = entry["concept2"] if family == "relations" else entry.get("concept2") or None
        concepts = [entry["concept1"]] + [second] * (family == "relations" or second is not None)
        exception = entry.get("exeption") or None  # So spelt in the release.
        return NeuronRecord(
            name, _texts(concepts), exception and _texts([exception])[0], _texts(entry["initial"]), trials[name]
        )

    return list(_read(folder / "data.json", "dir", neuron).values())


def copy_records(root: Path, out: Path) -> int:
    """Check the records, copy the files that the readers use, and return the number of functions."""
    count = len(read_numeric(root)) + sum(len(read_neurons(root, family)) for family in ("entities", "relations"))
    for name in ("numeric", "neurons_entities", "neurons_relations"):
        (out / name).mkdir(parents=True)
        for file in ("data.json", "func_name_dict.json" if name == "numeric" else "unit_test_data.json"):
            shutil.copyfile(_folder(root, name) / file, out / name / file)
    return count


def _folder(root: Path, name: str) -> Path:
    for folder in (root / name, root / "find_dataset" / name, *([root] if root.name == name else [])):
        if (folder / "data.json").is_file():
            return folder
    raise InputError(f"there is no {root / name / 'data.json'}. Name the folder that holds FIND's '{name}' folder")


def _read(path: Path, key: str, build: Callable[[str, Mapping[str, Any]], _Record]) -> dict[str, _Record]:
    entries = read_json(path)
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} should hold a list of records. Download it again")
    records: dict[str, _Record] = {}
    for number, entry in enumerate(entries, start=1):
        name = f"number {number}"
        try:
            if not isinstance(entry, dict):
                raise ValueError("it is not a JSON object")
            if (name := _id(entry[key])) in records:
                raise ValueError("its id is used twice")
            records[name] = build(name, entry)
        except (KeyError, ValueError, TypeError, OverflowError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else first_line(error)
            raise InputError(f"{path}: record {name} is malformed ({cause}). Repair or remove it") from error
    return dict(sorted(records.items()))


def _last_part(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def _id(path: Any) -> str:
    """Return a function's id, which is the last part of its path and must be a plain name."""
    name = _last_part(_texts([path])[0])
    if not (name.isascii() and name.replace("_", "").replace("-", "").isalnum() and len(name) <= 64):
        raise ValueError(f"'{name[:40]}' is not an id such as f00012")
    return name


def _numeric(name: str, entry: Mapping[str, Any], variants: Mapping[str, Any]) -> NumericRecord:
    condition = _CONDITIONS.get(_last_part(str(variants.get(name))))
    if condition is None:
        raise ValueError("func_name_dict.json gives it no known variant")
    *atoms, last = (part.strip() for part in _texts([entry["name"]])[0].partition("(")[0].split(";"))
    given = entry["params"]
    if atoms and (len(atoms) != 2 or last not in _OPERATORS or not isinstance(given, list) or len(given) != 2):
        raise ValueError("it is not a sum or product of two parts")
    parts = tuple(zip(atoms or [last], map(_parameters, given if atoms else [given]), strict=True))
    low, high = _numbers(entry["domain"], 2)
    if low >= high:
        raise ValueError("its domain is empty")
    record = NumericRecord(name, parts, _OPERATORS.get(last, ""), (low, high), condition)
    if condition == "noisy":
        if entry["noise_type"] not in ("normal", "uniform", "poisson"):
            raise ValueError("its noise is not normal, uniform or poisson")
        return record._replace(noise=entry["noise_type"])
    if condition != "corrupted":
        return record
    kind, details = entry["corruption_type"], entry["corruption_params"]
    edges = _numbers(details["boundary"], 2 if kind == "interval_inside" else 1)
    intervals = {
        "interval_smaller": (-math.inf, edges[0]),
        "interval_larger": (edges[0], math.inf),
        "interval_inside": (edges[0], edges[-1]),
    }
    if kind not in intervals or intervals[kind][0] >= intervals[kind][1]:
        raise ValueError("its corrupted interval is empty, or of an unknown kind")
    # The field named 'std' holds the mean, which is not finite for a function such as a logarithm to base 1.
    if isinstance(details["std"], bool) or not isinstance(details["std"], int | float):
        raise ValueError("its corruption's 'std' is not a number")
    return record._replace(interval=intervals[kind], level=float(details["std"]))


def _parameters(given: Any) -> tuple[Any, ...]:
    listed = [] if given is None else given if isinstance(given, list) else [given]
    return tuple(
        _numbers(value, len(value)) if isinstance(value, list) else _numbers([value], 1)[0] for value in listed
    )


def _numbers(given: Any, count: int) -> tuple[float, ...]:
    fits = isinstance(given, list) and len(given) == count
    if not fits or not all(type(number) in (int, float) and math.isfinite(number) for number in given):
        raise ValueError(f"{str(given)[:40]} is not {count} finite number{'s' * (count != 1)}")
    return tuple(map(float, given))


def _texts(given: Any) -> tuple[str, ...]:
    if not isinstance(given, list) or not given or not all(isinstance(text, str) and text.strip() for text in given):
        raise ValueError(f"{str(given)[:40]} should be text")
    return tuple(text.strip() for text in given)


def _trials(entry: Mapping[str, Any], with_outputs: bool) -> tuple[Trial, ...]:
    if not entry["test_vec"] or len(entry["test_vec"]) != len(entry["correct_inx"]):
        raise ValueError("it needs one answer for each test")
    trials = []
    for options, correct in zip(entry["test_vec"], entry["correct_inx"], strict=True):
        inputs, outputs = options if with_outputs else (options, [])
        if len(_texts(inputs)) != 3 or len(outputs) != 3 * with_outputs or correct not in (1, 2, 3):
            raise ValueError("a test needs three options, and an answer from 1 to 3")
        trials.append(Trial(_texts(inputs), tuple(str(output).strip() for output in outputs), int(correct) - 1))
    return tuple(trials)
