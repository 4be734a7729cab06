"""The make targets that run experiments through DVC, and those that only draw from stored results."""

import re
from collections.abc import Sequence

from visaudit.errors import InputError
from visaudit.pipeline.definition import stage_definitions
from visaudit.pipeline.graph import Graph
from visaudit.pipeline.guard import holding_checkout
from visaudit.pipeline.objects import drop_damaged, locked_objects, refill
from visaudit.pipeline.repository import Repository, open_repository, reproduce_stages
from visaudit.pipeline.run import Run
from visaudit.pipeline.scenes import scenes_are_pinned
from visaudit.pipeline.sources import Sources
from visaudit.pipeline.stages.plot import redraw_one
from visaudit.pipeline.study import studies
from visaudit.progress import announce

_STATUSES_WITH_A_MESSAGE = ("1", "2", "130")


def final_stages() -> dict[str, list[str]]:
    """Return, for each make target that runs experiments, the stages that it ends with."""
    plots = {study: [f"plot_{study}"] for study in studies()}
    return {"reproduce": ["figures", "check"], "figures": ["figures"], **plots}


def reproduce(run: Run, stages: Sequence[str]) -> int:
    """Bring the stages up to date, and return the exit status. A stage that fails says why itself."""
    graph, sources = Graph.of(run), Sources.choose(run)
    with open_repository(run) as repo:
        from dvc.exceptions import ReproductionError
        from dvc.stage.exceptions import StageCmdFailedError

        repo.reproduce([f"{run.root / 'dvc.yaml'}:pins"])  # First, so that the status shows what a new pin affects.
        stale = {name.partition("@")[0] for name in repo.status(_targets(run, stages), with_deps=True)}
        # Datasets that were pulled, already prepared, need no sources.
        prepares = "data" in stale or not sources.can_be_left_out()
        if prepares and sources.changed():
            stale.add("data")
        to_run = [name for name in graph.experiments(*stages) if stale & set(graph.upstream(name))]
        if run.params.needs and to_run:
            from visaudit.pipeline.preflight import preflight

            preflight(run, to_run)
        if stale:
            _mend_cache(repo, _targets(run, graph.experiments(*stages)))
        try:
            ran = _prepare_data(run, repo, sources) if prepares else []
            ran += reproduce_stages(repo, _targets(run, stages))
        except ReproductionError as error:
            if not isinstance(error.__cause__, StageCmdFailedError):
                raise
            if (status := re.findall(r"-?\d+", str(error.__cause__))[-1]) in _STATUSES_WITH_A_MESSAGE:
                return 2
            raise InputError(
                f"{error}: it was killed (status {status}), perhaps for want of memory. "
                "Finished work is kept; run the command again to go on"
            ) from error
    for what, why in run.skipped().items():
        print(f"Skipped {what}: {why}.")
    figures = run.figures.relative_to(run.root)
    print(f"Done: see {figures}/" if ran else f"Nothing to do: {figures}/ is up to date.")
    return 0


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
    ran: list[object] = repo.reproduce(_targets(run, ["data"]), single_item=True, force=changed, run_cache=False)
    if changed and sources.uses_scenes() and scenes_are_pinned(run.root):
        repo.commit(str(run.root / "data.dvc"), force=True)
    return ran
