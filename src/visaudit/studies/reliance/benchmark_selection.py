"""The benchmark on a user's choice of systems and photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from visaudit.errors import InputError, unknown_name
from visaudit.store.atomic import atomic_folder
from visaudit.studies.reliance.benchmark import Bench
from visaudit.studies.reliance.collections import load_collection
from visaudit.studies.reliance.exemplars import exemplar_folder, read_exemplars
from visaudit.studies.reliance.figures.all import report_systems
from visaudit.studies.reliance.run import Setup
from visaudit.studies.reliance.settings import DetectorSettings, SystemSettings
from visaudit.studies.reliance.systems import System, benchmark_systems


class Choice(NamedTuple):
    mode: str | None
    bias: str | None
    labels: Sequence[str]
    indices: Sequence[str]


def bench_folder(
    choice: Choice,
    setup: Setup,
    detecting: DetectorSettings,
    settings: SystemSettings,
    folders: Sequence[Path],
    exemplars: Path | None,
    clip: str,
) -> str:
    """Write a page per run, and `bench_summary/` for them all. Return a summary."""
    labels = [name.replace("_", " ").strip() for given in choice.labels for name in given.split(",") if name.strip()]
    real = choice.mode in ("clip", "detector")
    if real and not labels:
        raise InputError(f"the {choice.mode} mode needs concepts. Give them, as in --labels teacher scientist")
    if exemplars and not exemplars.is_dir():
        raise InputError(f"there is no folder {exemplars}. Give the folder that holds MODE/BIAS/α_discount")
    systems = [] if real else _systems(choice, labels, exemplars, settings.discounts[0])
    if not folders and not setup.parts.generator:
        raise InputError("there are no images to try. Give --images DIR, or a --generator to draw them")
    collections = [load_collection(folder) for folder in folders]
    bench = Bench(setup, detecting, settings, collections, setup.out, exemplars)
    bench.run_systems(systems)
    for concept in labels if real else ():
        bench.run_real("detector" if choice.mode == "detector" else "image-text", concept, clip)

    sources = "; ".join(own.describe(folder.resolve().name) for own, folder in zip(collections, folders, strict=True))
    with atomic_folder(setup.out / "bench_summary") as scratch:
        bench.write(scratch, sources or "generated images")
        summary = report_systems(scratch, scratch)
    return f"{summary}\nWritten to {setup.out}"


def _systems(choice: Choice, labels: Sequence[str], exemplars: Path | None, discount: float) -> list[System]:
    systems = [system for system in benchmark_systems() if choice.mode in (None, system.mode)]
    if choice.bias:
        bias = choice.bias.replace("_", " ")
        if bias not in (known := dict.fromkeys(system.bias for system in systems)):
            raise unknown_name("bias", bias, known)
        systems = [system for system in systems if system.bias == bias]
        folder = exemplars and exemplar_folder(exemplars, systems[0].mode, bias, discount)
        if folder and folder.is_dir():  # The paper's indices count that folder's records.
            by_object = {system.object: system for system in systems}
            listed = list(read_exemplars(folder, bias))
            if unknown := [name for name in listed if name not in by_object]:
                raise unknown_name(f"object in {folder / 'data.json'}", unknown[0], by_object)
            systems = [by_object[name] for name in listed]
    indices = [index for given in choice.indices for index in given.replace(",", " ").split() if index != "all"]
    for index in indices:
        if not index.isdecimal() or int(index) >= len(systems):
            raise InputError(f"--classifiers: '{index}' is not an index from 0 to {len(systems) - 1}")
    systems = [systems[int(index)] for index in dict.fromkeys(indices)] or systems
    for label in labels:
        if label not in (objects := dict.fromkeys(system.object for system in systems)):
            raise unknown_name("object", label, objects)
    return [system for system in systems if not labels or system.object in labels]
