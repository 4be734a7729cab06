"""How a study declares its stages, and how the pipeline finds the studies."""

import importlib.util
import pkgutil
from dataclasses import dataclass
from functools import cache

from visaudit.pipeline import stages
from visaudit.pipeline.params import StudyParams


@dataclass(frozen=True)
class Stage:
    """An experiment, whose output is the folder `results/PROFILE/NAME`.

    Attributes:
        name: The stage's name in DVC, which is also that of its function and of its output.
        purpose: One sentence, which `dvc.yaml` shows.
        module: The module in the study's folder of stages that has the function `NAME(run)`, and `NAME_tasks(run)` if
            the stage has cached tasks. It is None for the shared stage that trains a study's classifiers.
        inputs: The folders below `results/PROFILE/` that it reads.
        params: The parameters below `profiles.PROFILE` that it reads.
    """

    name: str
    purpose: str
    module: str | None
    inputs: tuple[str, ...] = ()
    params: tuple[str, ...] = ()


def training_stage(study: str) -> Stage:
    """Return the stage that trains the classifiers of a `ClassifierStudyParams` section."""
    purpose = f"Train the classifiers that the {study} study examines."
    return Stage(f"train_{study}", purpose, None, (f"data/{study}",), ("seed", f"{study}.classifiers"))


@dataclass(frozen=True)
class Study:
    """What `stages/NAME/__init__.py` declares, as `STUDY`.

    Two more modules in that folder are used if they exist. `data.py` has `prepare(paths, out)`, which stores the
    section's `other_sources` and returns a description of any datasets among them. `check.py` has
    `checks(results, params)`, which tests the results against what was planted.

    Attributes:
        schema: The study's section of `params.yaml`.
        stages: Its experiments, each after those that it reads.
        plotted: The stages whose outputs its figures and checks read.
        data_params: The parameters below `profiles.PROFILE` that decide its folder in the `data` stage's output.
        position: Its place in the ledger and the index. Studies that give none come last, by name.
    """

    schema: type[StudyParams]
    stages: tuple[Stage, ...]
    plotted: tuple[str, ...]
    data_params: tuple[str, ...] = ()
    position: int = 1000


@cache
def studies() -> dict[str, Study]:
    """Return the declaration in each folder of `stages/`, by the folder's name and in the ledger's order."""
    names = sorted(module.name for module in pkgutil.iter_modules(stages.__path__) if module.ispkg)
    found = {name: importlib.import_module(f"{stages.__name__}.{name}").STUDY for name in names}
    return dict(sorted(found.items(), key=lambda item: item[1].position))


def optional_modules(name: str) -> dict[str, str]:
    """Return the full name of the module `stages/STUDY/NAME.py`, for each study that has one."""
    modules = {study: f"{stages.__name__}.{study}.{name}" for study in studies()}
    return {study: module for study, module in modules.items() if importlib.util.find_spec(module)}
