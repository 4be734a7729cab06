"""Leakage in a bottleneck that a user built elsewhere and saved as arrays."""

from dataclasses import asdict
from pathlib import Path

from visaudit.data.npz import read_npz
from visaudit.leakage.problem import LeakageProblem
from visaudit.leakage.soft_scores import soft_score_test
from visaudit.leakage.static import static_leakage
from visaudit.store.atomic import require_writable_folder
from visaudit.store.formats import LEAKAGE

_VERDICTS = {
    True: "The soft scores leak: they predict the label better than the true concepts do",
    False: "No leak found: the soft scores add nothing significant to the true concepts",
    None: "No verdict on the soft scores: the true concepts already decide the label",
}


def leakage_arrays(path: Path, out: Path, seed: int) -> str:
    """Write `leakage.json`, and return a few lines for the user."""
    require_writable_folder(out)
    names = ("features", "concept_scores", "concept_labels", "labels", "train")
    problem = LeakageProblem.checked(**read_npz(path, names), probe_c=1.0)
    static, test = static_leakage(problem, seed), soft_score_test(problem)
    estimates = static.accuracy | {"score": static.score} | static.controls
    content = {
        "accuracy": {name: estimate.value for name, estimate in static.accuracy.items()},
        "score": static.score.value,
        "controls": {name: estimate.value for name, estimate in static.controls.items()},
        "soft_scores_leak": test.leak,
        "soft_scores_test": {name: value for name, value in asdict(test).items() if name != "leak"},
        "intervals": {name: estimate.interval for name, estimate in estimates.items()},
        "chance": static.chance,
        "features_informative": static.informative,
        "seed": seed,
    }
    LEAKAGE.write_json(out / "leakage.json", content)
    accuracies = ", ".join(f"{name} {estimate.value:.1%}" for name, estimate in static.accuracy.items())
    score = (
        f"ℓ = {static.score.value:.2f}, against {static.controls['shuffled'].value:.2f} for shuffled concepts "
        f"and {static.controls['random_subspace'].value:.2f} for a random subspace."
    )
    if not static.informative:
        score += " These mean nothing here: the features do no better than guessing the commonest class."
    verdict = (
        f"{_VERDICTS[test.leak]} ({test.accuracy_true:.1%} → {test.accuracy_with_scores:.1%}, p = {test.p_value:.2g})."
    )
    return f"Held-out accuracy: {accuracies}.\n{score}\n{verdict}\nWritten to {out}"
