"""Sets the agent on the profile's classifiers, and on subjects whose reliance is planted from labels or captions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from visaudit.data.prepared import read_image_set
from visaudit.data.words import builtin_phrases
from visaudit.errors import unknown_name
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.reliance import PLANTED, audit_of
from visaudit.pipeline.stages.reliance.embed import classifier_subject
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.cache import content_key
from visaudit.store.formats import EMBEDDINGS, Row, read_rows, write_result
from visaudit.studies.reliance.backends import BackendLoader
from visaudit.studies.reliance.method.attribute_scorer import AttributeScorer
from visaudit.studies.reliance.method.benchmark import Examiner
from visaudit.studies.reliance.method.environment import RelianceInputs
from visaudit.studies.reliance.method.grading import similarity_judge
from visaudit.studies.reliance.method.planted import planted_trials
from visaudit.studies.reliance.method.pool import MIN_PHOTOS, PhotoPool
from visaudit.studies.reliance.method.recovery import names_attribute
from visaudit.studies.reliance.run import Setup
from visaudit.studies.reliance.settings import PartSettings
from visaudit.studies.reliance.transcript import Transcript

_TRIALS_PER_CELL = 50


class _Tools(NamedTuple):
    setup: Setup
    backends: BackendLoader
    vision: LazyEncoder
    lens: AttributeScorer


def reliance(run: Run) -> None:
    """Always with the reasoner that needs no language model, since there are a thousand runs to make."""
    cells, params = run_tasks(run, "reliance", reliance_tasks(run)), run.params.reliance
    details = {} if PLANTED in run.skipped() else EMBEDDINGS.read_arrays(_pool_file(run))[1]
    details |= {"concept": params.concept, "level": params.agent.level}
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    sources: defaultdict[str, list[str]] = defaultdict(list)
    with run.output("reliance") as out:
        for folder in cells.values():
            copy_files(folder, out, without=["*.parquet"])
            for name in (file.stem for file in folder.glob("*.parquet")):
                rows, about = read_rows(folder, name)
                tables[name] += rows
                sources[name].append(about["source"])
        for name, rows in tables.items():
            if rows:
                write_result(out, name, rows, details | {"source": "; ".join(dict.fromkeys(sources[name]))})


def reliance_tasks(run: Run) -> list[CachedTask]:
    params, encoder, skipped = run.params.reliance, run.params.encoder, run.skipped()

    @cache
    def opened() -> _Tools:
        words, log = builtin_phrases(), run.log("reliance")
        setup = Setup(log, words, params.agent, PartSettings(), encoder.model, encoder.image_size, run.params.seed)
        # The encoder keeps no log here, since every cell uses what it first embeds.
        backends, vision = setup.open()[0], LazyEncoder(encoder.model, encoder.image_size)
        return _Tools(setup, backends, vision, AttributeScorer(vision, params.concept, words))

    def cell(name: str, own: object, inputs: Sequence[Path], work: Callable[[_Tools, Path], None]) -> CachedTask:
        def logged(out: Path) -> None:
            opened().backends.branch(content_key(name)[:16])
            work(opened(), out)

        return CachedTask(name, [own, params.concept, params.agent, encoder, run.params.seed], inputs, logged)

    audits = [
        cell(
            f"audit {name}",
            audit,
            [run.dataset_file("reliance", audit.pool), run.results / "train_reliance" / f"{name}.safetensors"],
            partial(_audit, run, name),
        )
        for name, audit in params.audits.items()
        if audit_of(name) not in skipped
    ]
    if PLANTED in skipped:
        return audits
    inputs = [_pool_file(run), run.dataset_file("reliance", params.planted_in.pool)]
    return [*audits, *(cell(name, params.planted, inputs, work) for name, work in _planted(run))]


def _pool_file(run: Run) -> Path:
    return run.results / "embed_reliance" / "pool.safetensors"


def _audit(run: Run, name: str, tools: _Tools, out: Path) -> None:
    params, (setup, backends, vision, lens) = run.params.reliance, tools
    pool_name = params.audits[name].pool
    images = read_image_set(run.dataset_file("reliance", pool_name))
    subject, notebook = classifier_subject(run, name), Transcript(backends.journal)
    pool = PhotoPool.of(images.samples, vision)
    case = RelianceInputs(lens, pool, subject(images.samples), backends.parts(name, subject), notebook)
    graded = Examiner(backends.reasoner, params.agent).examine(case, None, None, [setup.seed])
    notebook.write(out / name, case, graded.result, {"subject": name} | setup.described())
    rows = [{"subject": name, "concept": params.concept} | row for row in graded.finding_rows()]
    write_result(out, "classifiers", rows, {"source": images.describe(pool_name)})


def _planted(run: Run) -> Iterator[tuple[str, Callable[[_Tools, Path], None]]]:
    params, (arrays, details) = run.params.reliance, EMBEDDINGS.read_arrays(_pool_file(run))
    accepted: dict[str, Any] = details["attribute_words"]
    for name in (name for pair in params.planted.pairs for name in pair if name not in accepted):
        raise unknown_name("attribute", name, accepted)
    samples = read_image_set(run.dataset_file("reliance", params.planted_in.pool)).samples
    pool = PhotoPool(samples, arrays["embeddings"], arrays["groups"])
    attributes = dict(zip(accepted, arrays["attributes"].T, strict=True))
    rng = np.random.default_rng([run.params.seed, 1])
    trials = list(enumerate(planted_trials(arrays["scores"], attributes, params.planted, rng)))

    def work(start: int, tools: _Tools, out: Path) -> None:
        # With a smallest effect in force, shuffled scores that barely vary could never raise a false alarm.
        examiner = Examiner(tools.backends.reasoner, params.agent.model_copy(update={"min_effect": 0.0}))
        lens = tools.lens
        without_answer = cache(lambda name: lens.without(lambda word: names_attribute(word, accepted[name][:1])))
        subjects: list[Row] = []
        methods: list[Row] = []
        for number, trial in trials[start : start + _TRIALS_PER_CELL]:
            own = without_answer(trial.attributes[0]) if trial.variant == "answer removed" else lens
            if (photos := pool.take(trial.rows)).distinct < MIN_PHOTOS:
                continue
            compared = params.planted.ablations and trial.variant == "whole pool" and len(trial.attributes) == 1
            graded = examiner.examine(
                RelianceInputs(own, photos, trial.scores),
                trial.truth(lens, accepted),
                similarity_judge(lens) if compared else None,
                [run.params.seed, 2, number],
            )
            which: Row = {"variant": trial.variant, "attribute": f" {trial.join} ".join(trial.attributes) or None}
            which |= {"join": trial.join if len(trial.attributes) > 1 else None, "discount": trial.discount}
            subjects.append(which | graded.outcome)
            methods += (which | row for row in graded.methods)
        write_result(out, "subjects", subjects, details)
        write_result(out, "methods", methods, details)

    return ((f"planted {start}", partial(work, start)) for start in range(0, len(trials), _TRIALS_PER_CELL))
