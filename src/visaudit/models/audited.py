"""Any image classifier, as logits and, where it ends in a linear layer, as that layer's inputs."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy.special import expit, logsumexp
from torch import Tensor, nn

from visaudit.arrays import Floats
from visaudit.data.class_names import output_aliases, read_class_names
from visaudit.data.imageset import ImageSet, Sample
from visaudit.device import choose_device
from visaudit.errors import InputError, first_line
from visaudit.models.inference import Pass
from visaudit.models.loading import weights_key
from visaudit.models.settings import ModelOptions
from visaudit.models.sources import open_source
from visaudit.models.weights import load_whole_model
from visaudit.stats.regression import AffineMap
from visaudit.store.cache import VectorCache, content_key

_TRIAL_SIZE, _EXAMPLES = (256, 256), 4
# What may follow the last linear layer.
_ENDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "logits": lambda logits: logits,
    "softmax": lambda logits: logits.softmax(1),
    "log-softmax": lambda logits: logits.log_softmax(1),
    "sigmoid": torch.sigmoid,
}


class _Head(NamedTuple):
    name: str
    layer: nn.Linear | nn.Conv2d


class AuditedModel:
    """A single output counts as two classes, the second being the one that it scores."""

    def __init__(self, model: object, options: ModelOptions, images: ImageSet | None = None) -> None:
        """With some of the `images` to come, the head is checked on those too, and their size is tried."""
        self.source, self._device = open_source(model, options), choose_device()
        network, names = self.source.network, self.source.class_names
        stored_names = load_whole_model(network, options.weights, self.name) if options.weights else ()
        if getattr(network, "num_classes", None) == 0 and hasattr(network, "pretrained_cfg"):
            raise InputError(f"{self.name} is a backbone with no classes. Give a classifier")
        network.eval().to(self._device)
        self._part = 0  # Of an output that has several.

        photos = _examples(images)
        try:
            outputs = self._outputs(trial := self._batch(_trial_images(_TRIAL_SIZE)))
        except InputError:
            outputs = self._outputs(
                trial := self._batch(_trial_images(photos[0].open().size if photos else _TRIAL_SIZE))
            )
        both = self._batch(sample.open() for sample in photos) if photos else trial
        both = torch.cat([trial, both]) if photos and both.shape[1:] == trial.shape[1:] else both
        # Of (features, logits) or the reverse, the scores are the narrowest part that a layer accounts for.
        found = []
        for index, part in enumerate(self._parts(trial)):
            self._part = index
            found.append((self._find_head(both, part.shape[1]), index, part))
        (self._head, self._ending), self._part, outputs = min(
            found, key=lambda own: (own[0][0] is None, own[2].shape[1])
        )
        self.single_output = outputs.shape[1] == 1
        self.independent = not self.single_output and (self.source.independent or self._ending == "sigmoid")
        names = read_class_names(options.classes) or stored_names or (names if len(names) == outputs.shape[1] else ())
        if self.single_output and len(names) == 1:
            names = (f"not {names[0]}", names[0])
        self.aliases = output_aliases(names, max(2, outputs.shape[1]))
        # The trial stands for whatever of the user's code cannot be read, such as a lambda or a constant.
        seen = [tensor.cpu().numpy().tobytes() for tensor in (trial, outputs.half())]
        self.weights_hash = weights_key(network)
        self._key = content_key(
            self.weights_hash, self.source.preprocessing, self.source.code, self.head_name or "", *seen
        )

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def class_names(self) -> list[str]:
        return [own[0] if own else f"class {index}" for index, own in enumerate(self.aliases)]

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
            inputs, outputs = self._watched(layers, self._batch(sample.open() for sample in samples))
            if len(broken := (outputs.isnan() | outputs.isposinf()).any(dim=1).nonzero()):
                raise InputError(f"{self.name} gives NaN or infinity for {samples[broken[0]].name}. Check its weights")
            if not all(_reproduces(layer, self._ending, inputs[layer], outputs) for layer in layers):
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

    def _batch(self, images: Iterable[Image.Image]) -> Tensor:
        """Images are opened one at a time, so that a batch of large photos is never in memory."""
        try:
            prepared = [torch.as_tensor(self.source.prepare(image)) for image in images]
            batch = torch.stack([one[0] if one.ndim == 4 else one for one in prepared])
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"the preprocessing of {self.name} failed ({first_line(error)}). "
                "It should turn any PIL image into a tensor of one fixed size"
            ) from error
        weight = next((own for own in self.source.network.parameters() if own.is_floating_point()), batch)
        return batch.to(self._device, weight.dtype)

    def _outputs(self, batch: Tensor) -> Tensor:
        return self._parts(batch)[self._part]

    def _parts(self, batch: Tensor) -> list[Tensor]:
        """Whatever the model returns that has a row of real numbers for each image."""
        try:
            with torch.no_grad():
                outputs = self.source.network(batch)
        except Exception as error:
            raise InputError(
                f"{self.name} cannot run on images of {batch.shape[-2]} × {batch.shape[-1]} pixels "
                f"({first_line(error)}). Check the model, or set its size with --image-size"
            ) from error
        if isinstance(outputs, Mapping):
            outputs = outputs["logits"] if "logits" in outputs else list(outputs.values())
        parts = [
            part.float().reshape(len(batch), -1)
            for part in (outputs if isinstance(outputs, tuple | list) else [outputs])
            if isinstance(part, Tensor)
            and part.is_floating_point()
            and part.shape[:1] == batch.shape[:1]
            and part.shape[2:].numel() == 1
        ]
        if not parts:
            raise InputError(f"{self.name} does not return a row of class scores for each image. Give a classifier")
        return parts

    def _find_head(self, batch: Tensor, width: int) -> tuple[_Head | None, str]:
        """The layer whose weights, applied to its last input, give the model's output; and what follows it."""
        layers = {
            name: layer
            for name, layer in self.source.network.named_modules()
            if isinstance(layer, nn.Linear | nn.Conv2d) and len(layer.weight) == width
        }
        inputs, outputs = self._watched(layers.values(), batch)
        for name, layer in reversed(layers.items()):
            for ending in _ENDINGS:
                if layer in inputs and _reproduces(layer, ending, inputs[layer], outputs):
                    return _Head(name or "the model", layer), ending
        return None, "logits" if self.source.from_library else _guess_ending(outputs)

    def _watched(self, layers: Iterable[nn.Module], batch: Tensor) -> tuple[dict[nn.Module, Tensor], Tensor]:
        """Each layer's last input, and the model's output."""
        inputs: dict[nn.Module, Tensor] = {}

        def keep(layer: nn.Module, given: tuple[Tensor, ...], named: dict[str, Tensor]) -> None:
            inputs[layer] = (*given, *named.values())[0].clone()

        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(keep, with_kwargs=True))
            return inputs, self._outputs(batch)


def _reproduces(layer: nn.Linear | nn.Conv2d, ending: str, inputs: Tensor, outputs: Tensor) -> bool:
    weight = layer.weight.detach().float().flatten(1)
    if inputs.numel() != len(outputs) * weight.shape[1]:
        return False
    logits = inputs.float().reshape(len(outputs), -1) @ weight.T + (0 if layer.bias is None else layer.bias.detach())
    # A GPU's convolutions, like half precision, keep only about three digits.
    precise = inputs.element_size() > 2 and inputs.device.type == "cpu"
    return bool((_ENDINGS[ending](logits) - outputs).abs().max() <= (1e-3 if precise else 2e-2) * outputs.abs().max())


def _guess_ending(outputs: Tensor) -> str:
    if outputs.min() < 0 or outputs.max() > 1:
        return "logits"
    return "softmax" if outputs.shape[1] > 1 and (outputs.sum(dim=1) - 1).abs().max() < 1e-2 else "sigmoid"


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
