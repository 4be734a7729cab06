"""Coarser and finer tasks that share the model's features: among groups of classes, and within each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.special import logsumexp

from visaudit.arrays import Ints, unit_rows
from visaudit.errors import InputError, unknown_name
from visaudit.studies.concepts.method.probe_set import OTHER, Task, positions
from visaudit.studies.concepts.settings import Grouping


class Groups(NamedTuple):
    """A grouping of the classes, and the coarse task of choosing among its groups."""

    members: dict[str, Ints]  # Each group's classes, as indices into the whole task's.
    task: Task


def require_known_classes(groupings: Sequence[Grouping], class_names: Sequence[str]) -> None:
    """Refuse a grouping that names an unknown class, or puts a class in two groups."""
    for grouping in groupings:
        listed = [] if isinstance(grouping, int) else [name for names in grouping.values() for name in names]
        if unknown := [name for name in listed if name not in class_names]:
            raise unknown_name("class in a group:", unknown[0], class_names)
        if twice := [name for name in listed if listed.count(name) > 1]:
            raise InputError(f"the class '{twice[0]}' is in two groups. Keep it in one")


def group_classes(task: Task, grouping: Grouping) -> Groups | None:
    """Build the task of choosing among groups, where a group's probability is the sum of its classes'.

    Returns None if that gives no new task, or one with too few images.
    """
    if isinstance(grouping, int):
        members = _clusters(task, min(grouping, task.class_count))
    else:
        members = {name: np.flatnonzero(np.isin(task.class_names, names)) for name, names in sorted(grouping.items())}
    members = {name: classes for name, classes in members.items() if len(classes)}
    if not 2 <= len(members) < task.class_count:
        return None
    logits = np.column_stack([logsumexp(task.logits[:, classes], axis=1) for classes in members.values()])
    covered = np.isin(task.predicted, np.concatenate(list(members.values())))
    predicted, split = np.where(covered, logits.argmax(axis=1), OTHER), task.split.within(covered)
    coarse = Task(tuple(members), np.arange(len(members)), logits, predicted, split)
    return Groups(members, coarse) if min(map(len, split)) > 1 else None


def within_group(task: Task, members: Ints) -> Task:
    """Return the task of choosing among one group's classes, on the rows that are predicted as one of them."""
    predicted, names = positions(task.predicted, members), tuple(task.class_names[index] for index in members)
    return Task(names, task.outputs[members], task.logits[:, members], predicted, task.split.within(predicted != OTHER))


def _clusters(task: Task, count: int) -> dict[str, Ints]:
    """Cluster the classes by Ward's method on the correlations of their logits."""
    logits = task.logits[task.split.train]
    logits = logits - logits.mean(axis=1, keepdims=True)
    cut = cut_tree(ward(unit_rows((logits - logits.mean(axis=0)).T)), count)[:, 0]
    members = [np.flatnonzero(cut == cluster) for cluster in np.unique(cut)]
    return {
        task.class_names[classes[0]] + f" and {len(classes) - 1} more" * (len(classes) > 1): classes
        for classes in members
    }
