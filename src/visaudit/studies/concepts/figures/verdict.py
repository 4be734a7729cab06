"""The study's results in plain words."""

from collections.abc import Iterator

from visaudit.studies.concepts.figures.saved import Saved, plain
from visaudit.studies.concepts.method.results import HUMAN_LIMIT, Estimate, Row

METHODS = {
    "baseline": "Baseline: top concepts",
    "ibd": "IBD: top concepts",
    "netdissect": "NetDissect: unit labels",
    "vectors": "TCAV: concept vectors",
    "tcav": "TCAV: scores",
}


def verdict(saved: Saved) -> list[str]:
    parts = (_fidelity, _learnability, _dependence, _explanations, _elude, _transfer, _ufo, _scope)
    return [sentence for part in parts for sentence in part(saved)]


def doubts(saved: Saved) -> list[Row]:
    """The methods that depend on the probe set, then the flagged classes, each strongest first."""
    methods: list[Row] = [
        {"test": "dependence", "subject": label, "why": "Two probe sets disagree more than two halves of one"}
        | {"effect": excess.value, "interval": [excess.low, excess.high]}
        for method, label in METHODS.items()
        if (key := f"dependence_{method}_depends") in saved and saved[key].value
        for excess in [saved[f"dependence_{method}_excess"]]
    ]
    table = saved.tables.get("learnability_by_class")
    classes: list[Row] = [
        {"test": "learnability", "subject": own["class"]}
        | {"why": f"Easier to learn than its concepts: {', '.join(map(plain, own['concepts']))}"}
        | {"effect": own["gap"], "interval": [own["gap_low"], own["gap_high"]]}
        for own in ([] if table is None else table[table["flagged"]].to_dict("records"))
    ]
    return [own for rows in (methods, classes) for own in sorted(rows, key=lambda row: -row["effect"])]


def percent(found: Estimate) -> str:
    return f"{found.value:.0%} ({100 * found.low:.0f} to {found.high:.0%})"


def _fidelity(saved: Saved) -> Iterator[str]:
    if "fidelity_at_limit" not in saved:
        return
    count, none = int(saved["concepts"].value), saved["fidelity_no_concepts"].value
    best = f"The best {HUMAN_LIMIT} concepts" if count > HUMAN_LIMIT else f"All {count} concepts"
    every = f", and all {count} in {saved['fidelity_all_concepts'].value:.0%}" if count > HUMAN_LIMIT else ""
    judged = (
        "Always guessing the commonest class gets"
        if saved["concepts_help"].value
        else "That is not clearly above the commonest class's"
    )
    reached = percent(saved["fidelity_at_limit"])
    yield f"{best} reproduce the model's prediction in {reached} of test images{every}. {judged} {none:.0%}."


def _learnability(saved: Saved) -> Iterator[str]:
    if "classes_flagged" not in saved:
        return
    flagged = saved.tables["learnability_by_class"]["flagged"]
    concepts, classes, chance = (saved[f"{own}_ap_median"].value for own in ("concept", "class", "shuffled"))
    yield (
        f"{flagged.sum() or 'None'} of {len(flagged)} classes {'is' if flagged.sum() <= 1 else 'are'} explained by "
        f"concepts that are clearly harder to learn than the class. Median normalised AP is {concepts:.0%} for "
        f"concepts, {classes:.0%} for classes and {chance:.0%} by chance."
        + " The model's predictions stood in for true classes, which flatters the classes."
        * (not saved["classes_are_labelled"].value)
    )


def _dependence(saved: Saved) -> Iterator[str]:
    for method, label in METHODS.items():
        if (key := f"dependence_{method}_") + "items" not in saved:
            continue
        if key + "depends" not in saved:
            yield f"{label} cannot be compared: too few have an answer in both probe sets."
            continue
        between, first, second = (saved[key + own].value for own in ("between_halves", "within_first", "within_second"))
        judged = (
            "depend on the probe set" if saved[key + "depends"].value else "show no clear dependence on the probe set"
        )
        yield (
            f"{label} {judged}. Halves of different sets disagree by {between:.2f}, and halves of one set by "
            f"{first:.2f} and {second:.2f}."
        )


