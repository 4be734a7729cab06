"""Any image classifier, as logits and, where it ends in a linear layer, as that layer's inputs."""

from contextlib import suppress

import numpy as np
import torch
from PIL import Image
from scipy.special import expit, logsumexp
from torch import Tensor

from visaudit.arrays import Floats
from visaudit.data.class_names import output_aliases, read_class_names
from visaudit.data.imageset import ImageSet, Sample
from visaudit.device import choose_device
from visaudit.errors import InputError
from visaudit.models.head_search import find_scores, reproduces
from visaudit.models.inference import Pass
from visaudit.models.loading import weights_key
from visaudit.models.running import Runner
from visaudit.models.settings import ModelOptions
from visaudit.models.sources import open_source
from visaudit.models.weights import load_whole_model
from visaudit.stats.regression import AffineMap
from visaudit.store.cache import VectorCache, content_key

_TRIAL_SIZE, _EXAMPLES = (256, 256), 4


class AuditedModel:
    """A single output counts as two classes, the second being the one that it scores."""

    def __init__(self, model: object, options: ModelOptions, images: ImageSet | None = None) -> None:
        """With some of the `images` to come, the head is checked on those too, and their size is tried."""
        self.source = open_source(model, options)
        network, runner = self.source.network, Runner(self.source, choose_device())
        stored_names = load_whole_model(network, options.weights, self.name) if options.weights else ()
        if getattr(network, "num_classes", None) == 0 and hasattr(network, "pretrained_cfg"):
            raise InputError(f"{self.name} is a backbone with no classes. Give a classifier")
        network.eval().to(runner.device)

        photos = _examples(images)
        trial, outputs = _trial(runner, photos)
        real = runner.batch(sample.open() for sample in photos) if photos else trial[:0]
        both = torch.cat([trial, real]) if real.shape[1:] == trial.shape[1:] else real
        self._runner, width, self._head, self._ending = find_scores(runner, both)
        self.single_output = width == 1
        self.independent = not self.single_output and (self.source.independent or self._ending == "sigmoid")

        own_names = self.source.class_names if len(self.source.class_names) == width else ()
        names = read_class_names(options.classes) or stored_names or own_names
        if self.single_output and len(names) == 1:
            names = (f"not {names[0]}", names[0])
        self.aliases = output_aliases(names, max(2, width))

        # The trial stands for whatever of the user's code cannot be read, such as a lambda or a constant.
        seen = [tensor.cpu().numpy().tobytes() for tensor in (trial.float(), outputs[self._runner.part].half())]
        self.weights_hash = weights_key(network)
        self._key = content_key(
            self.weights_hash, self.source.preprocessing, self.source.code, self.head_name or "", *seen
        )

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences that the reader of any result about this model should see first."""
        if not self.source.guessed:
            return ()
        return (
            f"The model came without its preprocessing, so this was assumed: {self.source.preprocessing}. "
            "If that is wrong, return it with the model, or give --image-size, --mean and --std.",
        )

    @property
    def head_name(self) -> str | None:
        return self._head.name if self._head else None

    def head(self) -> AffineMap:
        """From the rows of `image_pass` to logits. Only for a model with a `head_name`."""
        assert self._head is not None
        weight, bias = self._head.layer.weight.detach().float().flatten(1).cpu(), self._head.layer.bias
        bias = torch.zeros(len(weight)) if bias is None else bias.detach().float().cpu()
        if self.single_output:
            weight, bias = torch.cat([0 * weight, weight]), torch.cat([0 * bias, bias])
        return AffineMap(weight.numpy(), bias.numpy())

    def image_pass(self, images: ImageSet, cache: VectorCache) -> Pass[Sample]:
        """Gives what the head sees or, with no head, the model's outputs."""

        def compute(samples: list[Sample]) -> Tensor:
            layers = [self._head.layer] if self._head else []
            inputs, outputs = self._runner.watched(layers, self._runner.batch(sample.open() for sample in samples))
            if len(broken := (outputs.isnan() | outputs.isposinf()).any(dim=1).nonzero()):
                raise InputError(f"{self.name} gives NaN or infinity for {samples[broken[0]].name}. Check its weights")
            if not all(reproduces(layer, self._ending, inputs[layer], outputs) for layer in layers):
                raise InputError(
                    f"on some photos, {self.name} does more after its layer '{self.head_name}' than on others. "
                    "Make it return that layer's output"
                )
            return inputs[layers[0]].reshape(len(samples), -1) if layers else outputs

        return Pass(images.samples, Sample.key, compute, self._key, cache, "Running the model")

    def logits(self, rows: Floats) -> Floats:
        """From the rows of `image_pass`."""
        if self._head:
            return self.head()(rows)
        if self._ending == "softmax":
            rows = np.log(rows.clip(1e-30))
        elif self._ending == "sigmoid":
            rows = np.log(rows.clip(1e-30) / (1 - rows).clip(1e-30))
        return np.hstack([0 * rows, rows]) if self.single_output else rows.clip(-1e30)

    def probabilities(self, logits: Floats) -> Floats:
        logits = logits.astype(np.float64)
        return expit(logits) if self.independent else np.exp(logits - logsumexp(logits, axis=-1, keepdims=True))


def _trial(runner: Runner, photos: list[Sample]) -> tuple[Tensor, list[Tensor]]:
    """Made-up images and their outputs. A preprocessing may expect images of the photos' own size."""
    try:
        return (batch := runner.batch(_trial_images(_TRIAL_SIZE))), runner.parts(batch)
    except InputError:
        if not photos:
            raise
    return (batch := runner.batch(_trial_images(photos[0].open().size))), runner.parts(batch)


def _trial_images(size: tuple[int, int]) -> list[Image.Image]:
    """Blotches of colour, coarse and fine."""
    rng = np.random.default_rng(0)
    return [Image.fromarray(rng.integers(256, size=(n, n, 3), dtype=np.uint8)).resize(size) for n in (1, 2, 4, 16)]


def _examples(images: ImageSet | None) -> list[Sample]:
    readable = []
    for sample in images.samples[:: len(images) // _EXAMPLES + 1] if images else ():
        with suppress(InputError):
            sample.open(_TRIAL_SIZE[0])
            readable.append(sample)
    return readable
