"""One profile of one checkout: its parameters, and where its stages read and write."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from visaudit.errors import InputError
from visaudit.models.settings import NetworkSettings
from visaudit.pipeline.load_params import load_profile
from visaudit.pipeline.params import Profile
from visaudit.store.atomic import atomic_folder
from visaudit.store.formats import CONTENTS

_Network = TypeVar("_Network", bound=NetworkSettings)
# It fills the folders of a stage's cached tasks, and yields once as each is finished.
Executor = Callable[["Run", str, Sequence[Path]], Iterable[object]]


def find_checkout(start: Path) -> Path:
    """Return the root of the checkout that a folder is in."""
    root = next((place for place in (start, *start.parents) if (place / "dvc.yaml").is_file()), None)
    if root is None:
        raise InputError(f"there is no dvc.yaml in or above {start}. Run this inside a visaudit checkout")
    return root


@dataclass(frozen=True)
class Run:
    """What every stage is given. Without an `executor`, cached tasks run in this process."""

    root: Path
    profile: str
    params: Profile
    executor: Executor | None = None

    @classmethod
    def open(cls, start: Path, profile: str) -> Self:
        """Load a profile from the checkout that the folder `start` is in."""
        root = find_checkout(start)
        return cls(root, profile, load_profile(root / "params.yaml", profile))

    @property
    def results(self) -> Path:
        """The folder of the profile's results."""
        return self.root / "results" / self.profile

    @property
    def figures(self) -> Path:
        """The folder of the profile's figures."""
        return self.root / "figures" / self.profile

    def dataset_file(self, study: str, name: str) -> Path:
        """Return the file in which the `data` stage stores one of a study's image sets."""
        return self.results / "data" / study / f"{name}.parquet"

    def has_dataset(self, study: str, name: str) -> bool:
        """Return False for an optional dataset that was absent, and for whatever is selected from it."""
        return self.dataset_file(study, name).exists()

    def skipped(self) -> dict[str, str]:
        """Return what the run left out for want of a dataset, and why."""
        files = sorted((self.results / "data").glob("*/contents.json"))
        return {what: why for file in files for what, why in CONTENTS.read_json(file)["skipped"].items()}

    def provenance(self, stage: str) -> Path:
        """Return the file that records what made a stage's result."""
        return self.results / "provenance" / f"{stage}.json"

    def located(self, network: _Network) -> _Network:
        """Return the same settings with the path of any weights file made absolute."""
        return network.model_copy(update={"weights": network.weights and str(self.root / network.weights)})

    def weight_files(self, network: NetworkSettings) -> list[Path]:
        """Return a network's files of weights and of class names, where it has them."""
        return [self.root / name for name in (network.weights, getattr(network, "class_names", None)) if name]

    def log(self, stage: str) -> Path:
        """Return a folder for a stage's journals. DVC deletes outputs before a rerun, but leaves this."""
        return self.results / "logs" / stage

    def output(self, stage: str) -> AbstractContextManager[Path]:
        """Open a folder that becomes the stage's output only if the block finishes."""
        return atomic_folder(self.results / stage)
