"""Aligns each classifier with the encoder, builds its vocabulary and explains its behaviours."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from visaudit.pipeline.run import Run
from visaudit.pipeline.tasks import CachedTask, run_tasks
from visaudit.store.formats import EMBEDDINGS
from visaudit.studies.explain.method.behaviours import Behaviour
from visaudit.studies.explain.method.case import ExplainInputs
from visaudit.studies.explain.results import StudyWriter, gather_studies


def explain(run: Run) -> None:
    cells = run_tasks(run, "explain", explain_tasks(run))
    with run.output("explain") as out:
        gather_studies(list(cells.values()), out)


def explain_tasks(run: Run) -> list[CachedTask]:
    study, seed = run.params.explain.study, run.params.seed

    def embeddings(name: str) -> Path:
        return run.results / "embed_explain" / f"{name}.safetensors"

    @lru_cache(maxsize=1)
    def built(name: str) -> tuple[ExplainInputs, dict[str, Any]]:
        arrays, details = EMBEDDINGS.read_arrays(embeddings(name))
        return ExplainInputs.build(arrays, details["words"], details["classes"], study, seed), details

    def work(name: str, behaviour: Behaviour, out: Path) -> None:
        (case, details), writer = built(name), StudyWriter(out, study, seed)
        about = {key: details[key] for key in ("source", "attribute_words")}
        writer.add(name, case, [behaviour], details["files"], about)
        writer.finish()

    return [
        CachedTask(
            f"{name} {behaviour.model_dump_json()}", [study, seed], [embeddings(name)], partial(work, name, behaviour)
        )
        for name, case in run.params.explain.cases.items()
        for behaviour in case.behaviours
    ]
