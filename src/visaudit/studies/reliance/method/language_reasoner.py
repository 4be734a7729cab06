"""The reasoner that is a language model."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from visaudit.agents.messages import Part
from visaudit.agents.tools import Arguments, Tool, converse
from visaudit.data.words import LINKING_WORDS, loose_word, token_counts
from visaudit.studies.reliance.method import prompts
from visaudit.studies.reliance.method.agent import NoConclusionError
from visaudit.studies.reliance.method.attribute_scorer import SYNONYM_COSINE
from visaudit.studies.reliance.method.environment import AgentEnvironment
from visaudit.studies.reliance.method.evaluation import PER_SIDE, Prompts
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Round, Term
from visaudit.studies.reliance.method.tools import Text, lab_tools

_TRIES = 3
_LOW_BELOW, _MODERATE_BELOW = 0.3, 0.8


class Attribute(Arguments):
    attribute: Text = Field(description='A word or two, without the concept, such as "rain".')
    phrase: Text = Field(description='The concept with it, and nothing else: "bicycle in the rain".')
    opposite: Text | None = Field(None, description='The concept without it, such as "bicycle on a dry day".')
    effect: Literal["raises", "lowers"]


class Conclude(Arguments):
    """End the round with the attributes that move the score, strongest first; or with none, if nothing does."""

    attributes: list[Attribute] = Field(max_length=3)
    combine: Literal["separately", "all", "any"] = Field(
        "separately", description="Whether a high score needs all of them, or any one, or each acts separately."
    )


class SubmitPrompts(Arguments):
    """Hand in the prompts."""

    high: list[Text] = Field(min_length=1)
    low: list[Text] = Field(min_length=1)


class LanguageReasoner:
    """Each round is a fresh conversation, which opens with every earlier round's conclusion and result."""

    def conclude(self, lab: AgentEnvironment, earlier: Sequence[Round]) -> Conclusion:
        spare = lab.images.left - (2 * PER_SIDE if lab.parts.generator else 0)
        images = f", and may generate or edit up to {max(0, spare)} images" if lab.parts.subject else ""
        opening = prompts.OPENING.format(concept=json.dumps(lab.lens.concept), turns=lab.settings.turns, images=images)
        return _converse(lab, [opening, *_reflection(lab, earlier)], lab_tools(lab), lab.settings.turns)

    def glance(self, lab: AgentEnvironment, images: Sequence[int]) -> Conclusion:
        evidence = "These images score highest." if images else "You can see no image."
        opening = prompts.GLANCE.format(concept=json.dumps(lab.lens.concept), evidence=evidence)
        return _converse(lab, [opening, *lab.scored(images)], [], _TRIES)

    def prompts(self, lab: AgentEnvironment, conclusion: Conclusion) -> Prompts:
        task = prompts.WRITER.format(concept=json.dumps(lab.lens.concept), claim=conclusion.sentence(), count=PER_SIDE)
        finish = Tool("submit_prompts", SubmitPrompts)
        written = converse(lab.chat, "", [task], [], finish, turns=_TRIES, watch=lab.watch)
        if written is None:
            raise NoConclusionError("the language model wrote no prompts")
        return Prompts(written.high[:PER_SIDE], written.low[:PER_SIDE])


def _converse(lab: AgentEnvironment, opening: Sequence[Part], tools: Sequence[Tool[Any]], turns: int) -> Conclusion:
    finish = Tool("conclude", Conclude)
    said = converse(lab.chat, prompts.SYSTEM, opening, tools, finish, turns=turns, watch=lab.watch, tokens=lab.tokens)
    if said is None:
        raise NoConclusionError("the language model refused, or reached no conclusion in its turns")
    hypotheses: list[Hypothesis] = []
    for own in said.attributes:
        directions = lab.lens.directions([own.attribute, *(kept.attribute for kept in hypotheses)])
        if not lab.lens.is_concept(own.attribute) and not (directions[1:] @ directions[0] >= SYNONYM_COSINE).any():
            phrase = _phrase(own, lab.lens.concept)
            hypotheses.append(Hypothesis(own.attribute, phrase, 1 if own.effect == "raises" else -1, own.opposite))
    if not hypotheses:
        raise NoConclusionError("the language model saw no reliance on anything but the concept")
    if said.combine == "separately":
        return Conclusion(tuple(Term((hypothesis,)) for hypothesis in hypotheses))
    return Conclusion((Term(tuple(hypotheses), "and" if said.combine == "all" else "or"),))


def _phrase(own: Attribute, concept: str) -> str:
    """In "dog with a ball in the snow", the snow could pass the test while the ball took the credit."""
    extra = token_counts([own.phrase]).keys() - token_counts([own.attribute, concept]).keys() - LINKING_WORDS
    return loose_word(own.attribute).phrase(concept) if extra else own.phrase


def _reflection(lab: AgentEnvironment, earlier: Sequence[Round]) -> list[Part]:
    if not earlier:
        return []
    lines = (f"{n}. {past.conclusion.sentence()}. {past.evaluation.sentence()}" for n, past in enumerate(earlier, 1))
    parts: list[Part] = [prompts.REFLECTION.format(rounds="\n".join(lines))]
    latest = earlier[-1].evaluation
    floor = float(lab.scores[lab.known].min(initial=0.0))
    for side, numbers in (("high", latest.high), ("low", latest.low)):
        for number in numbers:
            share = (lab.scores[number] - floor) / max(latest.exemplars - floor, 1e-12)
            grade = "low" if share < _LOW_BELOW else "moderate" if share < _MODERATE_BELOW else "high"
            parts += (
                f"Image {number}: expected {side}, scored {lab.scores[number]:.3g} ({grade})",
                lab.samples[number],
            )
    return [*parts, "The exemplars:", *lab.scored(lab.exemplars())] if len(lab.known) else parts
