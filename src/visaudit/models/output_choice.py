"""Chooses which of a network's several outputs holds the class scores, or asks the user."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from visaudit.arrays import Bools, Ints
from visaudit.data.class_names import match_classes, output_aliases
from visaudit.data.imageset import ImageSet
from visaudit.errors import InputError, unknown_name
from visaudit.models.head_search import OutputLayout
from visaudit.models.runner import NetworkRunner
from visaudit.models.trial_photos import trial_photos
from visaudit.stats.agreement import clear_winner

_PHOTOS, _BATCH = 48, 16


def choose_output(
    layouts: Sequence[OutputLayout],
    wanted: str | None,
    class_names: Sequence[str],
    runner: NetworkRunner,
    images: ImageSet | None,
) -> OutputLayout:
    """Return the output that is `wanted`, or else the only one that the class names and the labels allow."""
    if wanted is not None:
        return _named(layouts, wanted, runner.model.name)
    candidates = [layout for layout in layouts if layout.output_name == "logits"] or [
        layout for layout in layouts if not layout.redundant
    ]
    if class_names:
        sized = [c for c in candidates if len(class_names) in (c.width, 2 if c.width == 1 else c.width)]
        candidates = sized or candidates[:1]  # With none of that size, naming the classes says what is wrong.
    if len(candidates) > 1 and images is not None:
        hits = _agreements(candidates, class_names, runner, images)
        if (winner := clear_winner(hits)) is not None:
            return winner
    narrowest = min(candidates, key=lambda layout: (layout.head_name is None, layout.width))
    others = [layout for layout in candidates if layout is not narrowest]
    # Embeddings are wide, and come from no last layer, so they are no rival to a single narrow output.
    if all(other.head_name is None and other.width > max(16, 4 * narrowest.width) for other in others):
        return narrowest
    raise InputError(
        f"{runner.model.name} has several outputs that could be the class scores, and the labels do not tell which: "
        f"{_listed(candidates)}. Choose one with --output"
    )


def _named(layouts: Sequence[OutputLayout], wanted: str, model: str) -> OutputLayout:
    for layout in layouts:
        if wanted in (layout.output_name, str(layout.position)):
            return layout
    if wanted.isdecimal():
        raise InputError(f"{model} has no class scores at output {wanted}. Choose from: {_listed(layouts)}")
    raise unknown_name("output", wanted, [layout.output_name for layout in layouts])


def _listed(layouts: Sequence[OutputLayout]) -> str:
    return ", ".join(f"{layout.output_name} ({layout.width} score{'s' * (layout.width > 1)})" for layout in layouts)


def _agreements(
    layouts: Sequence[OutputLayout], class_names: Sequence[str], runner: NetworkRunner, images: ImageSet
) -> Mapping[OutputLayout, Bools]:
    """Return, for each output, whether its answer for each of a few photos agrees with the label."""
    photos = [sample for sample in trial_photos(images, _PHOTOS) if sample.label]
    if not photos:
        return {}
    batches = (photos[start : start + _BATCH] for start in range(0, len(photos), _BATCH))
    outputs = [runner.outputs(runner.batch(sample.open() for sample in batch)) for batch in batches]
    labels, hits = [sample.label or "" for sample in photos], {}
    for layout in layouts:
        scores = torch.cat([batch[layout.position].scores for batch in outputs]).cpu().numpy()
        threshold = 0.5 if layout.activation == "sigmoid" else 0
        answers = scores.argmax(axis=1) if layout.width > 1 else (scores[:, 0] > threshold).astype(int)
        classes = max(2, layout.width)
        aliases = output_aliases(class_names if len(class_names) == classes else (), classes)
        hits[layout] = answers == _label_outputs(labels, answers, aliases)
    return hits


def _label_outputs(labels: Sequence[str], answers: Ints, aliases: Sequence[Sequence[str]]) -> Ints:
    """Return the output of each photo's label: by name or else, at best, with a different output for each label."""
    names, rows = np.unique(labels, return_inverse=True)
    if not (any(aliases) and (known := match_classes(names.tolist(), aliases))):
        counts = np.zeros((len(names), len(aliases)))
        np.add.at(counts, (rows, answers), 1)
        known = {names[row]: output for row, output in zip(*linear_sum_assignment(-counts), strict=True)}
    return np.array([known.get(label, -1) for label in labels])
