"""The FIND study's parameters and stage."""

from typing import Self

from pydantic import Field, model_validator

from visaudit.pipeline.params import Name, StudyParams
from visaudit.pipeline.study import Stage, Study
from visaudit.studies.find.settings import FindPart


class FindParams(StudyParams):
    """The `find` section of a profile. `official` is the folder of FIND's records, below `DATA`."""

    official: str | None
    parts: dict[Name, FindPart] = Field(min_length=1)

    def other_sources(self) -> dict[str, str]:
        """Return the folder of the official records, if there is one."""
        return {"official": self.official} if self.official else {}

    @model_validator(mode="after")
    def _records_are_named(self) -> Self:
        if self.official is None and any(part.source == "official" for part in self.parts.values()):
            raise ValueError("a part's source is 'official'. Name the records' folder in 'official'")
        return self


STUDY = Study(
    FindParams,
    stages=(
        Stage(
            "find",
            "Interpret the functions of each part of the FIND benchmark.",
            module="interpret",
            inputs=("data/find",),
            params=("seed", "find.parts"),
        ),
    ),
    plotted=("find",),
    data_params=("find.official",),
    position=4,
)
