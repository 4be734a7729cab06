"""The findings in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from visaudit.studies.leakage.figures.names import BESIDE_THE_SCORE, REMOVALS

Content = Mapping[str, Any]
_ENOUGH_HELD_OUT, _NAMED = 1000, 5
_SUSPECT_AUC = 0.55


def verdict(result: Content) -> list[str]:
    """From the content of `leakage.json`, most important first."""
    subject = result["subject"]
    return [
        _soft_scores(result),
        *_head(result),
        *_score(result),
        *_cautions(result),
        f"This verdict is about {subject['file']}, whose SHA-256 is {subject['sha256']}.",
    ]


def crossover_sentences(trajectory: Content) -> list[str]:
    sentences = []
    for name, concepts in (("soft", "soft concepts"), ("hard", "binary concepts")):
        found = trajectory["crossover"][name]
        after = f", and falls behind at epoch {found['behind_again']}" if found["behind_again"] else ""
        sentences.append(
            {
                "crosses": f"The residual overtakes the {concepts} at epoch {found['epoch']}{after}.",
                "never ahead": f"No crossover: the residual never beats the {concepts}.",
                "ahead from the start": f"No crossover: the residual starts ahead of the {concepts}{after}.",
            }[found["kind"]]
        )
    return sentences


def _soft_scores(result: Content) -> str:
    test = result["soft_scores_test"]
    if result["soft_scores_leak"] is None:
        return (
            f"No verdict on the scores: the true concepts already decide the label ({test['accuracy_true']:.1%}), "
            "so no leak could show."
        )
    seen = (
        f"accuracy goes from {test['accuracy_true']:.1%} to {test['accuracy_with_scores']:.1%} and log-loss from "
        f"{test['log_loss_true']:.3f} to {test['log_loss_with_scores']:.3f} ({_p(test['p_value'])})"
    )
    if result["soft_scores_leak"]:
        return f"The concept scores leak: they say more about the label than the true concepts do. With them, {seen}."
    return f"No leak found: the concept scores add nothing significant to the true concepts. With them, {seen}."


def _head(result: Content) -> Iterator[str]:
    if not (head := result["head"]):
        yield "No trained label head was given, so whether the model uses a leak was not tested."
        return
    drop = head["drops"]["leak_free"]
    cost = f"equally accurate, leak-free copies of its scores cost it {_points(drop)} of its {head['accuracy']:.1%}"
    if drop["p_value"] <= result["level"] and result["soft_scores_leak"] is not False:
        yield f"The label head uses more than the concepts: {cost} ({_p(drop['p_value'])})."
    else:
        yield f"Nothing shows that the label head uses a leak: {cost}."
    if side := head["drops"].get("side_channel"):
        yield f"Scrambling its side channel, which bypasses the concepts, costs {_points(side)}."
    before, *_, after = head["interventions"]
    yield f"Setting every concept to the truth takes its accuracy from {before:.1%} to {after:.1%}."


def _score(result: Content) -> Iterator[str]:
    accuracy, (low, high) = result["accuracy"], result["intervals"]["score"]
    yield (
        f"A fresh classifier gets {accuracy['full']:.1%} from the features, {accuracy['soft']:.1%} from the soft "
        f"concepts, {accuracy['hard']:.1%} from the binary ones, {result['true_concept_accuracy']:.1%} from the true "
        f"ones and {accuracy['residual']:.1%} from the residual."
    )
    beside = result["controls"] | result["comparisons"]
    others = ", ".join(f"{value:.2f} for {BESIDE_THE_SCORE[name]}" for name, value in beside.items())
    if not result["features_informative"]:
        yield "ℓ means nothing here: the features do no better than guessing the commonest class."
        return
    if high < min(result["intervals"][name][0] for name in result["controls"]):
        meaning = "Real concepts take out more than meaningless ones. ℓ is what the model discards, not what it uses."
    else:
        meaning = "That is not clearly below what meaningless concepts get, so it is no evidence of leakage."
    removed = REMOVALS[result["removed"]]
    score = f"ℓ = {result['score']:.2f} ({low:.2f} to {high:.2f})"
    yield f"With the {removed} taken out, {score}, against {others}. {meaning}"


def _cautions(result: Content) -> Iterator[str]:
    if result["held_out"] < _ENOUGH_HELD_OUT and result["soft_scores_leak"] is False:
        yield f"Only {result['held_out']} rows were held out, so a real leak could have been missed."
    if result["soft_scores_leak"]:
        yield "If the concept labels are noisy, the scores may beat them partly by being nearer the truth."
    if (auc := result["concept_auc"]) is not None and auc < _SUSPECT_AUC:
        yield f"The scores hardly track their concepts (AUC {auc:.2f}). Check their order, and that high is present."
    if (head := result["head"]) and 2 * (head["accuracy"] - result["chance"]) < result["accuracy"]["soft"] - result[
        "chance"
    ]:
        yield (
            f"The label head gets {head['accuracy']:.1%}, far below a fresh classifier. Check that it is trained, that "
            "its rows follow the sorted labels, and what it takes as input."
        )
    if result.get("same_data") is False:
        yield "This is not the data that the model was trained with. Make sure that it has not seen the test images."
    if skipped := list(result["skipped_concepts"]):
        more = f" and {len(skipped) - _NAMED} more, listed in leakage.json" if len(skipped) > _NAMED else ""
        yield f"Skipped as rare or constant in a split: {', '.join(skipped[:_NAMED])}{more}."


def _points(drop: Content) -> str:
    low, high = drop["interval"]
    return f"{100 * drop['value']:z.1f} points ({100 * low:z.1f} to {100 * high:z.1f})"


def _p(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"
