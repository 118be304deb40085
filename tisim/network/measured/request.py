"""Which measurement a link replays, and how to read it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Replay:
    paths: tuple[Path, ...]
    """One file, or the sender's and the receiver's record of the same packets."""
    interval: int | None = None
    """Nanoseconds between probes, in place of what the file says."""
    offset: int = 0
    """The far clock minus the sender's, in nanoseconds."""
    flow: str | None = None
    """Part of the name of a flow, where the file holds several."""
    columns: tuple[str, ...] = ()
    """Names for a table's columns, in place of its header."""

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> Self:
        """From one direction's validated keys."""
        files = [keys["replay"]] if isinstance(keys["replay"], str) else keys["replay"]
        return cls(
            paths=tuple(map(Path, files)),
            interval=keys.get("replay_interval"),
            offset=keys.get("clock_offset", 0),
            flow=keys.get("replay_flow"),
            columns=tuple(keys.get("replay_columns", ())),
        )
