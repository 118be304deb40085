"""The base of every group of settings: typed, frozen, and strict about unknown keys."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tisim.core.errors import InputError


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Any, prefix: str = "") -> Self:
        """Validate `values`. The error names the first bad key in full, starting with `prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(str(part) for part in (prefix, *fault["loc"]) if part != "")
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] not in ("value_error", "missing"):
                cause = f"{cause[0].lower()}{cause[1:]}, not {fault['input']!r}"
            raise InputError(f"{key}: {cause}" if key else cause) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key '{key}'; {hint}")
        return values


def skip_descriptions() -> None:
    """Spare the settings classes still to be imported the reading of their source, which only help needs."""
    Settings.model_config["use_attribute_docstrings"] = False
