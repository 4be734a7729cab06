"""The two ways to run the explanation study: whole, on a classifier's behaviours, or as one search of arrays."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from visaudit.agents.connection import NoKeyError
from visaudit.agents.providers import LanguageModel
from visaudit.agents.replay import ReplyCache
from visaudit.arrays import Bools
from visaudit.data.npz import read_npz
from visaudit.store.formats import Row
from visaudit.studies.explain.method.behaviours import UNKNOWN, Behaviour, behaviours_with_images
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.method.engine.sets import REDUCIBLE
from visaudit.studies.explain.method.experiment import explain_behaviour, tested_rules
from visaudit.studies.explain.method.problem import Problem
from visaudit.studies.explain.method.relevance import judge_by_language_model, judge_by_similarity
from visaudit.studies.explain.method.search import search
from visaudit.studies.explain.method.split import Split
from visaudit.studies.explain.result import ClassifierDetails, ExplainResult, SearchResult, StoredSearch
from visaudit.studies.explain.settings import ERASERS, ArraySettings, ExplainSettings


@dataclass(frozen=True)
class ExplainInputs:
    """A named classifier that is ready to be explained, and the file of each of its images.

    A user's inputs have a `split`, and their rules are then tested on its held-out images. The pipeline's have none.
    """

    name: str
    classifier: AlignedClassifier
    image_files: Sequence[str]
    details: ClassifierDetails
    split: Split | None = None


def run(inputs: ExplainInputs, behaviour: Behaviour, settings: ExplainSettings, seed: int) -> ExplainResult:
    """Explain one behaviour with every search in the settings, in words and in random directions."""
    classifier = inputs.classifier
    predicted, labels, class_names = classifier.alignment.predicted, classifier.labels, classifier.class_names
    behaviour = behaviour.indexed(predicted, labels, class_names)
    selected = behaviour.select(predicted, labels)
    counts = _counts(classifier, selected, settings)
    judge, relevant = _judge(classifier, behaviour, settings.judge) if counts["qualify_with_words"] else (None, None)

    behaviour_key = {"classifier": inputs.name, "behaviour": behaviour.description(class_names)}
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    tables["alignment"] += _alignment_rows(inputs.name, classifier)
    tables["behaviours"].append(behaviour_key | counts | {"judge": judge})
    searches = {}
    for measured in explain_behaviour(classifier, selected, relevant, settings, seed):
        eraser, algorithm, directions = measured.settings.eraser, measured.settings.algorithm, measured.directions
        search_key = {"eraser": eraser, "algorithm": algorithm, "directions": directions}
        for table, rows in measured.tables.items():
            tables[table] += (behaviour_key | search_key | row for row in rows)
        stem = "-".join([inputs.name, behaviour.kind, *map(str, behaviour.classes()), *search_key.values()])
        searches[re.sub(r"[^\w-]+", "_", stem)] = StoredSearch.of(
            measured.explanations,
            measured.settings,
            measured.concept_names,
            **behaviour_key,
            behaviour_code=behaviour.code(),
            directions=directions,
            image_files=[inputs.image_files[row] for row in measured.image_rows],
        )
    details = inputs.details.copy()
    if inputs.split is not None:
        rules = tested_rules(classifier, selected, inputs.split, settings, seed)
        tables["rules"] = [behaviour_key | rule for rule in rules]
        details["control_draws"] = len(classifier.draws)
    details["behaviours_with_images"] = behaviours_with_images(predicted, labels, class_names)
    filled = {name: rows for name, rows in tables.items() if rows}
    return ExplainResult(filled, searches, {inputs.name: details}, settings, seed)


def run_arrays(path: Path, settings: ArraySettings, seed: int) -> SearchResult:
    """Run one search on the problem in an .npz file."""
    names = ["embeddings", "concepts", "concept_names", "weight", "bias"]
    names += ["fit_embeddings"] * ERASERS[settings.eraser].fitted
    problem = Problem.checked(**read_npz(path, names), normalise=settings.normalise)
    found = search(problem, settings, seed)
    return SearchResult(found, found.count(status=REDUCIBLE), problem.concept_names, settings, seed)


def _alignment_rows(name: str, classifier: AlignedClassifier) -> Iterator[Row]:
    alignment, labels = classifier.alignment, classifier.labels
    for trip in alignment.quality:
        correct = (alignment.predicted == labels)[(alignment.train == (trip.part == "train")) & (labels != UNKNOWN)]
        accuracy = float(correct.mean()) if len(correct) else None
        yield {"classifier": name, **trip._asdict(), "classifier_accuracy": accuracy}


def _counts(classifier: AlignedClassifier, selected: Bools, settings: ExplainSettings) -> Row:
    return {
        "images": int(selected.sum()),
        "changed_by_alignment": int((selected & ~classifier.alignment.faithful).sum()),
        "qualify_with_words": len(classifier.qualifying("words", selected, settings)),
        "qualify_with_random": len(classifier.qualifying("random", selected, settings)),
        "candidate_words": len(classifier.candidates.names),
    }


def _judge(classifier: AlignedClassifier, behaviour: Behaviour, model: str | None) -> tuple[str | None, Bools | None]:
    """Return the judge's name and its verdict on each word. A behaviour with no class has nothing to judge against."""
    if not (classes := behaviour.classes()):
        return None, None
    words, name = classifier.problems["words"].concept_names, "text similarity"
    if model:
        ask, class_names = LanguageModel(model, ReplyCache()), [classifier.class_names[index] for index in classes]
        try:
            return model, judge_by_language_model(ask, words, class_names)
        except NoKeyError as missing:
            name += f", since {missing.variable} is not set"
    relevant = judge_by_similarity(classifier.candidates.directions, classifier.class_directions[classes])
    return name, np.isin(words, np.array(classifier.candidates.names)[relevant])
