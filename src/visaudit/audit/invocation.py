"""Writes the command that repeats an audit, with some options changed."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from visaudit.audit.settings import AuditSettings
from visaudit.data.photos import printable
from visaudit.models.settings import ModelOptions

_ONLY_AS_FILES = ("classes", "words", "accept", "label_map")


@dataclass(frozen=True)
class Invocation:
    """The options of an audit that are not at their defaults, by their names in the settings."""

    options: Mapping[str, object]

    @classmethod
    def of(
        cls, model: object, images: object, options: ModelOptions, settings: AuditSettings, others: Mapping[str, object]
    ) -> Self:
        """Gather an audit's arguments. `others` holds those that only the command has, such as `out`."""
        given = options.model_dump(exclude_defaults=True) | settings.model_dump(exclude_defaults=True)
        return cls({"model": model, "images": images, **given, "out": Path("audit"), **others})

    @property
    def out(self) -> Path:
        """The folder that the command writes to."""
        return Path(str(self.options["out"]))

    def command(self, **changes: object) -> str | None:
        """Return the command for a shell, or nothing if it would need an object that exists only in Python."""
        options = {**self.options, **changes}
        if not all(isinstance(options.get(name) or "", str | Path) for name in _ONLY_AS_FILES):
            return None
        if not all(isinstance(options[name], str | Path) for name in ("model", "images")):
            return None
        if isinstance(size := options.get("image_size"), tuple):
            options["image_size"] = "x".join(map(str, size))
        words = [word for name, value in options.items() for word in _words(name, value)]
        return printable(shlex.join(["visaudit", "audit", *words]))


def _words(name: str, value: object) -> Iterator[str]:
    flag = {"only": "--class", "swaps": "--no-swaps"}.get(name, f"--{name.replace('_', '-')}")
    if isinstance(value, bool):
        yield from [flag] * (value != (name == "swaps"))
    elif value is not None:
        values = [str(part) for part in (value if isinstance(value, tuple | list) else [value])]
        if name not in ("mean", "std", "pixel_range") and any(text.startswith("-") for text in values):
            yield from (f"{flag}={text}" for text in values)  # Otherwise the value would be read as an option.
        elif values:
            yield from (flag, *values)
