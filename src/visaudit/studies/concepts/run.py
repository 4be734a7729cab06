"""`visaudit concepts run` and `arrays`, from a user's paths to a folder of results and figures."""

from collections.abc import Sequence
from pathlib import Path

from visaudit.data.photos import printable
from visaudit.data.probe_sets import load_probe_set
from visaudit.errors import InputError, on_one_line
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import ModelOptions
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.formats import CONCEPTS
from visaudit.studies.concepts.arrays import examine_arrays
from visaudit.studies.concepts.case import Examined, examine
from visaudit.studies.concepts.figures.all import report_concepts
from visaudit.studies.concepts.inputs import read_labels
from visaudit.studies.concepts.settings import ConceptsSettings


def concepts_in_images(
    model: object,
    options: ModelOptions,
    paths: Sequence[Path],
    vision: LazyEncoder,
    out: Path,
    settings: ConceptsSettings,
    seed: int,
) -> str:
    require_writable_folder(out)
    sets = {name: load_probe_set(path) for name, path in named(paths, settings).items()}
    read_labels(sets, settings, seed)  # Before a model is downloaded.
    subject = Classifier(model, options, next(iter(sets.values())))
    return _write(examine(subject, sets, vision, settings, seed), out)


def concepts_in_arrays(paths: Sequence[Path], out: Path, settings: ConceptsSettings, seed: int) -> str:
    require_writable_folder(out)
    if settings.class_concepts:
        raise InputError("--class-concepts is for images. Add the classes to 'concept_labels'")
    return _write(examine_arrays(named(paths, settings), settings, seed), out)


def named(paths: Sequence[Path], settings: ConceptsSettings) -> dict[str, Path]:
    """By as much of the end of each path as tells them apart."""
    if not 1 <= len(paths) <= 2:
        raise InputError(f"{len(paths)} probe sets were given. Give one, or two to compare")
    if "dependence" in (settings.analyses or ()) and len(paths) == 1:
        raise InputError("'dependence' compares two probe sets. Give a second one")
    whole = [path.resolve().parts for path in paths]
    if len(set(whole)) < len(paths):
        raise InputError(f"{paths[0]} is given twice. Give two different probe sets")
    least = 2 if any(parts[-1] == "labels.csv" for parts in whole) else 1
    depth = next(n for n in range(least, max(map(len, whole)) + 2) if len({own[-n:] for own in whole}) == len(paths))
    return {printable(Path(*parts[-depth:]).as_posix()): path for parts, path in zip(whole, paths, strict=True)}


def _write(examined: Examined, out: Path) -> str:
    with atomic_entries(out, _earlier_files(out)) as scratch:
        examined.write(scratch)
        report_concepts({"": scratch}, scratch / "figures")
        files = sorted(path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file())
        CONCEPTS.write_json(scratch / "concepts.json", examined.content | {"files": files})
    return "\n".join([*map(on_one_line, examined.content["verdict"]), f"Written to {out}"])


def _earlier_files(out: Path) -> list[str]:
    """What an earlier run wrote here, which must not be left to pass for this one's."""
    listed = CONCEPTS.read_json(out / "concepts.json").get("files", []) if (out / "concepts.json").is_file() else []
    return [name for name in listed if (out / name).resolve().is_relative_to(out.resolve())]
