"""Runs the agent on the profile's classifiers, and on reliances that are planted from labels or captions."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from visaudit.data.prepared import read_image_set
from visaudit.edits.bursts import burst
from visaudit.edits.settings import MaskSettings
from visaudit.errors import unknown_name
from visaudit.models.lazy_encoder import LazyEncoder
from visaudit.models.settings import EncoderSettings
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.reliance import OBJECTS, PLANTED, ObjectsParams, RelianceParams, audit_of
from visaudit.pipeline.stages.reliance.embed import trained_scorer
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.store.atomic import write_files
from visaudit.store.cache import content_key
from visaudit.store.formats import EMBEDDINGS
from visaudit.store.journal import Journal
from visaudit.studies.reliance import run as study
from visaudit.studies.reliance.inputs import RunSetup
from visaudit.studies.reliance.method.planted import burst_trials, object_trials, planted_trials
from visaudit.studies.reliance.method.pool import PhotoPool
from visaudit.studies.reliance.page import draw_page
from visaudit.studies.reliance.planted import run_planted
from visaudit.studies.reliance.result import BenchmarkResult, Table
from visaudit.studies.reliance.settings import RelianceSettings

_TRIALS_PER_TASK = 50
_Work = Callable[[RunSetup, Path], None]


def reliance(run: Run) -> None:
    """Run the stage's tasks and join their tables.

    The reasoner is always the one that needs no language model, since there are a thousand runs to make.
    """
    folders, params = run_tasks(run, "reliance", reliance_tasks(run)).values(), run.params.section(RelianceParams)
    details = {} if PLANTED in run.skipped() else EMBEDDINGS.read_arrays(_pool_file(run))[1]
    details |= {"concept": params.concept, "level": params.agent.level}
    with run.output("reliance") as out:
        for folder in folders:
            copy_files(folder, out, without=["*.parquet"])
        BenchmarkResult.combine(map(BenchmarkResult.load, folders), details).save(out)


def reliance_tasks(run: Run) -> list[CachedTask]:
    """Return a task for each classifier, and one for each batch of planted trials."""
    params, encoder, skipped = run.params.section(RelianceParams), run.params.encoder, run.skipped()

    @cache
    def setup() -> RunSetup:
        encoding = EncoderSettings(encoder=encoder.model, encoder_size=encoder.image_size)
        settings = RelianceSettings(
            agent=params.agent, encoder=encoding, masks=MaskSettings(segmenter=params.segmenter)
        )
        # The encoder keeps no log here, since every task uses what the first one embeds.
        return RunSetup(
            settings, Journal(run.log("reliance") / "log"), encoder=LazyEncoder(encoder.model, encoder.image_size)
        )

    def task(name: str, task_params: object, inputs: Sequence[Path], work: _Work) -> CachedTask:
        def logged(out: Path) -> None:
            setup().backends.branch(content_key(name)[:16])
            work(setup(), out)

        return CachedTask(name, [task_params, params.concept, params.agent, encoder, run.params.seed], inputs, logged)

    audits = [
        task(
            f"audit {name}",
            [audit, params.segmenter],
            [run.dataset_file("reliance", audit.pool), run.results / "train_reliance" / f"{name}.safetensors"],
            partial(_audit, run, name),
        )
        for name, audit in params.audits.items()
        if audit_of(name) not in skipped
    ]
    if PLANTED in skipped:
        return audits
    inputs = [_pool_file(run), run.dataset_file("reliance", params.planted_in.pool)]
    planted = [task(name, params.planted, inputs, work) for name, work in _planted_batches(run)]
    if params.planted.burst_subjects:
        planted.append(task("bursts", params.planted, inputs, partial(_bursts, run)))
    if (objects := params.objects) and OBJECTS not in skipped:
        inputs = [_pool_file(run), run.dataset_file("reliance", objects.pool)]
        planted.append(task("objects", [params.planted, objects], inputs, partial(_objects, run, objects)))
    return [*audits, *planted]


def _pool_file(run: Run) -> Path:
    return run.results / "embed_reliance" / "pool.safetensors"


def _audit(run: Run, name: str, setup: RunSetup, out: Path) -> None:
    concept, pool_name = (
        run.params.section(RelianceParams).concept,
        run.params.section(RelianceParams).audits[name].pool,
    )
    images = read_image_set(run.dataset_file("reliance", pool_name))
    inputs = setup.inputs(concept, images.samples, scorer=trained_scorer(run, name), name=name)
    result = study.run(inputs, setup.settings, run.params.seed)
    write_files(out / name, result.files() | draw_page(result))
    rows = [{"subject": name, "concept": concept} | row for row in result.benchmark_rows()]
    BenchmarkResult(classifiers=Table(rows, {"source": images.describe(pool_name)})).save(out)


def _planted_batches(run: Run) -> Iterator[tuple[str, _Work]]:
    params, seed, (arrays, details) = (
        run.params.section(RelianceParams),
        run.params.seed,
        EMBEDDINGS.read_arrays(_pool_file(run)),
    )
    known = details["attribute_words"]
    if unknown := [name for pair in params.planted.pairs for name in pair if name not in known]:
        raise unknown_name("attribute", unknown[0], known)
    samples = read_image_set(run.dataset_file("reliance", params.planted_in.pool)).samples
    pool = PhotoPool(samples, arrays["embeddings"], arrays["groups"])
    attributes = dict(zip(known, arrays["attributes"].T, strict=True))
    rng = np.random.default_rng([seed, 1])
    trials = list(enumerate(planted_trials(arrays["scores"], attributes, params.planted, rng)))

    def work(start: int, setup: RunSetup, out: Path) -> None:
        batch = trials[start : start + _TRIALS_PER_TASK]
        run_planted(batch, pool, details, params.concept, setup, seed, baselines=params.planted.ablations).save(out)

    return ((f"planted {start}", partial(work, start)) for start in range(0, len(trials), _TRIALS_PER_TASK))


def _bursts(run: Run, setup: RunSetup, out: Path) -> None:
    params, rng = run.params.section(RelianceParams), np.random.default_rng([run.params.seed, 3])
    arrays, details = EMBEDDINGS.read_arrays(_pool_file(run))
    samples, settings = read_image_set(run.dataset_file("reliance", params.planted_in.pool)).samples, params.planted
    rows = PhotoPool(samples, arrays["embeddings"], arrays["groups"]).independent(rng)[: settings.bursts]
    pool = PhotoPool.of([frame for row in rows for frame in burst(samples[row], settings.frames, rng)], setup.encoder)
    trials = burst_trials(arrays["scores"], np.arange(len(rows)).repeat(settings.frames), settings, rng)
    run_planted(enumerate(trials), pool, details, params.concept, setup, run.params.seed, baselines=False).save(out)


def _objects(run: Run, objects: ObjectsParams, setup: RunSetup, out: Path) -> None:
    settings, rng = run.params.section(RelianceParams).planted, np.random.default_rng([run.params.seed, 4])
    arrays, details = EMBEDDINGS.read_arrays(_pool_file(run))
    images = read_image_set(run.dataset_file("reliance", objects.pool))
    present = {name: np.array([name in sample.attributes for sample in images.samples]) for name in objects.words}
    trials = object_trials(arrays["scores"], {name: met for name, met in present.items() if met.any()}, settings, rng)
    details |= {"attribute_words": objects.words, "source": images.describe(objects.pool)}
    pool = PhotoPool.of(images.samples, setup.encoder)
    run_planted(enumerate(trials), pool, details, objects.concept, setup, run.params.seed, baselines=False).save(out)
