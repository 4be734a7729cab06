"""Draws a study's figures from its saved results, with the `draw_profile` of its `figures` package."""

import importlib
from pathlib import Path

from visaudit.errors import InputError, unknown_name
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.run import Run
from visaudit.pipeline.study import studies
from visaudit.store.atomic import Files, atomic_folder, write_file, write_files
from visaudit.store.formats import PROVENANCE


def plot(study: str, run: Run) -> None:
    """Replace a study's folder of figures."""
    files = _draw(study, run)
    with atomic_folder(run.figures / study) as out:
        write_files(out, files)


def redraw_one(run: Run, figure: str) -> list[Path]:
    """Replace the files of one figure or table, named as STUDY/NAME, and return their paths."""
    study, _, name = figure.partition("/")
    if study not in studies():
        raise unknown_name("study", study, studies())
    drawn = dict(sorted(_draw(study, run).items()))
    if not (chosen := {file: content for file, content in drawn.items() if Path(file).stem == name}):
        raise unknown_name("figure", figure, dict.fromkeys(f"{study}/{Path(file).stem}" for file in drawn))
    for file, content in chosen.items():
        write_file(run.figures / study / file, content)
    return [run.figures / study / file for file in chosen]


def _draw(study: str, run: Run) -> Files:
    """Return a study's figures, and the records of the experiments behind them in one file."""
    graph, stage = Graph.of(run), f"plot_{study}"
    for path in graph.stages[stage].inputs:
        if not (run.root / path).is_dir():
            raise InputError(
                f"{path} is missing, so there is nothing to draw from. "
                f"Run 'make pull PROFILE={run.profile}' or 'make {study} PROFILE={run.profile}'"
            )
    figures = importlib.import_module(f"visaudit.studies.{study}.figures").draw_profile(run.results)
    files = {name: run.provenance(name) for name in graph.experiments(stage) if name != "data"}
    records = {name: PROVENANCE.read_json(file) for name, file in files.items() if file.exists()}
    return figures | {"provenance.json": PROVENANCE.json_bytes({"stages": records})}
