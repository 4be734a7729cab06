"""Explanations for a problem that a user saved as arrays."""

from pathlib import Path

from visaudit.data.npz import read_npz
from visaudit.store.atomic import atomic_entries, require_writable_folder
from visaudit.store.formats import EXPLANATION_SUMMARY
from visaudit.studies.explain.figures.wording import signed_words
from visaudit.studies.explain.method.engine.sets import MINIMAL, REDUCIBLE
from visaudit.studies.explain.method.explanations import KINDS, Explanations
from visaudit.studies.explain.method.incidence import Incidence
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.search import search
from visaudit.studies.explain.results import write_explanations
from visaudit.studies.explain.settings import SearchSettings


def explain_arrays(path: Path, out: Path, settings: SearchSettings, normalise: bool, seed: int) -> str:
    """Write `explanations.parquet` and `summary.json`, and return a few lines for the user."""
    require_writable_folder(out)
    names = ["embeddings", "concepts", "concept_names", "weight", "bias"]
    problem = Problem.checked(
        **read_npz(path, names + ["fit_embeddings"] * (settings.eraser == "leace")), normalise=normalise
    )
    found = search(problem, settings, seed)
    summary = {
        "seconds": found.seconds,
        "skipped": found.skipped,
        "changed_by_eraser": found.changed_by_eraser,
        "partial": bool(found.unfinished),
        "unfinished": found.unfinished,
        "images": found.images,
        "explanations": {kind: found.count(kind) for kind in KINDS},
        "proven_minimal": found.count(status=MINIMAL),
        "proven_reducible": found.count(status=REDUCIBLE),
        "duplicate_concepts": found.duplicate_concepts,
        "settings": settings.model_dump() | {"normalise": normalise, "seed": seed},
    }
    with atomic_entries(out) as scratch:
        write_explanations(scratch / "explanations.parquet", found, settings, problem.concept_names)
        EXPLANATION_SUMMARY.write_json(scratch / "summary.json", summary)
    return "\n".join([*_describe(found, problem), f"Written to {out}"])


def _describe(found: Explanations, problem: Problem) -> list[str]:
    lines = [
        f"{found.count('axp'):,} abductive and {found.count('cxp'):,} contrastive explanations "
        f"for {len(found.explained()):,} of {found.images:,} images, in {found.seconds:.2f} s."
    ]
    for kind in KINDS:
        # Finding the commonest of many millions would take more time and memory than the search did.
        if 0 < found.count(kind) <= 2_000_000:
            incidence = Incidence.of(found, kind)
            plus, minus = (incidence.explanation(0).words(problem.concept_names, sign) for sign in (1, -1))
            lines.append(f"Commonest {kind}: {signed_words(plus, minus, width=80)} ({incidence.counts[0]:,} images)")
    if unchanged := len(found.skipped) - len(found.changed_by_eraser):
        lines.append(f"Skipped {unchanged:,}: erasing every concept does not change their prediction.")
    if found.changed_by_eraser:
        lines.append(f"Skipped {len(found.changed_by_eraser):,}: SpLiCE changes their prediction with nothing erased.")
    if found.unfinished:
        lines.append(f"Partial: the time limit left {len(found.unfinished):,} images unfinished.")
    if found.duplicate_concepts:
        names = ", ".join(problem.concept_names[concept] for concept in found.duplicate_concepts)
        lines.append(f"Left out as exact copies of earlier concepts: {names}")
    return lines
