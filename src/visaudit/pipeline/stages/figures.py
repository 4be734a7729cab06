"""Draws each study's figures from its saved results."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from visaudit.errors import InputError, unknown_name
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.run import Run
from visaudit.store.atomic import atomic_file, atomic_folder, write_files
from visaudit.store.formats import PROVENANCE
from visaudit.studies.concepts.figures import draw_profile as draw_concepts
from visaudit.studies.explain.figures import draw_profile as draw_explain
from visaudit.studies.find.figures import draw_profile as draw_find
from visaudit.studies.leakage.figures import draw_profile as draw_leakage
from visaudit.studies.reliance.figures import draw_profile as draw_reliance

# For each study, the stages whose results it shows, and what draws each.
_REPORTS: dict[str, dict[str, Callable[[Path, Path], object]]] = {
    "reliance": {"reliance": lambda results, out: write_files(out, draw_reliance(results.parent))},
    "explain": {"explain": lambda results, out: write_files(out, draw_explain(results.parent))},
    "find": {"find": lambda results, out: write_files(out, draw_find(results.parent))},
    "leakage": {"leakage": lambda results, out: write_files(out, draw_leakage(results.parent))},
    "concepts": {"concepts": lambda results, out: write_files(out, draw_concepts(results.parent))},
}


def plot(study: str, run: Run) -> None:
    with atomic_folder(run.figures / study) as out:
        _draw(run, study, out)


def redraw_one(run: Run, figure: str) -> list[Path]:
    """Replace the files of one figure or table, named as STUDY/NAME, and no others."""
    study, _, name = figure.partition("/")
    if study not in _REPORTS:
        raise unknown_name("study", study, _REPORTS)
    with tempfile.TemporaryDirectory() as folder:
        _draw(run, study, Path(folder))
        drawn = [file.relative_to(folder) for file in sorted(Path(folder).rglob("*.*"))]
        if not (chosen := [file for file in drawn if file.stem == name]):
            raise unknown_name("figure", figure, dict.fromkeys(f"{study}/{file.stem}" for file in drawn))
        for file in chosen:
            with atomic_file(run.figures / study / file) as scratch:
                shutil.copyfile(folder / file, scratch)
    return [run.figures / study / file for file in chosen]


def _draw(run: Run, study: str, out: Path) -> None:
    for path in Graph.of(run).stages[f"plot_{study}"].inputs:
        if not (run.root / path).is_dir():
            raise InputError(
                f"{path} is missing, so there is nothing to draw from. "
                f"Run 'make pull PROFILE={run.profile}' or 'make {study} PROFILE={run.profile}'"
            )
    for stage, report in _REPORTS[study].items():
        report(run.results / stage, out)
    gather_provenance(run, f"plot_{study}", out)


def gather_provenance(run: Run, stage: str, out: Path) -> None:
    """The records of the experiments behind a study's figures, in one file beside them."""
    files = {name: run.provenance(name) for name in Graph.of(run).experiments(stage) if name != "data"}
    records = {name: PROVENANCE.read_json(file) for name, file in files.items() if file.exists()}
    PROVENANCE.write_json(out / "provenance.json", {"stages": records})
