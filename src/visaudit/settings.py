"""The base of every group of parameters."""

from collections.abc import Callable, Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from visaudit.errors import InputError

DEFAULT_SEED = 0


class Settings(BaseModel):
    """A frozen group of parameters, in which a misspelt name is an error and never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def from_flags(cls, flags: Mapping[str, object]) -> Self:
        """Take the command-line options that share a name with one of these settings."""
        return cls._from(flags, lambda name: f"--{name.replace('_', '-')}", ". See --help")

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, object]) -> Self:
        """Take the arguments of a function that share a name with one of these settings."""
        return cls._from(arguments, str, "")

    @classmethod
    def _from(cls, given: Mapping[str, object], spelt: Callable[[str], str], advice: str) -> Self:
        # An option that can be repeated is None when it is left out.
        left_out = {
            name
            for name, field in cls.model_fields.items()
            if isinstance(field.default, tuple) and given.get(name) is None
        }
        try:
            return cls.model_validate(
                {name: given[name] for name in cls.model_fields if name in given.keys() - left_out}
            )
        except ValidationError as error:
            fault = error.errors()[0]
            message = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise InputError(message + advice) from error
            raise InputError(f"{spelt(str(fault['loc'][0]))}: {message}, not {fault['input']}") from error
