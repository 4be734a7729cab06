"""Coarser and finer tasks that share the model's features: among groups of classes, and within each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.special import logsumexp

from visaudit.arrays import Ints, unit_rows
from visaudit.errors import InputError, unknown_name
from visaudit.studies.concepts.method.problem import OTHER, Task, positions
from visaudit.studies.concepts.settings import Grouping


class Groups(NamedTuple):
    members: dict[str, Ints]  # Each group's classes, as indices into the whole task's.
    task: Task


def require_known_classes(groupings: Sequence[Grouping], class_names: Sequence[str]) -> None:
    for grouping in groupings:
        listed = [] if isinstance(grouping, int) else [name for names in grouping.values() for name in names]
        if unknown := [name for name in listed if name not in class_names]:
            raise unknown_name("class in a group:", unknown[0], class_names)
        if twice := [name for name in listed if listed.count(name) > 1]:
            raise InputError(f"the class '{twice[0]}' is in two groups. Keep it in one")


def group_classes(task: Task, grouping: Grouping) -> Groups | None:
    """A group's probability is the sum of its classes'. None if that gives no task other than the whole one."""
    if isinstance(grouping, int):
        members = _clusters(task, min(grouping, task.ways))
    else:
        members = {name: np.flatnonzero(np.isin(task.class_names, own)) for name, own in sorted(grouping.items())}
    members = {name: own for name, own in members.items() if len(own)}
    if not 2 <= len(members) < task.ways:
        return None
    logits = np.column_stack([logsumexp(task.logits[:, own], axis=1) for own in members.values()])
    covered = np.isin(task.predicted, np.concatenate(list(members.values())))
    predicted, split = np.where(covered, logits.argmax(axis=1), OTHER), task.split.within(covered)
    coarse = Task(tuple(members), np.arange(len(members)), logits, predicted, split)
    return Groups(members, coarse) if min(map(len, split)) > 1 else None


def within_group(task: Task, members: Ints) -> Task:
    """The choice among one group's classes, on the rows that are predicted as one of them."""
    predicted, names = positions(task.predicted, members), tuple(task.class_names[index] for index in members)
    return Task(names, task.outputs[members], task.logits[:, members], predicted, task.split.within(predicted != OTHER))


def _clusters(task: Task, count: int) -> dict[str, Ints]:
    """Ward's method on the correlations of the classes' logits."""
    logits = task.logits[task.split.train]
    logits = logits - logits.mean(axis=1, keepdims=True)
    cut = cut_tree(ward(unit_rows((logits - logits.mean(axis=0)).T)), count)[:, 0]
    members = [np.flatnonzero(cut == cluster) for cluster in np.unique(cut)]
    return {task.class_names[own[0]] + f" and {len(own) - 1} more" * (len(own) > 1): own for own in members}
