"""One function for the whole audit, and one for each study. Each does what its command does."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image
from torch import Tensor, nn

from visaudit.api.result import Result, gather
from visaudit.audits.concepts.commands import concepts_in_images
from visaudit.audits.explain_folder import ModelChoice, explain_folder
from visaudit.audits.leakage_arrays import leakage_arrays
from visaudit.audits.own_model.run import run_audit
from visaudit.audits.own_model.settings import AuditSettings
from visaudit.audits.reliance import Setup, audit_scores, audit_subject
from visaudit.audits.reliance_subjects import function_subject
from visaudit.audits.vision import EncoderVision
from visaudit.concepts.settings import AnalysisName, ConceptsSettings
from visaudit.data.word_sources import candidate_words
from visaudit.data.words import builtin_phrases
from visaudit.errors import InputError
from visaudit.explain.behaviours import Behaviour
from visaudit.explain.settings import Algorithm, BehaviourKind, EraserName, ExplainSettings
from visaudit.leakage.settings import LeakageSettings
from visaudit.models.settings import ModelOptions
from visaudit.reliance.settings import AgentSettings, PartSettings
from visaudit.report.audit.sentences import summary
from visaudit.report.concepts.saved import Saved as SavedConcepts
from visaudit.report.explain.saved import Saved
from visaudit.report.explain.summary import against_random
from visaudit.store.formats import AUDIT, FINDINGS, LEAKAGE, read_result

FilePath = str | PathLike[str]
Model = str | nn.Module | tuple[nn.Module, Callable[[Image.Image], Tensor]]
_ENCODER = AuditSettings().encoder


def audit(
    model: Model,
    images: FilePath,
    *,
    labels: FilePath | None = None,
    weights: FilePath | None = None,
    classes: FilePath | Sequence[str] | Mapping[str, int] | None = None,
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
    encoder: str = _ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """What does this classifier rely on, in these photos? As `visaudit audit`.

    `model` is a name such as "timm:resnet18.a1_in1k", a module, or a module and its preprocessing.
    """
    given = locals() | {"only": [only] if isinstance(only, str) else list(map(str, only)), "probes": _paths(probes)}
    options, settings = ModelOptions.from_arguments(given), AuditSettings.from_arguments(given)
    with _scratch() as out:
        run_audit(model, _folder(images), out, options, settings)
        report = AUDIT.read_json(out / "report.json")
        rules = [{"subject": own["title"], **rule} for own in report["subjects"] for rule in own["explanations"] or ()]
        tables = {
            "findings": _frame(report["findings"], "study class subject attribute effect low high p_value sentence"),
            "subjects": _frame(report["subjects"], "title kind class scored_class photos predicted"),
            "explanations": _frame(
                rules, "subject kind positive negative share low high control_share p_value beats_random"
            ),
            "class_match": _frame(report["class_match"], "label output class matched_by photos agreement"),
            "skipped_files": _frame(report["skipped_files"], "file reason"),
        }
        return gather(out, summary(report), tables, report)


def audit_reliance(
    scores: "Mapping[str, float] | pd.Series[float] | FilePath | Callable[[list[Image.Image]], Any]",
    images: FilePath,
    concept: str,
    *,
    level: float = 0.01,
    min_effect: float = 0.0,
    encoder: str = _ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """Which attributes move a score, in photos of one concept? As `visaudit reliance scores` and `run`.

    `scores` is by file name, or a table's path, or a function from a list of PIL images to a number for each.
    """
    agent = AgentSettings.from_arguments(locals())
    with _scratch() as out:
        setup = Setup(out, builtin_phrases(), agent, PartSettings(), encoder, encoder_size, seed)
        if callable(scores):
            text = audit_subject("the scorer", lambda: function_subject(scores), _folder(images), concept, setup)
        elif isinstance(scores, str | PathLike):
            text = audit_scores(Path(scores), _folder(images), concept, setup)
        else:
            pd.DataFrame(scores.items(), columns=["file", "score"]).to_csv(out / "scores.csv", index=False)
            text = audit_scores(out / "scores.csv", _folder(images), concept, setup)
        data = FINDINGS.read_json(out / "findings.json")
        columns = "attribute effect low high p_value photos_with photos_without among evidence"
        return gather(out, text, {"findings": _frame(data["findings"], columns)}, data)


def audit_explanations(
    model: Model,
    images: FilePath,
    label: str | int | None,
    *,
    behaviour: BehaviourKind = "predicted",
    other: str | int | None = None,
    weights: FilePath | None = None,
    classes: FilePath | Sequence[str] | Mapping[str, int] | None = None,
    image_size: int | None = None,
    erasers: Sequence[EraserName] = ("ortho",),
    algorithms: Sequence[Algorithm] = ("xpenum", "naive"),
    words: FilePath | None = None,
    concepts: int = 300,
    dimensions: int = 512,
    max_word_cosine: float = 0.93,
    max_images: int = 185,
    encoder: str = _ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """Which concepts explain a behaviour, by the eight metrics? As `visaudit explain run`.

    `findings` lists the searches in which words beat random directions.
    """
    given = locals() | {"kind": behaviour}
    choice = ModelChoice(model, ModelOptions.from_arguments(given))
    with _scratch() as out:
        text = explain_folder(
            choice,
            _folder(images),
            Behaviour.from_arguments(given),
            out,
            words=candidate_words(Path(words) if words else None),
            encoder_name=encoder,
            encoder_size=encoder_size,
            settings=ExplainSettings.from_arguments(given),
            seed=seed,
        )
        results = {path.stem: read_result(path.parent, path.stem) for path in sorted(out.glob("results/*.parquet"))}
        tables = {name: result.table for name, result in results.items()} | {"findings": pd.DataFrame()}
        if "cover" in tables:
            tables["against_random"] = compared = against_random(Saved.open(out / "results"))
            tables["findings"] = compared[compared["words_are"] == "better"].sort_values("p_value", ignore_index=True)
        return gather(out, re.sub(r"\\(\W)", r"\1", text), tables, results["behaviours"].details)


def audit_leakage(
    features: ArrayLike,
    concept_scores: ArrayLike,
    concept_labels: ArrayLike,
    labels: ArrayLike,
    train: ArrayLike,
    *,
    concept_names: Sequence[str] | None = None,
    head_weight: ArrayLike | None = None,
    head_bias: ArrayLike | None = None,
    head_input: Literal["probabilities", "logits", "binary"] = "probabilities",
    standard_features: ArrayLike | None = None,
    seed: int = 0,
) -> Result:
    """Does this concept bottleneck tell the truth? As `visaudit leakage arrays`, with arrays, tensors or frames."""
    arrays = {name: _plain(values) for name, values in locals().items() if values is not None and name != "seed"}
    with _scratch() as inputs, _scratch() as out:
        np.savez(inputs / "arrays.npz", **arrays)
        text = leakage_arrays(inputs / "arrays.npz", out, LeakageSettings(), seed)
        data = LEAKAGE.read_json(out / "leakage.json")
        test = data["soft_scores_test"]
        leak = {
            "effect": test["accuracy_with_scores"] - test["accuracy_true"],
            "interval": test["gain_interval"],
            **test,
        }

        def estimates(values: Mapping[str, float]) -> pd.DataFrame:
            rows = [{"of": name, "value": value, "interval": data["intervals"][name]} for name, value in values.items()]
            return _frame(rows, "of value low high")

        tables = {
            "findings": _frame([leak] * bool(data["soft_scores_leak"]), "effect low high p_value"),
            "accuracy": estimates(data["accuracy"] | {"true_concept_accuracy": data["true_concept_accuracy"]}),
            "score": estimates({"score": data["score"]} | data["controls"] | data["comparisons"]),
            "purity": _frame(
                [{"measure": name, **own} for name, own in data["purity"].items()], "measure value control"
            ),
        }
        return gather(out, text, tables, data)


def audit_concepts(
    model: Model,
    probes: FilePath | Sequence[FilePath],
    *,
    weights: FilePath | None = None,
    classes: FilePath | Sequence[str] | Mapping[str, int] | None = None,
    image_size: int | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    analyses: Sequence[AnalysisName] | None = None,
    withhold: Sequence[str] = (),
    groups: Sequence[int | Mapping[str, Sequence[str]]] = (),
    class_concepts: bool = False,
    max_classes: int = 400,
    min_prevalence: float = 0.02,
    rank: int = 8,
    budget: int | None = None,
    level: float = 0.01,
    word_images: int = 240,
    encoder: str = _ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """Does a concept explanation of this classifier deserve belief? As `visaudit concepts run`.

    `probes` is the path of images with concept labels, or two to compare. `findings` lists the explanations to doubt.
    """
    given = locals()
    options, settings = ModelOptions.from_arguments(given), ConceptsSettings.from_arguments(given)
    with _scratch() as out:
        vision = EncoderVision(encoder, encoder_size)
        text = concepts_in_images(model, options, _paths(probes), vision, out, settings, seed)
        saved = SavedConcepts.open(out)
        measures = [{"measure": name, **own} for name, own in saved.content["measures"].items()]
        tables = {
            "findings": _frame(saved.content["doubts"], "test subject why effect low high"),
            "measures": _frame(measures, "measure value low high"),
        }
        return gather(out, text, {**tables, **saved.tables}, saved.content)


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="visaudit-") as folder:
        yield Path(folder)


def _folder(images: object) -> Path:
    if not isinstance(images, str | PathLike):
        raise InputError(f"'images' is a {type(images).__name__}. Give the path of a folder, or of a table of files")
    return Path(images)


def _paths(probes: object) -> list[Path]:
    given: Sequence[Any] = probes if isinstance(probes, list | tuple) else [probes]
    if odd := [own for own in given if not isinstance(own, str | PathLike)]:
        raise InputError(f"'probes' has a {type(odd[0]).__name__}. Give the path of a folder, or of a table of files")
    return [Path(own) for own in given]


def _frame(rows: Sequence[Mapping[str, Any]], columns: str) -> pd.DataFrame:
    """With its columns even when empty, and an `interval` as `low` and `high`."""
    flat = [{**row, **dict(zip(("low", "high"), row.get("interval", ()), strict=False))} for row in rows]
    return pd.DataFrame(flat, columns=columns.split())


def _plain(values: Any) -> Any:
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() else values
    array = np.asarray(values)
    # pandas hands over text, and mixed columns, as objects, which could only be pickled.
    return np.array(array.tolist()) if array.dtype == object else array
