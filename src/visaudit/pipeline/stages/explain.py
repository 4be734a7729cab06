"""Aligns each classifier with the encoder, builds its vocabulary and explains its behaviours."""

from visaudit.audits.explain_results import StudyWriter
from visaudit.explain.case import Case
from visaudit.pipeline.run import Run
from visaudit.store.formats import EMBEDDINGS


def explain(run: Run) -> None:
    params, seed = run.params.explain, run.params.seed
    with run.output("explain") as out:
        writer = StudyWriter(out, params.study, seed)
        for name, wanted in params.cases.items():
            arrays, details = EMBEDDINGS.read_arrays(run.results / "embed_explain" / f"{name}.safetensors")
            case = Case.build(arrays, details["words"], details["classes"], params.study, seed)
            about = {key: details[key] for key in ("source", "attribute_words")}
            writer.add(name, case, wanted.behaviours, details["files"], about)
        writer.finish()
