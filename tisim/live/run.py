"""`run_live`: one trace between two real ends."""

import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.units import format_duration
from tisim.live.addresses import parse_address
from tisim.live.connection import PeerGone
from tisim.live.greeting import Meeting
from tisim.live.pacing import on_own_cores
from tisim.live.partner import partner
from tisim.live.player import INTERRUPTED, Player
from tisim.live.result import LiveScores
from tisim.live.settings import EndSettings
from tisim.live.status import status_line
from tisim.simulation.result import Result
from tisim.simulation.setup import Setup

LEAST_TICKS = 10
"""A run that is cut shorter has measured nothing."""
PARTNER_WAIT = 600 * SECOND
"""Long, since a first start has kernels to compile, and each process notices if the other has ended."""


class LiveRun(NamedTuple):
    result: Result
    packets: pd.DataFrame
    """The log that `link.replay` reads."""
    troubles: list[str]
    """What kept the run from a whole result."""
    was_interrupted: bool


def run_live(
    setup: Setup,
    settings: EndSettings,
    say: Callable[[str], None] = lambda line: None,
) -> LiveRun:
    """Play the side that the `settings` name, or else both. `say` is told what is being waited for."""
    meeting = settings.meeting() if settings.side else _private_meeting(settings)
    with ExitStack() as stack:
        port = stack.enter_context(closing(meeting.open_port()))
        check = None
        if meeting.is_private:
            check = stack.enter_context(partner(setup, replace(meeting, address=port.address, listens=False)))
            stack.enter_context(on_own_cores(0))
        player = Player(setup, settings.side or "human")
        if not meeting.is_private:
            where = f"on {port.address}" if meeting.listens else f"at {meeting.address}"
            say(f"Waiting up to {format_duration(meeting.wait)} for the {player.side.far} {where}.")
        with status_line(lambda: _progress(player), in_logs=False):
            player.play(meeting, port, check, shares=not meeting.is_private)
    scores = LiveScores(player, meeting.is_private)
    if scores.ticks < min(LEAST_TICKS, len(setup.trace)) or not scores.streams:
        if player.trouble == INTERRUPTED:
            raise KeyboardInterrupt
        raise PeerGone(f"nothing was measured: {'; '.join(scores.troubles) or 'the peer sent no samples'}")
    return LiveRun(*scores.result(), scores.troubles, player.trouble == INTERRUPTED)


def _private_meeting(settings: EndSettings) -> Meeting:
    for key in ("listen", "peer", "key", "wait"):
        if key in settings.model_fields_set and getattr(settings, key) is not None:
            raise InputError(f"{key}: goes with side=human or side=robot")
    address, secret = parse_address("listen", 0), secrets.token_bytes(32)
    return Meeting(address, True, secret, PARTNER_WAIT, settings.silence, is_private=True)


def _progress(player: Player) -> str:
    trace = player.setup.trace
    if not player.rendered:
        return "Starting"
    done, whole = player.rendered / trace.rate, len(trace) / trace.rate
    return f"Live: {done:.0f} s of {whole:.0f} s. Ctrl-C stops, and keeps what was measured."
