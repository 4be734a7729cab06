"""The base of every group of parameters."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from visaudit.errors import InputError


class Settings(BaseModel):
    """Frozen, and strict about names: a misspelt parameter is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def from_flags(cls, flags: Mapping[str, object]) -> Self:
        """Take the command-line options that share a name with one of these settings."""
        try:
            return cls.model_validate({name: flags[name] for name in cls.model_fields if name in flags})
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"]:
                raise InputError(f"{fault['msg'].removeprefix('Value error, ')}. See --help") from error
            flag = str(fault["loc"][0]).replace("_", "-")
            raise InputError(f"--{flag}: {fault['msg'].removeprefix('Value error, ')}, not {fault['input']}") from error
