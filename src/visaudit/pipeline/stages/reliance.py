"""Sets the agent on the profile's classifiers, and on subjects whose reliance is known."""

import numpy as np

from visaudit.arrays import Floats
from visaudit.data.words import builtin_words
from visaudit.models.encoders import Encoder
from visaudit.pipeline.run import Run
from visaudit.progress import progress_bar
from visaudit.reliance.agent import find_reliance
from visaudit.reliance.benchmark import benchmark_subjects, recovers
from visaudit.reliance.pool import TEMPLATE, PhotoPool
from visaudit.reliance.reasoner import VocabularyReasoner
from visaudit.reliance.records import RelianceResult, findings_record
from visaudit.reliance.settings import AgentSettings
from visaudit.store.cache import VectorCache
from visaudit.store.formats import EMBEDDINGS, FINDINGS, Row, write_result


def reliance(run: Run) -> None:
    params, seed = run.params.reliance, run.params.seed
    arrays, details = EMBEDDINGS.read_arrays(run.results / "embed_reliance" / "pool.safetensors")
    accepted, files = details["attribute_words"], details.pop("files")
    # The agent words new hypotheses as it goes, so this study needs the text encoder itself.
    encoder = Encoder(run.params.encoder.model, VectorCache())
    pool = PhotoPool(
        arrays["embeddings"],
        params.concept,
        builtin_words(),
        lambda texts: encoder.embed_texts(texts, [TEMPLATE]),
    )

    def audit(scores: Floats, settings: AgentSettings, *stream: int) -> RelianceResult:
        return find_reliance(pool, scores, VocabularyReasoner(pool), settings, np.random.default_rng([seed, *stream]))

    audits = {name: audit(arrays[f"scores.{name}"], params.agent) for name in params.classifiers}

    attributes = dict(zip(accepted, arrays["attributes"].T, strict=True))
    base = arrays[f"scores.{params.benchmark_on}"]
    subjects = list(benchmark_subjects(base, attributes, params.benchmark, np.random.default_rng([seed, 1])))
    # With a smallest effect in force, shuffled scores that barely vary could never raise a false alarm.
    any_effect = params.agent.model_copy(update={"min_effect": 0.0})
    rows = []
    with progress_bar("Auditing", len(subjects), "subjects") as bar:
        for number, subject in enumerate(subjects):
            result = audit(subject.scores, any_effect, 2, number)
            recovered = recovers(result.findings, accepted[subject.attribute]) if subject.attribute else False
            planted = {"planted": subject.attribute, "discount": subject.discount, "recovered": recovered}
            rows.append(planted | _outcome(result))
            bar.update()

    about = details | {"concept": params.concept, "level": params.agent.level, "base": params.benchmark_on}
    with run.output("reliance") as out:
        write_result(out, "subjects", rows, about)
        write_result(out, "classifiers", [{"classifier": name} | _outcome(r) for name, r in audits.items()], about)
        for name, result in audits.items():
            FINDINGS.write_json(out / f"{name}.json", findings_record(result, [files[row] for row in pool.rows]))


def _outcome(result: RelianceResult) -> Row:
    top = result.findings[0] if result.findings else None
    return {
        "rounds": len(result.rounds),
        "finding": top and top.attribute,
        "effect": top and top.effect,
        "low": top and top.interval[0],
        "high": top and top.interval[1],
        "p_value": top and top.p_value,
        "why_nothing": result.why_nothing,
    }
