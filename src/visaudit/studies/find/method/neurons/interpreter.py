"""The default interpreters of neurons, which need a list of words and no model."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from visaudit.studies.find.method.neurons.boxes import UNDEFINED, same_answer
from visaudit.studies.find.method.neurons.functions import exception_words, relation_words, subdomains
from visaudit.studies.find.method.neurons.lexicon import Kind, kinds, topics
from visaudit.studies.find.method.probe import Answer, Probe

_SECOND_TOPIC_FROM, _WORDS_SHOWN, _PER_KIND, _KINDS_PURSUED = 0.75, 6, 2, 3


def interpret_entity(probe: Probe) -> Answer:
    """Find a neuron's topics: try a word of each, and then more words of the leading half, again and again."""
    by_topic: dict[str, list[float]] = defaultdict(list)
    leading = list(topics())
    for place in range(len(leading[0].known)):
        asked = leading[: probe.left if place == 0 else (probe.left + 1) // 2]
        for topic, query in zip(asked, probe([topic.known[place] for topic in asked]), strict=True):
            by_topic[topic.name] += [] if query.failure else [query.output]
        if asked:
            answering = [topic for topic in asked if by_topic[topic.name]]
            leading = sorted(answering, key=lambda topic: -np.mean(by_topic[topic.name]))[: (len(asked) + 1) // 2]
    outputs = {query.input: query.output for query in probe.observations if not query.failure}
    if not outputs:
        return Answer(f"It {probe.observations[0].failure}.", failure="the function gave no usable number")
    usual = float(np.median([values[0] for values in by_topic.values() if values]))
    rises = {topic.name: float(np.mean(by_topic[topic.name])) - usual for topic in leading[:2]}
    if max(outputs.values()) <= usual:
        return Answer("No word that was tried stands out.")
    names = [
        name for name, rise in rises.items() if rise >= min(_SECOND_TOPIC_FROM * (top := max(rises.values())), top)
    ]
    highest = sorted((word for word in outputs if outputs[word] > usual), key=lambda word: -outputs[word])
    return Answer(f"It responds to words related to {' or '.join(names)}, such as {', '.join(highest[:_WORDS_SHOWN])}.")


def interpret_relation(probe: Probe) -> Answer:
    """Find which kind of thing gets an answer, which attribute the answers match, and which things are left out."""
    probe.up_to_budget(
        [thing for place in range(_PER_KIND) for kind in kinds() for thing in list(kind.known)[place:][:1]]
    )
    for kind in sorted(kinds(), key=lambda kind: _fit(kind, _outputs(probe, kind)), reverse=True)[:_KINDS_PURSUED]:
        probe.up_to_budget(list(kind.known)[_PER_KIND:])
    kind = max(kinds(), key=lambda kind: _fit(kind, _outputs(probe, kind)))
    outputs = _outputs(probe, kind)
    if not (defined := {thing: output for thing, output in outputs.items() if output is not None}):
        return Answer("No word that was tried has an output.")
    attribute = max(kind.attributes, key=lambda attribute: _agreement(kind, attribute, defined))
    gives = kind.giving(attribute) if _agreement(kind, attribute, defined) else "something about it"

    def explained(subdomain: tuple[str, str]) -> int:
        inside = [output for thing, output in outputs.items() if kind.known[thing][subdomain[0]] == subdomain[1]]
        return sum(1 if output is None else -2 for output in inside)

    left_out = max(subdomains(kind), key=explained)
    exception = exception_words(*left_out) if explained(left_out) > 1 else None
    shown = "; ".join(f"{thing}: {output[:60]}" for thing, output in list(defined.items())[:3])
    return Answer(f"{relation_words(kind.name, gives, exception)} For example, {shown}.")


def _outputs(probe: Probe, kind: Kind) -> dict[str, str | None]:
    """Return the output so far for each known thing of a kind, or None where the function is undefined."""
    asked = (query for query in probe.observations if query.input in kind.known)
    return {query.input: None if query.failure or query.output in ("", UNDEFINED) else query.output for query in asked}


def _agreement(kind: Kind, attribute: str, defined: Mapping[str, str]) -> float:
    """Count the outputs that match an attribute. One of the right sort, like a wrong capital, counts half."""
    values = [facts[attribute] for facts in kind.known.values()]
    return sum(
        1.0 if same_answer(output, kind.known[thing][attribute]) else 0.5 * any(same_answer(output, v) for v in values)
        for thing, output in defined.items()
        if not same_answer(output, thing)
    )


def _fit(kind: Kind, outputs: Mapping[str, str | None]) -> float:
    defined = {thing: output for thing, output in outputs.items() if output is not None}
    return (len(defined) + max(_agreement(kind, attribute, defined) for attribute in kind.attributes)) / (
        len(outputs) + 1
    )
