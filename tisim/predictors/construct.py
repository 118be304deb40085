"""Calling a predictor's `_target_` with its options."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from tisim.core.errors import InputError
from tisim.core.imports import allow_local_imports, import_named
from tisim.core.keys import leaves
from tisim.predictors.base import Predictor

HYDRA_KEYS = ("_args_", "_convert_", "_recursive_", "_partial_")
"""What Hydra's `instantiate` reads beside `_target_`."""


def construct(target: Any, options: dict[str, Any]) -> Any:
    is_ours = isinstance(target, str) and target.startswith("tisim.")
    factory = _ours(target) if is_ours else _factory(target)
    options = dict(options)
    arguments, convert, recursive, partial = (options.pop(key, None) for key in HYDRA_KEYS)
    if partial:
        raise InputError(
            "predictor._partial_: the predictor itself must be built; its options may be partial"
        )
    arguments = list(arguments or ())
    if recursive is not False:
        arguments = [
            _instantiated(value, f"_args_.{place}", convert) for place, value in enumerate(arguments)
        ]
        options = {key: _instantiated(value, key, convert) for key, value in options.items()}
    if inspect.isclass(factory) and issubclass(factory, Predictor) and factory.Options:
        return factory(factory.Options.parse(options, "predictor"))  # type: ignore[call-arg]
    if is_ours and not (arguments or options):
        return factory()
    try:
        inspect.signature(factory).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"predictor: {target}: {error}") from None
    return factory(*arguments, **options)


def _factory(target: Any) -> Any:
    return target if callable(target) else import_named(str(target), "predictor._target_")


_ours = cache(_factory)
"""A user's name is looked up each time, as a notebook may define its class again."""


def nested_targets(value: Any) -> list[str]:
    return [str(name) for key, name in leaves(value) if key.rpartition(".")[2] == "_target_"]


def _instantiated(value: Any, key: str, convert: str | None) -> Any:
    """Hydra builds what holds a `_target_` of its own. Only then is it imported, as that takes a while."""
    if not (isinstance(value, Mapping | list) and nested_targets(value)):
        return value
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate
    from omegaconf.errors import OmegaConfBaseException

    allow_local_imports()
    try:
        return instantiate({key: value}, _convert_=convert or "all")[key]
    except (InstantiationException, OmegaConfBaseException) as error:
        cause = " ".join(str(error).partition("\nfull_key")[0].split())
        cause = cause.replace(", set env var HYDRA_FULL_ERROR=1 to see chained exception.", "")
        raise InputError(f"predictor.{key}: {cause}") from None
