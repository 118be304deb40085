"""Dates, coarse clocks, dropouts and interleaved topics."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.traces.load import load_trace


def counted(time, name="time_s"):
    """A log whose signals hold the row's number."""
    rows = np.arange(len(time), dtype=float)
    return pd.DataFrame({name: time, "human_pos": rows, "robot_force": rows})


def positions(trace):
    return trace.signals["human"][:, 0, 0].tolist()


def forces(trace):
    return trace.signals["robot"][:, 2, 0].tolist()


@pytest.mark.parametrize("start", ["2025-01-02 10:11:00", "2025-01-31 23:59:59.9", "2024-12-31 23:59:59.95"])
@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%dT%H:%M:%S.%f123+05:30",
        "%Y/%m/%d %H:%M:%S.%f CET",
        "%Y%m%d_%H:%M:%S:%f",
        "%d.%m.%Y %H:%M:%S,%f",
        "%d/%m/%y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d-%b-%Y %H:%M:%S.%f",
        "%H:%M:%S.%f",
        "%M:%S.%f",
    ],
)
def test_dates_are_read_in_any_spelling_and_past_midnight(csv, start, spelling):
    dates = pd.date_range(start, periods=200, freq="ms").strftime(spelling)
    trace = load_trace(csv(counted(dates, "time"), sep=";" if "," in spelling else ","))
    assert (trace.rate, positions(trace)) == (1000, list(range(200)))


@pytest.mark.parametrize("start", ["2025-03-30 00:59:59.9", "2025-10-26 00:59:59.9"])
def test_a_change_of_the_clocks_moves_no_row(csv, start):
    dates = pd.date_range(start, periods=200, freq="ms", tz="UTC").tz_convert("Europe/Berlin")
    assert positions(load_trace(csv(counted(dates, "Logged at")))) == list(range(200))


def test_durations_as_pandas_writes_them_are_read(csv):
    trace = load_trace(csv(counted(pd.to_timedelta(range(86_399_900, 86_400_100), unit="ms"), "time")))
    assert (trace.rate, len(trace)) == (1000, 200)


def test_a_bad_date_is_named(csv):
    frame = counted(pd.date_range("2025-01-02", periods=20, freq="ms").astype(str), "time")
    frame.loc[3, "time"] = "soon"
    with pytest.raises(InputError, match="line 5, column 'time': 'soon' is not a date"):
        load_trace(csv(frame))


def test_dates_in_whole_seconds_need_a_rate_only_if_they_never_change(csv):
    dates = pd.date_range("2025-01-02 10:00:00.4", periods=5000, freq="2ms").floor("s")
    assert positions(load_trace(csv(counted(dates, "time")))) == list(range(5000))
    with pytest.raises(InputError, match=r"stands still.*read\.rate"):
        load_trace(path := csv(counted(dates[:50], "time")))
    assert len(load_trace(path, rate=500)) == 50


def by_coarse_clock(seconds, step=1 / 64, digits=6):
    return (np.floor((seconds + 0.007) / step) * step + 5000).round(digits)


