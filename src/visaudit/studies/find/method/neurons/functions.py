"""Generates the records of neurons, in the shape of FIND's own."""

from collections.abc import Sequence

import numpy as np

from visaudit.studies.find.method.neurons.lexicon import Kind, kinds, topics
from visaudit.studies.find.method.probe import pick, random_stream
from visaudit.studies.find.method.record_types import NeuronRecord
from visaudit.studies.find.method.trials import TRIALS, shuffled_trial

_TWO_CONCEPT_SHARE, _EXCEPTION_SHARE = 0.3, 2 / 3


def generate_entities(count: int, seed: int) -> list[NeuronRecord]:
    """Generate neurons that respond to one or two topics."""
    return [_entity(name := f"g{number:05}", random_stream(seed, "entities", name)) for number in range(count)]


def generate_relations(count: int, seed: int) -> list[NeuronRecord]:
    """Generate neurons that map a thing to a fact about it, some with an exception."""
    return [_relation(name := f"g{number:05}", random_stream(seed, "relations", name)) for number in range(count)]


def _entity(name: str, rng: np.random.Generator) -> NeuronRecord:
    shuffled, count = [topics()[n] for n in rng.permutation(len(topics()))], 1 + (rng.random() < _TWO_CONCEPT_SHARE)
    chosen, others = shuffled[:count], shuffled[count:]
    exemplars = [word for topic in chosen for word in rng.permutation(topic.known)[: 4 - count].tolist()]
    exemplars += [pick(rng, topic.known) for topic in others[: 10 - len(exemplars)]]
    trials = []
    for number in range(TRIALS):
        sources = (chosen[number % count], others[-1 - 2 * number], others[-2 - 2 * number])
        trials.append(shuffled_trial([(pick(rng, topic.held_out),) for topic in sources], rng))
    return NeuronRecord(name, tuple(topic.name for topic in chosen), None, _shuffled(exemplars, rng), tuple(trials))


def _relation(name: str, rng: np.random.Generator) -> NeuronRecord:
    pairs = [(kind, attribute) for kind in kinds() for attribute in kind.attributes]
    kind, attribute = pairs.pop(int(rng.integers(len(pairs))))
    exception, things = None, list(kind.held_out)
    if rng.random() < _EXCEPTION_SHARE:
        by, value = pick(rng, subdomains(kind))
        exception, things = exception_words(by, value), [thing for thing in things if kind.held_out[thing][by] != value]
    exemplars = rng.permutation(list(kind.known))[:3].tolist()
    others = [other for other in kinds() if other is not kind]
    exemplars += [pick(rng, list(others[n].known)) for n in rng.permutation(len(others))[:5]]

    def pair(category: Kind, given: str, among: Sequence[str]) -> tuple[str, str]:
        return (thing := pick(rng, among)), category.held_out[thing][given]

    trials = []
    for _ in range(TRIALS):
        wrong = (pairs[n] for n in rng.permutation(len(pairs))[:2])
        options = [pair(kind, attribute, things), *(pair(other, given, list(other.held_out)) for other, given in wrong)]
        trials.append(shuffled_trial(options, rng))
    return NeuronRecord(name, (kind.name, kind.giving(attribute)), exception, _shuffled(exemplars, rng), tuple(trials))


def subdomains(kind: Kind) -> list[tuple[str, str]]:
    """Return each attribute and value that several of the known things share."""
    pairs = [pair for facts in kind.known.values() for pair in facts.items()]
    return [pair for pair in dict.fromkeys(pairs) if pairs.count(pair) > 1]


def exception_words(attribute: str, value: str) -> str:
    """Describe in words the inputs that a relation leaves out."""
    return f"the {attribute} of the input is {value}"


def true_description(record: NeuronRecord, relation: bool) -> str:
    """Return the description that a perfect interpreter would give."""
    if not relation:
        return f"It responds to words related to {' or '.join(record.concepts)}."
    return relation_words(record.concepts[0], record.concepts[1], record.exception)


def relation_words(takes: str, gives: str, exception: str | None) -> str:
    """Describe in words a relation and its exception."""
    return f"It maps {takes} to {gives}" + (f", unless {exception}." if exception else ".")


def _shuffled(words: Sequence[str], rng: np.random.Generator) -> tuple[str, ...]:
    return tuple(rng.permutation(words).tolist())
