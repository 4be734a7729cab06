"""`visaudit.audit_concepts`."""

from collections.abc import Mapping, Sequence

from visaudit.api.arguments import ClassNames, FilePath, Model, probe_paths
from visaudit.api.result import Result, gather, scratch_folder
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import DEFAULT_ENCODER, ModelOptions
from visaudit.studies.concepts.figures.saved import Saved as SavedConcepts
from visaudit.studies.concepts.run import concepts_in_images
from visaudit.studies.concepts.settings import AnalysisName, ConceptsSettings
from visaudit.studies.result import frame


def audit_concepts(
    model: Model,
    probes: FilePath | Sequence[FilePath],
    *,
    weights: FilePath | None = None,
    classes: ClassNames | None = None,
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
    encoder: str = DEFAULT_ENCODER,
    encoder_size: int | None = None,
    seed: int = 0,
) -> Result:
    """Does a concept explanation of this classifier deserve belief? As `visaudit concepts run`.

    `probes` is the path of images with concept labels, or two to compare. `findings` lists the explanations to doubt.
    """
    given = locals()
    options, settings = ModelOptions.from_arguments(given), ConceptsSettings.from_arguments(given)
    with scratch_folder() as out:
        vision = LazyEncoder(encoder, encoder_size)
        text = concepts_in_images(model, options, probe_paths(probes), vision, out, settings, seed)
        saved = SavedConcepts.open(out)
        measures = [{"measure": name, **own} for name, own in saved.content["measures"].items()]
        tables = {
            "findings": frame(saved.content["doubts"], "test subject why effect low high"),
            "measures": frame(measures, "measure value low high"),
        }
        return gather(out, text, {**tables, **saved.tables}, saved.content)
