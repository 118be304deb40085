"""The users of a shared link. What each sends does not depend on the others, so they can run one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import simpy

from tisim.clock import SECOND, send_time
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.cache import ForecastCache, StreamCache
from tisim.network.draw import Draw
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec
from tisim.simulation.blocks import BLOCK, BlockPair
from tisim.simulation.booking import Delivery, Schedule, book, can_book, schedules
from tisim.simulation.incoming import Incoming
from tisim.simulation.packets import PacketPair
from tisim.simulation.pair import Pair
from tisim.simulation.queueing import Traffic, waits
from tisim.simulation.result import Result
from tisim.simulation.setup import Setup
from tisim.simulation.source import PartialTraceSource, SampleSource


class Workload:
    """The clips that the users play, with what any number of users and seeds can reuse.

    That is the packets chosen from each clip, the forecasts made from them, and the rendering of a stream
    whose packets are all on time. `options` are those of `simulate`.
    """

    def __init__(
        self, clips: Sequence[Trace], scenario: Scenario, predictor: PredictorSpec, options: Mapping[str, Any]
    ) -> None:
        self.clips, self.scenario = clips, scenario
        self.setups = [Setup(clip, scenario, predictor, **options) for clip in clips]
        self.is_replay = self.setups[0].is_replay
        if scenario.transport.withholds and not self.is_replay:
            raise InvalidCombination(
                "scenario.shared: in closed loop it cannot be combined with transport.deadband or "
                "transport.predictive; connect tisim.Teleoperation and tisim.Bottleneck yourself"
            )
        self.on_time: dict[tuple[int, Stream], Incoming] = {}
        """By clip and stream, the rendering of a user whose packets were all on time."""
        self._forecasts = ForecastCache()
        self._schedules: dict[int, dict[Stream, Schedule]] = {}

    def schedules(self, clip: int) -> dict[Stream, Schedule]:
        if clip not in self._schedules:
            self._schedules[clip] = schedules(self.setups[clip], self.setups[clip].open_source())
        return self._schedules[clip]

    def caches(self, clip: int) -> dict[Stream, StreamCache]:
        """None in closed loop, where each user's samples differ."""
        return {stream: self._forecasts.of((clip, stream)) for stream in STREAMS if self.is_replay}

    def traffic(self, clip: int) -> dict[Stream, Traffic]:
        """In both directions, even if the clip has only one side."""
        period, nothing = send_time(len(self.clips[clip]), self.clips[clip].rate), np.empty(0, np.int64)
        sent = {stream: Traffic(own.times, own.sizes, period) for stream, own in self.schedules(clip).items()}
        return dict.fromkeys(STREAMS, Traffic(nothing, nothing, period)) | sent

    def mean_per_second(self, stream: Stream) -> tuple[float, float]:
        """The packets and the bytes that the average user sends."""
        sent = [self.traffic(clip)[stream] for clip in range(len(self.clips))]
        packets, size = np.mean([np.divide((len(own.sizes), own.sizes.sum()), own.period) for own in sent], 0)
        return packets * SECOND, size * SECOND


class SharedRun:
    """One run. User 0 plays the clip `first`, and the others the following ones in turn."""

    def __init__(
        self, workload: Workload, scenario: Scenario, draw: Draw, first: int = 0, block: int = BLOCK
    ) -> None:
        """`scenario` may differ from the workload's own in its `shared` keys."""
        assert scenario.shared is not None
        self.workload, self.scenario, self._draw, self._block = workload, scenario, draw, block
        self.plays = [(first + user) % len(workload.clips) for user in range(scenario.shared.users)]
        """Per user, the number of their clip."""

    @cached_property
    def waits(self) -> dict[Stream, list[np.ndarray]]:
        """Per user, each packet's nanoseconds in the bottleneck, or NEVER."""
        sent = [self.workload.traffic(clip) for clip in self.plays]
        return {
            stream: waits(self.scenario, stream, self._draw, [own[stream] for own in sent])
            for stream in STREAMS
        }

    def run_user(self, user: int) -> Result:
        setup, clip, on_time = self._setup(user), self.plays[user], self.workload.on_time
        if not (setup.is_replay and can_book(setup)):
            return self._pair(user, setup, setup.open_source()).run()
        bookings = self._bookings(user, setup)
        known = {stream: on_time[clip, stream] for stream in bookings if (clip, stream) in on_time}
        same = {stream: each for stream, each in known.items() if _is_on_time(setup, bookings[stream], each)}
        pair = BlockPair(setup, setup.open_source(), bookings, self._block, self.workload.caches(clip), same)
        result = pair.run()
        for stream, incoming in pair.incoming.items():
            if stream not in known and _is_on_time(setup, bookings[stream], incoming):
                on_time[clip, stream] = incoming
        return result

    def best_case(self, user: int, share: float) -> Result:
        """In replay: the user's result if all but the first `share` of the ticks were delivered."""
        setup = self._setup(user)
        return self._pair(
            user, setup, PartialTraceSource(setup.trace, setup.lag, int(share * len(setup.trace)))
        ).run()

    def _setup(self, user: int) -> Setup:
        draw = self._draw.model_copy(update={"user": user})
        return replace(self.workload.setups[self.plays[user]], scenario=self.scenario, draw=draw)

    def _bookings(self, user: int, setup: Setup) -> dict[Stream, Delivery]:
        sent = self.workload.schedules(self.plays[user])
        return {stream: book(setup, stream, own, self.waits[stream][user]) for stream, own in sent.items()}

    def _pair(self, user: int, setup: Setup, source: SampleSource) -> Pair:
        clip = self.plays[user]
        if can_book(setup):
            return BlockPair(
                setup, source, self._bookings(user, setup), self._block, self.workload.caches(clip)
            )
        selected = {stream: own.selected for stream, own in self.workload.schedules(clip).items()}
        pair = PacketPair(simpy.Environment(), setup, source, user, selected)
        pair.connect({stream: each[user] for stream, each in self.waits.items()})
        return pair


def _is_on_time(setup: Setup, booking: Delivery, incoming: Incoming) -> bool:
    """Whether every sample that was sent has arrived when the forecast of its own tick would begin."""
    late = booking.arrival > setup.sent + incoming.receiver.timing.lead
    return not (late & booking.selected).any()
