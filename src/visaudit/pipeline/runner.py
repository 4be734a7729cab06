"""The make targets that run experiments through DVC, and those that only draw from stored results."""

from collections.abc import Sequence

from visaudit.pipeline.definition import stage_definitions
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.guard import holding_checkout
from visaudit.pipeline.jobs import job_count, run_jobs
from visaudit.pipeline.objects import drop_damaged, locked_objects, refill
from visaudit.pipeline.repository import Repository, open_repository
from visaudit.pipeline.reproduction import reproduce_stages
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import scenes_are_pinned
from visaudit.pipeline.sources import Sources
from visaudit.pipeline.stages.plot import redraw_one
from visaudit.pipeline.study import studies
from visaudit.progress import announce


def final_stages() -> dict[str, list[str]]:
    """Return, for each make target that runs experiments, the stages that it ends with."""
    plots = {study: [f"plot_{study}"] for study in studies()}
    return {"reproduce": ["figures", "check"], "figures": ["figures"], **plots}


def reproduce(run: Run, stages: Sequence[str]) -> None:
    """Bring the stages up to date."""
    graph, sources = Graph.of(run), Sources.choose(run)
    jobs = job_count(run) if "figures" in stages else 1
    with open_repository(run) as repo:
        reproduce_stages(repo, [f"{run.root / 'dvc.yaml'}:pins"])  # First, so that the status shows what a pin affects.
        stale = {name.partition("@")[0] for name in repo.status(_targets(run, stages), with_deps=True)}
        # Datasets that were pulled, already prepared, need no sources.
        prepares = "data" in stale or not sources.can_be_left_out()
        if prepares and sources.changed():
            stale.add("data")
        affected = {name for name in graph.upstream(*stages) if stale & set(graph.upstream(name))}
        if run.params.needs and (to_run := [name for name in graph.experiments(*stages) if name in affected]):
            from visaudit.pipeline.preflight import preflight

            preflight(run, to_run)
        if stale:
            _mend_cache(repo, _targets(run, graph.experiments(*stages)))
        ran = bool(prepares and _prepare_data(run, repo, sources))
        ran |= run_jobs(graph, affected, jobs)
        ran |= bool(reproduce_stages(repo, _targets(run, stages)))
    for what, why in run.skipped().items():
        print(f"Skipped {what}: {why}.")
    figures = run.figures.relative_to(run.root)
    print(f"Done: see {figures}/" if ran else f"Nothing to do: {figures}/ is up to date.")


def redraw(run: Run, figure: str | None) -> None:
    """Draw one figure, named as STUDY/NAME, or else everything, and start no experiment."""
    with holding_checkout(run.root):
        if figure:
            print("Redrew", ", ".join(str(file.relative_to(run.root)) for file in redraw_one(run, figure)))
            return
        for stage in (*(f"plot_{study}" for study in studies()), "figures"):
            stage_definitions()[stage].load()(run)


def judge_claims(run: Run) -> None:
    """Write the ledger and the index from the figures that are here."""
    with holding_checkout(run.root):
        stage_definitions()["figures"].load()(run)


def _targets(run: Run, stages: Sequence[str]) -> list[str]:
    return [f"{stage}@{run.profile}" for stage in stages]


def _mend_cache(repo: Repository, targets: Sequence[str]) -> None:
    """Check the whole of DVC's cache, since DVC may also bring back an older run's outputs."""
    if damaged := drop_damaged(repo):
        announce(f"note: removed {len(damaged)} damaged file(s) from DVC's cache. They will be restored or made again.")
        refill(repo, locked_objects(repo, targets))


def _prepare_data(run: Run, repo: Repository, sources: Sources) -> list[object]:
    sources.download_missing()
    sources.require()
    changed = sources.changed()
    # DVC's run cache would bring back outputs made from another copy of the datasets.
    ran = reproduce_stages(repo, _targets(run, ["data"]), single_item=True, force=changed, run_cache=False)
    if changed and sources.uses_scenes() and scenes_are_pinned(run.root):
        repo.commit(str(run.root / "data.dvc"), force=True)
    return ran
