"""Runs any network on images, and says in one line what went wrong."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor, nn

from visaudit.errors import InputError, first_line
from visaudit.models.sources.loaded import LoadedModel


@dataclass(frozen=True)
class NetworkRunner:
    """Prepares batches for a network that is on `device`, and runs it on them.

    Attributes:
        output_index: Which output holds the class scores, for a network that returns several.
        channels_last: Whether batches are laid out channels last. The layout changes how results are rounded.
    """

    model: LoadedModel
    device: torch.device
    output_index: int = 0
    channels_last: bool = False

    def batch(self, images: Iterable[Image.Image]) -> Tensor:
        """Return the network's input. Images are taken one at a time, so large photos never fill the memory."""
        try:
            if self.model.collate:
                return self.model.collate([self.model.prepare(image) for image in images])
            prepared = [torch.as_tensor(self.model.prepare(image)) for image in images]
            batch = torch.stack([tensor[0] if tensor.ndim == 4 else tensor for tensor in prepared])
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"the preprocessing of {self.model.name} failed ({first_line(error)}). "
                "It should turn any PIL image into a tensor of one fixed size"
            ) from error
        first = next((weight for weight in self.model.network.parameters() if weight.is_floating_point()), batch)
        batch = batch.to(self.device, first.dtype)
        return batch.contiguous(memory_format=torch.channels_last) if self.channels_last else batch

    def outputs(self, batch: Tensor) -> list[Tensor]:
        """Return each of the network's outputs that has a row of real numbers for each image."""
        try:
            with torch.no_grad():
                returned = self.model.network(batch)
        except Exception as error:
            raise InputError(
                f"{self.model.name} cannot run on images of {batch.shape[-2]} × {batch.shape[-1]} pixels "
                f"({first_line(error)}). Check the model, or set its size with --image-size"
            ) from error
        if isinstance(returned, Mapping):
            returned = returned["logits"] if "logits" in returned else list(returned.values())
        outputs = [
            output.float().reshape(len(batch), -1)
            for output in (returned if isinstance(returned, tuple | list) else [returned])
            if isinstance(output, Tensor)
            and output.is_floating_point()
            and output.shape[:1] == batch.shape[:1]
            and output.shape[2:].numel() == 1
        ]
        if not outputs:
            raise InputError(
                f"{self.model.name} does not return a row of class scores for each image. Give a classifier"
            )
        return outputs

    def trace(self, layers: Iterable[nn.Module], batch: Tensor) -> tuple[dict[nn.Module, Tensor], Tensor]:
        """Run the network, and return the last input of each of the layers, and the class scores."""
        inputs: dict[nn.Module, Tensor] = {}

        def keep(layer: nn.Module, args: tuple[Tensor, ...], kwargs: dict[str, Tensor]) -> None:
            inputs[layer] = (*args, *kwargs.values())[0].clone()

        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(keep, with_kwargs=True))
            return inputs, self.outputs(batch)[self.output_index]
