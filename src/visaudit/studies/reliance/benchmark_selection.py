"""Runs the benchmark on a user's choice of systems and photos."""

from collections.abc import Sequence
from pathlib import Path

from visaudit.data.survey import announced, surveyed
from visaudit.errors import InputError, unknown_name
from visaudit.progress import progress_bar
from visaudit.studies.reliance.benchmark import Benchmark, OnRun, RealKind
from visaudit.studies.reliance.inputs import RunSetup
from visaudit.studies.reliance.photos import exemplar_folder, load_collection, read_exemplars
from visaudit.studies.reliance.result import BenchmarkResult
from visaudit.studies.reliance.run import NO_IMAGES
from visaudit.studies.reliance.settings import BenchmarkSelection, DetectorSettings, SystemSettings
from visaudit.studies.reliance.systems import System, benchmark_systems, system_runs


def run_benchmark(
    selection: BenchmarkSelection,
    folders: Sequence[Path],
    exemplars: Path | None,
    setup: RunSetup,
    detector: DetectorSettings,
    settings: SystemSettings,
    seed: int,
    on_run: OnRun,
) -> BenchmarkResult:
    """Run the agent on every selected system or real model, with the photos in `folders`."""
    labels = [name.replace("_", " ").strip() for given in selection.labels for name in given.split(",") if name.strip()]
    real = selection.mode in ("clip", "detector")
    if real and not labels:
        raise InputError(f"the {selection.mode} mode needs concepts. Give them, as in --labels teacher scientist")
    if exemplars and not exemplars.is_dir():
        raise InputError(f"there is no folder {exemplars}. Give the folder that holds MODE/BIAS/α_discount")
    systems = [] if real else _selected_systems(selection, labels, exemplars, settings.discounts[0])
    if not folders and not setup.settings.backends.generator:
        raise InputError(NO_IMAGES)
    collections = [
        (folder.resolve().name, announced(surveyed(load_collection(folder), setup.pixel_range))) for folder in folders
    ]
    benchmark = Benchmark(setup, detector, settings, collections, seed, exemplars)
    if real:
        kind: RealKind = "detector" if selection.mode == "detector" else "image-text"
        return BenchmarkResult.combine(benchmark.run_real(kind, label, selection.clip, on_run) for label in labels)
    runs, results = system_runs(systems, settings), []
    with progress_bar("Auditing", len(runs), "systems") as bar:
        for system, discount in runs:
            results.append(benchmark.run_system(system, discount, on_run))
            bar.update()
    return BenchmarkResult.combine(results)


def _selected_systems(
    selection: BenchmarkSelection, labels: Sequence[str], exemplars: Path | None, discount: float
) -> list[System]:
    systems = [system for system in benchmark_systems() if selection.mode in (None, system.mode)]
    if selection.bias:
        bias = selection.bias.replace("_", " ")
        if bias not in (known := dict.fromkeys(system.bias for system in systems)):
            raise unknown_name("bias", bias, known)
        systems = [system for system in systems if system.bias == bias]
        # The paper's indices count the records of this folder.
        if folder := exemplars and exemplar_folder(exemplars, systems[0].mode, bias, discount):
            by_object = {system.object: system for system in systems}
            listed = list(read_exemplars(folder, bias))
            if unknown := [name for name in listed if name not in by_object]:
                raise unknown_name(f"object in {folder / 'data.json'}", unknown[0], by_object)
            systems = [by_object[name] for name in listed]
    indices = [index for given in selection.classifiers for index in given.replace(",", " ").split() if index != "all"]
    for index in indices:
        if not index.isdecimal() or int(index) >= len(systems):
            raise InputError(f"--classifiers: '{index}' is not an index from 0 to {len(systems) - 1}")
    systems = [systems[int(index)] for index in dict.fromkeys(indices)] or systems
    for label in labels:
        if label not in (objects := dict.fromkeys(system.object for system in systems)):
            raise unknown_name("object", label, objects)
    return [system for system in systems if not labels or system.object in labels]
