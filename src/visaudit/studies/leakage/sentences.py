"""The study's findings in plain words."""

from collections.abc import Iterator, Mapping

from visaudit.studies.leakage.method.results import Crossover, Drop, Measures, SoftScoreTest, StaticLeakage

REMOVALS = {
    "hard": "binary predicted concepts",
    "soft": "predicted probabilities",
    "logits": "predicted logits",
    "true": "true concepts",
    "probe_span": "span of the concept probes",
}
_COMPARISONS = {
    "shuffled": "shuffled concepts",
    "random_subspace": "a random subspace",
    "leace": "LEACE erasure",
    "true_concepts": "the true concepts",
    "standard_backbone": "the standard backbone",
}
_ENOUGH_HELD_OUT, _MOST_NAMED = 1000, 5
_SUSPECT_AUC = 0.55


def verdict_sentences(measures: Measures, same_data: bool | None) -> list[str]:
    """Say what the measures show, most important first. `same_data` is False if the model was trained on other data."""
    return [
        _soft_scores(measures.soft_scores_test),
        *_label_head(measures),
        *_static(measures.static),
        *_cautions(measures, same_data),
    ]


def crossover_sentences(crossovers: Mapping[str, Crossover]) -> list[str]:
    """Say when the residual overtakes the soft concepts, and when the binary ones."""
    sentences = []
    for name, concepts in (("soft", "soft concepts"), ("hard", "binary concepts")):
        kind, epoch, behind_again = crossovers[name]
        after = f", and falls behind at epoch {behind_again}" if behind_again else ""
        sentences.append(
            {
                "crosses": f"The residual overtakes the {concepts} at epoch {epoch}{after}.",
                "never ahead": f"No crossover: the residual never beats the {concepts}.",
                "ahead from the start": f"No crossover: the residual starts ahead of the {concepts}{after}.",
            }[kind]
        )
    return sentences


def _soft_scores(test: SoftScoreTest) -> str:
    if test.leak is None:
        return (
            f"No verdict on the scores: the true concepts already decide the label ({test.accuracy_true:.1%}), "
            "so no leak could show."
        )
    change = (
        f"accuracy goes from {test.accuracy_true:.1%} to {test.accuracy_with_scores:.1%} and log-loss from "
        f"{test.log_loss_true:.3f} to {test.log_loss_with_scores:.3f} ({_p(test.p_value)})"
    )
    if test.leak:
        return f"The concept scores leak: they say more about the label than the true concepts do. With them, {change}."
    return f"No leak found: the concept scores add nothing significant to the true concepts. With them, {change}."


def _label_head(measures: Measures) -> Iterator[str]:
    if not (head := measures.head):
        yield "No trained label head was given, so whether the model uses a leak was not tested."
        return
    drop = head.drops["leak_free"]
    cost = f"equally accurate, leak-free copies of its scores cost it {_points(drop)} of its {head.accuracy.value:.1%}"
    if drop.p_value <= measures.level and measures.soft_scores_test.leak is not False:
        yield f"The label head uses more than the concepts: {cost} ({_p(drop.p_value)})."
    else:
        yield f"Nothing shows that the label head uses a leak: {cost}."
    if side := head.drops.get("side_channel"):
        yield f"Scrambling its side channel, which bypasses the concepts, costs {_points(side)}."
    before, *_, after = head.interventions
    yield f"Setting every concept to the truth takes its accuracy from {before:.1%} to {after:.1%}."


def _static(static: StaticLeakage) -> Iterator[str]:
    accuracy = {name: estimate.value for name, estimate in static.accuracy.items()}
    yield (
        f"A fresh classifier gets {accuracy['full']:.1%} from the features, {accuracy['soft']:.1%} from the soft "
        f"concepts, {accuracy['hard']:.1%} from the binary ones, {static.ceiling.value:.1%} from the true "
        f"ones and {accuracy['residual']:.1%} from the residual."
    )
    if not static.informative:
        yield "ℓ means nothing here: the features do no better than guessing the commonest class."
        return
    score, (low, high) = static.score
    if high < min(control.interval[0] for control in static.controls.values()):
        meaning = "Real concepts take out more than meaningless ones. ℓ is what the model discards, not what it uses."
    else:
        meaning = "That is not clearly below what meaningless concepts get, so it is no evidence of leakage."
    compared = static.controls | static.comparisons
    others = ", ".join(f"{estimate.value:.2f} for {_COMPARISONS[name]}" for name, estimate in compared.items())
    removed = REMOVALS[static.removed]
    yield f"With the {removed} taken out, ℓ = {score:.2f} ({low:.2f} to {high:.2f}), against {others}. {meaning}"


def _cautions(measures: Measures, same_data: bool | None) -> Iterator[str]:
    leak, head, static = measures.soft_scores_test.leak, measures.head, measures.static
    if measures.held_out < _ENOUGH_HELD_OUT and leak is False:
        yield f"Only {measures.held_out} rows were held out, so a real leak could have been missed."
    if leak:
        yield "If the concept labels are noisy, the scores may beat them partly by being nearer the truth."
    if (auc := measures.concept_auc) is not None and auc < _SUSPECT_AUC:
        yield f"The scores hardly track their concepts (AUC {auc:.2f}). Check their order, and that high is present."
    if head and 2 * (head.accuracy.value - static.chance) < static.accuracy["soft"].value - static.chance:
        yield (
            f"The label head gets {head.accuracy.value:.1%}, far below a fresh classifier. Check that it is trained, "
            "that its rows follow the sorted labels, and what it takes as input."
        )
    if same_data is False:
        yield "This is not the data that the model was trained with. Make sure that it has not seen the test images."
    if skipped := list(measures.skipped_concepts):
        more = f" and {len(skipped) - _MOST_NAMED} more, listed in leakage.json" if len(skipped) > _MOST_NAMED else ""
        yield f"Skipped as rare or constant in a split: {', '.join(skipped[:_MOST_NAMED])}{more}."


def _points(drop: Drop) -> str:
    low, high = drop.interval
    return f"{100 * drop.value:z.1f} points ({100 * low:z.1f} to {100 * high:z.1f})"


def _p(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"
