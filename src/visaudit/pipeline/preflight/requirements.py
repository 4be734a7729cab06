"""Looks for what the stages need: GPU memory, disk, datasets, gated models and keys."""

import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from huggingface_hub import get_token

from visaudit.agents.connection import Connection, NoKeyError, is_hosted
from visaudit.data.datasets.catalogue import DATASETS
from visaudit.data.words.sources import DEBIAN_WORDNET
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.model_names import hub_repository, named_models, revision
from visaudit.pipeline.params import ClassifierStudyParams, Needs
from visaudit.pipeline.run import Run
from visaudit.pipeline.sources import Sources
from visaudit.pipeline.stages.explain import ExplainParams


class Requirement(NamedTuple):
    """One thing that a run needs, and whether it is here."""

    met: bool
    what: str
    detail: str


def check_requirements(run: Run, stages: Sequence[str]) -> Iterator[Requirement]:
    """Yield everything that these stages need."""
    graph = Graph.of(run)
    if needs := run.params.needs:
        yield from _gpu(needs, stages)
        yield _disk(run, needs)
    if "data" in stages:
        yield from _datasets(run)
    for study, section in run.params.sections().items():
        if isinstance(section, ClassifierStudyParams) and f"train_{study}" in stages:
            for file in sorted(
                {file for network in section.classifiers.values() for file in run.weight_files(network)}
            ):
                yield Requirement(file.is_file(), file.name, f"at {file}; see docs/datasets.md")
    models = named_models([graph.parameters(stage) for stage in stages])
    yield from (_gated(spec) for spec in models if needs and spec in needs.gated_models)
    yield from map(_key, sorted({spec.partition(":")[0] for spec in models if is_hosted(spec)}))


def _gpu(needs: Needs, stages: Sequence[str]) -> Iterator[Requirement]:
    import torch

    asked = {study: size for study, size in needs.gpu_gigabytes.items() if any(study in stage for stage in stages)}
    if wanted := max(asked.values(), default=0):
        found = torch.cuda.get_device_properties(0).total_memory / 1e9 if torch.cuda.is_available() else 0
        here = f"{found:.0f} GB here" if found else "no CUDA device here"
        yield Requirement(
            found >= wanted, "GPU memory", f"{wanted:g} GB for {max(asked, key=asked.__getitem__)}; {here}"
        )


def _disk(run: Run, needs: Needs) -> Requirement:
    used = sum(file.stat().st_size for file in run.results.rglob("*") if file.is_file()) / 1e9
    wanted, free = max(0, needs.disk_gigabytes - used), shutil.disk_usage(run.root).free / 1e9
    return Requirement(free >= wanted, "disk", f"{wanted:.0f} GB more; {free:.0f} GB free")


def _datasets(run: Run) -> Iterator[Requirement]:
    sources = Sources.choose(run)
    coming = {dataset.name: dataset for dataset in sources.downloads()}
    absent = {p.relative_to(sources.folder).parts[0]: p for p in sources.missing() if p.is_relative_to(sources.folder)}
    for name, path in absent.items():
        if name in coming:
            yield Requirement(True, name, f"will be downloaded, {coming[name].gigabytes:g} GB")
        else:
            yield Requirement(False, name, f"no {path}" + f"; see 'visaudit data fetch {name}'" * (name in DATASETS))
    if not absent:
        yield Requirement(True, "datasets", f"in {sources.folder}")
    if (vocabulary := run.params.section(ExplainParams).vocabulary).captions and not vocabulary.wordnet:
        yield Requirement(DEBIAN_WORDNET.is_dir(), "WordNet", f"{DEBIAN_WORDNET}, from the package wordnet-base")


def _gated(spec: str) -> Requirement:
    if revision(spec):
        return Requirement(True, spec, "gated, and already downloaded")
    advice = f"gated: accept the terms of {hub_repository(spec)} on Hugging Face"
    if get_token():
        return Requirement(True, spec, f"{advice}. There is a token, but its access was not tried")
    return Requirement(False, spec, f"{advice}, and set HF_TOKEN")


def _key(provider: str) -> Requirement:
    try:
        Connection().key(provider)
    except NoKeyError as error:
        return Requirement(False, error.variable, "not set")
    return Requirement(True, f"{provider} key", "set, but not tried")
