"""Probes the backbones, measures the bottleneck's leakage over training, and tests the verdict on planted cases."""

from dataclasses import asdict
from pathlib import Path

from visaudit.audits.leakage_measures import as_problem
from visaudit.audits.leakage_results import write_leakage, write_probes, write_trajectory
from visaudit.audits.leakage_showcase import write_showcase
from visaudit.data.prepared import read_image_set
from visaudit.leakage.planted import known_cases, planted_verdicts
from visaudit.leakage.settings import ValidationSettings
from visaudit.leakage.soft_scores import LEVEL, soft_score_test
from visaudit.pipeline.run import Run
from visaudit.progress import progress_bar
from visaudit.store.formats import EMBEDDINGS, Embedded, write_result


def leakage(run: Run) -> None:
    params, seed = run.params.leakage, run.params.seed
    final, epochs = (
        Embedded(*EMBEDDINGS.read_arrays(run.results / "embed_leakage" / f"{name}.safetensors"))
        for name in ("features", "epochs")
    )
    with run.output("leakage") as out:
        write_probes(out, final, params.study, seed)
        write_leakage(out, final, params.study, seed)
        write_trajectory(out, epochs, params.study, seed)
        write_showcase(out, final, read_image_set(run.dataset_file("leakage", params.dataset)), seed)
        problem = as_problem(final, params.study.probe_c)
        cases = {"bottleneck": problem, **known_cases(problem, seed)}
        verdicts = [{"scores": name, **asdict(soft_score_test(case, seed))} for name, case in cases.items()]
        write_result(out, "soft_scores", verdicts)
        _write_detection(out, params.validation, seed)


def _write_detection(out: Path, settings: ValidationSettings, seed: int) -> None:
    rows = []
    with progress_bar("Planted cases", settings.cases * len(settings.gains), "cases") as bar:
        for points, test in planted_verdicts(settings, seed):
            rows.append({"points": points, **asdict(test)})
            bar.update()
    write_result(out, "detection", rows, settings.model_dump() | {"level": LEVEL})