@pytest.mark.parametrize("rows", [300, 5000])
@pytest.mark.parametrize("rate", [100, 250, 1000, 4000])
@pytest.mark.parametrize(
    ("step", "digits"), [(1 / 64, 6), (1 / 64, 3), (0.0156001, 7), (0.01, 2), (0.004, 9)]
)
def test_a_coarse_clock_drops_no_row(csv, step, digits, rate, rows):
    rows *= max(rate // 1000, 1)
    trace = load_trace(csv(counted(by_coarse_clock(np.arange(rows) / rate, step, digits))))
    assert (trace.rate, positions(trace)) == (rate, list(range(rows)))


def test_a_pause_shows_through_a_coarse_clock(csv):
    trace = load_trace(csv(counted(by_coarse_clock(np.r_[0:1000, 1100:2000] / 1000))))
    assert (trace.rate, sorted(set(positions(trace)))) == (1000, list(range(1900)))
    np.testing.assert_allclose(trace.holes, [[1000, 1100]], atol=8)


def test_an_unsteady_loop_on_a_coarse_clock_keeps_nearly_every_row(csv):
    steps = np.where(np.arange(6000) < 3000, 0.98e-3, 1.02e-3)
    trace = load_trace(csv(counted(by_coarse_clock(np.cumsum(steps)))))
    assert trace.rate == 1000
    assert len(set(positions(trace))) > 5800


@pytest.mark.parametrize("copies", [[2], [1, 1, 2], [3, 4]], ids=str)
def test_a_logger_that_polls_too_fast_is_no_coarse_clock(csv, copies):
    frame = counted(np.arange(300) / 1000 + np.random.default_rng(0).uniform(0, 2e-5, 300))
    trace = load_trace(csv(frame.loc[frame.index.repeat(np.resize(copies, 300))]))
    assert (trace.rate, positions(trace)) == (1000, list(range(300)))


def test_a_coarse_clock_can_be_resampled(csv):
    trace = load_trace(csv(counted(by_coarse_clock(np.arange(2000) / 1000))), rate=500)
    assert set(np.diff(positions(trace)[20:-20])) <= {1, 2, 3}


@pytest.mark.parametrize("blank", ["", "NaN", "n/a"])
@pytest.mark.parametrize("columns", [["human_pos"], ["human_pos", "robot_force"], ["time_s"]], ids=str)
def test_blank_cells_make_a_hole(csv, blank, columns):
    frame = counted(np.arange(200) / 1000)
    frame.loc[100:103, columns] = np.nan
    trace = load_trace(csv(frame, na_rep=blank))
    assert (trace.rate, trace.holes.tolist()) == (1000, [[100, 104]])
    assert positions(trace) == [*range(100), *[99] * 4, *range(104, 200)]
    assert any("4, from line 102 on" in note for note in trace.notes)


@given(blank=st.sets(st.integers(0, 99), max_size=25), timed=st.booleans())
def test_scattered_dropouts_are_holes_and_change_no_other_sample(tmp_path_factory, blank, timed):
    values = np.arange(100.0)
    values[list(blank)] = np.nan
    path = tmp_path_factory.getbasetemp() / "dropouts.npz"
    np.savez(
        path,
        human_pos=values,
        robot_force=np.arange(100),
        **{"time_ms": range(100)} if timed else {"fs": 1e3},
    )
    trace = load_trace(path)
    assert np.array(positions(trace))[trace.recorded].tolist() == sorted(set(range(100)) - blank)
    assert len(trace) == np.ptp(values[~np.isnan(values)]) + 1


def topics(**times):
    """A row for each message, as PlotJuggler exports them. A value is its message's number."""
    parts = [pd.DataFrame({"__time": 400 + each, name: np.arange(len(each))}) for name, each in times.items()]
    return pd.concat(parts).sort_values("__time", kind="stable")


def test_interleaved_topics_hold_their_latest_values(csv):
    ticks = np.arange(200) / 1000
    path = csv(topics(a=ticks, b=ticks + 0.0004, other=ticks + 0.0007), float_format="%.6f")
    trace = load_trace(path, columns={"human_pos": "a", "robot_force": "b"})
    assert (trace.rate, positions(trace), forces(trace)) == (1000, list(range(200)), list(range(200)))
    alone = load_trace(path, columns={"human_pos": "a"})
    assert (alone.rate, positions(alone), len(alone.holes)) == (1000, list(range(200)), 0)


def test_a_slow_topic_is_held_and_never_read_ahead(csv):
    trace = load_trace(csv(topics(human_pos=np.arange(200) / 1000, robot_force=np.arange(20) / 100 + 0.0033)))
    assert (trace.rate, positions(trace)) == (1000, list(range(4, 200)))
    assert forces(trace) == [(row - 4) // 10 for row in range(4, 200)]


def test_a_column_that_is_filled_in_every_other_row_is_a_slow_topic(csv):
    frame = counted(np.arange(200) / 1000)
    frame.loc[1::2, "robot_force"] = np.nan
    trace = load_trace(csv(frame))
    assert (forces(trace), len(trace.holes)) == ([row // 2 * 2 for row in range(200)], 0)


def test_a_topic_that_pauses_makes_a_hole_and_one_that_stops_ends_the_trace(csv):
    trace = load_trace(csv(topics(human_pos=np.arange(400) / 1000, robot_force=np.r_[0:100, 150:300] / 1000)))
    assert trace.holes.tolist() == [[100, 150]]
    assert len(trace) == 300
    assert any("in which every column has a value are kept" in note for note in trace.notes)


def test_topics_that_never_meet_are_refused(csv):
    with pytest.raises(InputError, match="no time at which every chosen column has a value"):
        load_trace(csv(topics(human_pos=np.arange(50) / 1000, robot_force=np.arange(60, 99) / 1000)))


def test_a_blank_in_a_client_file_is_a_hole(tmp_path, write_side):
    for side in ("client", "server"):
        write_side(tmp_path / f"{side}.csv", np.arange(50) * 1000)
    client = tmp_path / "client.csv"
    client.write_text(client.read_text().replace(",20.3,", ",NaN,"))
    trace = load_trace(tmp_path)
    assert (trace.holes.tolist(), positions(trace)[19:22]) == ([[20, 21]], [19, 19, 21])
