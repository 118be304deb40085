"""`tisim COMMAND --help`: the keys, with defaults and descriptions taken from the settings classes."""

import ast
import inspect
import json
import shutil
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from tisim.cli.commands import THIN
from tisim.cli.compose import EXTRAS, GROUPS, compose_request, experiment_names
from tisim.cli.settings import alternatives, inner_settings
from tisim.core.settings import Settings
from tisim.network.scenario.keys import LinkKeys, TransportKeys
from tisim.predictors.load import predictor_config
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.settings import RunSettings

Row = tuple[str, str, str]
"""A key, its default, and what it means."""

KEY_WIDTH = 34

_USAGES = {"run": "[-m] [KEY=VALUE ...]", "report": "DIR", "fetch": ""}
_UNITS = "Times and rates carry units: 5ms, 250us, 1%, 10Mbit/s."
_FOOTERS = {
    "run": f"{_UNITS}\nWith -m, a value may be a list (a,b,c), range(1,5), range(10ms,50ms,10ms) or glob(*).",
    "budget": f"{_UNITS} predictor takes a list: predictor=ar,dmd_smv.",
    "report": "DIR is the `out` of a run or a sweep. The page is DIR/report.html.",
    "train": "The keys from epochs to runs default to the preset's values. Then: tisim run predictor=DIR",
    "fetch": "Afterwards, trace=zenodo/<task> names one of the tasks that it lists.",
}


def describe(command: str, summary: str) -> str:
    usage = f"Usage: tisim {command} {_USAGES.get(command, '[KEY=VALUE ...]')}".rstrip()
    lines = [usage, "", f"{summary}.", ""]
    if command in (*THIN, "run", "budget"):
        rows = _thin_rows(command) if command in THIN else _run_rows(command)
        lines += ["Keys, with their defaults:", *map(_formatted, rows), ""]
    return "\n".join([*lines, _FOOTERS.get(command, _UNITS)])


def _thin_rows(command: str) -> Iterator[Row]:
    """A key that `tisim run` has too means the same here."""
    shared = _descriptions(RunSettings) | {"out": "The output folder; by default a new one under outputs/."}
    for key, default, text in _rows(resolve_name(THIN[command][0])):
        yield key, default, text or shared.get(key, "") * (key in ("out", "trace", "duration", "trace_seed"))


def _run_rows(command: str) -> Iterator[Row]:
    grid = compose_request(command, []).grid
    for key, default, text in _rows(RunSettings):
        if key in grid and grid[key][0].value is not None:
            default = ",".join(choice.text for choice in grid[key])
        if (command, key) != ("budget", "samples"):
            yield key, default, f"{text} Built in: {', '.join(GROUPS[key]())}." if key in GROUPS else text
        yield from _rows_after(key, command)


def _rows_after(key: str, command: str) -> Iterator[Row]:
    """The keys that are no fields of `RunSettings`."""
    if key == "scenario":
        yield "scenario.deadline", "", "The time from sampling to rendering."
        yield "scenario.link.*", "", f"Both directions: {_names(LinkKeys)}."
        yield "scenario.forward.*", "", "The same keys, from the human to the robot only."
        yield "scenario.backward.*", "", "The same keys, from the robot to the human only."
        yield "scenario.transport.*", "", f"{_names(TransportKeys)}."
    elif key == "predictor":
        options = {option: None for name in GROUPS[key]() for option in predictor_config(name)}
        yield "predictor.*", "", f"For the predictors that have them: {', '.join(options)}."
    elif (command, key) == ("run", "out"):
        yield (
            "experiment",
            "",
            f"A YAML file of keys, or a ready-made sweep: {', '.join(experiment_names())}.",
        )
        yield "hydra/launcher", "basic", f"Where the jobs run: basic, {', '.join(EXTRAS)}."
    elif key == "out":
        yield from _rows(BudgetSettings, "budget.")


def _rows(model: type[Settings], prefix: str = "") -> Iterator[Row]:
    """The plain keys, and then the groups."""
    descriptions = _descriptions(model)
    defaults = model.model_construct().model_dump(mode="json", warnings=False)
    groups = {name: inner_settings(field.annotation) for name, field in model.model_fields.items()}
    for name, field in model.model_fields.items():
        if not groups[name]:
            text = field.description or descriptions.get(name, "")
            for kind in alternatives(field.annotation):
                if get_origin(kind) is Literal:
                    text += f" One of {', '.join(map(str, get_args(kind)))}."
            yield prefix + name, _as_typed(defaults.get(name)), text.strip()
    for name, group in groups.items():
        yield from _rows(group, f"{prefix}{name}.") if group else ()


def _as_typed(default: Any) -> str:
    return "" if default is None else json.dumps(default, separators=(",", ":")).replace('"', "")


def _names(model: type[Settings]) -> str:
    return ", ".join(key for key, _, _ in _rows(model))


def _descriptions(model: type[Settings]) -> dict[str, str]:
    """The docstring that follows each field in the source."""
    found = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for pair in pairwise(getattr(definition, "body", [])):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = " ".join(text.split())
    return found


def _formatted(row: Row) -> str:
    key, default, text = row
    width = max(shutil.get_terminal_size((110, 0)).columns - KEY_WIDTH - 4, 30)
    head, indent = f"{key}={default}" if default else key, "\n" + " " * (KEY_WIDTH + 3)
    gap = indent if len(head) > KEY_WIDTH else " "
    return f"  {head:{KEY_WIDTH}}{gap}{indent.join(textwrap.wrap(text, width))}".rstrip()
