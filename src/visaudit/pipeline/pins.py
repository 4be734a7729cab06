"""Derives `pins.yaml` from `requirements.lock`, so that DVC can watch one package's pins at a time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires
from pathlib import Path

from visaudit.store.cache import content_key

# A package loads these if they are installed, though it does not require them.
_OPTIONAL = {"transformers": ("accelerate", "protobuf", "sentencepiece"), "diffusers": ("accelerate", "transformers")}
_HEADER = """\
# Generated from requirements.lock by the 'pins' stage, or by 'make stages'.
# Each package that a stage imports has its pin here, and a hash of the pins of all the packages that it needs.
"""


def package_name(text: str) -> str:
    """Return the name that a requirement starts with, spelt as in the lock file."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text)[0]).lower()


def pins_yaml(root: Path, packages: Iterable[str]) -> str:
    """Return the text of `pins.yaml` for these packages."""
    lock = (root / "requirements.lock").read_text(encoding="utf-8")
    pins: dict[str, list[str]] = {}  # A package can have a pin for each platform.
    for pin in re.findall(r"^\w[\w.-]*(?:==| @ )[^\s;]+", lock, re.MULTILINE):
        pins.setdefault(package_name(pin), []).append(pin)

    def line(package: str) -> str:
        needed = [pin for name in sorted(_needed_by(package) - {package}) for pin in pins.get(name, ())]
        others = f" and {len(needed)} more, {content_key(*needed)[:12]}" if needed else ""
        return f"{package}: {' '.join(pins.get(package, ['unpinned']))}{others}\n"

    return _HEADER + "".join(map(line, sorted(set(packages))))


def _needed_by(package: str) -> set[str]:
    """Return the packages that one needs, directly or not, on any platform."""
    seen, waiting = set(), {(package, "")}
    while waiting:
        seen.add(current := waiting.pop())
        waiting |= set(_requirements(*current)) - seen
    return {name for name, _ in seen}


def _requirements(package: str, extra: str) -> Iterator[tuple[str, str]]:
    """Yield what a package requires, or what one of its extras adds, as pairs of a name and an extra or ""."""
    yield from ((name, "") for name in _OPTIONAL.get(package, ()))
    with suppress(PackageNotFoundError):  # It is for another platform.
        for line in requires(package) or ():
            requirement, _, marker = line.partition(";")
            if extra in (re.findall(r"extra *== *['\"](.+?)['\"]", marker) or [""]):
                extras = re.findall(r"[\w.-]+", requirement.partition("[")[2].partition("]")[0])
                yield from ((package_name(requirement), wanted) for wanted in ("", *extras))
