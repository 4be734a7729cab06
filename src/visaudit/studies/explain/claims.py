"""What the code of the concept-based explanations states or implies. Its paper's tables were not available."""

from collections.abc import Callable, Iterator
from functools import partial

from visaudit.ledger.claim import POSITIVE, Claim, Departures, Publication, Span
from visaudit.ledger.evidence import NO_RECORD, Estimate, Evidence, mean_of, on_scenes, other_values, share_of

_SOURCE = "Behavior Explainer"
_PUBLISHED = {"concepts": 300, "max_images": 185, "iterations": 250, "depth": 2}
_SAME_SEARCH = ["classifier", "behaviour", "eraser", "kind"]
_HOURS_IN_A_WEEK = "168"

PUBLICATION = Publication(
    question="Which concepts explain its behaviour?",
    source="Behavior Explainer",
    figures={
        "alignment": "the aligners' round trip",
        "1_*": "explanations per image",
        "2_*": "time per image",
        "3_* coverage_*": "individual coverage",
        "4_*": "maximum coverage at K",
        "5_*": "coverage by size",
        "6_*": "generalisability",
        "7_*": "validity ratio",
        "8_*": "RCIC",
    },
)


def _departures(evidence: Evidence) -> Departures:
    record, embedded = evidence.record("explain"), evidence.record("embed_explain")
    if not (record and embedded):
        return Departures(scale=(NO_RECORD,))
    study = record["parameters"]["explain.study"]
    scale = (
        *other_values(study, _PUBLISHED),
        *other_values(embedded["parameters"], {"encoder.model": "open_clip:ViT-B-32*"}),
        *(() if "explain/rival10" in record["datasets"] else ("no RIVAL10",)),
    )
    return Departures((*on_scenes(evidence, "explain"), *other_values(study, {"shrink": "paper"})), scale)


def _minimal(evidence: Evidence, kind: str) -> Estimate:
    """Return the share of minimal explanations. One image's are not independent, so the interval is over searches."""
    rows = evidence.rows("reducible", algorithm="xpenum", kind=kind)
    return mean_of(1 - rows["share_reducible"])


def _saturation_gain(evidence: Evidence, table: str, column: str, **wanted: object) -> Estimate:
    first, second = (
        evidence.rows(table, algorithm=algorithm, directions="words", **wanted).set_index(_SAME_SEARCH)[column]
        for algorithm in ("xpsatenum", "xpenum")
    )
    return mean_of(first - second)


def _beats_random(evidence: Evidence) -> Estimate:
    outcomes = evidence.rows("against_random")["words_are"]
    return share_of((outcomes == "better").sum(), (outcomes != "untested").sum())


def _candidates(evidence: Evidence) -> Estimate:
    return Estimate(evidence.rows("behaviours")["candidate_words"].mean())


def _search_hours(evidence: Evidence) -> Estimate:
    searches = evidence.rows("2_seconds_per_image", directions="words").merge(evidence.rows("searches"))
    return Estimate((searches["seconds"] * searches["images"]).sum() / 3600)


def claims() -> Iterator[Claim]:
    """Yield the study's rows of the ledger."""

    def claim(
        where: str, text: str, published: str, measure: Callable[[Evidence], Estimate], span: Span | None = None
    ) -> Claim:
        return Claim(f"{_SOURCE} ({where})", text, published, "explain", measure, _departures, span)

    for kind, name in (("axp", "abductive"), ("cxp", "contrastive")):
        text = f"One pass leaves {name} explanations minimal: share that are"
        yield claim("implied", text, "all (we ask over 0.99)", partial(_minimal, kind=kind), Span(low=0.99))
    gain = partial(_saturation_gain, table="4_maximum_coverage", column="coverage", k=1)
    yield claim("implied", "Saturation raises the best explanation's coverage: gain", "above 0", gain, POSITIVE)
    gain = partial(_saturation_gain, table="6_generalisability", column="iou", k=5)
    yield claim("implied", "Saturated explanations carry over better: gain in top-5 IoU", "above 0", gain, POSITIVE)
    text = "Coverage reflects the words' meaning: share of searches that beat random directions"
    yield claim("implied", text, "most", _beats_random, Span(low=0.5))
    yield claim("code", "Candidate words", "1550", _candidates)
    text, engine = "Hours for a whole run on a GPU (ours: the searches alone)", Departures(scale=("another engine",))
    yield Claim(f"{_SOURCE} (code)", text, _HOURS_IN_A_WEEK, "explain", _search_hours, lambda _: engine)
    yield Claim(f"{_SOURCE} (paper)", "Its eight metrics", "not available", why_not="ours are figures 1 to 8")
