"""Runs the agent on reliances that were planted from a dataset's labels or captions, and grades each run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from visaudit.store.formats import Row
from visaudit.studies.reliance.backends import reasoner_for
from visaudit.studies.reliance.inputs import RunSetup
from visaudit.studies.reliance.method.benchmark import graded_run
from visaudit.studies.reliance.method.grading import similarity_referee
from visaudit.studies.reliance.method.planted import Trial
from visaudit.studies.reliance.method.pool import MIN_PHOTOS, PhotoPool
from visaudit.studies.reliance.method.recovery import names_attribute
from visaudit.studies.reliance.result import BenchmarkResult, Table


def run_planted(
    trials: Iterable[tuple[int, Trial]],
    pool: PhotoPool,
    details: Mapping[str, Any],
    concept: str,
    setup: RunSetup,
    seed: int,
    baselines: bool,
) -> BenchmarkResult:
    """Run numbered trials on a pool. A trial's number fixes its seed, so the trials can be run in any batches.

    `details` describe the pool, and their `attribute_words` give the words that name each attribute. With `baselines`,
    each trial of one attribute in the whole pool is also given to the baselines.
    """
    accepted: Mapping[str, Sequence[str]] = details["attribute_words"]
    # With a smallest effect in force, shuffled scores that barely vary could never raise a false alarm.
    agent = setup.settings.agent.model_copy(update={"min_effect": 0.0})
    reasoner, attributes = reasoner_for(setup.settings.backends), setup.attribute_scorer(concept)
    without_answer = cache(lambda name: attributes.without(lambda word: names_attribute(word, accepted[name][:1])))
    outcomes: list[Row] = []
    methods: list[Row] = []
    for number, trial in trials:
        photos = pool.take(trial.rows)
        if trial.variant == "bursts, ungrouped":
            photos = replace(photos, groups=trial.rows)
        inputs = setup.inputs(concept, photos, scores=trial.scores)
        if inputs.pool.distinct < MIN_PHOTOS:
            continue
        if trial.variant == "answer removed":
            inputs = replace(inputs, attribute_scorer=without_answer(trial.attributes[0]))
        compared = baselines and trial.variant == "whole pool" and len(trial.attributes) == 1
        referee = similarity_referee(attributes) if compared else None
        graded = graded_run(inputs, reasoner, agent, [seed, 2, number], trial.truth(attributes, accepted), referee)
        key: Row = {"variant": trial.variant, "attribute": f" {trial.join} ".join(trial.attributes) or None}
        key |= {"join": trial.join if len(trial.attributes) > 1 else None, "discount": trial.discount}
        outcomes.append(key | graded.outcome)
        methods += (key | row for row in graded.methods)
    return BenchmarkResult(subjects=Table(outcomes, details), methods=Table(methods, details))
