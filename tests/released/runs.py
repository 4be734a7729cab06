"""The runs that the release recorded and the tests repeat. Each works in a folder of the unpacked fixtures."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from released.surface import HERE, as_json
from samples import leakage_arrays

import visaudit
from visaudit.cli.main import main

ARCHIVE = HERE / "fixtures.tar.xz"
ENCODER, MODEL, CLASSES = "hf:clip", "mine.py:shortcut", ["bus", "dog"]

_RELIANCE = f"--images photos/dog --concept dog --encoder {ENCODER}"
_BENCH = f"--images photos --labels bus --encoder {ENCODER} --judge {ENCODER} --detector hf:owl"
LOGGED = {
    "scores": f"reliance scores scores.csv {_RELIANCE}",
    "vocabulary": f"reliance run --scorer absent.py:score {_RELIANCE} --pairs 8 --seed 2",
    "anthropic": f"reliance run --scorer absent.py:score {_RELIANCE} --pairs 8 --rounds 2 --reasoner anthropic",
    "openai": f"reliance run --scorer absent.py:score {_RELIANCE} --pairs 0 --rounds 1 --reasoner openai",
    "bench": f"reliance bench {_BENCH} --rounds 1 --pairs 0",
    "find": "find run --official records --family numeric --interpreter agent --llm openai --queries 20 --workers 1",
}
CACHED = f"reliance run --model {MODEL} --classes classes.txt {_RELIANCE} --rounds 1 --pairs 0"
CONCEPT_DATA = "--data photos --labels photos/concepts.csv"
PROBE = f"leakage probe {CONCEPT_DATA} --checkpoint bottleneck --permutations 2"
WEIGHTS = f"audit --model timm:test_resnet --weights classifier.safetensors --images few --encoder {ENCODER}"

_WORD_LISTS = ("synonyms", "inseparable", "marks_with", "marks_without", "unconfirmed")
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def unpack(folder):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")


def run(command, out="out", status=0):
    assert main([*command.split(), "--out", out]) == status


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def fields(value, path="", found=None):
    """Give each key path's JSON types. A null says that the key is there, and nothing about its type."""
    found = {} if found is None else found
    if path:
        found[path] = sorted({*found.get(path, ()), *([] if value is None else [_JSON_TYPES[type(value)]])})
    if isinstance(value, dict):
        for key, item in value.items():
            fields(item, f"{path}.{key}" if path else key, found)
    elif isinstance(value, list):
        for item in value:
            fields(item, f"{path}[]", found)
    return found


def files(folder="out"):
    """Describe each file by its format and its fields or columns. A log's data is named by content, and left out."""
    described = {}
    for path in sorted(Path(folder).rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_dir() or name.startswith("log/data/"):
            continue
        described[name] = {}
        if path.suffix == ".json":
            described[name] = {"format": read(path)["format"], "fields": fields(read(path))}
        elif path.suffix == ".parquet":
            schema = pq.read_schema(path)
            described[name] = {"format": json.loads(schema.metadata[b"visaudit"])["format"], "columns": schema.names}
    return described


def attributes(thing):
    names = [name for name in dir(thing) if not name.startswith("_") or name.startswith("_repr_")]
    return {name: "method" if callable(getattr(thing, name)) else "value" for name in names}


def _described(result):
    assert isinstance(result, visaudit.Result) and isinstance(result.summary, str)
    assert result.findings.equals(result.tables["findings"])
    assert all(result.figure(name)._repr_png_().startswith(b"\x89PNG") for name in result.figures)
    result.save("out")
    return {
        "attributes": attributes(result),
        "tables": {name: {"columns": list(table.columns)} for name, table in result.tables.items()},
        "figures": result.figures,
        "data": {"fields": fields(as_json(dict(result.data)))},
        "files": files(),
    }


def audit():
    Path("photos/bus/broken.png").write_text("This file is listed as skipped.")
    np.savez("features.npz", **leakage_arrays(0, rows=400, leak=3.0))
    result = visaudit.audit(MODEL, "photos", classes=CLASSES, bottleneck="features.npz", encoder=ENCODER)
    assert set(result.findings["study"]) == {"reliance", "leakage"} and len(result.tables["explanations"])
    return _described(result)


def audit_with_probes():
    result = visaudit.audit(MODEL, "photos", classes=CLASSES, probes="photos/concepts.csv", encoder=ENCODER)
    assert result.data["concepts"]
    return _described(result)


def audit_reliance():
    result = visaudit.audit_reliance("scores.csv", "photos/dog", "dog", encoder=ENCODER)
    assert len(result.findings)
    return _described(result)


def audit_explanations():
    sizes = {"concepts": 6, "dimensions": 6, "max_images": 24, "words": "words.txt"}
    return _described(visaudit.audit_explanations(MODEL, "photos", "bus", classes=CLASSES, encoder=ENCODER, **sizes))


def audit_leakage():
    head = {"head_weight": np.random.default_rng(0).standard_normal((8, 4)), "head_bias": np.zeros(8)}
    arrays = leakage_arrays(0, rows=400, leak=3.0)
    result = visaudit.audit_leakage(**arrays, **head, standard_features=arrays["features"][:, :8])
    assert len(result.findings)
    return _described(result)


def audit_concepts():
    options = {"classes": CLASSES, "encoder": ENCODER, "rank": 1, "word_images": 40}
    return _described(visaudit.audit_concepts(MODEL, "photos/concepts.csv", **options))


def interpret():
    result = visaudit.interpret(lambda x: 3 * abs(x) + 1, out="out")
    assert result.code == "3*abs(x) + 1"
    observation = {name: kind for name, kind in attributes(result.observations[0]).items() if kind == "value"}
    return {"attributes": attributes(result), "observation": observation, "files": files()}


def explain_arrays():
    run("explain arrays problem.npz --algorithm naive")
    return {"files": files()}


def explain_import():
    run("explain import exported/arrays")
    return {"files": files()}


def explain_report():
    run("explain report explained/run")
    return {"files": files()}


def leakage_probe():
    run(PROBE)
    return {"files": files()}


def replay(name):
    shutil.copytree(f"logged/{name}/log", "out/log")
    run(f"{LOGGED[name]} --replay")
    return {"files": files()}


FRESH = [
    audit,
    audit_with_probes,
    audit_reliance,
    audit_explanations,
    audit_leakage,
    audit_concepts,
    interpret,
    explain_arrays,
    explain_import,
]


def losses(released, now, path=""):
    """List what a description of outputs has lost. Its lists are sets that may grow, but a field keeps its types."""
    if isinstance(released, dict):
        # The fixtures' encoder is random, so its words now name nothing, and the lists of them are there but empty.
        emptied = {f"{key}[]" for key in now if key.rpartition(".")[2] in _WORD_LISTS}
        gone = [f"{path}/{key} is gone" for key in released if key not in now and key not in emptied]
        return gone + [
            line for key in released if key in now for line in losses(released[key], now[key], f"{path}/{key}")
        ]
    if isinstance(released, list) and "/fields/" not in path:
        return [f"{path} has lost {item!r}" for item in released if item not in now]
    return [] if released in (now, []) else [f"{path} was {released!r}, and is {now!r}"]
