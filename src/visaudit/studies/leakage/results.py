"""Runs the leakage study on a model's arrays, and writes its result files."""

from pathlib import Path

import numpy as np

from visaudit.progress import progress_bar
from visaudit.store.formats import LEAKAGE, TRAJECTORY, Embedded, Row, write_result
from visaudit.studies.leakage.figures.verdict import verdict
from visaudit.studies.leakage.measures import Content, as_problem, measure_head, measure_scores, static_content
from visaudit.studies.leakage.method.concepts import concept_kind
from visaudit.studies.leakage.method.emergence import probe_stage
from visaudit.studies.leakage.method.geometry import MIN_CONCEPTS, concept_cka
from visaudit.studies.leakage.method.static import static_leakage
from visaudit.studies.leakage.method.trajectory import find_crossover
from visaudit.studies.leakage.settings import LeakageSettings


def write_leakage(out: Path, embedded: Embedded, settings: LeakageSettings, seed: int) -> None:
    LEAKAGE.write_json(out / "leakage.json", leakage_content(embedded, settings, seed))


def leakage_content(embedded: Embedded, settings: LeakageSettings, seed: int) -> Content:
    problem = as_problem(embedded, settings.probe_c)
    content = measure_scores(problem, settings, seed) | {"head": measure_head(problem, seed)} | _about(embedded)
    content["skipped_concepts"] = embedded.details.get("not_trained_on", {}) | content["skipped_concepts"]
    return {"verdict": verdict(content), **content}


def write_probes(out: Path, embedded: Embedded, settings: LeakageSettings, seed: int) -> None:
    """Each concept at each stage of each backbone, and the probes' geometry."""
    problem, rng = as_problem(embedded, settings.probe_c), np.random.default_rng(seed)
    names, truth = np.array(problem.concept_names)[problem.scored].tolist(), problem.concept_labels[:, problem.scored]
    backbones, stages = [*embedded.details["backbones"], "shuffled"], range(1, embedded.details["stages"] + 1)
    probes: list[Row] = []
    geometry: list[Row] = []
    with progress_bar("Probing", len(backbones) * len(stages), "stages") as bar:
        for backbone, stage in ((backbone, stage) for backbone in backbones for stage in stages if names):
            # The control is the bottleneck's features, dealt to the wrong images.
            features = embedded.arrays[f"{backbone.replace('shuffled', 'bottleneck')}.{stage}"]
            features = rng.permutation(features) if backbone == "shuffled" else features
            read, where = (
                probe_stage(features, truth, problem.train, settings.probe_c),
                {"backbone": backbone, "stage": stage},
            )
            probes += (
                where | {"concept": name, "kind": concept_kind(name), "prevalence": share, "auc": auc, "f1": f1}
                for name, share, auc, f1 in zip(names, truth.mean(axis=0), read.auc, read.f1, strict=True)
            )
            if len(names) >= MIN_CONCEPTS:
                aligned = concept_cka(read.weights, truth[problem.train], settings.permutations, rng)
                geometry += (where | {"form": form, **cka._asdict()} for form, cka in aligned.items())
            bar.update()
    about = _about(embedded) | {"concepts": len(names), "permutations": settings.permutations}
    write_result(out, "probes", probes, about)
    write_result(out, "cka", geometry, about)


def write_trajectory(out: Path, embedded: Embedded, settings: LeakageSettings, seed: int) -> None:
    """The static protocol itself, at every checkpoint."""
    points: list[Content] = []
    with progress_bar("Measuring checkpoints", len(embedded.details["epochs"]), "epochs") as bar:
        for epoch, sha256 in embedded.details["epochs"]:
            points.append(measure_checkpoint(embedded, epoch, sha256, settings, seed))
            bar.update()
    write_points(out, points, embedded, settings, seed)


def measure_checkpoint(embedded: Embedded, epoch: int, sha256: str, settings: LeakageSettings, seed: int) -> Content:
    static = static_leakage(as_problem(embedded, settings.probe_c, f"{epoch}."), seed, settings.remove)
    return {"epoch": epoch, "sha256": sha256, **static_content(static)}


def write_points(out: Path, points: list[Content], embedded: Embedded, settings: LeakageSettings, seed: int) -> None:
    epochs = [point["epoch"] for point in points]
    soft, hard, residual = ([point["accuracy"][name] for point in points] for name in ("soft", "hard", "residual"))
    crossover = {
        name: find_crossover(epochs, accuracy, residual)._asdict()
        for name, accuracy in (("soft", soft), ("hard", hard))
    }
    content = {"crossover": crossover, "epochs": points, "settings": settings.model_dump(), "seed": seed}
    TRAJECTORY.write_json(out / "trajectory.json", content | _about(embedded))


def _about(embedded: Embedded) -> Content:
    return {
        name: embedded.details[name] for name in ("subject", "model", "source", "same_data") if name in embedded.details
    }
