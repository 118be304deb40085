from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.formats import tables
from tisim.formats.regular import read_regular


def column(cells, origin=0):
    found = read_regular("\n".join(cells), ",", 1, ".", {0: Decimal(origin)}, ())
    return None if found is None else found[0].tolist()


@pytest.mark.parametrize("spelling", ["{!r}", "{:.18e}", "{:.6g}", "{:.12E}"])
def test_numbers_are_rounded_as_python_rounds_them(spelling):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-40, 12, 20_000)
    cells = [spelling.format(value) for value in values.tolist()]
    assert column(cells) == list(map(float, cells))


@pytest.mark.parametrize(
    "cell",
    ["9007199254740993", "9007199254740993.0", "1e23", "5e-324", "1" * 25, "0." + "0" * 30 + "1", "-0"],
)
def test_a_hard_number_is_right_or_declined(cell):
    assert column([cell]) in (None, [float(cell)])


def test_epoch_stamps_keep_their_last_digit():
    stamps = ["1723214207.072379401", "1723214207.072379402", "1723214206.5", "1723214208"]
    assert column(stamps, stamps[0]) == [0, 1e-9, -0.572379401, 0.927620599]
    assert column(["1723214207072379401", "1723214207072379404"], 1723214207072379401) == [0, 3]


CELLS = [
    "1",
    "-2.5",
    "3e2",
    "4.",
    " 5",
    "6 ",
    "",
    "",
    "0.1",
    "nan",
    "x",
    "#7",
    '"8"',
    "1e",
    "-",
    "1.2.3",
    "\t",
]


@settings(max_examples=300)
@given(
    rows=st.lists(st.lists(st.sampled_from(CELLS[:9] * 3 + CELLS), min_size=2, max_size=4), max_size=3),
    separator=st.sampled_from(",;\t "),
    columns=st.sampled_from([[0, 1, 2], [2], [1, 0]]),
)
def test_the_two_ways_through_a_block_agree(tmp_path_factory, rows, separator, columns):
    lines = [["a", "b", "c"], ["0.5", "1", "2"], *rows, *[["0.5", "1", "2"]] * 8]
    text = "\n".join(separator.join(cells) for cells in lines)

    def read(**changes):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in changes.items():
                patch.setattr(tables, name, value)
            try:
                return repr(
                    tables.table_in(tmp_path_factory.getbasetemp(), text).numbers(columns, blanks=True)
                )
            except InputError as error:
                return str(error)

    assert read() == read(read_regular=lambda *_: None)


def test_short_decimals_are_rounded_as_python_rounds_them():
    cells = [f"{x:.{n % 15}f}" for n, x in enumerate(np.random.default_rng(0).normal(0, 30, 3000))]
    assert column(cells) == list(map(float, cells))


def test_words_are_trimmed_and_blanks_are_null():
    origins = {0: Decimal(0), 1: None}
    found = read_regular("1,up\n2, µp \n3,\n4,upper\n5,up\n6,NA\n", ",", 2, ".", origins, ("", "NA"))
    assert found[1].to_pylist() == ["up", "µp", None, "upper", "up", None]
