"""Settles, on a few photos and before the long passes, which of the model's outputs each label means."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from visaudit.arrays import Bools, Floats
from visaudit.audit.result import SUSPECT_AGREEMENT
from visaudit.data import wordnet
from visaudit.data.class_names import (
    Match,
    class_outputs,
    distinct_names,
    explain_matches,
    imagenet_aliases,
    plain_name,
)
from visaudit.data.imageset import ImageSet, Sample
from visaudit.errors import InputError, unknown_name
from visaudit.findings import listed
from visaudit.models.class_model import ClassModel
from visaudit.models.trial_photos import trial_photos
from visaudit.stats.agreement import clear_winner
from visaudit.store.cache import VectorCache

_PER_LABEL, _FEWEST, _MOST = 8, 48, 128
_FEWEST_OF_LABEL, _CLEAR_LEAD, _LISTED = 3, 0.5, 6
_NUMBER = re.compile(r"[0-9]{1,6}")


class Matching(NamedTuple):
    """The model with its outputs pooled and named as the labels need, and the matches that names alone do not give."""

    model: ClassModel
    known: Mapping[str, Match]
    warnings: list[str]


class _Trial:
    """The model's answers for a few photos of each label."""

    def __init__(self, model: ClassModel, photos: ImageSet) -> None:
        count = _FEWEST if photos.multi_label else min(max(_FEWEST, _PER_LABEL * len(photos.class_names)), _MOST)
        self._samples: Sequence[Sample] = [sample for sample in trial_photos(photos, count) if sample.all_labels]
        self._multi_label = photos.multi_label
        self._features = model.features(ImageSet(tuple(self._samples)), VectorCache()) if self._samples else None

    def has(self, label: str) -> Bools:
        """Return whether each photo has a label."""
        return np.array([label in sample.all_labels for sample in self._samples], dtype=bool)

    def logits(self, model: ClassModel) -> Floats:
        """Return the logits of photos × classes."""
        return np.zeros((0, len(model.aliases))) if self._features is None else model.logits(self._features)

    def answers(self, model: ClassModel) -> Bools:
        """Return whether the model gives each photo each class."""
        logits = self.logits(model)
        return logits >= 0 if self._multi_label else logits.argmax(axis=1)[:, None] == np.arange(logits.shape[1])

    def favours(self, model: ClassModel, outputs: Mapping[str, int]) -> bool:
        """Return whether most labels' outputs are the likeliest for their photos, or in the top hundredth of many."""
        chances, favoured = model.probabilities(self.logits(model)), []
        for label, output in outputs.items():
            if (has := self.has(label)).any():
                totals = chances[has].sum(axis=0)
                favoured.append((totals >= totals[output]).sum() <= max(1, len(totals) / 100))
        return bool(2 * sum(favoured) > len(favoured))


def match_labels(model: ClassModel, photos: ImageSet, label_map: Mapping[str, Sequence[str]]) -> Matching:
    """Match the labels by the user's map, by name, by number or through WordNet, and check that they line up.

    Raises:
        InputError: If the map is faulty, or the labels are numbers that can be read in several ways.
    """
    labels, sets = photos.class_names, _mapped_outputs(label_map, photos.class_names, model)
    trial, how = _Trial(model, photos), dict.fromkeys(sets, "label map")
    known: dict[str, Match] = {}
    if labels and not sets and all(map(_NUMBER.fullmatch, labels)):
        model, known = _read_numbers(model, labels, trial)
    by_name = {label: match for label, match in explain_matches(labels, model.aliases).items() if label not in sets}
    taken = {match.output for match in by_name.values() if match.output is not None}
    unmatched = [label for label, match in by_name.items() if match.how == "none" and label not in known]
    if _is_imagenet(model):
        found = {label: outputs for label in unmatched if (outputs := _wordnet_outputs(model, label, trial))}
        how |= dict.fromkeys(found, "WordNet")
        mapped = {output for outputs in sets.values() for output in outputs}
        sets |= {label: outputs - mapped for label, outputs in found.items()}
    if classes := _disjoint(sets, taken):
        model = model.with_classes(classes)
        known |= {label: Match(output, how[label]) for label, output in model.label_outputs.items()}
        known = {label: match for label, match in by_name.items() if match.output is not None} | known
    meant = {label: match.output for label, match in (by_name | known).items() if match.output is not None}
    misfits = list(_misfits(model, meant, trial))
    (model := copy(model)).label_outputs = meant  # A detector pairs its detections with the labelled boxes by this.
    return Matching(model, known, misfits)


def _mapped_outputs(
    label_map: Mapping[str, Sequence[str]], labels: Sequence[str], model: ClassModel
) -> dict[str, frozenset[int]]:
    """Return the outputs of each label that is in the map. A map can serve several datasets, so it may hold more."""
    matches = explain_matches(labels, [(name,) for name in label_map])
    entries, sets = list(label_map.values()), {}
    for label, match in matches.items():
        if match.output is not None:
            try:
                sets[label] = frozenset(class_outputs(entries[match.output], model.aliases))
            except InputError as error:
                raise InputError(f"in the label map, for '{label}': {error}") from error
    if label_map and not sets:
        raise InputError(f"the label map has no label of the photos: {unknown_name('label', min(label_map), labels)}")
    for label, outputs in sets.items():
        for other, theirs in sets.items():
            if outputs & theirs and not (outputs <= theirs or theirs <= outputs):
                raise InputError(
                    f"the label map gives output {min(outputs & theirs)} to both '{label}' and '{other}'. "
                    "Give it to one of them"
                )
    return sets


