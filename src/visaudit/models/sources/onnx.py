"""Loads a classifier from an ONNX file, and runs it with ONNX Runtime on the CPU."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from visaudit.errors import InputError, first_line, missing_extra
from visaudit.models.loading import loading
from visaudit.models.settings import ModelOptions
from visaudit.models.sources.hugging_face import as_classifier
from visaudit.models.sources.loaded import LoadedModel
from visaudit.models.sources.preprocessing import IMAGENET, Preprocessing
from visaudit.models.sources.supplied import with_supplied_preprocessing
from visaudit.models.sources.wrappers import in_fixed_batches
from visaudit.store.cache import content_key
from visaudit.store.files import file_hash

_INPUT_TYPES = {
    "tensor(float)": torch.float32,
    "tensor(float16)": torch.float16,
    "tensor(double)": torch.float64,
    "tensor(uint8)": torch.uint8,
}
_WHOLE_PIXELS = replace(IMAGENET, mean=(0.0,) * 3, std=(1 / 255,) * 3)
_ULTRALYTICS = Preprocessing(224, 1.0, "bilinear", (0.0,) * 3, (1.0,) * 3)
# How a graph names a file of weights: the key "location", then the name's length and the name.
_EXTERNAL_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])(?=(.{1,127}))", re.DOTALL)


class OnnxNetwork(nn.Module):
    """An ONNX Runtime session, which takes batches of any size, channels first, and returns its outputs by name.

    Attributes:
        input_shape: The input's batch size, channels, height and width, each None unless the graph fixes it.
        input_type: The type of the graph's input.
    """

    def __init__(self, session: Any, name: str, identity: str) -> None:
        super().__init__()
        first, *others = session.get_inputs()
        if others or len(first.shape) != 4 or first.type not in _INPUT_TYPES:
            inputs = ", ".join(f"'{each.name}', a {each.type} of shape {each.shape}" for each in (first, *others))
            raise InputError(f"{name} takes {inputs}, and not one batch of images. Feed it from a function")
        shape = [side if isinstance(side, int) and side > 0 else None for side in first.shape]
        self._channels_last = shape[3] in (1, 3) and shape[1] not in (1, 3)
        self.input_shape = tuple(shape[axis] for axis in ((0, 3, 1, 2) if self._channels_last else range(4)))
        self.input_type = _INPUT_TYPES[first.type]
        self._session, self._input_name, self._identity = session, first.name, identity

    def extra_repr(self) -> str:
        """Return the hash of the files, which the model's hash covers."""
        return self._identity

    def forward(self, batch: Tensor) -> dict[str, Tensor]:
        """Return each output that is an array of numbers."""
        # A user's own preprocessing may have put the channels last already.
        if self._channels_last and batch.shape[1] == self.input_shape[1]:
            batch = batch.permute(0, 2, 3, 1)
        if self.input_type == torch.uint8 and batch.is_floating_point():
            batch = batch.round().clamp(0, 255)
        outputs: dict[str, Tensor] = in_fixed_batches(self._run, batch.to("cpu", self.input_type), self.input_shape[0])
        return outputs

    def _run(self, batch: Tensor) -> dict[str, Tensor]:
        arrays = self._session.run(None, {self._input_name: batch.contiguous().numpy()})
        outputs = {
            output.name: torch.from_numpy(array)
            for output, array in zip(self._session.get_outputs(), arrays, strict=True)
            if isinstance(array, np.ndarray) and array.dtype.kind in "fiub"
        }
        # A graph that takes one image at a time may drop the batch's axis.
        squeezed = self.input_shape[0] == 1
        return {name: out[None] if squeezed and out.shape[:1] != (1,) else out for name, out in outputs.items()}


def load_onnx(path: Path, prepare: Callable[..., Any] | None, options: ModelOptions) -> LoadedModel:
    """Load an ONNX file, with the user's preprocessing if there is one."""
    if not path.is_file():
        raise InputError(f"there is no file {path}. Check the path of the model")
    options.refuse(("weights",), f"{path} holds its own weights")
    try:
        import onnxruntime
    except ImportError as error:
        raise missing_extra(f"the ONNX file {path}", "onnx", "onnxruntime") from error

    files = _external_files(path)
    if absent := [file for file in files if not file.is_file()]:
        raise InputError(f"{path} keeps its weights in {absent[0].name}, which is not beside it. Copy that too")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = torch.get_num_threads(), 4
    # Its threads would otherwise keep the cores busy while other networks run.
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime has an error type for each status.
        cause = first_line(Exception(str(error).rpartition(" failed:")[2]))
        raise InputError(f"ONNX Runtime cannot load {path} ({cause}). Export the model again") from error
    identity = content_key(*(file_hash(file) for file in (path, *files)))
    loaded = load_session(session, str(path), identity, prepare, options)
    if prepare is None and session.get_inputs()[0].name == "pixel_values":
        # Hugging Face's exporters put the file beside the model's own, or in a folder called onnx there.
        folder = path.parents[1] if path.parent.name == "onnx" else path.parent
        if all((folder / name).is_file() for name in ("config.json", "preprocessor_config.json")):
            with loading(str(path)):
                return _with_hub_files(loaded, str(folder), options)
    return loaded


def load_session(
    session: Any, name: str, identity: str, prepare: Callable[..., Any] | None, options: ModelOptions
) -> LoadedModel:
    """Wrap a session whose files have the hash `identity`, which is empty if they are unknown."""
    network, notes = OnnxNetwork(session, name, identity), session.get_modelmeta().custom_metadata_map
    known = notes.get("author") == "Ultralytics" and notes.get("task") == "classify"
    default = _ULTRALYTICS if known else IMAGENET
    if network.input_type == torch.uint8:
        options.refuse(("mean", "std"), f"{name} takes pixels from 0 to 255")
        default = _WHOLE_PIXELS
    loaded = with_supplied_preprocessing(network, prepare, options, default, known, network.input_shape[1:])
    return replace(loaded, class_names=_class_names(notes), opaque=not identity, name=name)


def _with_hub_files(loaded: LoadedModel, folder: str, options: ModelOptions) -> LoadedModel:
    """Give an exported Hugging Face model the processor and the class names of its folder."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    return replace(as_classifier(loaded.network, config, [folder], options), name=loaded.name)


def _external_files(path: Path) -> list[Path]:
    names = {name[: length[0]] for length, name in _EXTERNAL_FILE.findall(path.read_bytes())}
    return [path.parent / name.decode(errors="replace") for name in sorted(names)]


def _class_names(notes: dict[str, str]) -> tuple[str, ...]:
    """Return the class names that Ultralytics notes in a file, as a dictionary from each index."""
    with suppress(SyntaxError, ValueError, LookupError, TypeError):
        names = ast.literal_eval(notes["names"])
        if isinstance(names, dict | list):
            return tuple(str(names[index]) for index in range(len(names)))
    return ()
