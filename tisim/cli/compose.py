"""What a command line asks for: defaults, then any config that Hydra composes, then the keys typed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from tisim.cli.flags import Flags, split_flags
from tisim.cli.hydra_config import composed
from tisim.cli.overrides import Groups, choices_of, parse_overrides, single_values
from tisim.core.config_folders import CONF, FILE_GROUPS, option_file, option_names
from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.keys import flatten
from tisim.runs.combinations import Choice, ChoicesByKey, distinct
from tisim.runs.defaults import default_values

_HYDRA_KEY = re.compile(r"[+~]*hydra[./]")
_SEARCH_PATH = re.compile(r"\+*hydra\.searchpath=")


@dataclass(frozen=True)
class Request:
    grid: ChoicesByKey
    """Every key but Hydra's own. For `run` and `budget`, that includes their defaults."""
    typed: frozenset[str]
    """The keys on the command line."""
    multirun: bool
    hydra: Any
    """Hydra's own node, which holds the launcher. None for a command that names no config."""
    flags: Flags


def compose_request(
    command: str, arguments: Sequence[str], is_text: Callable[[str], bool] = "out".__eq__
) -> Request:
    """A key for which `is_text` holds takes all that follows its `=` as one text."""
    flags, words = split_flags(arguments)
    folders = [*flags.config_dirs, *(path for word in words for path in _search_path(word))]
    words = [word for word in words if not _SEARCH_PATH.match(word)]
    for_hydra = [word for word in words if _is_for_hydra(word, folders)]
    groups: Groups = {"trace": trace_names} | {
        name: partial(option_names, name, folders) for name in FILE_GROUPS
    }
    typed = parse_overrides([word for word in words if word not in for_hydra], groups, is_text)
    typed = _with_scenario_keys(typed)
    experiment = _experiment_file(typed.pop("experiment", [Choice("", None)]), folders)
    is_stored_study = experiment is not None and experiment.is_dir()
    if is_stored_study:  # It stays a key, which only `tisim run` takes.
        typed["experiment"], experiment = [Choice(str(experiment), str(experiment), literal=True)], None
    has_defaults = (CONF / f"{command}.yaml").is_file()
    written, hydra = default_values(command) if has_defaults else {}, None
    if for_hydra or experiment or flags.config_name or flags.cfg in ("hydra", "all"):
        primary: Path | str | None = "groups" if has_defaults else None
        if flags.config_name:
            primary = option_file("", flags.config_name, [*folders, Path()]) or flags.config_name
        own, hydra = composed(primary, experiment, for_hydra, folders)
        written = written | own
    grid = {key: choices_of(key, value, groups, is_text(key)) for key, value in written.items()}
    if "predictor._target_" in grid | typed and "predictor" not in typed:
        typed = _class_as_predictor(grid, typed)
    grid = {key: choices for key, choices in grid.items() if key not in typed} | typed
    for group in grid.keys() & FILE_GROUPS:
        grid[group] = [_located(group, choice, folders) for choice in grid[group]]
    mode = hydra.mode.name if hydra and hydra.mode else "RUN"
    multirun = flags.multirun or bool(experiment) or is_stored_study or mode == "MULTIRUN"
    if has_defaults:  # for other commands, a value may recur in a list: split=0.8,0.1,0.1
        grid = {key: distinct(choices) for key, choices in grid.items()}
    return Request(grid, frozenset(typed), multirun, hydra, flags)


def trace_names() -> list[str]:
    from tisim.traces.generate import TASKS  # loads the plant

    return [f"generated/{task}" for task in TASKS]


def _search_path(word: str) -> list[Path]:
    """The folders of `hydra.searchpath=[file://DIR,pkg://NAME]`, which serve as `--config-dir` does."""
    if not _SEARCH_PATH.match(word):
        return []
    (choice, *_) = choices_of("hydra.searchpath", word.partition("=")[2], {})
    folders = []
    for entry in map(str, choice.value if isinstance(choice.value, list) else [choice.value]):
        try:
            place = files(entry.removeprefix("pkg://")) if entry.startswith("pkg://") else entry
        except (ImportError, TypeError, ValueError) as error:
            raise InputError(f"hydra.searchpath: {error}") from None
        folders.append(Path(str(place).removeprefix("file://")))
        if not folders[-1].is_dir():
            raise InputError(f"hydra.searchpath: there is no folder {entry}")
    return folders


def _is_for_hydra(word: str, folders: Sequence[Path]) -> bool:
    """Its own keys, and choices from the user's further groups, such as `+loop=soft`."""
    group, _, name = word.lstrip("+").partition("=")
    is_option = group not in (*FILE_GROUPS, "experiment") and option_file(group, name, folders)
    return bool(_HYDRA_KEY.match(word) or is_option)


def _experiment_file(choices: list[Choice], folders: Sequence[Path]) -> Path | None:
    source = single_values({"experiment": choices}, "choose one")["experiment"]
    if source is None:
        return None
    is_built_in = source in option_names("experiment")
    file = option_file("experiment", source, [*folders, CONF] if is_built_in else folders)
    if not (file or expand_home(str(source)).exists()):
        known = ", ".join(option_names("experiment", folders))
        raise InputError(f"experiment: '{source}' is not a YAML file, a stored study or one of {known}")
    return file or expand_home(str(source))


def _with_scenario_keys(typed: ChoicesByKey) -> ChoicesByKey:
    """`scenario={link:{loss:1%}}` sets keys, as in Hydra, and chooses no option."""
    choices = typed.get("scenario", [])
    if len(choices) != 1 or not isinstance(choices[0].value, dict):
        return typed
    keys = flatten({"scenario": choices[0].value})
    others = {key: typed[key] for key in typed if key != "scenario"}
    return {key: [Choice(str(value), value)] for key, value in keys.items()} | others


def _class_as_predictor(grid: ChoicesByKey, typed: ChoicesByKey) -> ChoicesByKey:
    """A `_target_` alone chooses that class, without the keys of the default predictor."""
    if "predictor._target_" in typed:
        grid.pop("predictor._target_", None)
        return {"predictor" if key == "predictor._target_" else key: typed[key] for key in typed}
    grid["predictor"] = grid.pop("predictor._target_")
    return typed


def _located(group: str, choice: Choice, folders: Sequence[Path]) -> Choice:
    file = option_file(group, choice.value, folders) if isinstance(choice.value, str) else None
    return Choice(choice.text, str(file), literal=True) if file else choice
