"""Explanations for a problem that a user saved as arrays."""

from pathlib import Path

from visaudit.data.npz import read_npz
from visaudit.explain.coverage import images_by_explanation, most_common
from visaudit.explain.explanations import KINDS, Explanations
from visaudit.explain.problem import Problem
from visaudit.explain.search import search
from visaudit.explain.settings import SearchSettings
from visaudit.store.atomic import require_writable_folder
from visaudit.store.formats import EXPLANATION_SUMMARY, EXPLANATIONS


def explain_arrays(path: Path, out: Path, settings: SearchSettings, seed: int) -> str:
    """Write `explanations.parquet` and `summary.json`, and return a few lines for the user."""
    require_writable_folder(out)
    problem = Problem.checked(**read_npz(path, ("embeddings", "concepts", "concept_names", "weight", "bias")))
    found = search(problem, settings, seed)
    EXPLANATIONS.write_table(out / "explanations.parquet", found.to_table(), {"concept_names": problem.concept_names})
    summary = {
        "seconds": found.seconds,
        "skipped": found.skipped,
        "images": found.images,
        "explanations": {kind: found.count(kind) for kind in KINDS},
        "proven_minimal": found.proven_minimal(),
        "duplicate_concepts": found.duplicate_concepts,
        "settings": settings.model_dump() | {"seed": seed},
    }
    EXPLANATION_SUMMARY.write_json(out / "summary.json", summary)
    return "\n".join([*_describe(found, problem), f"Written to {out}"])


def _describe(found: Explanations, problem: Problem) -> list[str]:
    lines = [
        f"{found.count('axp'):,} abductive and {found.count('cxp'):,} contrastive explanations "
        f"for {found.images - len(found.skipped):,} of {found.images:,} images, in {found.seconds:.2f} s."
    ]
    for kind in KINDS:
        for signed, images in most_common(images_by_explanation(found, kind), 1):
            words = " ".join(f"{'+' if sign > 0 else '−'}{problem.concept_names[concept]}" for concept, sign in signed)
            lines.append(f"Commonest {kind}: {words} ({images:,} images)")
    if found.skipped:
        lines.append(f"Skipped {len(found.skipped):,}: erasing every concept does not change their prediction.")
    if found.duplicate_concepts:
        names = ", ".join(problem.concept_names[concept] for concept in found.duplicate_concepts)
        lines.append(f"Left out as exact copies of earlier concepts: {names}")
    return lines
