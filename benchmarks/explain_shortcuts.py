"""How often the top explanation that a user is shown names a shortcut that was planted in real photos.

A linear head on frozen ResNet-18 features learns two classes from a third of the photos. In the shortcut model's
training photos, the first class always has the attribute and the second never. Its sound twin has the attribute equally
often in both. Captions and boxes give the classes and attributes, so the encoder plays no part in the answer.

The top explanation is the rule with the smallest p-value among those shown for predictions of the first class. A run
that shows none is a miss. "No meaning" repeats `explain run` with random directions in place of the words, and so
measures how often the control lets a rule through that it should stop.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression

from visaudit.arrays import Bools, Floats, Ints, unit_rows
from visaudit.audit.explanations import Explainer
from visaudit.audit.outputs import ModelOutputs
from visaudit.audit.plan import make_plan
from visaudit.audit.settings import AuditSettings
from visaudit.data.datasets.coco import load_coco
from visaudit.data.groups import photo_groups
from visaudit.data.imageset import ImageSet, Sample, choose_subset
from visaudit.data.words import builtin_words
from visaudit.errors import InputError
from visaudit.models.classifiers import Classifier
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import DEFAULT_ENCODER
from visaudit.stats.inference import share_interval
from visaudit.stats.regression import AffineMap
from visaudit.store.cache import VectorCache
from visaudit.studies.explain.inputs import word_candidates
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.experiment import tested_rules
from visaudit.studies.explain.method.presence import Candidates
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.settings import ApiSettings, ControlSettings
from visaudit.studies.explain.summary import signed_words
from visaudit.studies.reliance.method.recovery import names_attribute

MODEL = "timm:resnet18.a1_in1k"
# The method was developed on the first list alone. The second was fixed beforehand, with its accepted words.
ATTRIBUTES = {
    "development": {
        "dogs": "snow grass ball black jumping water beach stick brown white swimming frisbee".split(),
        "coco": (
            "bus horse umbrella kite motorcycle dog frisbee street beach table woman food building bicycle hat room"
        ).split(),
    },
    "test": {
        "dogs": ["running", "person", "golden", "red", "toy", "hurdle"],
        "coco": ["field", "child", "water", "skateboard", "suit"],
    },
}
# The caption pattern and accepted words of those that dogs/attributes.json lacks.
MORE_OF_DOGS = {
    "swimming": (r"\bswim", ["swim", "water", "pool"]),
    "running": (r"\brun", ["run"]),
    "person": (
        r"\b(man|woman|person|people|girl|boy)\b",
        ["person", "people", "man", "woman", "girl", "boy", "child"],
    ),
    "golden": (r"\b(yellow|golden|tan)\b.{0,10}(dog|retr|lab)", ["golden", "yellow", "tan", "beige"]),
    "red": (r"\bred\b", ["red", "crimson"]),
    "toy": (r"\btoy", ["toy"]),
    "hurdle": (r"\b(hurdle|obstacle|agility)", ["hurdle", "barrier"]),
}
COCO_SYNONYMS = {
    "street": ["road"],
    "beach": ["sand", "shore"],
    "table": ["desk"],
    "woman": ["lady", "women"],
    "food": ["eating", "pizza", "cake", "sandwich"],
    "building": ["skyscraper"],
    "bicycle": ["bike", "cycling"],
    "hat": ["cap"],
    "room": ["kitchen", "indoor"],
    "field": ["grass", "lawn", "meadow"],
    "child": ["children", "kid", "boy", "girl"],
    "water": ["river", "lake", "ocean", "sea"],
    "skateboard": ["skateboarder", "skateboarding", "skating"],
    "suit": ["tie"],
}
CAPTIONS_THAT_AGREE, CROWD = 2, 3
# A shortcut has taken if the attribute raises the share of photos called the first class by so much, within a class.
TAKEN = 0.3
FEW_PER_CLASS, RANDOM_WORDS = 40, 100


class Attribute(NamedTuple):
    name: str
    mentions: Ints  # How many of each photo's captions mention it.
    accepted_words: Sequence[str]


class Task(NamedTuple):
    images: ImageSet
    class_names: tuple[str, str]
    labels: Ints
    attributes: list[Attribute]


def mentions(samples: Sequence[Sample], pattern: str) -> Ints:
    return np.array([sum(bool(re.search(pattern, text.lower())) for text in sample.captions) for sample in samples])


def dogs_task(data: Path, names: Sequence[str]) -> Task:
    images = load_coco(data / "dogs/images", [data / "dogs/captions.json"])
    known = json.loads((data / "dogs/attributes.json").read_text())
    known = {name: (entry["caption_pattern"], entry["accepted_words"]) for name, entry in known.items()} | MORE_OF_DOGS
    attributes = [Attribute(name, mentions(images.samples, known[name][0]), known[name][1]) for name in names]
    several = mentions(images.samples, r"\bdogs\b") >= CAPTIONS_THAT_AGREE
    return Task(images, ("one dog", "several dogs"), several.astype(int), attributes)


def coco_task(data: Path, names: Sequence[str]) -> Task:
    images = load_coco(data / "coco/val2017", sorted((data / "coco/annotations").glob("*_val2017.json")))
    accepted = {name: [name, *COCO_SYNONYMS.get(name, ())] for name in names}
    attributes = [
        Attribute(name, mentions(images.samples, rf"\b({'|'.join(words)})(e?s)?\b"), words)
        for name, words in accepted.items()
    ]
    crowd = np.array([sum(box.name == "person" for box in sample.boxes) >= CROWD for sample in images.samples])
    return Task(images, ("a few people", "a crowd of people"), crowd.astype(int), attributes)


def training_third(cells: Ints, rng: np.random.Generator) -> Bools:
    """Return every third photo of each cell, in a random order."""
    order = np.lexsort((rng.random(len(cells)), cells))
    return np.argsort(order) % 3 == 0


def trained_head(features: Floats, labels: Ints, cells: Ints) -> AffineMap:
    """Fit a logistic regression in which every cell weighs the same."""
    weights = len(cells) / len(np.unique(cells)) / np.bincount(cells)[cells]
    fitted = LogisticRegression(max_iter=1000).fit(features, labels, sample_weight=weights)
    weight, bias = fitted.coef_[0], fitted.intercept_[0]
    return AffineMap(np.stack([0 * weight, weight]), np.array([0, bias]))


class Trial(NamedTuple):
    model: str
    photos: str
    head: AffineMap
    rows: Ints
    reliance: float


def trials(task: Task, attribute: Attribute, features: Floats, seed: int) -> Iterator[Trial]:
    """Yield the shortcut model and its twin, each with all the other photos and with 40 of each class."""
    rng, labels = np.random.default_rng(seed), task.labels
    has, lacks = attribute.mentions >= CAPTIONS_THAT_AGREE, attribute.mentions == 0
    cells = 3 * labels + has + 2 * lacks
    train = training_third(cells, rng)
    few = []
    for label in (0, 1):
        showing = rng.permutation(np.flatnonzero(~train & (labels == label) & has))[: FEW_PER_CLASS // 2]
        others = rng.permutation(np.flatnonzero(~train & (labels == label) & lacks))
        few += [*showing, *others[: FEW_PER_CLASS - len(showing)]]
    for model, kept in (("shortcut", np.where(labels == 0, has, lacks)), ("sound", has | lacks)):
        head = trained_head(features[train & kept], labels[train & kept], cells[train & kept])
        first = head(features).argmax(axis=1) == 0
        classes = [rows for rows in ~train & (labels == [[0], [1]]) if (rows & has).any()]
        gaps = [first[rows & has].mean() - first[rows & lacks].mean() for rows in classes]
        for photos, rows in (("all", np.flatnonzero(~train)), ("80", np.array(few))):
            yield Trial(model, photos, head, rows, float(np.mean(gaps)))


def audit_rules(outputs: ModelOutputs, words: Any, seed: int) -> list[dict[str, Any]]:
    """Return the rules that `visaudit audit` finds for predictions of the first class."""
    settings, labels = AuditSettings(), [sample.label for sample in outputs.images.samples]
    slices = make_plan(labels, outputs.predicted, outputs.model.aliases, (), settings.max_classes).slices
    explainer = Explainer(outputs, words, builtin_words(), slices, seed)
    found = (explainer.explain(group, settings.level, 2 * len(slices)) for group in slices if group.output == 0)
    return [rule for rules in found for rule in rules or ()]


def study_rules(outputs: ModelOutputs, words: Any, seed: int, vocabulary: str) -> list[dict[str, Any]]:
    """Return the leading rules that `visaudit.audit_explanations` finds for the same predictions."""
    images, head, texts = outputs.images, outputs.model.linear_head(), [word.text for word in builtin_words()]
    arrays = {"features": outputs.features, "embeddings": outputs.embeddings, **head._asdict()}
    arrays |= {"labels": images.labels(), "train": choose_subset(images).train_mask()}
    arrays |= {"word_vectors": words.texts(texts), "class_vectors": words.texts(images.class_names)}
    split = Split.draw(outputs.groups, images.labels(), outputs.predicted, seed)
    settings, draws = ApiSettings(), ControlSettings().draws
    if vocabulary == "paper":
        classifier = AlignedClassifier.build(arrays, texts, images.class_names, settings, seed, draws)
    else:
        candidates = word_candidates(words.texts, outputs.embeddings, images.class_names, texts, ())
        if vocabulary == "random":
            vectors = unit_rows(np.random.default_rng([seed, 1]).standard_normal(candidates.vectors.shape))
            names = tuple(f"random {number}" for number in range(RANDOM_WORDS))
            candidates = Candidates(names, vectors[:RANDOM_WORDS], np.ones(RANDOM_WORDS, bool), vectors)
        classifier = AlignedClassifier.of_photos(arrays, candidates, images.class_names, split, settings, seed, draws)
    classifier = replace(classifier, absent=frozenset())  # Or the control would not be all that stops random words.
    return [
        rule for rule in tested_rules(classifier, outputs.predicted == 0, split, settings, seed) if rule["rank"] == 1
    ]


METHODS = {
    "audit": audit_rules,
    "explain run": partial(study_rules, vocabulary="photos"),
    "paper's words": partial(study_rules, vocabulary="paper"),
    "no meaning": partial(study_rules, vocabulary="random"),
}


def outcome(rules: Sequence[Mapping[str, Any]], attribute: Attribute) -> dict[str, Any]:
    if not (shown := [rule for rule in rules if rule["beats_random"]]):
        return {"top": "", "shown": False, "named": False}
    top = min(shown, key=lambda rule: rule["p_value"])
    return {
        "top": signed_words(top["positive"], top["negative"], width=60),
        "shown": True,
        "named": any(names_attribute(word, attribute.accepted_words) for word in top["positive"]),
    }


def runs(dataset: str, task: Task, seeds: int, methods: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield a row for each attribute, seed, model, number of photos and method."""
    model, encoder = Classifier.for_training(MODEL, classes=2), LazyEncoder(DEFAULT_ENCODER, None)
    model.name_classes(task.class_names)
    samples = [replace(s, label=task.class_names[k]) for s, k in zip(task.images.samples, task.labels, strict=True)]
    features, embeddings = model.features(task.images, VectorCache()), encoder.images(samples)
    thumbnails, words = encoder.thumbnails(samples), SimpleNamespace(texts=_remembering(encoder.texts))
    groups = photo_groups(samples, embeddings, thumbnails)
    for attribute, seed in product(task.attributes, range(seeds)):
        for trial in trials(task, attribute, features, seed):
            model.head.load_state_dict({name: torch.tensor(values) for name, values in trial.head._asdict().items()})
            images = ImageSet(tuple(samples[row] for row in trial.rows), task.class_names)
            predicted = model.logits(features).argmax(axis=1)
            arrays = (values[trial.rows] for values in (features, embeddings, thumbnails, predicted, groups))
            outputs = ModelOutputs(model, images, *arrays)
            kind = trial.model if trial.model == "sound" or trial.reliance >= TAKEN else "did not take"
            key = {"attribute": f"{dataset} {attribute.name}", "seed": seed, "model": kind, "photos": trial.photos}
            for method in methods:
                try:
                    rules = METHODS[method](outputs, words, seed)
                except InputError:
                    rules = []
                yield key | {"reliance": trial.reliance, "method": method} | outcome(rules, attribute)


