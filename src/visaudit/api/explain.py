"""`visaudit.audit_explanations`."""

from collections.abc import Sequence
from pathlib import Path

from visaudit.api.arguments import ClassNames, FilePath, Images, Model, photo_source
from visaudit.api.result import Result
from visaudit.data.words.sources import candidate_words
from visaudit.models.settings import DEFAULT_ENCODER, Activation, Channels, EncoderSettings, ModelOptions, Resize
from visaudit.settings import DEFAULT_SEED
from visaudit.store.atomic import below
from visaudit.studies.explain.figures import draw
from visaudit.studies.explain.folder import ModelChoice, WordChoice, folder_inputs
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.run import run
from visaudit.studies.explain.settings import (
    Algorithm,
    ApiFolderSettings,
    ApiSettings,
    BehaviourKind,
    EraserName,
    VocabularyKind,
)
from visaudit.studies.explain.tables import where

_DEFAULTS, _FOLDER_DEFAULTS = ApiSettings(), ApiFolderSettings()


def audit_explanations(
    model: Model,
    images: Images,
    label: str | int | None,
    *,
    behaviour: BehaviourKind = _FOLDER_DEFAULTS.behaviour,
    other: str | int | None = None,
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
    erasers: Sequence[EraserName] = _DEFAULTS.erasers,
    algorithms: Sequence[Algorithm] = _DEFAULTS.algorithms,
    groups: str | None = None,
    vocabulary: VocabularyKind = _FOLDER_DEFAULTS.vocabulary,
    words: FilePath | None = None,
    concepts: int = _DEFAULTS.concepts,
    dimensions: int | None = _DEFAULTS.dimensions,
    max_word_cosine: float = _DEFAULTS.max_word_cosine,
    max_images: int = _DEFAULTS.max_images,
    encoder: str = DEFAULT_ENCODER,
    encoder_size: int | None = None,
    seed: int = DEFAULT_SEED,
    pixel_range: tuple[float, float] | None = None,
) -> Result:
    """Find the concepts that keep or change a classifier's predictions, as `visaudit explain run` does.

    Args:
        model: A name such as "timm:resnet18.a1_in1k", a `torch.nn.Module`, or a module and a function that turns a
            PIL image into its input. It must end in a linear layer.
        images: A folder with a folder for each class, a flat folder, RIVAL10, a dataset, a data frame, or a list of
            paths or images.
        label: The behaviour's class, by name or index. It is None for "wrong", and for the commonest confusion.
        behaviour: Which images to explain: those "predicted" as the class, those of it that are "correct", "missed"
            or "confused" with `other`, each "false_alarm" of it, or all that are "wrong".
        other: The predicted class of a confusion.
        weights: A state dict or safetensors file to load into the model. The head is resized to fit.
        classes: The names of the model's outputs: a list in output order, a map from names to indices, or a file.
        image_size: The side of the model's input in pixels, or its height and width, in place of the model's own.
        mean: The mean to normalise with, for pixels from 0 to 1: one number, or one for each channel.
        std: The standard deviation to normalise with, likewise.
        resize: How a photo gets the input's shape: "crop", "stretch" or "pad".
        channels: What the model takes: "rgb", "bgr" or "grey".
        weights_entry: Which weights of a checkpoint to load: "raw", "averaged" or the name of an entry.
        output: Which of the model's outputs has the class scores, by name or by position from 0.
        activation: "softmax" if the classes exclude each other, or "sigmoid" if a photo can have several.
        erasers: The ways to remove concepts from an embedding, such as "ortho", "splice" and "leace".
        algorithms: The searches to run, among "xpenum", "xpsatenum", "naive", "smallest" and "robust".
        groups: A column of the folder's `labels.csv` that says which photos belong together, such as a patient's.
            They stay on one side of the split, and count once among the held-out photos.
        vocabulary: "photos" for a few words that the photos show, or "paper" for the paper's hundreds.
        words: A file of candidate words, in place of the built-in list.
        concepts: The most words to keep.
        dimensions: How many dimensions of the encoder's space the paper's vocabulary keeps, or None for all.
        max_word_cosine: The paper's vocabulary drops a word as close as this to a class name or an earlier word.
        max_images: The most images to explain.
        encoder: The image–text model in whose space the words are directions.
        encoder_size: The image size to run it at. Smaller is faster, and sees less.
        seed: The seed of everything that is random.
        pixel_range: The values that become black and white, in images of more than eight bits.

    Returns:
        A result whose `findings` are the leading rules that beat random directions on held-out images. Its tables
        include `against_random`, `rules` and those of the paper's eight metrics, each of which also has a figure.

    Raises:
        InputError: If an argument or a file cannot be used, no image has the behaviour, or no words suit the images.
    """
    given = locals() | {"kind": behaviour}
    choice, chosen = ModelChoice(model, ModelOptions.from_arguments(given)), Behaviour.from_arguments(given)
    settings, encoder_settings = ApiSettings.from_arguments(given), EncoderSettings.from_arguments(given)
    folder, folder_settings = photo_source(images)[0], ApiFolderSettings.from_arguments(given)
    candidates = WordChoice(candidate_words(Path(words) if words else None), own=bool(words))
    inputs = folder_inputs(choice, folder, chosen, candidates, encoder_settings, folder_settings, settings, seed)
    result = run(inputs, chosen, settings, seed)

    compared = result.tables["against_random"]
    leading = where(result.tables["rules"], rank=1)[["eraser", "kind", "positive", "negative"]]
    findings = where(compared, words_are="better").merge(leading).sort_values("p_value", ignore_index=True)
    tables = {name: table for name, table in result.tables.items() if not table.empty}
    tables |= {"against_random": compared, "findings": findings}
    files = below("figures", draw(result)) | below("results", result.files())
    return Result(result.summary(), tables, result.details(), files)
