"""Plans the audit of photos that can have several labels, in which each class is a question of yes or no."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import ClassSlice, LabelMatch, Plan, choose_slices, often
from visaudit.data.class_names import Match, distinct_names, explain_matches
from visaudit.data.imageset import ImageSet, Sample
from visaudit.models.class_model import ClassModel
from visaudit.models.classifiers import Classifier

_LABELS_AS_COLUMNS = 12


def suit_labels(model: ClassModel, photos: ImageSet) -> tuple[ImageSet, list[str]]:
    """Make the model and the photos agree on whether a photo can have several classes, and return any notes.

    Logits get a sigmoid each if the labels cover most of the outputs. For a model that gives one class a photo, such
    as ImageNet's, a photo with several labels counts as unlabelled.
    """
    if not photos.multi_label or model.independent:
        return photos, []
    if isinstance(model, Classifier) and model.activation_is_open and 2 * len(photos.class_names) > len(model.aliases):
        model.use_sigmoid()
        return photos, ["Each class was given a sigmoid, since a photo can have several labels. See --activation."]
    samples = tuple(replace(sample, labels=None) for sample in photos.samples)
    labels, unlabelled = {sample.label for sample in samples}, sum(sample.label is None for sample in samples)
    note = (
        f"The model gives each photo one class, so {unlabelled:,} photos with several labels or none count as "
        "unlabelled. If it scores each class separately, give --activation sigmoid."
    )
    names = tuple(name for name in photos.class_names if name in labels)
    return replace(photos, samples=samples, class_names=names), [note] * bool(unlabelled)


def multi_label_plan(outputs: ModelOutputs, only: Sequence[str], most: int, known: Mapping[str, Match]) -> Plan:
    """Choose up to `most` classes, whose photos show the misses, and the classes with the most false alarms."""
    samples, aliases = outputs.images.samples, outputs.model.aliases
    names, everyone = distinct_names(aliases), np.arange(len(samples))
    labels = sorted({label for sample in samples for label in sample.all_labels})
    matches, present = [], dict[int, set[int]]()
    for label, (output, how) in (explain_matches(labels, aliases) | dict(known)).items():
        if len(rows := np.flatnonzero([label in sample.all_labels for sample in samples])):
            agreement = None if output is None else float(outputs.gives(rows, output).mean())
            matches.append(LabelMatch(label, rows, output, how, agreement))
            if output is not None:
                present.setdefault(output, set()).update(rows.tolist())
    classes, alarms = [], []
    for output, found in present.items():
        name, has, given = names[output], np.isin(everyone, list(found)), outputs.gives(everyone, output)
        classes.append(ClassSlice("class", name, everyone[has], output, name, given[has], labelled=True))
        if often(count := int(given[~has].sum()), int((~has).sum())):
            others = ClassSlice("confusion", f"anything but {name}", everyone[~has], output, name, given[~has], True)
            alarms.append((count, replace(others, false_alarms=True)))
    return choose_slices(matches, names, classes, alarms, aliases, only, most)._replace(multi_label=True)


def labels_as_columns(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """Give the photos a column for each common label, since a class can lean on those that it comes with."""
    counts = Counter(label for sample in samples for label in sorted(sample.labels or ()))
    varying = [label for label, count in counts.most_common() if count < len(samples)][:_LABELS_AS_COLUMNS]

    def cells(sample: Sample) -> list[tuple[str, str]]:
        return [(f"label {label}", "yes" if label in sample.all_labels else "no") for label in varying]

    return tuple(replace(sample, columns=(*sample.columns, *cells(sample))) for sample in samples)
