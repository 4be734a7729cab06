"""`visaudit.audit_explanations`."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from visaudit.api.arguments import ClassNames, FilePath, Model, images_path
from visaudit.api.result import Result, gather, scratch_folder
from visaudit.data.words.sources import candidate_words
from visaudit.models.settings import DEFAULT_ENCODER, ModelOptions
from visaudit.store.formats import read_result
from visaudit.studies.explain.figures.saved import Saved
from visaudit.studies.explain.figures.summary import against_random
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.run import ModelChoice, explain_folder
from visaudit.studies.explain.settings import Algorithm, BehaviourKind, EraserName, ExplainSettings


def audit_explanations(
    model: Model,
    images: FilePath,
    label: str | int | None,
    *,
    behaviour: BehaviourKind = "predicted",
    other: str | int | None = None,
    weights: FilePath | None = None,
    classes: ClassNames | None = None,
    image_size: int | None = None,
    erasers: Sequence[EraserName] = ("ortho",),
    algorithms: Sequence[Algorithm] = ("xpenum", "naive"),
    words: FilePath | None = None,
    concepts: int = 300,
    dimensions: int = 512,
    max_word_cosine: float = 0.93,
    max_images: int = 185,
    encoder: str = DEFAULT_ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """Which concepts explain a behaviour, by the eight metrics? As `visaudit explain run`.

    `findings` lists the searches in which words beat random directions.
    """
    given = locals() | {"kind": behaviour}
    choice = ModelChoice(model, ModelOptions.from_arguments(given))
    with scratch_folder() as out:
        text = explain_folder(
            choice,
            images_path(images),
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
