"""One direction of a scenario at work: a sender's samples go in, and their arrival times come out."""

from math import ceil

import numpy as np

from tisim.clock import NEVER, SECOND, send_times
from tisim.core.errors import InputError
from tisim.core.jit import exact
from tisim.core.trace import Stream
from tisim.network.channel import Channel, Copy
from tisim.network.deadband import Deadband
from tisim.network.queue import Queue, carry, empty_queue
from tisim.network.scenario.scenario import Scenario

_LEAST_AHEAD = 1024
"""Ticks simulated at once however small the blocks are, which makes a block of one packet cheap."""
_MOST_AT_ONCE = 8192
"""Keeps the working arrays in the processor's cache."""
_LAG, _IS_RETRY, _IS_DUPLICATE = range(3)


@exact
def _send(
    queue: Queue,
    plan: np.ndarray,
    sent_ns: np.ndarray,
    fates: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    first: int,
    samples: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Send every copy that is due at these ticks, in order.

    `plan` has a row for each copy and `fates` are (copies, ticks). `samples` are updated in place; the sample
    taken at the first of these ticks is at index `first` in them.
    """
    delay, lost, duplicated, may_overtake = fates
    selected, arrival, packets = samples
    for tick in range(len(sent_ns)):
        now, sending = sent_ns[tick], False
        for copy in range(len(plan)):
            sample = first + tick - plan[copy, _LAG]
            if sample < 0 or not selected[sample]:
                continue
            if plan[copy, _IS_DUPLICATE]:
                sending = sending and duplicated[copy, tick]
            else:
                sending = not plan[copy, _IS_RETRY] or arrival[sample] > now
                packets[sample] += sending
            if sending:
                time = carry(queue, now, delay[copy, tick], lost[copy, tick], may_overtake[copy, tick])
                arrival[sample] = min(arrival[sample], time)


class Transport:
    """`stream` names the sender: "human" takes the forward link. `rate` is in ticks a second."""

    def __init__(self, scenario: Scenario, stream: Stream, seed: int, rate: float) -> None:
        if seed < 0:
            raise InputError(f"seed: {seed} is negative")
        self._link = link = scenario.forward if stream == "human" else scenario.backward
        options = scenario.transport
        copies = [
            Copy(retry, repeat, duplicate)
            for retry in range(options.retries + 1)
            for repeat in range(options.redundancy)
            for duplicate in ((False, True) if link.duplicate else (False,))
        ]
        # A sender acts once a tick, so its waits are rounded up to whole ticks.
        timeout, spacing = (
            ceil(round(ns * rate / SECOND, 6)) for ns in (options.retransmit, options.spacing)
        )
        self._plan = np.array(
            [(c.retry * timeout + c.repeat * spacing, c.retry, c.duplicate) for c in copies]
        )
        self._longest_lag = int(self._plan[-1, _LAG])
        self._channel = Channel(link, stream, seed, copies)
        interacting = len(copies) > 1 or link.has_bottleneck or link.queue or link.fifo or link.reorder
        self._queue = empty_queue(link, self._channel.start) if interacting else None
        self._deadband = Deadband(options.deadband) if options.deadband else None
        self._rate = rate
        self._simulated = 0
        # For the samples that have been simulated, wholly or in part, but not yet asked for:
        self._arrival, self._packets = np.zeros(0, np.int64), np.zeros(0, np.uint8)
        self.packets_sent = 0
        """Including redundant and retransmitted copies."""

    @property
    def bytes_sent(self) -> int:
        return self.packets_sent * self._link.packet_size

    @property
    def has_deadband(self) -> bool:
        return self._deadband is not None

    def select(self, values: np.ndarray) -> np.ndarray | None:
        """Which of the next samples, shape (n, 3, axes), pass the deadband; None if there is none."""
        return self._deadband.select(values) if self._deadband else None

    def transmit(self, sent_ns: np.ndarray, selected: np.ndarray | None = None) -> np.ndarray:
        """The earliest arrival of any copy of each sample, as int64 (n,); NEVER if lost or withheld.

        `sent_ns` continues `clock.send_times` from tick 0, in blocks of any size.
        """
        count = len(sent_ns)
        missing = count + self._longest_lag - len(self._arrival)
        if selected is not None and self._link.has_bottleneck:
            self._simulate(missing, selected)  # A withheld sample frees capacity, so look no further ahead.
        elif missing > 0:
            self._simulate(max(missing, _LEAST_AHEAD))
        arrival, self._arrival = self._arrival[:count], self._arrival[count:]
        packets, self._packets = self._packets[:count], self._packets[count:]
        if selected is not None:
            arrival, packets = np.where(selected, arrival, NEVER), packets[selected]
        self.packets_sent += len(packets) if len(self._plan) == 1 else int(packets.sum())
        return arrival

    def _simulate(self, ticks: int, selected: np.ndarray | None = None) -> None:
        """Run the link for `ticks` more ticks."""
        kept = len(self._arrival)
        self._arrival = np.concatenate([self._arrival, np.broadcast_to(np.int64(NEVER), ticks)])
        self._packets = np.concatenate([self._packets, np.zeros(ticks, np.uint8)])
        selected = np.ones(kept + ticks, bool) if selected is None else np.array(selected)
        for first in range(kept, kept + ticks, _MOST_AT_ONCE):
            count = min(_MOST_AT_ONCE, kept + ticks - first)
            sent_ns = send_times(self._simulated, self._simulated + count, self._rate)
            delay, lost = self._channel.draw(self._simulated, sent_ns)
            self._simulated += count
            if self._queue is None:
                arrival = np.add(sent_ns, delay[0], out=self._arrival[first : first + count])
                arrival[lost[0]] = NEVER
                continue
            duplicated = self._channel.happens("duplicate", self._link.duplicate, count)
            may_overtake = self._channel.happens("reorder", self._link.reorder, count)
            fates, samples = (delay, lost, duplicated, may_overtake), (selected, self._arrival, self._packets)
            _send(self._queue, self._plan, sent_ns, fates, first, samples)
