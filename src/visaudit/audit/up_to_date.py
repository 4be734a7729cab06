"""Tells, without importing PyTorch, whether the report in a folder is the one that an audit would write again."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import visaudit
from visaudit.audit.inputs import AuditInputs
from visaudit.data.images import image_files
from visaudit.models.settings import DEFAULT_ENCODER
from visaudit.store.cache import VectorCache, content_key
from visaudit.store.files import file_hash

# Any other model can change unseen: it is the user's code, or it has files that no option names.
_FIXED_MODEL = re.compile(r"(timm|torchvision):[\w.]+")
_VARIABLES = ("VISAUDIT_", "HF_", "TORCH_", "CUDA_", "OMP_", "MKL_")
# What a report says when a download, the views or the cache failed, which may go better the next time.
_MISHAPS = (b"could not be loaded", b"The views of photos were left out", b"cannot use the cache")


@dataclass(frozen=True)
class EarlierAudit:
    """The cache's note on the last audit that had the same command, files and software, if it can have one."""

    folder: Path
    key: str | None

    @classmethod
    def of(cls, inputs: AuditInputs, command: Mapping[str, object], folder: Path) -> Self:
        """Identify an audit by its inputs as they are now. `command` holds every option but the output `folder`."""
        settings = inputs.settings
        fixed = _FIXED_MODEL.fullmatch(str(inputs.model)) and settings.encoder == DEFAULT_ENCODER
        named = [value for value in command.values() if isinstance(value, Path)]
        piped = not all(path.is_file() or path.is_dir() for path in named)
        if not fixed or piped or settings.probes or settings.bottleneck:
            return cls(folder, None)
        if settings.masks and settings.masks.is_dir():  # They can lie in linked folders.
            named += image_files(settings.masks)
        photos = [sample.source for sample in inputs.photos.samples if isinstance(sample.source, Path)]
        variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
        given = ascii((sorted(command.items()), folder, Path.cwd(), variables))
        stamps = _stamps([Path(visaudit.__file__).parent, *named, *photos])
        return cls(folder, content_key("audit 1", given, *_annotations(inputs), *stamps, *_software()))

    def outcome(self) -> tuple[str, int] | None:
        """Return what that audit printed and its exit status, if its files are still as it wrote them."""
        note = self.key and VectorCache().get_notes([self.key]).get(self.key)
        if not note:
            return None
        text, status, hashes = json.loads(note)
        whole = all((self.folder / name).is_file() for name in hashes)
        return (text, status) if whole and self._hashes(hashes) == hashes else None

    def record(self, text: str, status: int, files: Mapping[str, bytes]) -> None:
        """Note the outcome of an audit that has just written these files."""
        if self.key and not any(mishap in files["report.json"] for mishap in _MISHAPS):
            VectorCache().put_notes({self.key: json.dumps([text, status, self._hashes(files)])})

    def _hashes(self, names: Iterable[str]) -> dict[str, str]:
        return {name: file_hash(self.folder / name) for name in names}


def _annotations(inputs: AuditInputs) -> Iterator[str]:
    """Yield the labels, boxes and groups as they were read, since their files can lie beside the named folder."""
    yield ascii((inputs.photos.class_names, sorted(inputs.photos.passed_over.items()), inputs.notes))
    for sample in inputs.photos.samples:
        yield content_key(*(ascii(sorted(v) if isinstance(v, frozenset) else v) for v in vars(sample).values()))


def _stamps(paths: Iterable[Path]) -> Iterator[str]:
    """Yield, for each file at or below the paths, a text that changes whenever the file is written."""
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if "__pycache__" not in file.parts and file.is_file():
                stat = file.stat()
                yield ascii((file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


def _software() -> list[str]:
    """Return the versions of Python and of the installed packages."""
    return [sys.version, *sorted(found.name for folder in sys.path for found in Path(folder).glob("*.dist-info"))]
