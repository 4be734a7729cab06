"""What each reader of labels hands back, whether they came from folders, tables or boxes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from visaudit.data.imageset import Sample


@dataclass(frozen=True)
class Reading:
    """Labelled photos, and an account of the files around them.

    Attributes:
        samples: The photos.
        files: The files that their labels came from.
        notes: What the user should be told.
        left_out: The reason for each file that has one of its own for not being used.
        unlisted: The reason for any other photo that is not among the samples.
        class_names: All the classes in order, where the files list them.
    """

    samples: Sequence[Sample]
    files: Sequence[Path] = ()
    notes: Sequence[str] = ()
    left_out: Mapping[Path, str] = field(default_factory=dict)
    unlisted: str = ""
    class_names: Sequence[str] = ()


def with_labels(sample: Sample, names: Iterable[str]) -> Sample:
    """Return a sample of a set whose photos can have several labels. It has a `label` if it has exactly one."""
    labels = frozenset(names)
    return replace(sample, labels=labels, label=min(labels) if len(labels) == 1 else None)
