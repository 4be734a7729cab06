"""The reasoner that needs no language model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from visaudit.data.words import Word, content_words, loose_word
from visaudit.studies.reliance.method import prompts
from visaudit.studies.reliance.method.agent import NoConclusionError
from visaudit.studies.reliance.method.environment import AgentEnvironment
from visaudit.studies.reliance.method.evaluation import PER_SIDE, Prompts
from visaudit.studies.reliance.method.fitting import Fit, fit_terms
from visaudit.studies.reliance.method.records import Conclusion, Hypothesis, Round, Term
from visaudit.studies.reliance.method.scenery import prompt_for

_REWORDED_PER_ROUND = 4
_FEWEST_IMAGES = 8
_SURVEY_IMAGES, _WORDS_PER_SURVEY_IMAGE = 40, 3


class VocabularyReasoner:
    """Proposes the phrases whose presence in an image best predicts its score.

    Each round screens all the words on all that is known so far, then words the best few around the concept
    ("brown dog", "dog in the snow") and chooses among those. Later rounds keep the earlier candidates and add more.
    """

    def conclude(self, lab: AgentEnvironment, earlier: Sequence[Round]) -> Conclusion:
        if lab.parts.generator and not len(lab.reserve):
            _survey(lab)
        embeddings, scores = lab.embeddings[lab.known], lab.scores[lab.known]
        if len(scores) < _FEWEST_IMAGES:
            raise NoConclusionError(f"{len(scores)} images are too few to suggest a hypothesis; allow more images")
        if not np.ptp(scores):
            raise NoConclusionError("too few of the scores differ to suggest a hypothesis")
        lens = lab.lens
        similarity = embeddings @ lens.word_directions.T
        clarity, typical = lens.clarity(embeddings), float(np.median(similarity.std(axis=0)))
        screened = fit_terms(similarity, scores, clarity, typical, _REWORDED_PER_ROUND * (len(earlier) + 1))
        words = [lens.words[column] for column in screened.runners_up]
        words += (word for past in earlier for word in past.conclusion.considered)
        words = list(dict.fromkeys([*words, *_described(lab)]))
        candidates = [Hypothesis(word.text, word.phrase(lens.concept)) for word in words]
        lab.watch("Candidates", ["; ".join(candidate.phrase for candidate in candidates)])
        chosen = fit_terms(embeddings @ lens.measures(candidates).T, scores, clarity, typical)
        strongest_first = sorted(chosen.terms, key=lambda fit: -fit.effect(scores))
        return Conclusion(tuple(_term(fit, candidates) for fit in strongest_first), tuple(words))

    def glance(self, lab: AgentEnvironment, images: Sequence[int]) -> Conclusion:
        """The word most prominent in these images, or with none, the one closest to the concept."""
        lens = lab.lens
        if images:
            merit = lens.word_directions @ lab.embeddings[list(images)].mean(axis=0)
        else:
            merit = lens.closeness([word.text for word in lens.words])
        word = lens.words[int(merit.argmax())]
        return Conclusion((Term((Hypothesis(word.text, word.phrase(lens.concept)),)),))

    def prompts(self, lab: AgentEnvironment, conclusion: Conclusion) -> Prompts:
        def side(high: bool) -> list[str]:
            states = [(hypothesis, (hypothesis.direction > 0) == high) for hypothesis in conclusion.terms[0].hypotheses]
            return [prompt_for(lab.lens.concept, states, number) for number in range(PER_SIDE)]

        return Prompts(side(True), side(False))


def _term(fit: Fit, candidates: Sequence[Hypothesis]) -> Term:
    hypotheses = (replace(candidates[choice.column], direction=1 if choice.z > 0 else -1) for choice in fit.choices)
    return Term(tuple(hypotheses), "and" if fit.needs_all else "or")


def _survey(lab: AgentEnvironment) -> None:
    """With no photos to look through, draw the concept with words picked at random."""
    count = min(_SURVEY_IMAGES, max(0, lab.images.left - 2 * PER_SIDE))
    picks = lab.rng.integers(len(lab.lens.words), size=(count, _WORDS_PER_SURVEY_IMAGE))
    asked = [f"a photo of {', '.join(lab.lens.words[n].phrase(lab.lens.concept) for n in row)}" for row in picks]
    lab.watch("Survey", lab.scored([number for number in lab.images_for(asked) if number is not None]))


def _described(lab: AgentEnvironment) -> list[Word]:
    """Words from a describer's captions of the exemplars, which can name what the vocabulary cannot."""
    if not (lab.parts.describer or lab.parts.describer_chat):
        return []
    captions = [lab.describe(prompts.DESCRIBE, [number]) for number in lab.exemplars()]
    lab.watch("Descriptions of the exemplars", ["\n".join(captions)])
    known = {word.text: word for word in lab.lens.words}
    return [known.get(text, loose_word(text)) for text in content_words(captions) if not lab.lens.is_concept(text)]
