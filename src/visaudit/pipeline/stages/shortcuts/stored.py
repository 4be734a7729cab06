"""The cases of a run, and where the earlier stages keep their photos and models."""

from functools import cache
from pathlib import Path
from typing import cast

from visaudit.arrays import Bools
from visaudit.pipeline.run import Run
from visaudit.pipeline.stages.shortcuts import ShortcutsParams
from visaudit.store.files import Format
from visaudit.studies.shortcuts.benchmark.cases import CasePhotos, mark_named
from visaudit.studies.shortcuts.benchmark.networks import Model, Networks
from visaudit.studies.shortcuts.benchmark.photos import PairPhotos
from visaudit.studies.shortcuts.benchmark.records import CaseRecord, ModelName
from visaudit.studies.shortcuts.benchmark.settings import Case

CASE, CASE_FILE = Format("shortcut-case"), "case.json"
MASKS, MASKS_FILE = Format("shortcut-masks"), "masks.safetensors"


class StoredCases:
    """Either the main cases or, with `nulls`, those for shuffled labels. Any whose dataset is absent are left out."""

    def __init__(self, run: Run, nulls: bool = False) -> None:
        self._run, self._params, self._prefix = run, run.params.section(ShortcutsParams), "null_" * nulls
        wanted = self._params.nulls.cases if nulls else self._params.all_cases()
        for case in wanted:
            mark_named(case.mark)
        self.cases = [
            case
            for case in wanted
            if all(run.has_dataset("shortcuts", name) for name in self._params.datasets_of(case))
        ]
        self.training = self._params.nulls.training if nulls else self._params.training
        self.networks = Networks(run.located(self.training.network), run.params.seed)
        self._pair_photos = cache(PairPhotos.load)

    def name(self, case: Case) -> str:
        """Return the name of a case's tasks and of its folder."""
        return self._prefix + case.name

    def decided_by(self, case: Case) -> list[object]:
        """Return the parameters that decide a case's photos and models."""
        return [case, self._params.pairs[case.pair], self.training, self._params.audit.photos, self._run.params.seed]

    def sources(self, case: Case) -> list[Path]:
        """Return the files that a case's models are trained from."""
        return [self._photos_file(case), *self._run.weight_files(self.training.network)]

    def folder(self, case: Case) -> Path:
        """Return the folder of a case's trained models."""
        return self._run.results / "train_shortcuts" / self.name(case)

    def photos(self, case: Case) -> CasePhotos:
        """Return the generator of a case's photos."""
        pair, photos = self._params.pairs[case.pair], self._pair_photos(self._photos_file(case))
        return CasePhotos(case, pair, photos, self._params.audit.photos, self._run.params.seed)

    def model(self, case: Case, name: ModelName) -> Model:
        """Load one of a case's models."""
        path = self.folder(case) / f"{name}.safetensors"
        return self.networks.load(path, case.training == "whole", self._params.pairs[case.pair].size)

    def record(self, case: Case) -> CaseRecord:
        """Return what a case's models learnt."""
        return cast(CaseRecord, CASE.read_json(self.folder(case) / CASE_FILE))

    def marked_masks(self, case: Case) -> Bools:
        """Return the masks that were found in the marked photos, for a case with `segment_marked`."""
        return MASKS.read_arrays(self.folder(case) / MASKS_FILE)[0]["masks"]

    def _photos_file(self, case: Case) -> Path:
        return self._run.results / "segment_shortcuts" / f"{case.pair}.safetensors"
