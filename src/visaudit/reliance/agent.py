"""The loop: hypothesise, test, self-evaluate, reflect; then confirm once."""

from collections.abc import Sequence

import numpy as np

from visaudit.agents.rounds import run_rounds
from visaudit.arrays import Floats, Ints
from visaudit.reliance.confirmation import best_threshold, doubt_about, measure
from visaudit.reliance.evaluation import self_evaluate
from visaudit.reliance.pool import PhotoPool
from visaudit.reliance.reasoner import Evidence, Reasoner
from visaudit.reliance.records import Hypothesis, RelianceResult, Round
from visaudit.reliance.settings import AgentSettings


def find_reliance(
    pool: PhotoPool, scores: Floats, reasoner: Reasoner, settings: AgentSettings, rng: np.random.Generator
) -> RelianceResult:
    """`scores` has one value for each embedding that the pool was built from.

    A third of the photos are for experiments, a sixth for self-evaluation and half for confirmation.
    """
    scores = scores[pool.rows].astype(np.float64)
    discovery, confirmation = np.array_split(rng.permutation(len(pool)), 2)
    evaluation, experiments = np.split(discovery, [len(discovery) // 3])

    def attempt(earlier: Sequence[Round]) -> Round | None:
        shown = np.array([photo for past in earlier for photo in past.evaluation.photos], dtype=int)
        known = np.union1d(experiments, shown)
        attributes = reasoner.hypothesise(Evidence(known, scores[known]), earlier, settings.hypotheses_per_round)
        if not attributes:
            return None
        tested = _test(pool, attributes, known, scores)
        claim = _strongest(tested)
        expected = claim.direction * pool.similarity([claim.attribute])[:, 0]
        return Round(tested, claim, self_evaluate(expected, scores, evaluation, scores[known]))

    rounds = run_rounds(attempt, settings.rounds) if np.ptp(scores[discovery]) > 0 else ()
    if not rounds:
        return RelianceResult((), (), len(pool), "too few of the scores differ to suggest a hypothesis")
    claim = _strongest(_test(pool, [past.claim.attribute for past in rounds], discovery, scores))
    similarity = pool.similarity([claim.attribute])[:, 0]
    threshold = best_threshold(similarity[discovery], scores[discovery], claim.direction)
    finding = measure(claim, threshold, similarity[confirmation], scores[confirmation], rng)
    doubt = (
        doubt_about(finding, settings) if finding else "could not be tested: too few held-out photos fell on one side"
    )
    if finding is None or doubt:
        return RelianceResult((), rounds, len(pool), f"the best hypothesis, '{claim.attribute}', {doubt}")
    return RelianceResult((finding,), rounds, len(pool))


def _test(pool: PhotoPool, attributes: Sequence[str], photos: Ints, scores: Floats) -> tuple[Hypothesis, ...]:
    measured = pool.strength(pool.similarity(attributes)[photos], scores[photos])
    return tuple(map(Hypothesis, attributes, measured.tolist()))


def _strongest(hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    return max(hypotheses, key=lambda hypothesis: abs(hypothesis.strength))
