"""What a link would do to a packet sent at each tick, leaving aside the packets around it.

The channel runs whether or not anything is sent, and each impairment of each copy has its own random stream.
So neither the block size, a withheld sample nor an extra copy changes the draws of any other packet.
"""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from tisim.network.delay import CorrelatedDelay, Distribution, Histogram
from tisim.network.loss import LossProcess, MarkovLoss
from tisim.network.measured.measurement import Probes
from tisim.network.model import LinkModel
from tisim.network.outage import RecurringOutages, covered


class Copy(NamedTuple):
    """One of the packets that may carry a sample."""

    retry: int = 0
    repeat: int = 0
    duplicate: bool = False
    """Whether the link makes this copy, rather than the sender."""


class Channel:
    def __init__(self, link: LinkModel, stream: str, seed: int, copies: Sequence[Copy]) -> None:
        self._link, self._stream, self._seed, self._copies = link, stream, seed, copies
        self._rngs: dict[tuple[str, Copy], np.random.Generator] = {}
        self._spreads: dict[str, Distribution] = {"jitter": link.jitter} if link.jitter else {}
        if isinstance(link.measured, Histogram):
            self._spreads["histogram"] = link.measured
        self._correlated = {
            name: CorrelatedDelay(spread, link.correlation, self._rng(name))
            for name, spread in self._spreads.items()
            if link.correlation
        }
        self._bursts = (
            LossProcess(link.loss, self._rng("burst")) if isinstance(link.loss, MarkovLoss) else None
        )
        self._outages = link.recurring and RecurringOutages(
            link.recurring, self._rng("outage", shared=link.recurring.shared)
        )
        paired = isinstance(link.measured, Probes) and link.measured.paired
        self.start = self._rng("start", shared=paired).random() if link.measured and seed else 0.0
        """How far into a measurement the run starts, as a share of its length."""

    def _rng(self, impairment: str, copy: Copy = Copy(), shared: bool = False) -> np.random.Generator:  # noqa: B008
        if (impairment, copy) not in self._rngs:
            name = impairment if shared else f"{self._stream} {impairment}"
            entropy = np.random.SeedSequence(self._seed, spawn_key=(crc32(name.encode()), *map(int, copy)))
            self._rngs[impairment, copy] = np.random.default_rng(entropy)
        return self._rngs[impairment, copy]

    def _uniform(self, impairment: str, ticks: int) -> np.ndarray:
        draws = np.empty((len(self._copies), ticks))
        for copy, row in zip(self._copies, draws, strict=True):
            self._rng(impairment, copy).random(out=row)
        return draws

    def happens(self, impairment: str, chance: float | np.ndarray, ticks: int) -> np.ndarray:
        """Independent events, as booleans of shape (copies, ticks)."""
        if isinstance(chance, float) and not chance:
            return np.zeros((len(self._copies), ticks), bool)
        return self._uniform(impairment, ticks) < chance

    def draw(self, first: int, sent_ns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The int64 delay and whether it is lost, both (copies, ticks), for the ticks from `first` on."""
        link = self._link
        delay, lost = self._delay(len(sent_ns)), self._lost(len(sent_ns))
        if isinstance(probes := link.measured, Probes):
            position = sent_ns // probes.interval if probes.interval else first + np.arange(len(sent_ns))
            probe = (position + int(self.start * len(probes.lost))) % len(probes.lost)
            delay += probes.delay[probe]
            if link.loss is None:
                lost |= probes.lost[probe]
        if link.outages:
            lost |= covered(sent_ns, link.outages)
        if self._outages:
            lost |= self._outages.down(sent_ns)
        return delay, lost

    def _delay(self, ticks: int) -> np.ndarray:
        delay = np.full((len(self._copies), ticks), 0 if self._link.jitter else self._link.delay, np.int64)
        for name, spread in self._spreads.items():
            process = self._correlated.get(name)
            drawn = process.draw(ticks) if process else spread.quantile(self._uniform(name, ticks))
            delay += np.maximum(drawn, 0, out=drawn).astype(np.int64)
        return delay

    def _lost(self, ticks: int) -> np.ndarray:
        loss = self._link.loss
        chance = self._bursts.chances(ticks) if self._bursts else loss if isinstance(loss, float) else 0.0
        lost = self.happens("loss", chance, ticks)
        if self._link.netem and self._link.duplicate:
            # In netem a loss cancels a duplication, so one packet of the pair always gets through.
            lost[[copy.duplicate for copy in self._copies]] = False
        return lost
