"""`tisim COMMAND --help`: the keys, with defaults and descriptions taken from the settings classes."""

import ast
import inspect
import json
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from tisim.cli.commands import THIN
from tisim.cli.settings import alternatives, inner_settings
from tisim.settings import Settings

Row = tuple[str, str]
"""A key with its default, and what it means."""

KEY_WIDTH = 34

_USAGES = {
    "run": "[-m] [KEY=VALUE ...]",
    "report": "DIR",
    "fetch": "",
}
_UNITS = "Times and rates carry units: 5ms, 250us, 1%, 10Mbit/s."
_FOOTERS = {
    "run": f"{_UNITS} With -m, a value may be a list (a,b,c), range(1,5) or glob(*).",
    "budget": f"{_UNITS} predictor takes a list: predictor=ar,dmd_smv.",
    "report": "DIR is the `out` of a run or a sweep. The page is DIR/report.html.",
    "fetch": "Afterwards, trace=zenodo/<task> names one of the tasks that it lists.",
}


def describe(command: str, summary: str) -> str:
    lines = [
        f"Usage: tisim {command} {_USAGES.get(command, '[KEY=VALUE ...]')}".rstrip(),
        "",
        f"{summary}.",
        "",
    ]
    if rows := list(_rows_of(command)):
        lines += ["Keys, with their defaults:", *(line for row in rows for line in _wrapped(*row)), ""]
    return "\n".join([*lines, _FOOTERS.get(command, _UNITS)])


def _rows_of(command: str) -> Iterator[Row]:
    if command in THIN:
        yield from _rows(resolve_name(THIN[command][0]), {"out": None})
    elif command in ("run", "budget"):
        yield from _run_rows(command)


def _run_rows(command: str) -> Iterator[Row]:
    from tisim.cli.compose import EXTRAS, GROUPS, compose_request, experiment_names
    from tisim.network.keys import LinkKeys, TransportKeys
    from tisim.predictors.load import predictor_config
    from tisim.runs.budget_settings import BudgetSettings
    from tisim.runs.settings import RunSettings

    grid = compose_request(command, []).grid
    defaults = {
        key: ",".join(str(c.value) for c in choices) if choices[1:] else choices[0].value
        for key, choices in grid.items()
    }
    options = {key: None for name in GROUPS["predictor"]() for key in predictor_config(name)}
    below = {
        "scenario": [
            ("scenario.deadline", "The time from sampling to rendering."),
            ("scenario.link.*", f"Both directions: {_names(LinkKeys)}."),
            ("scenario.forward.*", "The same keys, from the human to the robot only."),
            ("scenario.backward.*", "The same keys, from the robot to the human only."),
            ("scenario.transport.*", f"{_names(TransportKeys)}."),
        ],
        "predictor": [("predictor.*", f"For the predictors that have them: {', '.join(options)}.")],
    }
    rows = list(_rows(RunSettings, defaults))
    for key, text in sorted(rows, key=lambda row: "." in row[0].partition("=")[0]):
        name = key.partition("=")[0]
        if command == "run" or name != "samples":
            yield key, f"{text} Built in: {', '.join(GROUPS[name]())}." if name in GROUPS else text
            yield from below.get(name, [])
        if name == "out" and command == "run":
            yield "experiment", f"A ready-made sweep, or your own YAML file: {', '.join(experiment_names())}."
            yield "hydra/launcher=basic", f"Where the jobs run: basic, {', '.join(EXTRAS)}."
        elif name == "out":
            yield from _rows(BudgetSettings, {}, "budget.")


def _rows(model: type[Settings], defaults: Mapping[str, Any], prefix: str = "") -> Iterator[Row]:
    descriptions = _descriptions(model)
    standard = model.model_construct().model_dump(mode="json", warnings=False)
    for name, field in model.model_fields.items():
        if group := inner_settings(field.annotation):
            yield from _rows(group, {}, f"{prefix}{name}.")
            continue
        default = defaults.get(name, standard.get(name))
        text = field.description or descriptions.get(name, "")
        literals = [get_args(kind) for kind in alternatives(field.annotation) if get_origin(kind) is Literal]
        if literals:
            text += f" One of {', '.join(map(str, literals[0]))}."
        if field.is_required() and name not in defaults:
            text += " Required."
        shown = (
            default
            if isinstance(default, str)
            else json.dumps(default, separators=(",", ":")).replace('"', "")
        )
        yield prefix + name + ("" if default is None else f"={shown}"), text.strip()


def _names(model: type[Settings]) -> str:
    return ", ".join(key for key, _ in _rows(model, {}))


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


def _wrapped(key: str, text: str) -> list[str]:
    width = max(shutil.get_terminal_size((110, 0)).columns - KEY_WIDTH - 4, 30)
    first, *rest = textwrap.wrap(text, width) or [""]
    head = (
        [f"  {key}", f"  {'':{KEY_WIDTH}} {first}"]
        if len(key) > KEY_WIDTH
        else [f"  {key:{KEY_WIDTH}} {first}"]
    )
    return [
        line.rstrip() for line in [*head, *(f"  {'':{KEY_WIDTH}} {line}" for line in rest)] if line.strip()
    ]
