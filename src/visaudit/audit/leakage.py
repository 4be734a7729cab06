"""The leakage part of an audit."""

from pathlib import Path
from typing import Any

from visaudit.findings import Control, Finding
from visaudit.models.bottleneck import load_bottleneck
from visaudit.store.formats import Embedded
from visaudit.studies.leakage.arrays import read_arrays
from visaudit.studies.leakage.inputs import embed_bottleneck
from visaudit.studies.leakage.measures import as_problem
from visaudit.studies.leakage.results import leakage_content
from visaudit.studies.leakage.run import ConceptData, find_checkpoint
from visaudit.studies.leakage.settings import LeakageSettings
from visaudit.studies.leakage.training import TrainingFolder


def open_bottleneck(path: Path, data: ConceptData, seed: int) -> Embedded:
    """Saved arrays, or a checkpoint with its labelled data. A fault in either shows now, before the long passes."""
    if path.suffix.lower() == ".npz":
        embedded = read_arrays(path)
    else:
        path = find_checkpoint(path)
        model, images = load_bottleneck(path), data.load(TrainingFolder(path.parent))
        embedded = embed_bottleneck(path, model, images, data.name, seed, by_depth=False)
    as_problem(embedded, LeakageSettings().probe_c)
    return embedded


def audit_bottleneck(embedded: Embedded, level: float, tests: int, seed: int) -> tuple[dict[str, Any], list[Finding]]:
    """The content of `leakage.json`, and the finding if the leak holds at the audit's level."""
    content = leakage_content(embedded, LeakageSettings(), seed)
    test, control = content["soft_scores_test"], content["soft_scores_control"]
    p_value = min(1.0, tests * test["p_value"])
    rows = int((~embedded.arrays["train"].astype(bool)).sum())
    finding = Finding(
        attribute="leaking concept scores",
        phrase="leaking concept scores",
        effect=test["accuracy_with_scores"] - test["accuracy_true"],
        interval=test["gain_interval"],
        p_value=p_value,
        photos_with=rows,
        photos_without=rows,
        evidence="held-out accuracy",
        study="leakage",
        mean_with=test["accuracy_with_scores"],
        mean_without=test["accuracy_true"],
        control=Control(control["gain_interval"], int(control["leak"] is True)),
    )
    return content, [finding] if content["soft_scores_leak"] is not None and p_value <= level else []
