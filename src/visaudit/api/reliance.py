"""`visaudit.audit_reliance`."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from visaudit.api.arguments import FilePath, images_path
from visaudit.api.result import Result, gather, scratch_folder
from visaudit.data.words import builtin_phrases
from visaudit.models.settings import DEFAULT_ENCODER
from visaudit.store.formats import FINDINGS
from visaudit.studies.reliance.run import Setup, audit_scores, audit_subject
from visaudit.studies.reliance.scorers import function_subject
from visaudit.studies.reliance.settings import AgentSettings, PartSettings
from visaudit.studies.result import frame


def audit_reliance(
    scores: "Mapping[str, float] | pd.Series[float] | FilePath | Callable[[list[Image.Image]], Any]",
    images: FilePath,
    concept: str,
    *,
    level: float = 0.01,
    min_effect: float = 0.0,
    encoder: str = DEFAULT_ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """Which attributes move a score, in photos of one concept? As `visaudit reliance scores` and `run`.

    `scores` is by file name, or a table's path, or a function from a list of PIL images to a number for each.
    """
    agent = AgentSettings.from_arguments(locals())
    with scratch_folder() as out:
        setup = Setup(out, builtin_phrases(), agent, PartSettings(), encoder, encoder_size, seed)
        if callable(scores):
            text = audit_subject("the scorer", lambda: function_subject(scores), images_path(images), concept, setup)
        elif isinstance(scores, str | PathLike):
            text = audit_scores(Path(scores), images_path(images), concept, setup)
        else:
            pd.DataFrame(scores.items(), columns=["file", "score"]).to_csv(out / "scores.csv", index=False)
            text = audit_scores(out / "scores.csv", images_path(images), concept, setup)
        data = FINDINGS.read_json(out / "findings.json")
        columns = "attribute effect low high p_value photos_with photos_without among evidence"
        return gather(out, text, {"findings": frame(data["findings"], columns)}, data)
