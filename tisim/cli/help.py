"""`tisim COMMAND --help`: the keys, with defaults and descriptions taken from the settings classes."""

import json
import shutil
import textwrap
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from tisim.cli.commands import COMMANDS, Command
from tisim.cli.compose import compose_request, trace_names
from tisim.cli.flags import FLAGS
from tisim.cli.hydra_config import EXTRAS
from tisim.core.config_folders import FILE_GROUPS, option_names
from tisim.core.settings import Settings, alternatives
from tisim.network.scenario.keys import LinkKeys, ScenarioKeys, SharedKeys, TransportKeys
from tisim.predictors.config import predictor_config
from tisim.runs.budget.settings import BudgetSettings
from tisim.runs.settings import RunSettings
from tisim.study import StudySettings

HelpRow = tuple[str, str, str]
"""A key, its default, and what it means."""

KEY_WIDTH = 34


def describe(name: str) -> str:
    command = COMMANDS[name]
    lines = [f"Usage: tisim {name} {command.usage}".rstrip(), "", f"{command.summary}.", ""]
    if rows := command_rows(name):
        lines += ["Keys, with their defaults:", *map(_formatted, rows), ""]
    if command.settings or name in ("run", "budget"):
        lines += ["Hydra's flags:", *(_formatted((flag, "", text)) for flag, text in FLAGS.items()), ""]
    return "\n".join([*lines, command.footer])


def command_rows(name: str) -> list[HelpRow]:
    """Every key of a command. The manual's page of keys is made from these too."""
    command = COMMANDS[name]
    if command.settings:
        return list(_settings_rows(command))
    if name in ("run", "budget"):
        return list(_run_rows(name))
    return list(key_rows(resolve_name(command.keys))) if command.keys else []


def _settings_rows(command: Command) -> Iterator[HelpRow]:
    """A key without a description means what it does in `tisim run`."""
    shared = {key: text for key, _, text in key_rows(RunSettings)}
    shared["out"] = "The output folder; by default a new one under outputs/."
    preset = {row[0]: row for row in key_rows(resolve_name(command.preset))} if command.preset else {}
    for row in key_rows(resolve_name(str(command.settings))):
        key, default, text = preset.get(row[0], row)
        if key in ("out", "trace", "duration", "trace_seed", *command.groups):
            text = text or shared[key]
        yield key, default, text
        if key in command.groups:
            yield from _rows_after(key, "")


def _run_rows(command: str) -> Iterator[HelpRow]:
    grid = compose_request(command, []).grid
    for key, default, text in key_rows(RunSettings):
        if key in grid and grid[key][0].value is not None:
            default = ",".join(choice.text for choice in grid[key])
        if key in ("trace", *FILE_GROUPS):
            text += f" Built in: {', '.join(trace_names() if key == 'trace' else option_names(key))}."
        if (command, key) != ("budget", "samples"):
            yield key, default, text
        yield from _rows_after(key, command)


def _rows_after(key: str, command: str) -> Iterator[HelpRow]:
    """The keys that are no fields of `RunSettings`."""
    if key == "scenario":
        yield "scenario.name", "", "The label of the results, in place of the scenario's own."
        yield "scenario.deadline", "", str(ScenarioKeys.model_fields["deadline"].description)
        yield "scenario.link.*", "", f"Both directions: {_names(LinkKeys)}."
        yield "scenario.link._target_", "", "A link class of your own. Its options are further keys."
        yield "scenario.forward.*", "", "The same keys, from the human to the robot only."
        yield "scenario.backward.*", "", "The same keys, from the robot to the human only."
        yield "scenario.transport.*", "", f"{_names(TransportKeys)}."
        yield "scenario.shared.*", "", f"A bottleneck that several users share: {_names(SharedKeys)}."
    elif key == "predictor":
        options = {option: None for name in option_names(key) for option in predictor_config(name)}
        yield "predictor.*", "", f"For the predictors that have them: {', '.join(options)}."
    elif key == "out":
        experiments = ", ".join(option_names("experiment"))
        ready_made = (
            f", the folder of a study to repeat, or a ready-made sweep: {experiments}"
            if command == "run"
            else ""
        )
        yield "experiment", "", f"A YAML file of keys{ready_made}."
        yield "hydra/launcher", "basic", f"Where the jobs run: basic, {', '.join(EXTRAS)}."
        yield from key_rows(StudySettings) if command == "run" else key_rows(BudgetSettings, "budget.")


def key_rows(model: type[Settings], prefix: str = "") -> Iterator[HelpRow]:
    """The plain keys, and then the groups."""
    defaults = model.model_construct().model_dump(mode="json", warnings=False)
    groups = model.groups()
    for name, field in model.model_fields.items():
        if name not in groups:
            text = " ".join((field.description or "").split())
            for kind in alternatives(field.annotation):
                if get_origin(kind) is Literal:
                    text += f" One of {', '.join(map(str, get_args(kind)))}."
            yield prefix + name, default_text(defaults.get(name)), text.strip()
    for name, group in groups.items():
        yield from key_rows(group, f"{prefix}{name}.")


def default_text(default: Any) -> str:
    return "" if default is None else json.dumps(default, separators=(",", ":")).replace('"', "")


def _names(model: type[Settings]) -> str:
    return ", ".join(key for key, _, _ in key_rows(model))


def _formatted(row: HelpRow) -> str:
    key, default, text = row
    width = max(shutil.get_terminal_size((110, 0)).columns - KEY_WIDTH - 4, 30)
    head, indent = f"{key}={default}" if default else key, "\n" + " " * (KEY_WIDTH + 3)
    gap = indent if len(head) > KEY_WIDTH else " "
    return f"  {head:{KEY_WIDTH}}{gap}{indent.join(textwrap.wrap(text, width))}".rstrip()
