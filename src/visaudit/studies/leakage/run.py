"""Runs the leakage study on a bottleneck's arrays. It loads no model and writes no file."""

from dataclasses import asdict, replace
from itertools import product

import numpy as np

from visaudit.data.imageset import ImageSet
from visaudit.progress import progress_bar
from visaudit.store.formats import Embedded, Row
from visaudit.studies.leakage.arrays import as_problem
from visaudit.studies.leakage.method.concepts import concept_kind
from visaudit.studies.leakage.method.measures import measure
from visaudit.studies.leakage.method.planted import known_cases, planted_verdicts
from visaudit.studies.leakage.method.probing import MIN_CONCEPTS, concept_cka, probe_stage
from visaudit.studies.leakage.method.soft_scores import LEVEL, soft_score_test
from visaudit.studies.leakage.method.static import static_leakage
from visaudit.studies.leakage.result import Checkpoint, LeakageResult, Table, TrajectoryResult, origin_of
from visaudit.studies.leakage.settings import LeakageSettings, ValidationSettings
from visaudit.studies.leakage.showcase import choose_photos


def run(embedded: Embedded, settings: LeakageSettings, seed: int) -> LeakageResult:
    """Measure the leakage of one bottleneck from its arrays, and give a verdict."""
    measures = measure(as_problem(embedded, settings.probe_c), settings, seed)
    skipped = embedded.details.get("not_trained_on", {}) | measures.skipped_concepts
    return LeakageResult(replace(measures, skipped_concepts=skipped), origin_of(embedded.details))


def run_with_probes(embedded: Embedded, images: ImageSet, settings: LeakageSettings, seed: int) -> LeakageResult:
    """Measure a bottleneck as `run` does, probe its backbones by depth, and choose photos to show."""
    probes, cka = probe_backbones(embedded, settings, seed)
    examples, prediction = choose_photos(embedded, images, settings, seed)
    return replace(run(embedded, settings, seed), probes=probes, cka=cka, examples=examples, prediction=prediction)


def run_trajectory(embedded: Embedded, settings: LeakageSettings, seed: int) -> TrajectoryResult:
    """Measure static leakage at every checkpoint of a training run, with the protocol that `run` uses."""
    checkpoints = []
    with progress_bar("Measuring checkpoints", len(embedded.details["epochs"]), "epochs") as bar:
        for epoch, sha256 in embedded.details["epochs"]:
            problem = as_problem(embedded, settings.probe_c, f"{epoch}.")
            checkpoints.append(Checkpoint(epoch, sha256, static_leakage(problem, seed, settings.remove)))
            bar.update()
    return TrajectoryResult(tuple(checkpoints), settings, seed, origin_of(embedded.details))


def probe_backbones(embedded: Embedded, settings: LeakageSettings, seed: int) -> tuple[Table, Table]:
    """Probe each concept at each stage of each backbone. Return the probes' scores, and their CKA."""
    problem, rng = as_problem(embedded, settings.probe_c), np.random.default_rng(seed)
    names, truth = np.array(problem.concept_names)[problem.usable].tolist(), problem.concept_labels[:, problem.usable]
    backbones, stages = [*embedded.details["backbones"], "shuffled"], range(1, embedded.details["stages"] + 1)
    by_concept: list[Row] = []
    alignments: list[Row] = []
    with progress_bar("Probing", len(backbones) * len(stages), "stages") as bar:
        for backbone, stage in product(backbones, stages) if names else ():
            if backbone == "shuffled":  # The control gives the bottleneck's features to the wrong images.
                features = rng.permutation(embedded.arrays[f"bottleneck.{stage}"])
            else:
                features = embedded.arrays[f"{backbone}.{stage}"]
            probes = probe_stage(features, truth, problem.train, settings.probe_c)
            layer = {"backbone": backbone, "stage": stage}
            by_concept += (
                layer | {"concept": name, "kind": concept_kind(name), "prevalence": share, "auc": auc, "f1": f1}
                for name, share, auc, f1 in zip(names, truth.mean(axis=0), probes.auc, probes.f1, strict=True)
            )
            if len(names) >= MIN_CONCEPTS:
                forms = concept_cka(probes.weights, truth[problem.train], settings.permutations, rng)
                alignments += (layer | {"form": form, **cka._asdict()} for form, cka in forms.items())
            bar.update()
    details = {**origin_of(embedded.details), "concepts": len(names), "permutations": settings.permutations}
    return Table("probes", by_concept, details), Table("cka", alignments, details)


def judge_known_cases(embedded: Embedded, settings: LeakageSettings, seed: int) -> Table:
    """Give the verdict on a bottleneck's scores, and on made-up scores for its rows that do and do not leak."""
    problem = as_problem(embedded, settings.probe_c)
    cases = {"bottleneck": problem, **known_cases(problem, seed)}
    rows = [{"scores": name, **asdict(soft_score_test(case, seed))} for name, case in cases.items()]
    return Table("soft_scores", rows)


def judge_planted_cases(settings: ValidationSettings, seed: int) -> Table:
    """Give the verdict on synthetic bottlenecks with leaks of known strength, which shows its error rates."""
    rows = []
    with progress_bar("Planted cases", settings.cases * len(settings.gains), "cases") as bar:
        for points, test in planted_verdicts(settings, seed):
            rows.append({"points": points, **asdict(test)})
            bar.update()
    return Table("detection", rows, settings.model_dump() | {"level": LEVEL})
