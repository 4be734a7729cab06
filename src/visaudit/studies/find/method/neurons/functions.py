"""Generates the records of neurons, in the shape of FIND's own."""

from collections.abc import Sequence

import numpy as np

from visaudit.studies.find.method.neurons.lexicon import Kind, kinds, topics
from visaudit.studies.find.method.probe import pick, stream
from visaudit.studies.find.method.record_types import NeuronRecord
from visaudit.studies.find.method.trials import TRIALS, shuffled_trial

_TWO_CONCEPT_SHARE, _EXCEPTION_SHARE = 0.3, 2 / 3


def generate_entities(count: int, seed: int) -> list[NeuronRecord]:
    return [_entity(name := f"g{number:05}", stream(seed, "entities", name)) for number in range(count)]


def generate_relations(count: int, seed: int) -> list[NeuronRecord]:
    return [_relation(name := f"g{number:05}", stream(seed, "relations", name)) for number in range(count)]


def _entity(name: str, rng: np.random.Generator) -> NeuronRecord:
    shuffled, count = [topics()[n] for n in rng.permutation(len(topics()))], 1 + (rng.random() < _TWO_CONCEPT_SHARE)
    own, others = shuffled[:count], shuffled[count:]
    exemplars = [word for topic in own for word in rng.permutation(topic.known)[: 4 - count].tolist()]
    exemplars += [pick(rng, topic.known) for topic in others[: 10 - len(exemplars)]]
    trials = []
    for number in range(TRIALS):
        sources = (own[number % count], others[-1 - 2 * number], others[-2 - 2 * number])
        trials.append(shuffled_trial([(pick(rng, topic.held_out),) for topic in sources], rng))
    return NeuronRecord(name, tuple(topic.name for topic in own), None, _shuffled(exemplars, rng), tuple(trials))


def _relation(name: str, rng: np.random.Generator) -> NeuronRecord:
    pairs = [(kind, attribute) for kind in kinds() for attribute in kind.attributes]
    kind, attribute = pairs.pop(int(rng.integers(len(pairs))))
    exception, things = None, list(kind.held_out)
    if rng.random() < _EXCEPTION_SHARE:
        by, value = pick(rng, subdomains(kind))
        exception, things = exception_words(by, value), [own for own in things if kind.held_out[own][by] != value]
    exemplars = rng.permutation(list(kind.known))[:3].tolist()
    others = [other for other in kinds() if other is not kind]
    exemplars += [pick(rng, list(others[n].known)) for n in rng.permutation(len(others))[:5]]

    def pair(own: Kind, given: str, among: Sequence[str]) -> tuple[str, str]:
        return (thing := pick(rng, among)), own.held_out[thing][given]

    trials = []
    for _ in range(TRIALS):
        wrong = (pairs[n] for n in rng.permutation(len(pairs))[:2])
        options = [pair(kind, attribute, things), *(pair(own, given, list(own.held_out)) for own, given in wrong)]
        trials.append(shuffled_trial(options, rng))
    return NeuronRecord(name, (kind.name, kind.giving(attribute)), exception, _shuffled(exemplars, rng), tuple(trials))


def subdomains(kind: Kind) -> list[tuple[str, str]]:
    """Each attribute and value that several of the known things share."""
    pairs = [pair for facts in kind.known.values() for pair in facts.items()]
    return [pair for pair in dict.fromkeys(pairs) if pairs.count(pair) > 1]


def exception_words(attribute: str, value: str) -> str:
    return f"the {attribute} of the input is {value}"


def true_description(record: NeuronRecord, relation: bool) -> str:
    if not relation:
        return f"It responds to words related to {' or '.join(record.concepts)}."
    return relation_words(record.concepts[0], record.concepts[1], record.exception)


def relation_words(takes: str, gives: str, exception: str | None) -> str:
    return f"It maps {takes} to {gives}" + (f", unless {exception}." if exception else ".")


def _shuffled(words: Sequence[str], rng: np.random.Generator) -> tuple[str, ...]:
    return tuple(rng.permutation(words).tolist())
