"""Reads the tensors in a checkpoint, whatever else it holds, and runs none of its code.

PyTorch's weights-only reader refuses a file that names any class it does not know. Here each such name is bound to a
stand-in that only keeps its arguments, so nothing that the file names is imported or called.
"""

import pickletools
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch._utils import IMPORT_MAPPING, NAME_MAPPING

from visaudit.errors import InputError, first_line

State = dict[str, torch.Tensor]
_DEEPEST_ENTRY = 4
_LEGACY_PICKLES = 4  # Before PyTorch 1.6, a file began with three small pickles and then its content.
_LEGACY_MARK = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")
_SAVE_WEIGHTS = "Save model.state_dict() with safetensors or torch.save"
# What each kind of file is, and how its owner loads it. Loading any of them can run code.
_PROGRAMS = {
    "script": ("a TorchScript program", "torch.jit.load(path)"),
    "export": ("an exported program", "torch.export.load(path)"),
    "module": ("a whole pickled model", "torch.load(path, weights_only=False), or its library's own loader"),
    "old module": ("a pickled module from before PyTorch 1.6", "the model from torch.load(path, weights_only=False)"),
}
_OTHER_FORMATS = {
    b"version https://git-lfs": "a Git LFS pointer, without the weights. Run 'git lfs pull'",
    b"<": "a web page, without the weights. Download it again",
    b"\x89HDF": "an HDF5 file, as Keras writes. Export the model to ONNX, or wrap it in a function",
}


class Checkpoint(NamedTuple):
    """The tensors in a file.

    Attributes:
        entries: Each dictionary of tensors, by the keys that lead to it joined with dots. The file's own is "".
        keys: The outermost keys that hold a container or a module, which show what wrote the file.
        layers: The names of the layers, with or without weights, if the file records them.
        pickled_model: Whether it holds a whole module.
    """

    path: Path
    entries: dict[str, State]
    keys: frozenset[str]
    layers: frozenset[str]
    pickled_model: bool


class _StandIn:
    """Takes the place of any class or function that a checkpoint names."""

    state: object = None

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


class _DictStandIn:
    def __new__(cls, *arguments: object) -> Any:
        return OrderedDict()


class _ListStandIn(_StandIn, list[object]):
    pass


