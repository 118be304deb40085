"""The users of a shared link. What each sends does not depend on the others, so they can run one by one."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import simpy

from tisim.clock import SECOND, send_time
from tisim.core.trace import STREAMS, Stream, Trace
from tisim.endpoints.shelf import Shelf
from tisim.network.draw import Draw
from tisim.network.invalid import InvalidCombination
from tisim.network.scenario.scenario import Scenario
from tisim.predictors.load import PredictorSpec
from tisim.simulation.endpoint import Incoming
from tisim.simulation.outgoing import Outgoing
from tisim.simulation.queueing import Traffic, waits
from tisim.simulation.result import Result
from tisim.simulation.teleoperation import BLOCK, Teleoperation


class Repertoire:
    """What the users play: the packets chosen from each clip, and the forecasts made from them.

    Both are worked out once, for any number of users and seeds. `options` are those of `Teleoperation`.
    """

    def __init__(
        self, clips: Sequence[Trace], scenario: Scenario, predictor: PredictorSpec, options: Mapping[str, Any]
    ) -> None:
        self.clips, self.scenario, self._predictor, self._options = clips, scenario, predictor, options
        self.is_replay = options.get("mode") != "closed_loop"
        if scenario.transport.withholds and not self.is_replay:
            raise InvalidCombination(
                "scenario.shared: in closed loop it cannot be combined with transport.deadband or "
                "transport.predictive; connect tisim.Teleoperation and tisim.Bottleneck yourself"
            )
        self._shelf = Shelf()
        self._punctual: dict[tuple[int, Stream], Incoming] = {}
        self._chosen: dict[int, dict[Stream, Outgoing]] = {}
        self._traffic: dict[int, dict[Stream, Traffic]] = {}

    def traffic(self, clip: int) -> dict[Stream, Traffic]:
        """In both directions, even if the clip has only one side."""
        if clip not in self._traffic:
            pair = self._new_pair(clip, self.scenario, 0)
            period, nothing = send_time(len(pair.trace), pair.trace.rate), np.empty(0, np.int64)
            self._traffic[clip] = dict.fromkeys(STREAMS, Traffic(nothing, nothing, period)) | {
                stream: Traffic(*outgoing.schedule(), period) for stream, outgoing in pair.outgoing.items()
            }
            self._chosen[clip] = pair.outgoing
        return self._traffic[clip]

    def mean_per_second(self, stream: Stream) -> tuple[float, float]:
        """The packets and the bytes that the average user sends."""
        sent = [self.traffic(clip)[stream] for clip in range(len(self.clips))]
        packets, size = np.mean([np.divide((len(own.sizes), own.sizes.sum()), own.period) for own in sent], 0)
        return packets * SECOND, size * SECOND

    def pair(self, clip: int, scenario: Scenario, seed: int) -> Teleoperation:
        """One user's. `scenario` may differ from the repertoire's own in its `shared` keys."""
        self.traffic(clip)
        pair = self._new_pair(clip, scenario, seed)
        for stream, outgoing in pair.outgoing.items():
            outgoing.choose_as(self._chosen[clip][stream])
            if self.is_replay:
                self._shelf.serve(pair.incoming[stream].receiver, (clip, stream))
        return pair

    def run(self, pair: Teleoperation, clip: int) -> Result:
        """Run a booked pair. Streams whose packets are all on time are rendered once for all such users."""
        punctual = [stream for stream in pair.outgoing if self.is_replay and _is_punctual(pair, stream)]
        for stream in punctual:
            if (clip, stream) in self._punctual:
                pair.incoming[stream].adopt(self._punctual[clip, stream])
        pair.env.run()
        result = pair.result()
        for stream in punctual:
            self._punctual.setdefault((clip, stream), pair.incoming[stream])
        return result

    def _new_pair(self, clip: int, scenario: Scenario, seed: int) -> Teleoperation:
        options = {**self._options, "scenario": scenario, "seed": seed}
        return Teleoperation(simpy.Environment(), self.clips[clip], self._predictor, **options)


def _is_punctual(pair: Teleoperation, stream: Stream) -> bool:
    outgoing, incoming = pair.outgoing[stream], pair.incoming[stream]
    late = incoming.arrival > outgoing.sent + incoming.receiver.timing.lead
    return not (late & outgoing.selected).any()


class Crowd:
    """One run. User 0 plays the clip `first`, and the others the following ones in turn."""

    def __init__(
        self, repertoire: Repertoire, scenario: Scenario, draw: Draw, first: int = 0, block: int = BLOCK
    ) -> None:
        assert scenario.shared is not None
        self.repertoire, self.scenario, self._draw, self._block = repertoire, scenario, draw, block
        self.plays = [(first + user) % len(repertoire.clips) for user in range(scenario.shared.users)]
        """Per user, the number of their clip."""

    @cached_property
    def waits(self) -> dict[Stream, list[np.ndarray]]:
        """Per user, each packet's nanoseconds in the bottleneck, or NEVER."""
        sent = [self.repertoire.traffic(clip) for clip in self.plays]
        return {
            stream: waits(self.scenario, stream, self._draw, [own[stream] for own in sent])
            for stream in STREAMS
        }

    def run_user(self, user: int) -> Result:
        return self.repertoire.run(self._booked(user), self.plays[user])

    def best_case(self, user: int, share: float) -> Result:
        """In replay: the user's result if all but the first `share` of the ticks were delivered."""
        pair = self._booked(user)
        for stream, incoming in pair.incoming.items():
            incoming.assume_exact(int(share * len(pair.trace)), pair.outgoing[stream].samples)
        pair.env.run()
        return pair.result()

    def _booked(self, user: int) -> Teleoperation:
        pair = self.repertoire.pair(self.plays[user], self.scenario, self._draw.seed)
        links = pair.connect(self.scenario, self._draw.model_copy(update={"user": user}))
        pair.book(links, self._block, {stream: each[user] for stream, each in self.waits.items()})
        return pair
