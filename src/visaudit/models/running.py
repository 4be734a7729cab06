"""Runs a user's network on images, and says in one line what went wrong."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor, nn

from visaudit.errors import InputError, first_line
from visaudit.models.sources import Source


@dataclass(frozen=True)
class Runner:
    source: Source
    device: torch.device
    part: int = 0  # Which holds the scores, of an output that has several.

    def batch(self, images: Iterable[Image.Image]) -> Tensor:
        """Images are opened one at a time, so that a batch of large photos is never in memory."""
        try:
            prepared = [torch.as_tensor(self.source.prepare(image)) for image in images]
            batch = torch.stack([one[0] if one.ndim == 4 else one for one in prepared])
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"the preprocessing of {self.source.name} failed ({first_line(error)}). "
                "It should turn any PIL image into a tensor of one fixed size"
            ) from error
        weight = next((own for own in self.source.network.parameters() if own.is_floating_point()), batch)
        return batch.to(self.device, weight.dtype)

    def parts(self, batch: Tensor) -> list[Tensor]:
        """Whatever the model returns that has a row of real numbers for each image."""
        try:
            with torch.no_grad():
                outputs = self.source.network(batch)
        except Exception as error:
            raise InputError(
                f"{self.source.name} cannot run on images of {batch.shape[-2]} × {batch.shape[-1]} pixels "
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
            raise InputError(
                f"{self.source.name} does not return a row of class scores for each image. Give a classifier"
            )
        return parts

    def watched(self, layers: Iterable[nn.Module], batch: Tensor) -> tuple[dict[nn.Module, Tensor], Tensor]:
        """Each layer's last input, and the model's output."""
        inputs: dict[nn.Module, Tensor] = {}

        def keep(layer: nn.Module, given: tuple[Tensor, ...], named: dict[str, Tensor]) -> None:
            inputs[layer] = (*given, *named.values())[0].clone()

        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(keep, with_kwargs=True))
            return inputs, self.parts(batch)[self.part]
