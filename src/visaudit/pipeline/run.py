"""One profile of one checkout: its parameters, and where its stages read and write."""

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


@dataclass(frozen=True)
class Run:
    root: Path
    profile: str
    params: Profile

    @classmethod
    def open(cls, start: Path, profile: str) -> Self:
        """`start` is the checkout or any folder inside it."""
        root = next((place for place in (start, *start.parents) if (place / "dvc.yaml").is_file()), None)
        if root is None:
            raise InputError(f"there is no dvc.yaml in or above {start}. Run this inside a visaudit checkout")
        return cls(root, profile, load_profile(root / "params.yaml", profile))

    @property
    def results(self) -> Path:
        return self.root / "results" / self.profile

    @property
    def figures(self) -> Path:
        return self.root / "figures" / self.profile

    def dataset_file(self, study: str, name: str) -> Path:
        return self.results / "data" / study / f"{name}.parquet"

    def has_dataset(self, study: str, name: str) -> bool:
        """False for an optional dataset that was absent, and for whatever is selected from it."""
        return self.dataset_file(study, name).exists()

    def skipped(self) -> dict[str, str]:
        """What the run left out for want of a dataset, and why."""
        files = sorted((self.results / "data").glob("*/contents.json"))
        return {what: why for file in files for what, why in CONTENTS.read_json(file)["skipped"].items()}

    def provenance(self, stage: str) -> Path:
        return self.results / "provenance" / f"{stage}.json"

    def located(self, network: _Network) -> _Network:
        """With any weights file named from the checkout, whichever folder the stage runs in."""
        return network.model_copy(update={"weights": network.weights and str(self.root / network.weights)})

    def weight_files(self, network: NetworkSettings) -> list[Path]:
        """With any file that names its classes."""
        return [self.root / name for name in (network.weights, getattr(network, "class_names", None)) if name]

    def log(self, stage: str) -> Path:
        """Outside the stage's output, which DVC deletes first, so that a killed stage pays for nothing twice."""
        return self.results / "logs" / stage

    def output(self, stage: str) -> AbstractContextManager[Path]:
        """A folder that becomes the stage's output only if the stage finishes."""
        return atomic_folder(self.results / stage)
