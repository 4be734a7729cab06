"""`visaudit.audit`."""

from collections.abc import Sequence

from visaudit.api.arguments import ClassNames, FilePath, Model, images_path, probe_paths
from visaudit.api.result import Result, gather, scratch_folder
from visaudit.audit.report.sentences import summary
from visaudit.audit.run import run_audit
from visaudit.audit.settings import AuditSettings
from visaudit.models.settings import DEFAULT_ENCODER, ModelOptions
from visaudit.store.formats import AUDIT
from visaudit.studies.result import frame


def audit(
    model: Model,
    images: FilePath,
    *,
    labels: FilePath | None = None,
    weights: FilePath | None = None,
    classes: ClassNames | None = None,
    image_size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    only: Sequence[str | int] = (),
    max_classes: int = 12,
    words: FilePath | Sequence[str] | None = None,
    level: float = 0.01,
    min_effect: float = 0.05,
    pairs: int = 0,
    bottleneck: FilePath | None = None,
    bottleneck_data: FilePath | None = None,
    probes: FilePath | Sequence[FilePath] = (),
    encoder: str = DEFAULT_ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """What does this classifier rely on, in these photos? As `visaudit audit`.

    `model` is a name such as "timm:resnet18.a1_in1k", a module, or a module and its preprocessing.
    """
    given = locals() | {
        "only": [only] if isinstance(only, str) else list(map(str, only)),
        "probes": probe_paths(probes),
    }
    options, settings = ModelOptions.from_arguments(given), AuditSettings.from_arguments(given)
    with scratch_folder() as out:
        run_audit(model, images_path(images), out, options, settings)
        report = AUDIT.read_json(out / "report.json")
        rules = [{"subject": own["title"], **rule} for own in report["subjects"] for rule in own["explanations"] or ()]
        tables = {
            "findings": frame(report["findings"], "study class subject attribute effect low high p_value sentence"),
            "subjects": frame(report["subjects"], "title kind class scored_class photos predicted"),
            "explanations": frame(
                rules, "subject kind positive negative share low high control_share p_value beats_random"
            ),
            "class_match": frame(report["class_match"], "label output class matched_by photos agreement"),
            "skipped_files": frame(report["skipped_files"], "file reason"),
        }
        return gather(out, summary(report), tables, report)
