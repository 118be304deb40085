"""From the ends' records to the `Result` that `simulate` would give, with what only a live run measures."""

from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from tisim.clock import MILLISECOND, NEVER, SECOND, send_times
from tisim.core.record import PACKET, StreamRecord
from tisim.core.trace import STREAMS, Stream, Trace, other_stream
from tisim.live.greeting import counted
from tisim.live.outbox import packet_bytes
from tisim.live.player import INTERRUPTED, Player
from tisim.live.record import Record
from tisim.metrics.catalog import METRICS
from tisim.network.carrier import SENDERS
from tisim.simulation.loop_result import LoopResult
from tisim.simulation.result import Result

NOTABLE_OVERRUNS = 0.01


class LiveScores:
    """Scores the ticks that both ends completed. Without the peer's record, only the stream rendered here."""

    def __init__(self, player: Player, is_private: bool) -> None:
        self._player, self._is_private = player, is_private
        self.ends: dict[Stream, Record] = {player.side.name: player.record}
        if player.peers:
            self.ends[player.side.far] = player.peers
        self.ticks = min(record.ticks for record in self.ends.values())
        self.streams = [s for s in STREAMS if player.side.present[s].any() and other_stream(s) in self.ends]
        self._replays = player.loop is None and player.end.peer_terms["run"] is not None

    @property
    def troubles(self) -> list[str]:
        """What kept the run from a whole result."""
        player, peers = self._player, self._player.peers
        told = {player.side.name: player.trouble, player.side.far: peers.facts["trouble"] if peers else None}
        if player.trouble == told[player.side.far] == INTERRUPTED:
            return ["both ends were interrupted"]
        return [f"the {side}'s end {trouble}" for side, trouble in told.items() if trouble]

    def result(self) -> tuple[Result, pd.DataFrame]:
        """The scores, and the log of the packets."""
        player, setup = self._player, self._player.setup
        given = _beginning(setup.trace, self.ticks)
        records = {stream: self._stream_record(stream) for stream in self.streams}
        run = setup.scenario, setup.draw, player.end.predictor, records, *setup.scoring
        result: Result
        if player.loop and player.peers:
            both = [records[stream] for stream in STREAMS]
            samples, rendered = np.stack([r.truth for r in both]), np.stack([r.rendered for r in both])
            applied = [self.ends[other_stream(stream)].applied[: self.ticks] for stream in STREAMS]
            player.loop.gather(given, samples, rendered, applied)
            result = LoopResult(player.loop, *run)
        elif self._replays:
            result = Result(given, *run)
        else:
            result = self._without_truth(given, records[player.side.far], run)
        for row, stream in zip(result.rows, self.streams, strict=True):
            row.update(self._measured(stream))
        self._describe(result)
        return result, _packet_log(records, setup.scenario.transport.bundle)

    def _stream_record(self, stream: Stream) -> StreamRecord:
        side, ticks = self._player.side, slice(self.ticks)
        sender, receiver = self.ends.get(stream), self.ends[other_stream(stream)]
        if sender:
            truth, selected = sender.samples[ticks], sender.selected[ticks]
            packets, size = sender.facts["packets_sent"], sender.facts["bytes_sent"]
        else:
            truth, selected = self._inferred(stream, receiver)
            transport = side.scenario.transport
            packets = int(selected.sum()) // transport.bundle * transport.redundancy
            size = packets * packet_bytes(side.opposite(), transport.bundle, self._player.end.header_bytes)
        return StreamRecord(
            truth=np.ascontiguousarray(truth),
            rendered=receiver.rendered[ticks],
            sent=send_times(0, self.ticks, side.rate),
            deadline=side.scenario.deadline,
            arrival=receiver.arrival[ticks],
            withheld=~selected,
            source=receiver.source[ticks],
            anchor=receiver.anchor[ticks],
            packets_sent=packets,
            bytes_sent=size,
        )

    def _inferred(self, stream: Stream, receiver: Record) -> tuple[np.ndarray, np.ndarray]:
        """What a peer that left no record took and sent. A sample that never came stands as rendered."""
        side, ticks = self._player.side, slice(self.ticks)
        came, previous = receiver.arrival[ticks] < NEVER, receiver.previous[ticks]
        if self._replays:
            truth = self._player.setup.trace.signals[stream][ticks]
        else:
            truth = np.where(came[:, None, None], receiver.received[ticks], receiver.rendered[ticks])
        if self._replays and not side.scenario.transport.predictive:  # whose choice hangs on its fits' timing
            return truth, side.opposite().open_sender().select(truth)
        selected = np.ones(self.ticks, bool)
        for tick in np.flatnonzero(came & (previous < np.arange(self.ticks) - 1)):
            selected[previous[tick] + 1 : tick] = False
        return truth, selected

    def _without_truth(self, given: Trace, record: StreamRecord, run: tuple) -> Result:
        """Errors can be scored only if every sample that was not rendered from its packet came later."""
        player = self._player
        signals = {player.side.name: player.record.samples[: self.ticks], player.side.far: record.truth}
        result = Result(replace(given, signals=signals, absent=frozenset(), origin=None), *run)
        if unknown := np.count_nonzero((record.arrival >= NEVER) & (record.source != PACKET)):
            extra = [record["name"] for record in result.provenance["extra_metrics"]]
            errors = [name for name, metric in METRICS.items() if metric.function and metric.needs_truth]
            result.rows[0].update(dict.fromkeys([*errors, *extra], np.nan))
            result.details["channels"][["accuracy", "psnr_db", "rmse"]] = np.nan
            for name in ("ages", "waveform"):
                result.details[name] = result.details[name].iloc[:0]
            result.provenance["notes"].append(
                f"The errors are left empty, as only the peer knew the {unknown:,} samples that never came."
            )
        return result

    def _measured(self, stream: Stream) -> dict[str, Any]:
        """At the end that renders `stream`."""
        receiver = self.ends[other_stream(stream)]
        compute = receiver.compute[: self.ticks].astype(float) / MILLISECOND
        concealing = compute[receiver.source[: self.ticks] != PACKET]
        fits = [receiver.facts[name] or np.nan for name in ("fit_mean_ns", "fit_max_ns")]
        columns = {
            "overrun_rate": np.mean(receiver.lateness[: self.ticks] > SECOND / self._player.side.rate),
            "compute_mean_ms": compute.mean(),
            "compute_p99_ms": np.quantile(compute, 0.99),
            "compute_max_ms": compute.max(),
            "conceal_mean_ms": concealing.mean() if len(concealing) else np.nan,
            "fit_mean_ms": fits[0] / MILLISECOND,
            "fit_max_ms": fits[1] / MILLISECOND,
        }
        return columns if self._is_private else columns | self._clock()

    def _clock(self) -> dict[str, float]:
        connection = self._player.end.connection
        estimate = connection.clock.estimate
        uncertainty = estimate.uncertainty + connection.clock.largest_correction
        return {
            "clock_offset_ms": estimate.offset_at(connection.origin) / MILLISECOND,
            "clock_uncertainty_ms": uncertainty / MILLISECOND,
            "clock_drift_ppm": 1e6 * estimate.drift,
            "clock_drift_uncertainty_ppm": 1e6 * estimate.drift_uncertainty,
        }

    def _describe(self, result: Result) -> None:
        facts = {side: record.facts for side, record in self.ends.items()}
        live: dict[str, Any] = {"ticks": self.ticks, "troubles": self.troubles, "ends": facts}
        devices = {name for own in facts.values() for name in own["device"].split("+")}
        notes = live["notes"] = [*self._notes_on_course(result), *self._notes_on_path()]
        result.provenance.update(
            live=live, device="+".join(sorted(devices)), notes=notes + result.provenance["notes"]
        )
        result.provenance["trace_sha256"] = self._player.setup.trace.digest

    def _notes_on_course(self, result: Result) -> list[str]:
        trace, notes = self._player.setup.trace, []
        if self.ticks < len(trace):
            span = f"{self.ticks / trace.rate:.4g} s of {len(trace) / trace.rate:.4g} s"
            cause = "; ".join(self.troubles) or "the peer closed its end"
            notes.append(f"The run was cut short, and is scored over {span}: {cause}.")
        if len(self.ends) == 1:
            notes.append(f"The peer left no record, so only the {self._player.side.far}'s stream is scored.")
        if (worst := result.metrics["overrun_rate"].max()) > NOTABLE_OVERRUNS:
            notes.append(
                f"An end rendered {worst:.1%} of its ticks over a period late. It then also sends late, "
                "so some misses may be the host's and not the link's."
            )
        return notes

    def _notes_on_path(self) -> list[str]:
        notes = []
        scenario = self._player.setup.scenario
        if not self._is_private:
            if any(key.startswith(("link.", *SENDERS)) for key in scenario.keys):
                notes.append(f"The links of scenario {scenario.name} were laid over the real path.")
            offset, uncertainty, drift, margin = self._clock().values()
            drifting = "the run is too short to tell its drift"
            if not isnan(drift):
                drifting = f"its drift is {drift:.1f} ± {margin:.1f} ppm"
            notes.append(
                f"The peer's clock offset is {offset:.3f} ± {uncertainty:.3f} ms, and {drifting}. "
                "One-way delays share that uncertainty."
            )
        for side, record in self.ends.items():
            if dropped := record.facts["dropped"]:
                notes.append(f"The {side}'s end dropped datagrams: {counted(dropped)}.")
            if unread := record.facts["unread"]:
                notes.append(f"The {side}'s host dropped {unread:,} datagrams that were not read in time.")
        return notes


def _beginning(trace: Trace, ticks: int) -> Trace:
    if ticks == len(trace):
        return trace
    signals = {stream: signal[:ticks] for stream, signal in trace.signals.items()}
    return replace(trace, signals=signals, holes=trace.holes[trace.holes[:, 0] < ticks].clip(max=ticks))


def _packet_log(records: dict[Stream, StreamRecord], bundle: int) -> pd.DataFrame:
    """As `link.replay` reads it: a row per packet, at its last sample's tick. A lost one has no delay."""
    parts = []
    for direction, stream in SENDERS.items():
        if record := records.get(stream):
            ticks = np.flatnonzero(~record.withheld)
            ticks = ticks[((ticks + 1) % bundle == 0) | (ticks + 1 == len(record.sent))]
            sent, arrival = record.sent[ticks], record.arrival[ticks]
            columns = {"direction": direction, "seq": np.arange(len(ticks)), "tick": ticks, "sent_ns": sent}
            delay = pd.arrays.IntegerArray(arrival - sent, arrival >= NEVER)
            parts.append(pd.DataFrame(columns | {"delay_ns": delay}))
    return pd.concat(parts, ignore_index=True).sort_values("tick", kind="stable", ignore_index=True)
