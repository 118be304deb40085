import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tisim
from tisim.clock import MILLISECOND, NEVER
from tisim.endpoints.gaps import Span
from tisim.endpoints.receiver import Receiver, timing_of
from tisim.network.scenario.options import TransportOptions


class Spy(tisim.Predictor):
    """Keeps the histories that it is given, and forecasts 1001, 1002, and so on."""

    window, horizon = 6, 4

    def __init__(self, compute_time=0, update_interval=None):
        self.compute_time, self.update_interval, self.seen, self.fitted = (
            compute_time,
            update_interval,
            [],
            [],
        )

    def fit(self, window):
        self.fitted.append(window[-1, 0, 0])

    def forecast(self, history, steps):
        self.seen += history[:, :, 0, 0].tolist()
        return np.broadcast_to(1001.0 + np.arange(steps)[:, None, None], (len(history), steps, 3, 1))


def receive(predictor, delays_ms, deadline_ms=1, withheld=(), **transport):
    """Sample n has the value n squared. A delay of None is a loss."""
    ticks, transport = np.arange(len(delays_ms)), TransportOptions(**transport)
    payloads = np.repeat(ticks[:, None] ** 2.0, 3, axis=1)
    times = np.array([NEVER if d is None else (n + d) * MILLISECOND for n, d in enumerate(delays_ms)])
    timing = timing_of(1000, deadline_ms * MILLISECOND, predictor.compute_time, transport)
    receiver, sent = (
        Receiver(predictor, 1, timing, transport, first=payloads[0]),
        np.setdiff1d(ticks, withheld),
    )
    receiver.accept(sent, np.r_[-1, sent[:-1]], payloads[sent], times[sent])
    span = Span(0, np.empty_like(payloads), np.empty(len(ticks), np.int8), np.empty_like(ticks))
    receiver.render(span)
    return span.rendered[:, 0].tolist()


def test_a_packet_that_arrives_when_due_is_rendered_unchanged():
    assert receive(Spy(), [1, 1, 1, 1]) == [0, 1, 4, 9]


def test_past_its_horizon_a_forecast_stands_still():
    assert receive(Spy(), [0, 0, *[None] * 6, 0]) == [0, 1, 1001, 1002, 1003, 1004, 1004, 1004, 64]


def test_holes_are_interpolated_and_short_histories_padded():
    receive(spy := Spy(), [None, 0, None, None, 0, None])
    assert spy.seen == [[0, 0, 0, 0, 0, 1], [0, 0, 1, 6, 11, 16]]


def test_a_hole_across_the_windows_start_is_interpolated_from_before_it():
    receive(spy := Spy(), [0, 0, *[None] * 7, 0, None])
    assert spy.seen[-1] == [31, 41, 51, 61, 71, 81]


def test_a_late_packet_enters_the_history_once_it_has_arrived():
    receive(spy := Spy(), [0, 0, 5, 0, None, 0, None])
    assert [seen[-5:] for seen in spy.seen[1:]] == [[0, 0, 1, 5, 9], [1, 4, 9, 17, 25]]


@pytest.mark.parametrize(("compute_ms", "newest"), [(0, 16), (1, 16), (1.1, 9), (3, 4)])
def test_a_forecast_uses_only_what_arrived_before_it_began(compute_ms, newest):
    receive(spy := Spy(int(compute_ms * MILLISECOND)), [1, 1, 1, 1, 1, None])
    assert spy.seen[0][-1] == newest


def test_fits_happen_at_fixed_ticks_and_only_when_needed():
    receive(spy := Spy(update_interval=4), [0, 0, 0, 0, 0, None, 0, None, 0, 0, 0, 0, 0, 0, None])
    assert spy.fitted == [3**2, 11**2]


def test_only_interpolate_uses_a_later_sample():
    delays = [0, 0, None, 0]
    assert receive(tisim.load_predictor("interpolate"), delays, deadline_ms=3) == [0, 1, 5, 9]
    assert receive(tisim.load_predictor("interpolate"), delays, deadline_ms=1) == [0, 1, 1, 9]
    assert receive(tisim.load_predictor("hold"), delays, deadline_ms=3) == [0, 1, 1, 9]


@given(st.lists(st.none() | st.integers(0, 40), min_size=2, max_size=80), st.integers(1, 5))
def test_hold_renders_the_newest_sample_that_has_arrived(delays, deadline):
    def newest(n):
        return max(
            (k for k in range(n + 1) if delays[k] is not None and k + delays[k] <= n + deadline), default=0
        )

    assert receive(tisim.load_predictor("hold"), delays, deadline) == [
        newest(n) ** 2 for n in range(len(delays))
    ]


class Remembering(Spy):
    memory, near_horizon, near_window = 5, 2, 1

    def remember(self, samples, first):
        self.fitted.append((first, samples[:, 0, 0].tolist()))

    def predict_near(self, windows, fits):
        return windows - np.array([0.25, 0.5])[:, None, None]


def test_memory_is_given_what_is_new_before_each_fit_up_to_its_length():
    receive(spy := Remembering(update_interval=4), [0, 0, None, 0, 0, None, 0, 0, 0, None, *[0] * 7, None])
    assert spy.fitted[:4] == [(0, [0]), 0, (1, [1, 5, 9]), 9]
    assert spy.fitted[4:] == [(4, [16, 26, 36, 49]), 49, (11, [121, 144, 169, 196, 225]), 225]


def test_the_near_forecast_serves_the_first_ticks_of_a_gap():
    assert receive(spy := Remembering(), [0, 0, None, 0, None, None, None])[2:] == [0.75, 9, 8.75, 8.5, 1003]
    assert len(spy.seen) == 1


def test_silence_is_held_until_a_heartbeat_is_overdue():
    rendered = receive(Spy(), [1] * 7, withheld=range(2, 7), deadband=0.1, heartbeat=3 * MILLISECOND)
    assert rendered == [0, 1, 1, 1, 1003, 1004, 1004]


@pytest.mark.parametrize(("delay", "rendered"), [(None, [1, 1002, 1003]), (0, [1, 9, 9])])
def test_a_later_packet_tells_whether_the_silence_before_it_hid_a_loss(delay, rendered):
    assert receive(Spy(), [0, 0, 0, delay, 0, 0], 5, withheld=[2, 4], deadband=0.1)[2:5] == rendered
