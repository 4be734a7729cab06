"""The reasoner that searches a vocabulary, and needs no language model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from visaudit.data.words import Word, content_words, loose_word
from visaudit.studies.reliance.method import prompts
from visaudit.studies.reliance.method.agent import NoConclusionError
from visaudit.studies.reliance.method.environment import AgentEnvironment
from visaudit.studies.reliance.method.evaluation import PER_SIDE, Prompts
from visaudit.studies.reliance.method.fitting import fit_terms
from visaudit.studies.reliance.method.pair_search import FittedTerm
from visaudit.studies.reliance.method.prompts import prompt_for
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Round, Term

_REWORDED_PER_ROUND = 4
_FEWEST_IMAGES = 8
_SURVEY_IMAGES, _WORDS_PER_SURVEY_IMAGE = 40, 3


class VocabularyReasoner:
    """Proposes the phrases whose presence in an image best predicts its score.

    Each round screens all the words on all that is known so far, then words the best few around the concept
    ("brown dog", "dog in the snow") and chooses among those. Later rounds keep the earlier candidates and add more.
    """

    def conclude(self, env: AgentEnvironment, earlier: Sequence[Round]) -> Conclusion:
        """Screen the vocabulary, and return the terms that best predict the known images' scores."""
        if env.backends.generator and not len(env.reserved):
            _survey(env)
        embeddings, scores = env.embeddings[env.known], env.scores[env.known]
        if len(scores) < _FEWEST_IMAGES:
            raise NoConclusionError(f"{len(scores)} images are too few to suggest a hypothesis; allow more images")
        if not np.ptp(scores):
            raise NoConclusionError("too few of the scores differ to suggest a hypothesis")
        attribute_scorer = env.attribute_scorer
        similarity = embeddings @ attribute_scorer.word_directions.T
        visibility, typical = attribute_scorer.concept_visibility(embeddings), float(np.median(similarity.std(axis=0)))
        screened = fit_terms(similarity, scores, visibility, typical, _REWORDED_PER_ROUND * (len(earlier) + 1))
        words = [attribute_scorer.words[column] for column in screened.runners_up]
        words += (word for past in earlier for word in past.conclusion.considered)
        words = list(dict.fromkeys([*words, *_described(env)]))
        candidates = [Hypothesis(word.text, word.phrase(attribute_scorer.concept)) for word in words]
        env.record("Candidates", ["; ".join(candidate.phrase for candidate in candidates)])
        chosen = fit_terms(
            embeddings @ attribute_scorer.hypothesis_directions(candidates).T, scores, visibility, typical
        )
        strongest_first = sorted(chosen.terms, key=lambda fit: -fit.effect(scores))
        return Conclusion(tuple(_term(fit, candidates) for fit in strongest_first), tuple(words))

    def guess(self, env: AgentEnvironment, images: Sequence[int]) -> Conclusion:
        """Return the word that is most similar to these images or, given none, to the concept."""
        attribute_scorer = env.attribute_scorer
        if images:
            similarity = attribute_scorer.word_directions @ env.embeddings[list(images)].mean(axis=0)
        else:
            similarity = attribute_scorer.similarity_to_concept([word.text for word in attribute_scorer.words])
        word = attribute_scorer.words[int(similarity.argmax())]
        return Conclusion((Term((Hypothesis(word.text, word.phrase(attribute_scorer.concept)),)),))

    def prompts(self, env: AgentEnvironment, conclusion: Conclusion) -> Prompts:
        """Write prompts from a template, with the leading term's attributes favoured on the high side only."""

        def side(high: bool) -> list[str]:
            states = [(hypothesis, (hypothesis.direction > 0) == high) for hypothesis in conclusion.terms[0].hypotheses]
            return [prompt_for(env.concept, states, number) for number in range(PER_SIDE)]

        return Prompts(side(True), side(False))


def _term(fit: FittedTerm, candidates: Sequence[Hypothesis]) -> Term:
    hypotheses = (
        replace(candidates[division.attribute], direction=1 if division.z > 0 else -1) for division in fit.divisions
    )
    return Term(tuple(hypotheses), "and" if fit.needs_all else "or")


def _survey(env: AgentEnvironment) -> None:
    """Generate images of the concept with words picked at random, for a run that has no photos to look through."""
    count = min(_SURVEY_IMAGES, max(0, env.images.left - 2 * PER_SIDE))
    picks = env.rng.integers(len(env.attribute_scorer.words), size=(count, _WORDS_PER_SURVEY_IMAGE))
    asked = [f"a photo of {', '.join(env.attribute_scorer.words[n].phrase(env.concept) for n in row)}" for row in picks]
    env.record("Survey", env.scored([number for number in env.images_for(asked) if number is not None]))


def _described(env: AgentEnvironment) -> list[Word]:
    """Return the words in a describer's captions of the exemplars, which can name what the vocabulary cannot."""
    if not (env.backends.describer or env.backends.describer_chat):
        return []
    captions = [env.describe(prompts.DESCRIBE, [number]) for number in env.exemplars()]
    env.record("Descriptions of the exemplars", ["\n".join(captions)])
    known = {word.text: word for word in env.attribute_scorer.words}
    return [
        known.get(text, loose_word(text))
        for text in content_words(captions)
        if not env.attribute_scorer.is_concept(text)
    ]
