"""Gives each of the user's own phrases a result, whether or not it is a finding."""

from collections.abc import Sequence

import numpy as np

from visaudit.findings import Finding
from visaudit.stats.inference import difference_interval
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.records import Outcome, PhraseResult
from visaudit.studies.reliance.method.screened_findings import PhotoScreen


def phrase_results(
    screened: PhotoScreen,
    findings: Sequence[Finding],
    inputs: RelianceInputs,
    level: float,
    rng: np.random.Generator,
) -> list[PhraseResult]:
    """Test the phrases among themselves, which asks less of each than the screen of every word does."""
    if not inputs.own_words:
        return []
    table, scorer = screened.table, inputs.attribute_scorer
    places = {word.text.casefold(): place for place, word in enumerate(scorer.words)}
    comparison = screened.screen.among(table.is_own)
    embeddings, scores = inputs.pool.embeddings[screened.rows], inputs.scores[screened.rows]
    shown = scorer.shown_in_some(embeddings)
    found = {
        name.casefold(): finding
        for finding in findings
        for name in (finding.attribute, *finding.synonyms)
        if finding.kind == "word"
    }

    def result(phrase: str) -> PhraseResult:
        if (place := places.get(phrase.casefold())) is None:  # It is the class's own name, or a synonym.
            return PhraseResult(phrase, "not tested")
        if finding := found.get(phrase.casefold()):
            return PhraseResult(phrase, "found", finding.effect, finding.interval, finding.p_value)
        if not shown[place]:
            return PhraseResult(phrase, "not shown")
        if not comparison.strengths[place]:
            return PhraseResult(phrase, "not found")
        upper, p_value = comparison.division(place).present > 0.5, comparison.p_value(place, level, rng)
        effect, interval = (
            scores[upper].mean() - scores[~upper].mean(),
            difference_interval(scores[upper], scores[~upper]),
        )
        outcome: Outcome = "explained otherwise" if p_value <= level and findings else "not found"
        return PhraseResult(phrase, outcome, float(effect), interval, p_value)

    return [result(phrase) for phrase in dict.fromkeys(inputs.own_words)]
