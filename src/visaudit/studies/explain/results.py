"""Runs the explanation study and saves all that its report needs."""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from visaudit.agents.connection import NoKeyError
from visaudit.agents.providers import LanguageModel
from visaudit.agents.replay import ReplyCache
from visaudit.arrays import Bools
from visaudit.store.formats import EXPLANATIONS, Row, read_rows, write_result
from visaudit.studies.explain.method.behaviours import UNKNOWN, Behaviour, behaviours_with_images
from visaudit.studies.explain.method.case import ExplainInputs
from visaudit.studies.explain.method.explanations import Explanations
from visaudit.studies.explain.method.relevance import judge_by_language_model, judge_by_similarity
from visaudit.studies.explain.method.study import explain_behaviour
from visaudit.studies.explain.settings import ExplainSettings, SearchSettings


def write_explanations(
    path: Path, found: Explanations, settings: SearchSettings, concept_names: Sequence[str], **about: object
) -> None:
    details = {"eraser": settings.eraser, "algorithm": settings.algorithm, "concept_names": list(concept_names)}
    run = {"images": found.images, "seconds": found.seconds, "partial": bool(found.unfinished)}
    EXPLANATIONS.write_table(path, found.to_table(), details | run | about)


def gather_studies(parts: Sequence[Path], out: Path) -> None:
    """Join the folders of writers that had one behaviour each, as if one writer had done them all."""
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    about: dict[str, Any] = {}
    for part in parts:
        (behaviour,), details = read_rows(part, "behaviours")
        if behaviour in tables["behaviours"]:  # Two descriptions can come to the same behaviour.
            continue
        for name in (file.stem for file in part.glob("*.parquet")):
            if name != "alignment" or behaviour["classifier"] not in about:
                tables[name] += read_rows(part, name)[0]
        about |= details["classifiers"]
        if (part / "explanations").exists():
            shutil.copytree(part / "explanations", out / "explanations", dirs_exist_ok=True)
    for name, rows in tables.items():
        write_result(out, name, rows, details | {"classifiers": about})


@dataclass(frozen=True)
class StudyWriter:
    """Explanations are written as they are found, and the small tables by `finish`."""

    out: Path
    settings: ExplainSettings
    seed: int
    _tables: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    _about: dict[str, Any] = field(default_factory=dict)

    def add(
        self,
        name: str,
        case: ExplainInputs,
        behaviours: Sequence[Behaviour],
        files: Sequence[str],
        about: dict[str, Any],
    ) -> None:
        predicted, labels, train = case.alignment.predicted, case.labels, case.alignment.train
        with_images = behaviours_with_images(predicted, labels, case.class_names)
        self._about[name] = about | {"behaviours_with_images": with_images}
        for trip in case.alignment.quality:
            right = (predicted == labels)[(train == (trip.part == "train")) & (labels != UNKNOWN)]
            accuracy = float(right.mean()) if len(right) else None
            self._tables["alignment"].append({"classifier": name, **trip._asdict(), "classifier_accuracy": accuracy})
        for behaviour in dict.fromkeys(given.indexed(predicted, labels, case.class_names) for given in behaviours):
            self._add_behaviour(name, case, behaviour, files)

    def finish(self) -> None:
        details = {"classifiers": self._about, "settings": self.settings.model_dump(), "seed": self.seed}
        for table, rows in self._tables.items():
            if rows:
                write_result(self.out, table, rows, details)

    def _add_behaviour(self, name: str, case: ExplainInputs, behaviour: Behaviour, files: Sequence[str]) -> None:
        selected = behaviour.select(case.alignment.predicted, case.labels)
        qualifying = {
            directions: len(case.qualifying(directions, selected, self.settings)) for directions in case.problems
        }
        judge, relevant = self._judge(case, behaviour) if qualifying["words"] else (None, None)
        which = {"classifier": name, "behaviour": behaviour.description(case.class_names)}
        counts = {
            "images": int(selected.sum()),
            "changed_by_alignment": int((selected & ~case.alignment.faithful).sum()),
            "qualify_with_words": qualifying["words"],
            "qualify_with_random": qualifying["random"],
            "candidate_words": len(case.candidates.names),
        }
        self._tables["behaviours"].append(which | counts | {"judge": judge})
        for result in explain_behaviour(case, selected, relevant, self.settings, self.seed):
            search = {
                "eraser": result.settings.eraser,
                "algorithm": result.settings.algorithm,
                "directions": result.directions,
            }
            for table, rows in result.tables.items():
                self._tables[table] += (which | search | row for row in rows)
            stem = re.sub(
                r"[^\w-]+", "_", "-".join([name, behaviour.kind, *map(str, behaviour.classes()), *search.values()])
            )
            write_explanations(
                self.out / "explanations" / f"{stem}.parquet",
                result.explanations,
                result.settings,
                result.concept_names,
                **which,
                behaviour_code=behaviour.code(),
                directions=result.directions,
                image_files=[files[row] for row in result.image_rows],
            )

    def _judge(self, case: ExplainInputs, behaviour: Behaviour) -> tuple[str | None, Bools | None]:
        """The judge's name and its verdict on each concept. A behaviour with no class has nothing to judge against."""
        if not (classes := behaviour.classes()):
            return None, None
        words, name = case.problems["words"].concept_names, "text similarity"
        if self.settings.judge:
            model = LanguageModel(self.settings.judge, ReplyCache())
            try:
                return self.settings.judge, judge_by_language_model(
                    model, words, [case.class_names[c] for c in classes]
                )
            except NoKeyError as missing:
                name += f", since {missing.variable} is not set"
        relevant = judge_by_similarity(case.candidates.directions, case.class_directions[classes])
        return name, np.isin(words, np.array(case.candidates.names)[relevant])
