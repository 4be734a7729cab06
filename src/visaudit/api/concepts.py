"""`visaudit.audit_concepts`."""

from collections.abc import Mapping, Sequence

from visaudit.api.arguments import ClassNames, FilePath, Model, probe_paths
from visaudit.api.result import Result
from visaudit.data.settings import PhotoOptions
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import DEFAULT_ENCODER, Activation, Channels, ModelOptions, Resize
from visaudit.settings import DEFAULT_SEED
from visaudit.store.atomic import below
from visaudit.studies.concepts.figures import draw
from visaudit.studies.concepts.run import run_on_paths
from visaudit.studies.concepts.settings import AnalysisName, ConceptsSettings
from visaudit.studies.result import frame

_DEFAULTS = ConceptsSettings()


def audit_concepts(
    model: Model,
    probes: FilePath | Sequence[FilePath],
    *,
    weights: FilePath | None = None,
    classes: ClassNames | None = None,
    image_size: int | tuple[int, int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    resize: Resize | None = None,
    channels: Channels | None = None,
    weights_entry: str | None = None,
    output: str | int | None = None,
    activation: Activation | None = None,
    analyses: Sequence[AnalysisName] | None = _DEFAULTS.analyses,
    withhold: Sequence[str] = _DEFAULTS.withhold,
    groups: Sequence[int | Mapping[str, Sequence[str]]] = _DEFAULTS.groups,
    class_concepts: bool = _DEFAULTS.class_concepts,
    max_classes: int = _DEFAULTS.max_classes,
    min_prevalence: float = _DEFAULTS.min_prevalence,
    rank: int = _DEFAULTS.rank,
    budget: int | None = _DEFAULTS.budget,
    level: float = _DEFAULTS.level,
    word_images: int = _DEFAULTS.word_images,
    encoder: str = DEFAULT_ENCODER,
    encoder_size: int | None = None,
    seed: int = DEFAULT_SEED,
    pixel_range: tuple[float, float] | None = None,
) -> Result:
    """Test whether concept explanations of a classifier deserve belief, as `visaudit concepts run` does.

    The tests are those of Overlooked Factors (Ramaswamy et al. 2023), ELUDE (Ramaswamy et al. 2022) and UFO
    (Ramaswamy et al. 2023), each beside a control.

    Args:
        model: `timm:NAME`, `torchvision:NAME`, `hf:NAME`, `FILE.py:FUNCTION`, a PyTorch module, or a module paired with
            a function that turns a PIL image into its input.
        probes: The path of images with concept labels (CUB, COCO, Broden or a table), or two such paths to compare.
        weights: A state dict or safetensors file to load into the model.
        classes: The class names in output order, as a list or a file, or a mapping from name to output.
        image_size: The side of the model's input in pixels, or its height and width, in place of the model's own.
        mean: The mean of each colour channel to normalise by, if it is not the model's usual one.
        std: The standard deviation of each channel, likewise.
        resize: How a photo gets the input's shape: "crop", "stretch" or "pad".
        channels: What the model takes: "rgb", "bgr" or "grey".
        weights_entry: Which weights of a checkpoint to load: "raw", "averaged" or the name of an entry.
        output: Which of the model's outputs has the class scores, by name or by position from 0.
        activation: "softmax" if the classes exclude each other, or "sigmoid" if a photo can have several.
        analyses: Any of `explanations`, `dependence`, `learnability`, `fidelity`, `elude` and `ufo`. By default, all
            that can be run.
        withhold: Concepts that no explanation may use, to see whether ELUDE's residual finds them.
        groups: Coarser tasks to explain too. Each is a number of clusters, or a mapping from group to class names.
        class_concepts: Whether the images' class labels count as concepts too.
        max_classes: The most classes to explain. Those that are predicted most often are taken.
        min_prevalence: The share of training images below which a concept is skipped.
        rank: The rank of the residual whose directions are examined.
        budget: The number of concepts in UFO's explanations. By default it is 32, or 16 for two classes, and at most
            half of the concepts.
        level: The significance level of each analysis's test.
        word_images: The number of images to name the residual's directions by. With 0, no encoder is loaded.
        encoder: The image–text model that names the directions.
        encoder_size: The encoder's image size in pixels, if it is not its usual one.
        seed: The seed of the split, the resamples and the controls.
        pixel_range: The values that become black and white, in images of more than eight bits.

    Returns:
        A result whose `findings` lists the explanations to doubt. Its `tables` also has the `measures`, with their 95%
        intervals, and the tables of each analysis. Its `data` is the content of `concepts.json`.

    Raises:
        InputError: If an argument is out of range, the model or the labels cannot be read, or there are too few images,
            concepts or predicted classes to explain.
    """
    given = locals()
    options, settings = ModelOptions.from_arguments(given), ConceptsSettings.from_arguments(given)
    pixel_range, paths = PhotoOptions.from_arguments(given).pixel_range, probe_paths(probes)
    result = run_on_paths(model, options, paths, LazyEncoder(encoder, encoder_size), settings, seed, pixel_range)
    figures = below("figures", draw(result))
    content = result.content(figures)
    measures = [{"measure": name, **estimate._asdict()} for name, estimate in result.measures.items()]
    tables = {
        "findings": frame(content["doubts"], "test subject why effect low high"),
        "measures": frame(measures, "measure value low high"),
    }
    return Result(result.summary(), tables | result.tables, content, result.files(figures))
