"""What `simulate` returns in closed loop."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tisim.clock import SECOND
from tisim.core.record import PACKET, StreamRecord
from tisim.metrics.loop import LoopRecord, loop_metrics
from tisim.plant.recorded import recorded_contact
from tisim.simulation.result import Result

if TYPE_CHECKING:
    from tisim.simulation.loop import ClosedLoop


class LoopResult(Result):
    """A closed-loop run. `trace` holds what both sides really did, and `metrics` has more columns."""

    def __init__(self, loop: "ClosedLoop", *run: Any) -> None:
        self.wall, self._given, self._loop = loop.plant.wall, loop.given, loop
        super().__init__(loop.trace, *run)
        del self._loop  # A result keeps none of the plant's larger arrays.

    def _whole_run(self) -> dict[str, Any]:
        loop, rate = self._loop, self._given.rate
        forward, backward = (_ages(scores.record, rate) for scores in self.scores.values())
        record = LoopRecord(
            signals=loop.plant.signals,
            reference=loop.plant.on_ideal_link(),
            applied=loop.applied(),
            aim=loop.plant.path,
            round_trip=forward + backward,
            scored=loop.given.recorded,
            axes=loop.given.groups[0],
            rate=rate,
            wall=self.wall,
            settings=loop.plant.settings,
        )
        return loop_metrics(record)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        provenance: dict[str, Any] = super().provenance | {"trace_sha256": self._given.digest}
        provenance["notes"] += [f"{self.trace.name}: {note}" for note in self._notes()]
        return provenance

    def _notes(self) -> Iterator[str]:
        """What was made up to close the loop on a recording."""
        given = self._given
        if given.origin:
            return
        if len(given.groups) > 1:
            yield "rotations move as levers of 1 m would, and the loop's lengths and forces leave them out"
        contact = recorded_contact(given)
        effort = "shows no contact to follow"
        if contact.happens:
            effort = f"sets how hard the operator presses, up to {contact.peak:.3g} N"
        side, axis = "above" if self.wall.side > 0 else "below", given.axes[self.wall.axis]
        yield (
            f"both sides are simulated; the operator follows the recorded human positions, the recorded "
            f"force {effort}, and the wall is solid {side} {axis} = {self.wall.position:.4g} m"
        )


def _ages(record: StreamRecord, rate: float) -> np.ndarray:
    """Per tick, how many ticks old the newest sample that has arrived is when the rendering acts."""
    missed = (record.source != PACKET) & ~record.withheld
    waited = max(1, round(record.deadline * rate / SECOND))
    return waited + missed * (np.arange(len(missed)) - record.anchor)
