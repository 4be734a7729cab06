"""The concept study's parameters and stages."""

from typing import Self

from pydantic import Field, model_validator

from visaudit.pipeline.params import CheckParams, ClassifierStudyParams, Name, SelectionParams, require_known
from visaudit.pipeline.study import Stage, Study, training_stage
from visaudit.studies.concepts.settings import ConceptsCase


class ConceptsParams(ClassifierStudyParams):
    """The `concepts` section of a profile."""

    selections: dict[Name, tuple[SelectionParams, ...]] = Field(default_factory=dict)
    cases: dict[Name, ConceptsCase] = Field(min_length=1)

    def skippable_parts(self) -> dict[str, list[str]]:
        """Return the image sets that each case needs."""
        return {
            f"the concepts case '{name}'": [*case.probes, *self.training_sets(case.classifier)]
            for name, case in self.cases.items()
        }

    def require_checkable(self, check: CheckParams) -> None:
        """Refuse a check on a case that does not exist."""
        require_known("case", [check.withheld_case], self.cases)

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        require_known("classifier", (case.classifier for case in self.cases.values()), self.classifiers)
        require_known("dataset", (name for case in self.cases.values() for name in case.probes), self.image_sets())
        return self


STUDY = Study(
    ConceptsParams,
    stages=(
        training_stage("concepts"),
        Stage(
            "concepts",
            "Test the concept explanations of each case's classifier.",
            module="analyse",
            inputs=("data/concepts", "train_concepts"),
            params=("seed", "encoder", "concepts.cases"),
        ),
    ),
    plotted=("concepts",),
    data_params=("concepts.datasets", "concepts.selections"),
    position=5,
)