def _disjoint(sets: Mapping[str, frozenset[int]], named: set[int]) -> dict[str, list[int]]:
    """Give each output to the most specific label that covers it. Labels with the same outputs share them."""
    kept: dict[frozenset[int], list[int]] = {}
    taken = set(named)
    for outputs in sorted(set(sets.values()), key=lambda outputs: (len(outputs), sorted(outputs))):
        kept[outputs] = sorted(outputs if len(outputs) == 1 else outputs - taken)
        taken |= outputs
    return {label: kept[outputs] for label, outputs in sets.items() if kept[outputs]}


def _is_imagenet(model: ClassModel) -> bool:
    imagenet = imagenet_aliases()
    return len(model.aliases) == len(imagenet) and all(
        theirs[-1] in names for names, theirs in zip(model.aliases, imagenet, strict=True)
    )


def _wordnet_outputs(model: ClassModel, label: str, trial: _Trial) -> frozenset[int]:
    """Return the outputs under the label's commonest sense, or under a rarer one that its photos bear out better."""
    senses, has = wordnet.senses(label), trial.has(label)

    def agreement(outputs: list[int]) -> float:
        if not (outputs and has.any()):
            return 0
        return float(trial.answers(model.with_classes({label: outputs}))[has, outputs[0]].mean())

    shares = [agreement(outputs) for outputs in senses]
    borne_out = senses and max(shares) >= SUSPECT_AGREEMENT
    return frozenset(senses[int(np.argmax(shares)) if borne_out else 0] if senses else ())


def _read_numbers(model: ClassModel, labels: Sequence[str], trial: _Trial) -> tuple[ClassModel, dict[str, Match]]:
    """Decide whether labels that are numbers count from 0 or from 1, and in the order of numbers or of text."""
    named, count = any(model.aliases), len(model.aliases)
    if named and any(match.output is not None for match in explain_matches(labels, model.aliases).values()):
        return model, {}
    orders = {
        "number": list(range(count)),
        "number from 1": list(range(1, count + 1)),
        "number in text order": sorted(range(count), key=str),
        "number from 1 in text order": sorted(range(1, count + 1), key=str),
    }
    if named and "background" in map(plain_name, model.aliases[0]):  # YOLO's labels have no number for it.
        orders["number after the background"] = list(range(-1, count - 1))
    readings: dict[tuple[int, ...], str] = {}
    for how, order in orders.items():
        if set(map(int, labels)) <= set(order):
            readings.setdefault(tuple(order.index(int(label)) for label in labels), how)
    answers = trial.answers(model)
    hits = {
        outputs: np.concatenate([answers[trial.has(label), at] for label, at in zip(labels, outputs, strict=True)])
        for outputs in readings
    }
    favoured = [outputs for outputs in readings if trial.favours(model, dict(zip(labels, outputs, strict=True)))]
    # Beside named classes a plain index is by far the likeliest, though another reading can hit a related class.
    winner = clear_winner(hits) or (favoured[0] if favoured and (named or len(favoured) == 1) else None)
    if winner is None and not named and "number" in readings.values():
        place = next(place for place, meant in enumerate(zip(*readings, strict=True)) if len(set(meant)) > 1)
        choices = " or ".join(map(str, sorted({outputs[place] for outputs in readings})))
        raise InputError(
            f"the label '{labels[place]}' could mean output {choices}, and the model's answers do not tell "
            "which. List the labels in the order of the outputs in a file, and give it as --classes"
        )
    if winner is None or winner not in favoured or ((how := readings[winner]) == "number" and not named):
        return model, {}
    if not named:
        (model := copy(model)).name_classes(list(map(str, orders[how])))
    return model, {label: Match(output, how) for label, output in zip(labels, winner, strict=True)}


def _misfits(model: ClassModel, outputs: Mapping[str, int], trial: _Trial) -> Iterator[str]:
    """Warn where the photos of a label seldom get its class, and mostly get one that other photos do not."""
    answers, better = trial.answers(model), {}
    for label, output in outputs.items():
        if (has := trial.has(label)).sum() >= _FEWEST_OF_LABEL:
            shares = answers[has].mean(axis=0)
            leads = shares - (answers[~has].mean(axis=0) if not has.all() else 0)
            if shares[output] < SUSPECT_AGREEMENT and leads.max() > _CLEAR_LEAD:
                better[label] = int(leads.argmax())
    if better:
        names, shown = distinct_names(model.aliases), list(better.items())[:_LISTED]
        fits = [f"'{label}' → output {output} ({names[output]})" for label, output in shown]
        yield (
            f"The labels and the model's outputs do not line up for {listed(list(better))}. On a few photos this "
            f"matching fits: {', '.join(fits)}{', ...' * (len(better) > _LISTED)}. If it is the right one, put the "
            "names in that order with --classes, or give it with --label-map."
        )
