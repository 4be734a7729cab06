"""The stage that aligns each classifier with the encoder, builds its vocabulary and explains its behaviours."""

from functools import lru_cache, partial
from pathlib import Path

from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.explain import ExplainParams
from visaudit.pipeline.tasks import CachedTask, run_tasks
from visaudit.store.formats import EMBEDDINGS
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.method.classifier import AlignedClassifier
from visaudit.studies.explain.result import ClassifierDetails, ExplainResult
from visaudit.studies.explain.run import ExplainInputs
from visaudit.studies.explain.run import run as run_study


def explain(run: Run) -> None:
    """Explain every behaviour of every classifier, and save them as one result."""
    folders = run_tasks(run, "explain", explain_tasks(run))
    with run.output("explain") as out:
        ExplainResult.joined([ExplainResult.load(folder) for folder in folders.values()]).save(out)


def explain_tasks(run: Run) -> list[CachedTask]:
    """Return a task for each classifier and behaviour."""
    settings, seed = run.params.section(ExplainParams).study, run.params.seed

    def embeddings(name: str) -> Path:
        return run.results / "embed_explain" / f"{name}.safetensors"

    @lru_cache(maxsize=1)  # A classifier's behaviours come one after another, and share its alignment.
    def inputs(name: str) -> ExplainInputs:
        arrays, stored = EMBEDDINGS.read_arrays(embeddings(name))
        classifier = AlignedClassifier.build(arrays, stored["words"], stored["classes"], settings, seed)
        details = ClassifierDetails(source=stored["source"], attribute_words=stored["attribute_words"])
        return ExplainInputs(name, classifier, stored["files"], details)

    def work(name: str, behaviour: Behaviour, out: Path) -> None:
        run_study(inputs(name), behaviour, settings, seed).save(out)

    return [
        CachedTask(
            f"{name} {behaviour.model_dump_json()}",
            [settings, seed],
            [embeddings(name)],
            partial(work, name, behaviour),
        )
        for name, explained in run.params.section(ExplainParams).cases.items()
        for behaviour in explained.behaviours
    ]
