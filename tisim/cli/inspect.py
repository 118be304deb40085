"""`tisim inspect`: how a trace or a link log is read."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from tisim.cli.exits import BAD_INPUT, warn
from tisim.cli.settings import parse_settings
from tisim.core.errors import InputError
from tisim.core.files import atomic
from tisim.core.folder import claimed
from tisim.core.settings import Settings
from tisim.network.measured.measurement import Measurement
from tisim.network.measured.replay import looks_like_link, read_measurement
from tisim.network.measured.request import Replay
from tisim.network.scenario.keys import Offset, Period
from tisim.report.inspection import clip_row, directions_of, print_clips, print_link, print_trace
from tisim.report.terminal import show
from tisim.traces.description import Description
from tisim.traces.load import clip_names, describe_traces, looks_like_trace
from tisim.traces.reading import ReadingSettings

PLOT = "inspect.png"
MOST_PLOTTED = 10
"""Clips of a folder."""

_LINK_PREFIX = re.compile(r"^(scenario\.)?(link|forward|backward)\.")


class InspectSettings(Settings):
    kind: Literal["auto", "trace", "link"] = "auto"
    """What the file is. auto tells from its content."""
    replay_flow: str | None = None
    """Which flow of a link log to read: a port, a host or a module."""
    replay_columns: list[str] | None = None
    """Names for all of a link log's columns, such as [seq,_,rtt_ms]."""
    replay_interval: Period | None = None
    """The time between a link log's probes."""
    clock_offset: Offset | None = None
    """The far clock minus the sender's, in a link log."""
    read: ReadingSettings = ReadingSettings()
    plots: bool = True
    """Whether to write the plot."""
    out: Path
    """The folder for the plot; by default a new one under outputs/."""

    def replay(self, files: Sequence[str]) -> Replay:
        paths = [os.path.expanduser(file) for file in files]  # noqa: PTH111 (Path's own raises on ~copy.csv)
        return Replay.from_keys(self.model_dump(exclude_none=True) | {"replay": paths})


def inspect(arguments: Sequence[str]) -> int:
    files, keys = _files_and_keys(arguments)
    settings = parse_settings(InspectSettings, "inspect", keys)
    kind = _stated_kind(files, settings)
    if kind != "link" and (clips := clip_names(files[0])) != files:
        return _inspect_folder(files[0], clips, settings)
    found = _read(files, kind, settings)
    if isinstance(found, Description):
        print_trace(found)
    else:
        print_link(" with ".join(Path(file).name for file in files), found)
    if settings.plots:
        from tisim.report.drawing.inspection import link_plot, trace_plot

        if isinstance(found, Description):
            _write(settings.out, trace_plot([found.trace]))
        else:
            _write(settings.out, link_plot(directions_of(found)))
    return 0


def _files_and_keys(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """A file may also be named as in `tisim run`, by trace= or scenario.link.replay=."""
    files, keys = [], []
    for argument in arguments:
        key, equals, value = _LINK_PREFIX.sub("", argument).partition("=")
        if os.path.lexists(argument) or not (equals or argument.startswith("-")):
            files.append(argument)
        elif key in ("trace", "replay"):
            is_pair = value.startswith("[") and not os.path.lexists(value)
            files += [name.strip() for name in value.strip("[]").split(",")] if is_pair else [value]
            keys.append("kind=trace" if key == "trace" else "kind=link")
        else:
            keys.append(key + equals + value)
    if len(files) not in (1, 2):
        raise InputError("inspect takes a file, a folder of clips, or a sender's and a receiver's capture")
    return files, keys


def _stated_kind(files: list[str], settings: InspectSettings) -> str:
    """What the keys say that the file is."""
    kinds = {settings.kind} - {"auto"}
    if "read" in settings.model_fields_set:
        kinds.add("trace")
    if len(files) == 2 or settings.replay(files) != Replay(settings.replay(files).paths):
        kinds.add("link")
    if len(kinds) > 1:
        raise InputError("read.* is for one trace; replay_*, clock_offset and two files are for a link log")
    return kinds.pop() if kinds else "auto"


def _read(files: list[str], kind: str, settings: InspectSettings) -> Description | Measurement:
    readers: dict[str, Callable[[], Description | Measurement]] = {
        "trace": lambda: describe_traces(
            files[0], **settings.read.model_dump(mode="json", exclude_unset=True)
        )[0],
        "link": lambda: read_measurement(settings.replay(files)),
    }
    kinds = [kind]
    if kind == "auto":
        kinds = ["trace"] if looks_like_trace(files[0]) else []
        kinds += ["link"] if looks_like_link(settings.replay(files).paths[0]) else []
    causes = {}
    for candidate in kinds or ["link", "trace"]:
        try:
            return readers[candidate]()
        except InputError as error:
            causes[candidate] = str(error)
    if len(set(causes.values())) == 1:
        raise InputError(causes[candidate])
    raise InputError(f"as a trace, {causes['trace']}. As a link log, {causes['link']}")


def _inspect_folder(folder: str, clips: list[str], settings: InspectSettings) -> int:
    """A clip that cannot be read does not hide the others."""
    rows, failures = [], []
    plotted: list[Description] = []
    notes: dict[str, list[str]] = {}
    for clip in clips:
        try:
            found = _read([clip], _stated_kind([clip], settings), settings)
        except InputError as error:
            failures.append(error)
            continue
        if isinstance(found, Measurement):
            print_link(clip, found)
            show([""])
            continue
        name = clip.removeprefix(f"{Path(folder)}{os.sep}")
        rows.append(clip_row(name, found.trace))
        for note in found.trace.notes:
            notes.setdefault(note, []).append(name)
        if len(plotted) < MOST_PLOTTED:
            plotted.append(found)
    if plotted:
        print_clips(folder, rows, notes)
        print_trace(plotted[0])
    if plotted and settings.plots:
        from tisim.report.drawing.inspection import trace_plot

        remark = f" (the first {len(plotted)} clips)" if len(rows) > len(plotted) else ""
        _write(settings.out, trace_plot([each.trace for each in plotted]), remark)
    for failure in failures:
        warn(f"error: {failure}")
    return BAD_INPUT if failures else 0


def _write(folder: Path, png: bytes, remark: str = "") -> None:
    with claimed(folder, [PLOT]), atomic(folder / PLOT) as scratch:
        scratch.write_bytes(png)
    show(["", f"Plot: {folder / PLOT}{remark}"], wrap=False)
