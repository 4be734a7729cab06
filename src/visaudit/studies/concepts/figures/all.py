"""Draws whichever of the study's results each case's folder holds."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from visaudit.plotting.tables import markdown_text, write_csv
from visaudit.studies.concepts.figures import elude, methods, overlooked, ufo
from visaudit.studies.concepts.figures.saved import Saved

# Each is drawn if its table is there.
_FIGURES: tuple[tuple[str, Callable[[Saved, Path], None]], ...] = (
    ("tcav", methods.draw_tcav),
    ("netdissect", methods.draw_netdissect),
    ("dependence", overlooked.draw_dependence),
    ("concept_vectors", overlooked.draw_vectors),
    ("learnability", overlooked.draw_learnability),
    ("fidelity", overlooked.draw_fidelity),
    ("elude_path", elude.draw_elude),
    ("elude_by_class", elude.draw_by_class),
    ("elude_transfer", elude.draw_transfer),
    ("elude_directions", elude.write_directions),
    ("elude_images", elude.draw_directions),
    ("ufo", ufo.draw_ufo),
    ("ufo_overlap", ufo.draw_overlap),
)
# Those that an audit's page shows.
_ON_PAGE = {
    "fidelity": "Fidelity against the number of concepts",
    "learnability": "How hard the concepts and the classes are to learn",
    "dependence": "How far explanations disagree between the probe sets",
    "elude": "What concepts explain, and how simple the rest is",
    "elude_directions": "The images at either end of the residual's directions",
    "ufo": "Faithfulness against understandability",
}
_AS_THEY_ARE = ("baseline", "ibd", "concept_order", "elude_weights", "ufo_concepts")


def report_concepts(cases: Mapping[str, Path], out: Path) -> None:
    """Each case's files start with its name. `summary.csv` has every measure, and `summary.md` the verdicts."""
    out.mkdir(parents=True, exist_ok=True)
    measures, skipped, page = [], [], ["# Concept explanations"]
    for case, folder in cases.items():
        saved = Saved.open(folder, case)
        for table, draw in _FIGURES:
            if table in saved.tables:
                draw(saved, out)
        for table in saved.tables.keys() & _AS_THEY_ARE:
            saved.write(out, table, saved.tables[table])
        probes = saved.content["probes"]
        measures += [(case, name, *saved[name]) for name in saved.content["measures"]]
        skipped += [(case, own["name"], *pair) for own in probes for pair in own["skipped_concepts"].items()]
        about = f"Examined: {saved.content['model']}, on {' and '.join(own['source'] for own in probes)}."
        page += [f"## {markdown_text(case)}"] * bool(case) + [*map(markdown_text, [about, *saved.content["verdict"]])]
    write_csv(out, "summary", pd.DataFrame(measures, columns=["case", "measure", "value", "low", "high"]))
    write_csv(out, "skipped_concepts", pd.DataFrame(skipped, columns=["case", "probes", "concept", "why"]))
    (out / "summary.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


def page_figures(results: Path) -> dict[str, bytes]:
    """The main figures of one case as PNG files, by description. They are drawn beside its results."""
    report_concepts({"": results}, results / "figures")
    drawn = {path.stem: path for path in (results / "figures").rglob("*.png")}
    return {about: drawn[name].read_bytes() for name, about in _ON_PAGE.items() if name in drawn}
