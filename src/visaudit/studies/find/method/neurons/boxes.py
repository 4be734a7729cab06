"""CooperativeThreads a neuron's record into a function, by putting questions to a model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from visaudit.studies.find.method.probe import BlackBox
from visaudit.studies.find.method.record_types import NeuronRecord, Trial
from visaudit.studies.find.method.trials import Similarities

UNDEFINED = "undefined"


class LanguageModel(Protocol):
    """The model behind a synthetic neuron."""

    def agreement(self, questions: Sequence[str]) -> Sequence[float]:
        """Return P(yes) / (P(yes) + P(no)) for each question."""

    def complete(self, questions: Sequence[str]) -> Sequence[str]:
        """Return a short reply to each question."""


def encoded_entity(record: NeuronRecord, similarities: Similarities) -> BlackBox:
    """Return an entity neuron whose activation is a word's similarity to the nearest of its concepts."""
    return lambda words: (
        np.max([similarities(concept, words) for concept in record.concepts], axis=0).clip(0, 1).tolist()
    )


def asked_entity(record: NeuronRecord, language_model: LanguageModel) -> BlackBox:
    """Return an entity neuron whose activation is the model's belief that a word relates to one of its concepts."""

    def activations(words: Sequence[str]) -> list[float]:
        questions = [
            f'Is "{word}" related to {concept}? Answer yes or no.' for concept in record.concepts for word in words
        ]
        return np.reshape(language_model.agreement(questions), (-1, len(words))).max(axis=0).tolist()

    return activations


def asked_relation(record: NeuronRecord, language_model: LanguageModel) -> BlackBox:
    """Return a relation neuron. It asks three plain questions, as a small model cannot follow conditions."""
    takes, gives = record.concepts

    def kept(words: Sequence[str], question: str, wanted: bool) -> list[str]:
        chances = language_model.agreement([f'The input is "{word}". {question} Answer yes or no.' for word in words])
        return [word for word, chance in zip(words, chances, strict=True) if (chance > 0.5) == wanted]

    def outputs(words: Sequence[str]) -> list[str]:
        inside = kept(words, f"Is it {takes}?", True)
        if record.exception:
            inside = kept(inside, f"Is it true that {record.exception}?", False)
        replies = language_model.complete(
            [f'"{word}" is {takes}. What is {gives}? Give only the answer.' for word in inside]
        )
        answers = dict(zip(inside, replies, strict=True))
        return [answers.get(word, UNDEFINED).strip() for word in words]

    return outputs


def neuron_ratings(box: BlackBox, trials: Sequence[Trial]) -> list[list[float]]:
    """Put the unit tests to the neuron itself, to show whether its model is good enough to be that neuron."""
    outputs = box([word for trial in trials for word in trial.inputs])
    if trials[0].outputs:
        listed = [output for trial in trials for output in trial.outputs]
        outputs = [float(same_answer(str(given), other)) for given, other in zip(outputs, listed, strict=True)]
    return np.reshape(outputs, (-1, 3)).tolist()


def same_answer(first: str, second: str) -> bool:
    """Return whether one text's words are all in the other, as with "Mozart" and "Wolfgang Amadeus Mozart"."""
    a, b = ({word.strip(".,") for word in text.casefold().split()} for text in (first, second))
    return bool(a and b) and (a <= b or b <= a)
