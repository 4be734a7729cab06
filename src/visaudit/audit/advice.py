"""Says what a finding costs in accuracy, and what to do about it."""

from visaudit.findings import Cost, Finding, Scope, Swap


def cost_sentence(finding: Finding) -> str:
    """Say what a finding costs in accuracy. A finding with no known cost gets an empty string."""
    if not (finding.cost and finding.scope):
        return ""
    if finding.swap:
        return _swap_cost(finding.cost, finding.scope, finding.swap, finding.attribute)
    cost = finding.cost
    with_it, without = (cost.worse, cost.better) if works_against(finding) else (cost.better, cost.worse)
    shares = (
        f"Of all {cost.photos:,} photos of {finding.scope.label}, the model is right in {with_it:.0%} of those "
        f"{attribute_clause(finding)}, and in {without:.0%} of the rest"
    )
    if (lost := round(100 * cost.lost)) <= 0:
        return f"{shares}. So it changes how sure the model is, and costs no measurable accuracy here."
    return f"{shares}. Over all these photos, that lowers accuracy by {_points(lost)}."


def attribute_clause(finding: Finding) -> str:
    """Return the words that complete "the photos ..." for those that have a finding's attribute."""
    return finding.side_titles()[0].removeprefix("Photos ")


def works_against(finding: Finding) -> bool:
    """Return whether the attribute pushes the model away from the right class, in a finding within a class."""
    scores_a_rival = finding.scope is not None and finding.scope.kind == "confusion"
    return (finding.effect > 0) == scores_a_rival


def advice(finding: Finding) -> str:
    """Say what to do about a finding of this kind."""
    if finding.scope is None:
        return (
            "Do not read the concept scores as the whole reason for a prediction. Train the concepts apart from the "
            "label, or round them to yes or no, and test again."
        )
    if finding.swap:
        return _swap_advice(finding.swap, finding.scope.label, finding.attribute)
    if finding.scope.kind == "predicted":
        return (
            "Label these photos and audit again, to learn whether the model is wrong on either side. Without labels, "
            "the group may simply hold photos of another class."
        )
    collect = f"add training photos of {finding.scope.label} like those on which the model does worse"
    return {
        "word": f"Check in the photos that '{finding.attribute}' is what sets them apart. If it should not matter, "
        f"{collect}.",
        "measurement": f"If {finding.attribute} should not matter, vary it at random in training, or make it the "
        f"same in every photo before the model sees it. Otherwise {collect}.",
        "column": f"Find out how photos {finding.condition} are taken or labelled differently. Then {collect}, and "
        "report accuracy for each value of that column.",
        "unnamed": "Look at the photos for what they share, and test your guess as a phrase with --words or as a "
        f"column of the labels table. If it should not matter, {collect}.",
    }[finding.attribute_kind]


def _swap_cost(cost: Cost, scope: Scope, swap: Swap, part: str) -> str:
    edited = f"On {cost.photos:,} edited photos of {scope.label} and {swap.other_class}"
    if (lost := round(100 * cost.better) - round(100 * swap.accuracy.absent)) <= 0:
        return f"{edited}, the swap changes how sure the model is, and costs no measurable accuracy."
    return (
        f"{edited}, accuracy falls from {cost.better:.0%} to {swap.accuracy.absent:.0%} when both classes are "
        f"alike in their {part}. That is a cost of {_points(lost)}."
    )


def _swap_advice(swap: Swap, name: str, part: str) -> str:
    both = f"{name} and {swap.other_class}"
    return {
        "background": f"If the background should not decide, add training photos of {name} in the surroundings of "
        f"{swap.other_class}, and the reverse, or paste each one's objects onto the other's backgrounds. Then retrain.",
        "region": f"Look at what is in the {part} of your photos of {both}. If it is a mark, a border or text, crop "
        "or paint it out in every class, in training and in use. Then retrain.",
        "colour": f"If colour should not decide, check whether {both} came from different cameras or processing. "
        "Process both alike, or vary colour and brightness at random in training. Then retrain.",
        "detail": f"Check whether the photos of {both} came from different devices, sizes or compression. Process "
        "both alike, or add blur, noise and compression at random to every class in training. Then retrain.",
    }[swap.kind]


def _points(count: int) -> str:
    return f"{count} point{'s' * (count != 1)}"
