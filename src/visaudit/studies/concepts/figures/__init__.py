"""The figures and tables of the concepts study, drawn from saved results."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from visaudit.plotting.tables import markdown_text, write_csv
from visaudit.store.atomic import Files
from visaudit.studies.concepts.figures import elude, methods, overlooked, ufo
from visaudit.studies.concepts.figures.common import FigureWriter
from visaudit.studies.concepts.result import ConceptsResult
from visaudit.studies.concepts.verdict import verdict

# Each is drawn if the result has the table of that name.
_FIGURES: dict[str, Callable[[ConceptsResult, FigureWriter], None]] = {
    "tcav": methods.draw_tcav,
    "netdissect": methods.draw_netdissect,
    "dependence": overlooked.draw_dependence,
    "concept_vectors": overlooked.draw_vectors,
    "learnability": overlooked.draw_learnability,
    "fidelity": overlooked.draw_fidelity,
    "elude_path": elude.draw_elude,
    "elude_by_class": elude.draw_by_class,
    "elude_transfer": elude.draw_transfer,
    "elude_directions": elude.write_directions,
    "elude_images": elude.draw_directions,
    "ufo": ufo.draw_ufo,
    "ufo_overlap": ufo.draw_overlap,
}
_PLAIN_TABLES = ("baseline", "ibd", "concept_order", "elude_weights", "ufo_concepts")
# The figures that an audit's page shows, with their captions.
_ON_PAGE = {
    "fidelity": "Fidelity against the number of concepts",
    "learnability": "How hard the concepts and the classes are to learn",
    "dependence": "How far explanations disagree between the probe sets",
    "elude": "What concepts explain, and how simple the rest is",
    "elude_directions": "The images at either end of the residual's directions",
    "ufo": "Faithfulness against understandability",
}


def draw(result: ConceptsResult) -> Files:
    """Draw the figures and tables of whichever analyses the result has."""
    return _draw_cases({"": result})


def draw_profile(results: Path) -> Files:
    """Draw every case in a profile's results. Each case's files start with its name."""
    folders = sorted((results / "concepts").iterdir())
    return _draw_cases({folder.name: ConceptsResult.load(folder) for folder in folders})


def page_figures(result: ConceptsResult) -> dict[str, bytes]:
    """Return the main figures as PNG files, by caption, for an audit's page."""
    drawn = {Path(name).stem: content for name, content in draw(result).items() if name.endswith(".png")}
    return {caption: drawn[name] for name, caption in _ON_PAGE.items() if name in drawn}


def _draw_cases(cases: Mapping[str, ConceptsResult]) -> Files:
    """Draw each result, with all the measures in `summary.csv` and the verdicts in `summary.md`."""
    files: Files = {}
    measures, skipped, page = [], [], ["# Concept explanations"]
    for case, result in cases.items():
        out = FigureWriter(result, files, f"{case}_" if case else "")
        for name, table in result.tables.items():
            if name in _FIGURES:
                _FIGURES[name](result, out)
            elif name in _PLAIN_TABLES:
                out.table(name, table)
        measures += [(case, name, *estimate) for name, estimate in result.measures.items()]
        skipped += [(case, probes.name, *pair) for probes in result.probes for pair in probes.skipped_concepts.items()]
        about = f"Examined: {result.model}, on {' and '.join(probes.source for probes in result.probes)}."
        page += [f"## {markdown_text(case)}"] * bool(case) + [*map(markdown_text, [about, *verdict(result)])]
    write_csv(files, "summary", pd.DataFrame(measures, columns=["case", "measure", "value", "low", "high"]))
    write_csv(files, "skipped_concepts", pd.DataFrame(skipped, columns=["case", "probes", "concept", "why"]))
    return files | {"summary.md": ("\n\n".join(page) + "\n").encode()}
