"""Probes the backbones, measures the bottleneck's leakage over training, and tests the verdict on planted cases."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from visaudit.data.prepared import read_image_set
from visaudit.pipeline.run import Run
from visaudit.pipeline.tasks import CachedTask, copy_files, run_tasks
from visaudit.progress import progress_bar
from visaudit.store.formats import EMBEDDINGS, TRAJECTORY, Embedded, write_result
from visaudit.studies.leakage.measures import as_problem
from visaudit.studies.leakage.method.planted import known_cases, planted_verdicts
from visaudit.studies.leakage.method.soft_scores import LEVEL, soft_score_test
from visaudit.studies.leakage.results import measure_checkpoint, write_leakage, write_points, write_probes
from visaudit.studies.leakage.settings import ValidationSettings
from visaudit.studies.leakage.showcase import write_showcase

_POINT = "point.json"


def leakage(run: Run) -> None:
    cells = run_tasks(run, "leakage", leakage_tasks(run)).values()
    points = [TRAJECTORY.read_json(folder / _POINT) for folder in cells if (folder / _POINT).exists()]
    epochs = Embedded(*EMBEDDINGS.read_arrays(_embedded(run, "epochs")))
    with run.output("leakage") as out:
        for folder in cells:
            copy_files(folder, out, without=[_POINT])
        write_points(out, points, epochs, run.params.leakage.study, run.params.seed)


def leakage_tasks(run: Run) -> list[CachedTask]:
    params, seed, study = run.params.leakage, run.params.seed, run.params.leakage.study
    final, epochs = (Embedded(*EMBEDDINGS.read_arrays(_embedded(run, name))) for name in ("features", "epochs"))
    dataset = run.dataset_file("leakage", params.dataset)

    def verdict(out: Path) -> None:
        write_leakage(out, final, study, seed)
        write_showcase(out, final, read_image_set(dataset), seed)
        problem = as_problem(final, study.probe_c)
        cases = {"bottleneck": problem, **known_cases(problem, seed)}
        verdicts = [{"scores": name, **asdict(soft_score_test(case, seed))} for name, case in cases.items()]
        write_result(out, "soft_scores", verdicts)

    def checkpoint(epoch: int, sha256: str, out: Path) -> None:
        TRAJECTORY.write_json(out / _POINT, measure_checkpoint(epochs, epoch, sha256, study, seed))

    return [
        CachedTask(
            "probes", [study, seed], [_embedded(run, "features")], lambda out: write_probes(out, final, study, seed)
        ),
        CachedTask("verdict", [study, seed], [_embedded(run, "features"), dataset], verdict),
        *(
            CachedTask(f"epoch {epoch}", [study, seed], [_embedded(run, "epochs")], partial(checkpoint, epoch, sha256))
            for epoch, sha256 in epochs.details["epochs"]
        ),
        CachedTask("planted", [params.validation, seed], [], partial(_write_detection, params.validation, seed)),
    ]


def _embedded(run: Run, name: str) -> Path:
    return run.results / "embed_leakage" / f"{name}.safetensors"


def _write_detection(settings: ValidationSettings, seed: int, out: Path) -> None:
    rows = []
    with progress_bar("Planted cases", settings.cases * len(settings.gains), "cases") as bar:
        for points, test in planted_verdicts(settings, seed):
            rows.append({"points": points, **asdict(test)})
            bar.update()
    write_result(out, "detection", rows, settings.model_dump() | {"level": LEVEL})
