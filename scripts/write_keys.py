"""Write docs/keys.md from the settings classes, as `--help` has them: python scripts/write_keys.py [FILE]"""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from tisim.cli.help import command_rows, default_text, key_rows
from tisim.network.scenario.keys import LinkKeys, SharedKeys, TransportKeys
from tisim.predictors.config import predictor_config, predictor_names
from tisim.runs.budget.settings import BudgetSettings
from tisim.training.settings import PRESETS, Recipe

PAGE = Path(__file__).parents[1] / "docs" / "keys.md"
HEAD = """\
# Keys

<!-- Written by scripts/write_keys.py. Edit the docstrings of the settings classes, and run it again. -->

This page lists the keys of every command, as `tisim COMMAND --help` does.
[Commands](commands.md#writing-values) explains how to write values.
"""
REPORT = ("compare", "reference", "figure.")
GROUPS = ("read.", "figure.", "loop.", "scenario.", "predictor.")
"""The keys that start like this have sections of their own."""
OWN_GOALS = tuple(f"budget.{name}.{key}" for name in BudgetSettings.groups() for key in ("metric", "target"))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def escaped(text: str) -> str:
    """Outside backticks, these characters would be read as Markdown or HTML."""
    return re.sub(r"(`.*?`)|[<*|]", lambda found: found[1] or f"\\{found[0]}", text)


def key_table(rows: Iterable[tuple[str, str, str]]) -> str:
    cells = [(code(key), code(default), escaped(text)) for key, default, text in rows]
    if undescribed := [key for key, _, text in cells if not text]:
        raise SystemExit(f"These keys need a docstring: {', '.join(undescribed)}")
    if any(default for _, default, _ in cells):
        return table(("Key", "Default", "Meaning"), cells)
    return table(("Key", "Meaning"), [(key, text) for key, _, text in cells])


def keys_of(command: str, only: str | tuple[str, ...] = "", but: tuple[str, ...] = ()) -> str:
    """The table of a command's keys that start with one of `only`, and with none of `but`."""
    rows = command_rows(command)
    return key_table(row for row in rows if row[0].startswith(only) and not row[0].startswith(but))


def predictor_table() -> str:
    rows = []
    for name in predictor_names():
        config = predictor_config(name)
        options = [key for key in config if key not in ("name", "_target_", "method", "compute_time")]
        rows.append(
            (code(name), ", ".join(f"`{key}={default_text(config[key]) or 'null'}`" for key in options))
        )
    return table(("Predictor", "Options, with their defaults"), rows)


def preset_table() -> str:
    recipes = [Recipe(**changes).model_dump(mode="json") for changes in PRESETS.values()]
    differing = [key for key in Recipe.model_fields if any(key in changes for changes in PRESETS.values())]
    rows = [(code(key), *(code(default_text(recipe[key])) for recipe in recipes)) for key in differing]
    return table(("Key", *map(code, PRESETS)), rows)


def sections() -> list[tuple[str, str, str]]:
    """The heading, the introduction and the table of each."""
    return [
        (
            "`tisim run`",
            "It also takes the keys of the next eight sections. So does `tisim.sweep`.",
            keys_of("run", but=(*GROUPS, *REPORT)),
        ),
        (
            "Reading a trace",
            "Every command that reads a [trace](traces.md) takes these. "
            "Without `read.`, they are the keywords of `tisim.load_trace`.",
            keys_of("run", "read."),
        ),
        (
            "Scenario",
            "These change the chosen [scenario](networks.md). In a scenario's file and in "
            "`tisim.load_scenario`, keys have no `scenario.` in front, and there is no `name`.",
            keys_of("run", ("scenario.name", "scenario.deadline", "scenario.link._target_")),
        ),
        (
            "Link",
            "These follow `scenario.link.` for both directions, `scenario.forward.` for the human's packets, "
            "or `scenario.backward.` for the robot's. The defaults apply where the scenario sets nothing.",
            key_table(key_rows(LinkKeys)),
        ),
        (
            "Transport",
            "These follow `scenario.transport.`, and make both senders "
            "[send copies](networks.md#sending-copies) or [send less](capacity.md#sending-less).",
            key_table(key_rows(TransportKeys)),
        ),
        (
            "Shared link",
            "These follow `scenario.shared.`, and describe [a bottleneck](capacity.md#a-shared-link) "
            "that several users share.",
            key_table(key_rows(SharedKeys)),
        ),
        (
            "Predictor",
            "These follow `predictor.`, and [Predictors](predictors.md) explains them. "
            "Every predictor also has `name` and `compute_time=0`.",
            predictor_table(),
        ),
        (
            "Closed loop",
            "These set [the plant](generator.md) for [`mode=closed_loop`](closed-loop.md). A friction, step, "
            "noise or roughness of 0 switches that effect off, and `null` switches off a limit or a filter.",
            keys_of("run", "loop."),
        ),
        (
            "Reports and figures",
            "These change how results are [shown](reports.md), and are also the keys of `tisim report`.",
            keys_of("report"),
        ),
        (
            "`tisim budget`",
            "A [budget](budget.md) also takes the keys of a run. By default it compares "
            "`hold,baseline,dmd,dmd_smv` on a trace of 10 s. Each search may have its own metric and "
            "target, such as `budget.loss.metric` and `budget.loss.target`.",
            keys_of("budget", "budget.", but=OWN_GOALS),
        ),
        ("`tisim live`", "A [live run](live.md) also takes the keys of `tisim run`.", keys_of("live")),
        (
            "`tisim relay`",
            "[The relay](live.md#the-relay) also takes the keys of a scenario.",
            keys_of("relay", but=GROUPS),
        ),
        (
            "`tisim train`",
            "The defaults of [training](training.md) are those of `preset=standard`.",
            keys_of("train", but=GROUPS),
        ),
        ("Training presets", "The presets differ in these keys.", preset_table()),
        (
            "`tisim evaluate`",
            "[An evaluation](paper.md) also takes `read.*`, and `figure.*` except `stream`.",
            keys_of("evaluate", but=GROUPS),
        ),
        (
            "`tisim decompose`",
            "This command also takes `read.*`, the `dmd.*` keys below, "
            "and the `figure.*` keys for size, font, style and formats.",
            keys_of("decompose", but=(*GROUPS, "dmd.")),
        ),
        (
            "Decomposition",
            "Without `dmd.`, these are the keywords of [`tisim.decompose`](modes.md).",
            keys_of("decompose", "dmd."),
        ),
        ("`tisim inspect`", "This command also takes `read.*`.", keys_of("inspect", but=GROUPS)),
    ]


if __name__ == "__main__":
    parts = [f"## {heading}\n\n{introduction}\n\n{keys}\n" for heading, introduction, keys in sections()]
    Path(sys.argv[1] if sys.argv[1:] else PAGE).write_text("\n".join([HEAD, *parts]), encoding="utf-8")