def _class_stand_in(*arguments: object) -> type:
    return _StandIn


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a safetensors file or one from `torch.save`, and refuse any other as what it is."""
    if not path.is_file():
        advice = "Name the file of weights in it" if path.is_dir() else "Check the path of the weights"
        raise InputError(f"there is no file {path}{', only a folder' * path.is_dir()}. {advice}")
    try:
        content = _read(path)
    except InputError:
        raise
    except Exception as error:  # Each kind of damage has an error type of its own.
        # PyTorch puts its advice to turn the safeguard off before the cause.
        cause = first_line(Exception(str(error).rpartition("WeightsUnpickler error:")[2] or type(error).__name__))
        raise InputError(f"{path} is damaged or is not a plain state dict ({cause}). {_SAVE_WEIGHTS}") from error
    found = dict(_walk(content))
    dictionaries = {name: value for name, value in found.items() if isinstance(value, Mapping)}
    entries = {
        name: state
        for name, dictionary in dictionaries.items()
        if (state := {key: value for key, value in dictionary.items() if _is_weight(key, value)})
    }
    layers = frozenset(layer for value in dictionaries.values() for layer in getattr(value, "_metadata", ()))
    keys = frozenset(name.partition(".")[0] for name in found if name)
    pickled_model = "_modules" in {name.rpartition(".")[2] for name in found}
    # Beside a pickled model, the only tensors may be an optimiser's, whose names have no layer in them.
    if pickled_model and not any("." in name for state in entries.values() for name in state):
        raise program_error(path, "module")
    if not entries:
        raise InputError(f"{path} is not a plain state dict: it holds no named tensors. {_SAVE_WEIGHTS}")
    return Checkpoint(path, entries, keys, layers, pickled_model)


def program_error(path: Path, kind: str) -> InputError:
    """Return the refusal of a file that is a program, which shows how its owner can load it in a factory."""
    what, call = _PROGRAMS[kind]
    return InputError(
        f"{path} holds {what}, and loading that can run any code. If you trust it, write a factory that returns "
        f"{call}, and give --model FILE.py:FUNCTION"
    )


def _read(path: Path) -> object:
    with path.open("rb") as file:
        start = file.read(64)
    if start[8:9] == b"{":
        return load_file(path)
    if start.startswith(b"PK"):
        stand_ins = _archive_stand_ins(path)
    elif _LEGACY_MARK in start:
        with path.open("rb") as file:
            stand_ins = [_stand_ins(path, file) for _ in range(_LEGACY_PICKLES)][-1]
        if any(name.startswith("torch.nn.modules.") for name in stand_ins):
            raise program_error(path, "old module")  # That format stores a module's source, which the reader refuses.
    else:
        what = next((what for mark, what in _OTHER_FORMATS.items() if start.startswith(mark)), None)
        raise InputError(f"{path} is {what or f'not a plain state dict, nor any PyTorch file. {_SAVE_WEIGHTS}'}")
    allowed: list[Any] = [(stand_in, name) for name, stand_in in stand_ins.items()]
    # PyTorch looks a name up among its own first, so tensors and plain containers are still rebuilt.
    safe_globals = torch.serialization.safe_globals([_StandIn, *allowed])
    with warnings.catch_warnings(action="ignore"), safe_globals, path.open("rb") as file:
        return torch.load(file, "cpu", weights_only=True, encoding="latin1")


def _archive_stand_ins(path: Path) -> dict[str, object]:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is cut short. Copy or download it again")
    with zipfile.ZipFile(path) as archive:
        members = {name.partition("/")[2] or name: name for name in archive.namelist()}
        if "constants.pkl" in members:
            raise program_error(path, "script")
        if members.keys() & {"archive_format", "serialized_exported_program.json"}:
            raise program_error(path, "export")
        if "data.pkl" not in members:
            raise InputError(f"{path} is a zip archive, and not a plain state dict. Unpack it, and name the weights")
        with archive.open(members["data.pkl"]) as file:
            return _stand_ins(path, file)


def _stand_ins(path: Path, file: IO[bytes]) -> dict[str, object]:
    """Return a stand-in for each name in a pickle, of the type that the pickle goes on to fill.

    The instructions are only listed. The stack holds, for each object, the name that made it, or a tuple of those.
    """
    stand_ins: dict[str, object] = {}
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[object, Any] = {}
    for code, argument, _ in pickletools.genops(file):
        if code.name == "PROTO" and argument not in (2, 3):
            raise InputError(
                f"{path} was saved with pickle protocol {argument}, which PyTorch cannot read safely. "
                "Save it again without pickle_protocol"
            )
        start = len(stack) - len(code.stack_before)
        if pickletools.markobject in code.stack_before:
            start = marks.pop() - code.stack_before.index(pickletools.markobject)
        taken, stack[start:] = stack[start:], []
        if code.name == "MARK":
            marks.append(len(stack))
        elif code.name == "GLOBAL":
            stack.append(name := _modern_name(*str(argument).split(" ", 1)))
            stand_ins.setdefault(name, _class_stand_in if name == "builtins.getattr" else _StandIn)
        elif code.name.endswith("PUT"):
            memo[argument] = stack[-1]
        elif code.name.endswith("GET"):
            stack.append(memo[argument])
        elif code.name.startswith("TUPLE"):
            stack.append(tuple(taken))
        elif code.stack_after:
            stack.append(maker := taken[0] if taken else None)
            if isinstance(maker, str) and code.name.startswith(("SETITEM", "APPEND")):
                stand_ins[maker] = _DictStandIn if code.name.startswith("SETITEM") else _ListStandIn
            elif maker == "torch._tensor._rebuild_from_type_v2" and code.name == "REDUCE":
                stand_ins[taken[1][1]] = torch.Tensor  # It names a subclass of tensor, as MONAI and fastai have.
    return stand_ins


def _modern_name(module: str, name: str) -> str:
    return ".".join(NAME_MAPPING.get((module, name), (IMPORT_MAPPING.get(module, module), name)))


def _walk(content: object) -> Iterator[tuple[str, object]]:
    """Yield the dictionaries in a checkpoint with their names, outermost first, and the marks of pickled modules."""
    level, seen = [("", content)], set()
    for _ in range(_DEEPEST_ENTRY):
        inner: list[tuple[str, object]] = []
        for name, value in level:
            if isinstance(value, _StandIn) and isinstance(value.state, dict) and "_modules" in value.state:
                yield f"{name}._modules", None
            elif isinstance(value, Mapping | list | tuple) and id(value) not in seen:
                seen.add(id(value))
                yield name, value
                items = value.items() if isinstance(value, Mapping) else enumerate(value)
                inner += [(f"{name}.{key}".lstrip("."), item) for key, item in items]
        level = inner


def _is_weight(name: object, value: object) -> bool:
    return isinstance(name, str) and isinstance(value, torch.Tensor)
