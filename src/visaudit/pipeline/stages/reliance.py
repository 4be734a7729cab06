"""Sets the agent on the profile's classifiers, and on subjects whose reliance is planted from labels or captions."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from visaudit.audits.reliance import Setup
from visaudit.audits.reliance_records import Notebook
from visaudit.data.prepared import read_image_set
from visaudit.data.words import builtin_phrases
from visaudit.errors import unknown_name
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.reliance_inputs import classifier_subject
from visaudit.progress import progress_bar
from visaudit.reliance.benchmark import Examiner
from visaudit.reliance.grading import similarity_judge
from visaudit.reliance.lab import Case
from visaudit.reliance.lens import Lens
from visaudit.reliance.planted import planted_trials
from visaudit.reliance.pool import MIN_PHOTOS, PhotoPool
from visaudit.reliance.recovery import names_attribute
from visaudit.reliance.settings import PartSettings
from visaudit.store.formats import EMBEDDINGS, Row, write_result


def reliance(run: Run) -> None:
    """Always with the reasoner that needs no language model, since there are a thousand runs to make."""
    params, encoder = run.params.reliance, run.params.encoder
    words, log = builtin_phrases(), run.log("reliance")
    setup = Setup(log, words, params.agent, PartSettings(), encoder.model, encoder.image_size, run.params.seed)
    arrays, details = EMBEDDINGS.read_arrays(run.results / "embed_reliance" / "pool.safetensors")
    details |= {"concept": params.concept, "level": params.agent.level}
    backends, vision = setup.open()
    lens = Lens(vision, params.concept, words)

    with run.output("reliance") as out:
        rows: list[Row] = []
        sources = {}
        for name, audit in params.audits.items():
            images = read_image_set(run.dataset_file("reliance", audit.pool))
            sources[audit.pool] = images.describe(audit.pool)
            subject, notebook = classifier_subject(run, name), Notebook(backends.journal)
            pool = PhotoPool.of(images.samples, vision)
            case = Case(lens, pool, subject(images.samples), backends.parts(name, subject), notebook)
            graded = Examiner(backends.reasoner, params.agent).examine(case, None, None, [setup.seed])
            notebook.write(out / name, case, graded.result, {"subject": name} | setup.described())
            rows += ({"subject": name, "concept": params.concept} | row for row in graded.finding_rows())
        write_result(out, "classifiers", rows, details | {"source": "; ".join(sources.values())})

        # With a smallest effect in force, shuffled scores that barely vary could never raise a false alarm.
        examiner = Examiner(backends.reasoner, params.agent.model_copy(update={"min_effect": 0.0}))
        _planted(run, examiner, lens, arrays, details, out)


def _planted(
    run: Run, examiner: Examiner, lens: Lens, arrays: dict[str, Any], details: dict[str, Any], out: Path
) -> None:
    params, accepted = run.params.reliance, details["attribute_words"]
    for name in (name for pair in params.planted.pairs for name in pair if name not in accepted):
        raise unknown_name("attribute", name, accepted)
    pool = PhotoPool(
        read_image_set(run.dataset_file("reliance", params.planted_in.pool)).samples,
        arrays["embeddings"],
        arrays["groups"],
    )
    attributes = dict(zip(accepted, arrays["attributes"].T, strict=True))
    trials = list(
        planted_trials(arrays["scores"], attributes, params.planted, np.random.default_rng([run.params.seed, 1]))
    )
    without_answer = cache(lambda name: lens.without(lambda word: names_attribute(word, accepted[name][:1])))
    subjects: list[Row] = []
    methods: list[Row] = []
    with progress_bar("Auditing", len(trials), "subjects") as bar:
        for number, trial in enumerate(trials):
            bar.update()
            own = without_answer(trial.attributes[0]) if trial.variant == "answer removed" else lens
            if (photos := pool.take(trial.rows)).distinct < MIN_PHOTOS:
                continue
            compared = params.planted.ablations and trial.variant == "whole pool" and len(trial.attributes) == 1
            graded = examiner.examine(
                Case(own, photos, trial.scores),
                trial.truth(lens, accepted),
                similarity_judge(lens) if compared else None,
                [run.params.seed, 2, number],
            )
            which: Row = {"variant": trial.variant, "attribute": f" {trial.join} ".join(trial.attributes) or None}
            which |= {"join": trial.join if len(trial.attributes) > 1 else None, "discount": trial.discount}
            subjects.append(which | graded.outcome)
            methods += (which | row for row in graded.methods)
    write_result(out, "subjects", subjects, details)
    if methods:
        write_result(out, "methods", methods, details)
