"""Probes the backbones by depth and measures the bottleneck's leakage."""

from dataclasses import asdict

from visaudit.leakage.emergence import auc_by_stage
from visaudit.leakage.problem import LeakageProblem
from visaudit.leakage.soft_scores import known_cases, soft_score_test
from visaudit.leakage.static import static_leakage
from visaudit.pipeline.run import Run
from visaudit.progress import progress_bar
from visaudit.store.formats import EMBEDDINGS, Row, write_result


def leakage(run: Run) -> None:
    arrays, details = EMBEDDINGS.read_arrays(run.results / "embed_leakage" / "features.safetensors")
    seed, c = run.params.seed, run.params.leakage.probe_c
    problem = LeakageProblem.checked(
        arrays["bottleneck.4"],
        arrays["concept_scores"],
        arrays["concept_labels"],
        arrays["labels"],
        arrays["train"],
        c,
    )

    probes: list[Row] = []
    with progress_bar("Probing", len(details["backbones"]), "backbones") as bar:
        for backbone in details["backbones"]:
            stages = [arrays[f"{backbone}.{stage}"] for stage in range(1, 5)]
            for stage, aucs in enumerate(auc_by_stage(stages, problem.concept_labels, problem.train, c), start=1):
                probes += (
                    {"backbone": backbone, "stage": stage, "concept": concept, "auc": auc}
                    for concept, auc in zip(details["concepts"], aucs.tolist(), strict=True)
                )
            bar.update()

    static = static_leakage(problem, seed)
    groups = {"accuracy": static.accuracy, "score": {"concepts": static.score, **static.controls}}
    estimates = [
        {
            "measure": measure,
            "of": name,
            "value": value.value,
            "low": value.interval[0],
            "high": value.interval[1],
        }
        for measure, group in groups.items()
        for name, value in group.items()
    ]
    cases = {"bottleneck": problem, **known_cases(problem, seed)}
    verdicts = [{"scores": name, **asdict(soft_score_test(case))} for name, case in cases.items()]

    about = {
        "source": details["source"],
        "concepts": len(details["concepts"]),
        "chance": static.chance,
        "concept_accuracy": float(((problem.concept_scores > 0.5) == problem.concept_labels)[~problem.train].mean()),
        "own_accuracy": float((arrays["predictions"] == arrays["labels"])[~problem.train].mean()),
    }
    with run.output("leakage") as out:
        for name, rows in {"probes": probes, "static": estimates, "soft_scores": verdicts}.items():
            write_result(out, name, rows, about)
