"""Reads `params.yaml`, and names what is wrong with it."""

import difflib
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError, create_model
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from visaudit.data.text import read_text
from visaudit.errors import InputError, unknown_name
from visaudit.pipeline.params import Name, Profile
from visaudit.pipeline.study import studies
from visaudit.settings import Settings


def load_profile(path: Path, name: str) -> Profile:
    """Validate the whole file, and return one profile."""
    try:
        # DVC's parser, so that both read the same values. It also refuses a key that is given twice.
        content = YAML(typ="safe").load(read_text(path))
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())[:300]}") from error
    try:
        profiles = _schema().model_validate(content).profiles
    except ValidationError as error:
        raise InputError(f"{path.name}: {_describe(error)}") from error
    if name not in profiles:
        raise unknown_name("profile", name, profiles)
    return profiles[name]


@cache
def _schema() -> Any:
    """Return the schema of the whole file, in which a profile has a section for each study."""
    sections: dict[str, Any] = {name: (study.schema, ...) for name, study in studies().items()}
    profile: Any = create_model("Profile", __base__=Profile, **sections)
    return create_model("Params", __base__=Settings, profiles=(dict[Name, profile], ...))


def _describe(error: ValidationError) -> str:
    # A misspelt name also shows up as a missing one, and the misspelling is the cause.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    where = ".".join(map(str, fault["loc"])) or "the top level"
    if fault["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(str(fault["loc"][-1]), _parameter_names(Settings), n=1)
        return f"unknown parameter '{where}'. " + (f"Did you mean '{nearest[0]}'?" if nearest else "Remove it")
    if fault["type"] == "missing":
        return f"the parameter '{where}' is missing. Add it"
    given = "" if isinstance(fault["input"], dict | list) else f", not {fault['input']!r}"
    return f"{where}: {fault['msg'].removeprefix('Value error, ')}{given}"


def _parameter_names(group: type[Settings]) -> set[str]:
    return set(group.model_fields).union(*map(_parameter_names, group.__subclasses__()))