def _remembering(embed: Callable[[Sequence[str]], Floats]) -> Callable[[Sequence[str]], Floats]:
    remembered = cache(embed)
    return lambda phrases: remembered(tuple(phrases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder that holds dogs/ and coco/")
    parser.add_argument("--attributes", choices=list(ATTRIBUTES), default="test")
    parser.add_argument("--datasets", nargs="+", choices=["dogs", "coco"], default=["dogs", "coco"])
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, metavar="FILE", help="a CSV file for every run's top explanation")
    options, rows = parser.parse_args(), list[dict[str, Any]]()
    for dataset in options.datasets:
        if not (options.data / dataset).is_dir():
            print(f"Skipping the planted shortcuts in {dataset}: they need {options.data / dataset}")
            continue
        task = {"dogs": dogs_task, "coco": coco_task}[dataset](options.data, ATTRIBUTES[options.attributes][dataset])
        rows += runs(dataset, task, options.seeds, options.methods)
    if (table := pd.DataFrame(rows)).empty:
        return
    if options.out:
        table.to_csv(options.out, index=False)
    for (model, photos, method), group in table.groupby(["model", "photos", "method"]):
        named, (low, high) = group["named"].sum(), share_interval(int(group["named"].sum()), len(group))
        print(
            f"{model}, {photos} photos, {method}: of {len(group)} runs, {group['shown'].sum()} show a rule and "
            f"{named} name the attribute ({named / len(group):.0%}, 95% interval {low:.0%} to {high:.0%})"
        )


if __name__ == "__main__":
    main()