def _explanations(saved: Saved) -> Iterator[str]:
    for prefix, name in zip(("", "second_"), saved.probe_names, strict=False):
        if prefix + "baseline_fidelity" not in saved:
            continue
        comparisons = {
            "baseline_fidelity": "the baseline reproduces {:.0%} of predictions ({:.0%})",
            "ibd_explained": "IBD accounts for {:.0%} of a class's weights ({:.0%})",
            "units_labelled": "NetDissect names {:.0%} of units ({:.0%})",
        }
        said = [
            text.format(saved[prefix + key].value, saved[f"{prefix}{key}_shuffled"].value)
            for key, text in comparisons.items()
            if prefix + key in saved
        ]
        yield f"On {name}, with shuffled labels in brackets: {'; '.join(said)}."
        if prefix + "tcav_significant" in saved:
            ours, theirs, alarms, their_alarms = (
                saved[f"{prefix}tcav_{own}{test}"].value
                for own in ("significant", "false_alarms")
                for test in ("", "_published_test")
            )
            yield (
                f"On {name}, TCAV passes {ours:.1%} of concept–class pairs, and {alarms:.0%} of random concepts for "
                f"some class. The published t-test over runs passes {theirs:.1%} and {their_alarms:.0%}."
            )


def _elude(saved: Saved) -> Iterator[str]:
    if "elude_share_explained" not in saved:
        return
    used, none = saved["elude_concepts_used"].value, saved["elude_no_concepts"].value
    explain = "concept explains" if used == 1 else "concepts explain"
    yield (
        f"ELUDE: {used:.0f} {explain} {percent(saved['elude_share_explained'])} of the predictions, against "
        f"{none:.0%} with none."
    )
    if "elude_residual_found" not in saved:
        return
    rank, reached = saved["elude_rank"].value, saved["elude_residual_fidelity"]
    if not saved["elude_residual_found"].value:
        yield f"Nothing found in the residual: rank {rank:.0f} gives {percent(reached)}, which is not clearly more."
        return
    first, random = saved.tables["elude_directions"].iloc[0], saved["elude_residual_fidelity_random"].value
    match = f"{'the lack of ' * int(first['sign'] < 0)}{'the withheld ' * int(first['withheld'])}"
    yield (
        f"A residual of rank {rank:.0f} raises that to {percent(reached)}; random directions reach {random:.0%}. "
        f"Its first direction favours {first['raises']}, and best matches {match}'{plain(first['concept'])}' "
        f"(AUC {first['auc']:.2f}; random directions {first['random_auc']:.2f})."
        + (f" Its nearest words: {near_words(saved, 1, 'high')}." if "elude_words" in saved.tables else "")
    )


def near_words(saved: Saved, direction: int, end: str) -> str:
    """Those that shuffled scores would not bring as near."""
    words = saved.tables["elude_words"]
    near = (
        (words["direction"] == direction)
        & (words["end"] == end)
        & (words["p_value"] <= saved.content["settings"]["level"])
    )
    return ", ".join(words[near]["word"]) or "none beyond chance"


def _transfer(saved: Saved) -> Iterator[str]:
    if "transfer_reused" in saved:
        own, joint, reused, random = (saved[f"transfer_{name}"].value for name in ("own", "joint", "reused", "random"))
        judged = "carry over" if saved["transfer_reused_over_random"].low > 0 else "do not clearly carry over"
        yield (
            f"The coarse task's directions {judged} to {saved['transfer_heads'].value:.0f} finer heads: {reused:.0%} "
            f"fidelity against {random:.0%} for random ones. Their own give {own:.0%}, and shared ones {joint:.0%}."
        )


def _ufo(saved: Saved) -> Iterator[str]:
    if "ufo_budget" in saved:
        labels, logits = (saved[f"ufo_somewhat_{own}_mse"].value for own in ("labels", "logits"))
        between, within = (saved[f"ufo_overlap_{own}_resampled"].value for own in ("between", "within"))
        budget, none = saved["ufo_budget"].value, saved["ufo_logit_variance"].value
        yield (
            f"UFO: with a budget of {budget:.0f}, the error in the logits is {labels:.3g} from true concept labels and "
            f"{logits:.3g} from detectors' logits ({none:.3g} with none). Two settings share {between:.0%} of a "
            f"class's top concepts, and two runs of one setting {within:.0%}."
        )


def _scope(saved: Saved) -> Iterator[str]:
    if (covered := saved["images_explained"].value) < 1:
        yield (
            f"Only the {saved['classes_explained'].value:.0f} classes predicted most often were explained. They have "
            f"{covered:.0%} of the test images, and fidelity is on those."
        )
    for own in saved.content["probes"]:
        if skipped := list(own["skipped_concepts"]):
            listed = ", ".join(f"'{plain(name)}'" for name in skipped[:3]) + ", ..." * (len(skipped) > 3)
            yield f"Skipped in {own['name']}, as too rare or constant: {listed} ({len(skipped)} in all)."
    yield from saved.content["left_out"]
