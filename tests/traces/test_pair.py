import numpy as np
import pytest

from tisim.core.errors import InputError
from tisim.traces.load import load_trace, load_traces

START = 1_700_000_000_000_000
MICROS = START + np.arange(100) * 1000


@pytest.fixture
def pair(tmp_path, write_side):
    def write(client=MICROS, server=MICROS, folder=tmp_path):
        write_side(folder / "Tap_Client.CSV", client)
        write_side(folder / "tap_server.csv", server, base=1000)
        return folder

    return write


def rows(trace, stream):
    return (trace.signals[stream][:, 0, 0] % 1000).tolist()


def test_columns_are_read_by_position_and_the_client_is_the_human(pair):
    trace = load_trace(pair())
    assert (trace.rate, len(trace)) == (1000, 100)
    assert trace.signals["human"][0].tolist() == [[0, 0.1, 0.2], [0.3, 0.4, 0.5], [0.6, 0.7, 0.8]]
    assert trace.signals["robot"][0, 0, 0] == 1000


def test_the_overlap_is_kept_and_the_difference_in_starts_reported(pair):
    trace = load_trace(pair(server=MICROS + 30_000))
    assert (rows(trace, "human"), rows(trace, "robot")) == (list(range(30, 100)), list(range(70)))
    assert trace.notes == (
        "The server file starts 0.030000 s after the client file. "
        "The 0.07 s of overlap are kept, and the client is the human.",
    )


@pytest.mark.parametrize("lead", [30_010, 30_500, 30_990])
def test_the_side_that_started_first_gives_its_latest_row_not_its_nearest(pair, lead):
    trace = load_trace(pair(client=MICROS + lead))
    assert (rows(trace, "human")[:3], rows(trace, "robot")[:3]) == ([0, 1, 2], [30, 31, 32])


def test_sides_can_be_swapped(pair):
    trace = load_trace(pair(), swap_sides=True)
    assert trace.signals["human"][0, 0, 0] == 1000
    assert "the server is the human" in trace.notes[0]


def test_files_that_do_not_overlap_name_the_offset_that_aligns_them(pair):
    folder = pair(server=MICROS + 2_500_000)
    with pytest.raises(InputError, match=r"do not overlap.*read\.clock_offset=-2\.500000s"):
        load_trace(folder)
    trace = load_trace(folder, clock_offset="-2.500000s")
    assert rows(trace, "human") == rows(trace, "robot") == list(range(100))


def test_the_faster_side_sets_the_rate(pair):
    trace = load_trace(pair(client=MICROS[::2]))
    assert (trace.rate, rows(trace, "human")[:5]) == (1000, [0, 0, 1, 1, 2])


def test_a_hole_in_either_file_is_a_hole_in_the_trace(pair):
    client, server = np.delete(MICROS, range(20, 40)), np.delete(MICROS, [*range(30, 50), *range(70, 85)])
    assert load_trace(pair(client, server)).holes.tolist() == [[20, 50], [70, 85]]


def test_a_folder_of_tasks_gives_each(pair, tmp_path):
    for task in ("Wet/Tap", "Dry/Tap", "Dry/Drag"):
        pair(folder=tmp_path / task)
    assert [trace.name for trace in load_traces(tmp_path)] == [
        str(tmp_path / task) for task in ("Dry/Drag", "Dry/Tap", "Wet/Tap")
    ]


def test_a_missing_or_narrow_file_is_named(pair):
    server = pair() / "tap_server.csv"
    server.write_text("Timestamp,x\n0,1\n1000,2\n")
    with pytest.raises(InputError, match=r"tap_server\.csv: 2 columns"):
        load_trace(server.parent)
    server.unlink()
    with pytest.raises(InputError, match=r"one file ending in server\.csv, but found 0"):
        load_trace(server.parent)
