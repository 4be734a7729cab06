"""Tells a finding from the attributes that travel with it, where the photos allow."""

from dataclasses import replace

import numpy as np
from scipy.stats import pearsonr

from visaudit.arrays import Floats, Ints, unit_rows
from visaudit.findings import Finding
from visaudit.stats.measures import correlations
from visaudit.studies.reliance.method.attribute_scorer import SYNONYM_COSINE
from visaudit.studies.reliance.method.environment import AgentEnvironment, RelianceInputs
from visaudit.studies.reliance.method.rules import Rule, presence

_TRAVELS_FROM = 0.4
_RIVALS = 3
_LEVEL = 0.05


def with_companions(
    finding: Finding, case: RelianceInputs, lab: AgentEnvironment, rule: Rule, index: int, photos: Ints
) -> Finding:
    """Rivals are chosen on the lab's images. One is ruled out if, in held-out photos where the two part ways,
    the scores follow the finding.
    """
    lens, hypothesis = lab.lens, rule.conclusion.hypotheses[index]
    seen = lab.embeddings @ lens.word_directions.T
    present = rule.presence(lab.embeddings)
    inside = rule.context(present, index) > 0.5
    if not inside.any():
        return finding
    together = correlations(seen, lab.embeddings @ lens.measures([hypothesis])[0])
    fit = hypothesis.direction * correlations(seen[inside], lab.scores[inside], float(np.median(seen.std(axis=0))))
    kinship = lens.word_directions @ lens.directions([hypothesis.attribute])[0]
    travelling = [
        word
        for word in np.argsort(-fit, kind="stable")
        if together[word] >= _TRAVELS_FROM and fit[word] > 0 and lens.words[word].text != hypothesis.attribute
    ]
    synonyms = [lens.words[word].text for word in travelling if kinship[word] >= SYNONYM_COSINE][:_RIVALS]

    held_out = rule.presence(case.pool.embeddings[photos])
    rows = rule.context(held_out, index) > 0.5
    scores, share = hypothesis.direction * case.scores[photos[rows]], (present[:, index] > 0.5).mean()
    ruled_out: list[str] = []
    inseparable: list[str] = []
    for word in [word for word in travelling if kinship[word] < SYNONYM_COSINE][:_RIVALS]:
        similarity = case.pool.embeddings[photos[rows]] @ lens.word_directions[word]
        rival = presence(similarity, np.quantile(seen[:, word], 1 - share), seen[:, word].std())
        (ruled_out if _follows(scores, held_out[rows, index], rival) else inseparable).append(lens.words[word].text)
    return replace(finding, synonyms=tuple(synonyms), ruled_out=tuple(ruled_out), inseparable=tuple(inseparable))


def _follows(scores: Floats, finding: Floats, rival: Floats) -> bool:
    parting = unit_rows(finding - finding.mean()) - unit_rows(rival - rival.mean())
    return bool(np.ptp(parting) > 1e-6 and pearsonr(parting, scores, alternative="greater").pvalue <= _LEVEL)
