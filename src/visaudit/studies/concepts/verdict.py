"""Puts the study's results in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from visaudit.studies.concepts.method.estimates import HUMAN_LIMIT, Estimate, Row

if TYPE_CHECKING:
    from visaudit.studies.concepts.result import ConceptsResult

METHODS = {
    "baseline": "Baseline: top concepts",
    "ibd": "IBD: top concepts",
    "netdissect": "NetDissect: unit labels",
    "vectors": "TCAV: concept vectors",
    "tcav": "TCAV: scores",
}


def verdict(result: ConceptsResult) -> list[str]:
    """Return a sentence or two for each test that was run, and then for what was left out."""
    parts = (_fidelity, _learnability, _dependence, _explanations, _elude, _transfer, _ufo, _scope)
    return [sentence for part in parts for sentence in part(result)]


def doubts(result: ConceptsResult) -> list[Row]:
    """List the methods that depend on the probe set, and then the flagged classes, each strongest first."""
    methods: list[Row] = [
        {"test": "dependence", "subject": label, "why": "Two probe sets disagree more than two halves of one"}
        | {"effect": excess.value, "interval": [excess.low, excess.high]}
        for method, label in METHODS.items()
        if (key := f"dependence_{method}_depends") in result.measures and result.measures[key].value
        for excess in [result.measures[f"dependence_{method}_excess"]]
    ]
    table = result.tables.get("learnability_by_class")
    classes: list[Row] = [
        {"test": "learnability", "subject": row["class"]}
        | {"why": f"Easier to learn than its concepts: {', '.join(map(readable, row['concepts']))}"}
        | {"effect": row["gap"], "interval": [row["gap_low"], row["gap_high"]]}
        for row in ([] if table is None else table[table["flagged"]].to_dict("records"))
    ]
    return [doubt for rows in (methods, classes) for doubt in sorted(rows, key=lambda row: -row["effect"])]


def readable(concept: str, most: int = 40) -> str:
    """Shorten a concept's name for display. CUB's `has_wing_color::blue` becomes "wing color: blue"."""
    text = concept.removeprefix("has_").replace("::", ": ").replace("_", " ") if "::" in concept else concept
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _percent(found: Estimate) -> str:
    return f"{found.value:.0%} ({100 * found.low:.0f} to {found.high:.0%})"


def _fidelity(result: ConceptsResult) -> Iterator[str]:
    if "fidelity_at_limit" not in result.measures:
        return
    count, none = int(result.measures["concepts"].value), result.measures["fidelity_no_concepts"].value
    best = f"The best {HUMAN_LIMIT} concepts" if count > HUMAN_LIMIT else f"All {count} concepts"
    every = f", and all {count} in {result.measures['fidelity_all_concepts'].value:.0%}" if count > HUMAN_LIMIT else ""
    judged = (
        "Always guessing the commonest class gets"
        if result.measures["concepts_help"].value
        else "That is not clearly above the commonest class's"
    )
    reached = _percent(result.measures["fidelity_at_limit"])
    yield f"{best} reproduce the model's prediction in {reached} of test images{every}. {judged} {none:.0%}."


def _learnability(result: ConceptsResult) -> Iterator[str]:
    if "classes_flagged" not in result.measures:
        return
    flagged = result.tables["learnability_by_class"]["flagged"]
    concepts, classes, chance = (
        result.measures[f"{kind}_ap_median"].value for kind in ("concept", "class", "shuffled")
    )
    yield (
        f"{flagged.sum() or 'None'} of {len(flagged)} classes {'is' if flagged.sum() <= 1 else 'are'} explained by "
        f"concepts that are clearly harder to learn than the class. Median normalised AP is {concepts:.0%} for "
        f"concepts, {classes:.0%} for classes and {chance:.0%} by chance."
        + " The model's predictions stood in for true classes, which flatters the classes."
        * (not result.measures["classes_are_labelled"].value)
    )


def _dependence(result: ConceptsResult) -> Iterator[str]:
    for method, label in METHODS.items():
        if (key := f"dependence_{method}_") + "items" not in result.measures:
            continue
        if key + "depends" not in result.measures:
            yield f"{label} cannot be compared: too few have an answer in both probe sets."
            continue
        between, first, second = (
            result.measures[key + name].value for name in ("between_halves", "within_first", "within_second")
        )
        judged = (
            "depend on the probe set"
            if result.measures[key + "depends"].value
            else "show no clear dependence on the probe set"
        )
        yield (
            f"{label} {judged}. Halves of different sets disagree by {between:.2f}, and halves of one set by "
            f"{first:.2f} and {second:.2f}."
        )


def _explanations(result: ConceptsResult) -> Iterator[str]:
    for prefix, name in zip(("", "second_"), result.probe_names, strict=False):
        if prefix + "baseline_fidelity" not in result.measures:
            continue
        comparisons = {
            "baseline_fidelity": "the baseline reproduces {:.0%} of predictions ({:.0%})",
            "ibd_explained": "IBD accounts for {:.0%} of a class's weights ({:.0%})",
            "units_labelled": "NetDissect names {:.0%} of units ({:.0%})",
        }
        clauses = [
            text.format(result.measures[prefix + key].value, result.measures[f"{prefix}{key}_shuffled"].value)
            for key, text in comparisons.items()
            if prefix + key in result.measures
        ]
        yield f"On {name}, with shuffled labels in brackets: {'; '.join(clauses)}."
        if prefix + "tcav_significant" in result.measures:
            ours, theirs, alarms, their_alarms = (
                result.measures[f"{prefix}tcav_{outcome}{test}"].value
                for outcome in ("significant", "false_alarms")
                for test in ("", "_published_test")
            )
            yield (
                f"On {name}, TCAV passes {ours:.1%} of concept–class pairs, and {alarms:.0%} of random concepts for "
                f"some class. The published t-test over runs passes {theirs:.1%} and {their_alarms:.0%}."
            )


def _elude(result: ConceptsResult) -> Iterator[str]:
    if "elude_share_explained" not in result.measures:
        return
    used, none = result.measures["elude_concepts_used"].value, result.measures["elude_no_concepts"].value
    explain = "concept explains" if used == 1 else "concepts explain"
    yield (
        f"ELUDE: {used:.0f} {explain} {_percent(result.measures['elude_share_explained'])} of the predictions, against "
        f"{none:.0%} with none."
    )
    if "elude_residual_found" not in result.measures:
        return
    rank, reached = result.measures["elude_rank"].value, result.measures["elude_residual_fidelity"]
    if not result.measures["elude_residual_found"].value:
        yield f"Nothing found in the residual: rank {rank:.0f} gives {_percent(reached)}, which is not clearly more."
        return
    first, random = result.tables["elude_directions"].iloc[0], result.measures["elude_residual_fidelity_random"].value
    match = f"{'the lack of ' * int(first['sign'] < 0)}{'the withheld ' * int(first['withheld'])}"
    yield (
        f"A residual of rank {rank:.0f} raises that to {_percent(reached)}; random directions reach {random:.0%}. "
        f"Its first direction favours {first['raises']}, and best matches {match}'{readable(first['concept'])}' "
        f"(AUC {first['auc']:.2f}; random directions {first['random_auc']:.2f})."
        + (f" Its nearest words: {near_words(result, 1, 'high')}." if "elude_words" in result.tables else "")
    )


def near_words(result: ConceptsResult, direction: int, end: str) -> str:
    """List the words that are nearer to one end of a direction than shuffled scores would bring them."""
    words = result.tables["elude_words"]
    near = (words["direction"] == direction) & (words["end"] == end) & (words["p_value"] <= result.settings.level)
    return ", ".join(words[near]["word"]) or "none beyond chance"


def _transfer(result: ConceptsResult) -> Iterator[str]:
    if "transfer_reused" in result.measures:
        separate, joint, reused, random = (
            result.measures[f"transfer_{name}"].value for name in ("own", "joint", "reused", "random")
        )
        judged = "carry over" if result.measures["transfer_reused_over_random"].low > 0 else "do not clearly carry over"
        heads = result.measures["transfer_heads"].value
        yield (
            f"The coarse task's directions {judged} to {heads:.0f} finer heads: {reused:.0%} "
            f"fidelity against {random:.0%} for random ones. Their own give {separate:.0%}, "
            f"and shared ones {joint:.0%}."
        )


def _ufo(result: ConceptsResult) -> Iterator[str]:
    if "ufo_budget" in result.measures:
        labels, logits = (result.measures[f"ufo_somewhat_{encoding}_mse"].value for encoding in ("labels", "logits"))
        between, within = (result.measures[f"ufo_overlap_{kind}_resampled"].value for kind in ("between", "within"))
        budget, none = result.measures["ufo_budget"].value, result.measures["ufo_logit_variance"].value
        yield (
            f"UFO: with a budget of {budget:.0f}, the error in the logits is {labels:.3g} from true concept labels and "
            f"{logits:.3g} from detectors' logits ({none:.3g} with none). Two settings share {between:.0%} of a "
            f"class's top concepts, and two runs of one setting {within:.0%}."
        )


def _scope(result: ConceptsResult) -> Iterator[str]:
    if (covered := result.measures["images_explained"].value) < 1:
        count = result.measures["classes_explained"].value
        yield (
            f"Only the {count:.0f} classes predicted most often were explained. They have "
            f"{covered:.0%} of the test images, and fidelity is on those."
        )
    for probe_set in result.probes:
        if skipped := list(probe_set.skipped_concepts):
            listed = ", ".join(f"'{readable(name)}'" for name in skipped[:3]) + ", ..." * (len(skipped) > 3)
            yield f"Skipped in {probe_set.name}, as too rare or constant: {listed} ({len(skipped)} in all)."
    yield from result.left_out
