"""Separates a finding from the attributes that are correlated with it, where the photos allow."""

from dataclasses import replace

import numpy as np
from scipy.stats import pearsonr

from visaudit.arrays import Floats, Ints, unit_rows
from visaudit.findings import Finding
from visaudit.stats.measures import correlations
from visaudit.studies.reliance.method.attribute_scorer import SYNONYM_COSINE
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.rules import Rule, presence

_CORRELATED_FROM = 0.4
_MAX_WORDS = 3
_LEVEL = 0.05


def with_confounders(
    finding: Finding, inputs: RelianceInputs, env: AgentEnvironment, rule: Rule, index: int, photos: Ints
) -> Finding:
    """Add a finding's synonyms, and the confounders that can and cannot be ruled out.

    Confounders are chosen on the images that the agent has seen. One is ruled out if the scores follow the finding in
    the held-out photos where the two disagree.
    """
    attribute_scorer, hypothesis = env.attribute_scorer, rule.conclusion.hypotheses[index]
    similarities = env.embeddings @ attribute_scorer.word_directions.T
    present = rule.presence(env.embeddings)
    inside = rule.context(present, index) > 0.5
    if not inside.any():
        return finding
    correlation = correlations(similarities, env.embeddings @ attribute_scorer.hypothesis_directions([hypothesis])[0])
    fit = hypothesis.direction * correlations(
        similarities[inside], env.scores[inside], float(np.median(similarities.std(axis=0)))
    )
    text_cosine = attribute_scorer.word_directions @ attribute_scorer.directions([hypothesis.attribute])[0]
    correlated = [
        word
        for word in np.argsort(-fit, kind="stable")
        if correlation[word] >= _CORRELATED_FROM
        and fit[word] > 0
        and attribute_scorer.words[word].text != hypothesis.attribute
    ]
    synonyms = [attribute_scorer.words[word].text for word in correlated if text_cosine[word] >= SYNONYM_COSINE][
        :_MAX_WORDS
    ]

    held_out = rule.presence(inputs.pool.embeddings[photos])
    rows = rule.context(held_out, index) > 0.5
    scores, share = hypothesis.direction * inputs.scores[photos[rows]], (present[:, index] > 0.5).mean()
    ruled_out: list[str] = []
    inseparable: list[str] = []
    for word in [word for word in correlated if text_cosine[word] < SYNONYM_COSINE][:_MAX_WORDS]:
        similarity = inputs.pool.embeddings[photos[rows]] @ attribute_scorer.word_directions[word]
        confounder = presence(similarity, np.quantile(similarities[:, word], 1 - share), similarities[:, word].std())
        (ruled_out if _follows(scores, held_out[rows, index], confounder) else inseparable).append(
            attribute_scorer.words[word].text
        )
    return replace(finding, synonyms=tuple(synonyms), ruled_out=tuple(ruled_out), inseparable=tuple(inseparable))


def _follows(scores: Floats, finding: Floats, confounder: Floats) -> bool:
    """Return whether the scores follow the finding's presence significantly more than the confounder's."""
    disagreement = unit_rows(finding - finding.mean()) - unit_rows(confounder - confounder.mean())
    return bool(np.ptp(disagreement) > 1e-6 and pearsonr(disagreement, scores, alternative="greater").pvalue <= _LEVEL)
