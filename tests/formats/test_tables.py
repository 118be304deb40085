import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.formats import tables, text
from tisim.formats.headings import plain_name
from tisim.formats.tables import open_table

CLEAN = "seq,delay\n0,1.5\n1,-0.25\n2,1200.5\n"
NUMBERS = [[0, 1.5], [1, -0.25], [2, 1200.5]]


@pytest.fixture
def table(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(tmp_path / name)

    return write


SAVED = {
    "clean": CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "aligned": "  seq   delay\n  0.0e+00  1.5\n  1   -0.25\n 2\t 1200.5\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'seq,delay\n0,"1,5"\n1,"-0,25"\n2,"1200,5"\n',
    "thousands": 'seq,delay\n0,1.5\n1,\u22120.25\n2,"1,200.5"\n',
    "thousands with decimal commas": "seq;delay\n0;1,5\n1;-0,25\n2;1.200,5\n",
    "thousands with spaces": "seq;delay\n0;1,5\n1;-0,25\n2;1\u00a0200,5\n",
    "both decimal marks": "seq;delay\n0;1,5\n1;-0.25\n2;1200,5\n",
    "titles": "Run 7; lab 2\nRate,1000\nDate,2024-01-02\n\n" + CLEAN,
    "title in another encoding": b"Verz\xf6gerung\n" + CLEAN.encode(),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n1", "\n\n,\n  \n1") + ",\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "comments": "# made, by me\n" + CLEAN.replace("\n1", "\n# 7,8\n% paused\n1"),
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "repeated header": CLEAN.replace("\n2", "\nseq,delay\n2"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_as_people_save_it_gives_the_clean_numbers(table, content):
    found = table(content)
    assert found.names == ("seq", "delay")
    assert found.numbers().tolist() == NUMBERS


def test_a_gzipped_table_is_read(table):
    assert table(gzip.compress(CLEAN.encode()), "table.csv.gz").numbers().tolist() == NUMBERS


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("0.5\t0.1\n0.6\t0.9\n", [[0.5, 0.1], [0.6, 0.9]]),
        ("Uplink delay\n0,5;0,1\n0,6;0,9\n", [[0.5, 0.1], [0.6, 0.9]]),
        ("0\n48\n57\n", [[0], [48], [57]]),
        ("0,1,2,3\n5,6,7,8\n", [[5, 6, 7, 8]]),
    ],
)
def test_a_table_needs_no_header(table, content, numbers):
    found = table(content)
    assert (found.names, found.numbers().tolist()) == ((), numbers)


def test_the_header_settles_the_separator_among_columns_of_words(table):
    found = table("t;from;to;id\n" + "1798895046,4343;10.0.0.1;10.0.0.2;0x39b8\n" * 3)
    assert (found.width, found.numbers([0])[0, 0]) == (4, 1798895046.4343)


def test_a_quoted_cell_may_span_lines_but_a_stray_quote_swallows_no_row(table):
    found = table('"a\n(s)",b,note\n1,2,"two\nlines"\n3,4,"open\n5,6,\n7,8,x\n')
    assert found.numbers([0, 1]).tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]]


def test_a_row_of_units_joins_the_names(table):
    found = table("Seq,Delay,Note\n-,\u00b5s,\n0,5,a\n")
    assert [plain_name(name) for name in found.names] == ["seq", "delay_us", "note"]


def test_text_in_a_column_that_is_not_asked_for_does_no_harm(table):
    assert table('a,note,b\n1,"x, y; z",2\n3,5" wide,4\n').numbers([2, 0]).tolist() == [[2, 1], [4, 3]]


def test_blank_cells_keep_their_rows_when_allowed(table):
    found = table("seq,delay\n0,\n1,2.5\n,\n2,NaN\n3\n4,1\n")
    np.testing.assert_array_equal(found.numbers([1], blanks=True)[:, 0], [np.nan, 2.5, np.nan, np.nan, 1])


def test_offsets_keep_the_nanoseconds_of_epoch_timestamps(table):
    found = table("sent,received\n1723214207.072379401,\n1723214207.072379402,1723214207.082379404\n")
    np.testing.assert_array_equal(found.offsets([0, 1], blanks=True), [[0, np.nan], [1e-9, 0.010000003]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n", "no rows of numbers"),
        (bytes(range(256)) * 4, "not text"),
        (b"a,b\n1,2\xc2\xb5\n" + b"3,4\n" * 40_000 + b"5,\xb5\n", "not all utf-8 text"),
        ("a,b\n1,2\n\n3,oops\n", "line 4, column 'b': 'oops' is not a finite number"),
        ("a,b\nx,2\n3,4\n5,6\n", "line 2, column 'a': 'x' is not"),
        ("a,b\n1,2\n3,\n", "line 3, column 'b': the cell is empty"),
        ("a,b\n1,2\n3,inf\n", "line 3, column 'b': 'inf' is not"),
        ("a,b\n1,2\n3,1e999\n", "line 3, column 'b': '1e999' is not"),
        ("a,b\n1,2\n#N/A,4\n", "line 3, column 'a': '#N/A' is not"),
        ("?,2\n3,4\n4,5\n", "line 1, column 1"),
        ("1,2\n3,?\n4,5\n", "line 2, column 2"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2: 4 cells for 2 columns; decimal commas need semicolons"),
        ("a;b\n1;1,234\n2;5,678\n", "line 2: '1,234' could be 1.234 or 1234; save"),
        ("a;b\n0,5;1\n0,6;1.234\n", "line 3, column 'b': '1.234' could be 1.234 or 1234"),
        ("a;b\n0,5;1\n0,6;1,234,5\n", "line 3, column 'b': '1,234,5' is not"),
        ("a;b\n0,5;1\n0,6;1.234.5\n", "line 3, column 'b': '1.234.5' is not"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_fault_is_named_with_its_place(table, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        table(content).numbers()


def test_small_blocks_change_neither_numbers_nor_line_numbers(table, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CHARS", 16)
    found = table("Title\na;b\n" + "".join(f"{n};0\n\n" for n in range(20)) + "20;0,5\n")
    assert found.numbers().tolist() == [[n, 0.5 * (n == 20)] for n in range(21)]
    assert found.place(20) == "line 43"


def test_too_many_rows_are_refused_before_any_is_parsed(table, monkeypatch):
    monkeypatch.setattr(text, "MAX_SAMPLES", 3)
    assert len(table(CLEAN).numbers()) == 3
    with pytest.raises(InputError, match="limit of 3 rows"):
        table(CLEAN + "3,4\n" * 2000)


@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), max_size=6),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    filler=st.sampled_from(["", " \n"]),
)
def test_any_floats_are_read_back_exactly(tmp_path_factory, rows, style, filler):
    rows, path = [*rows, (0.5, 1.0)], tmp_path_factory.getbasetemp() / "floats.csv"
    lines = [style[0].join(map(str, row)).replace(".", style[1]) for row in [("a", "b"), *rows]]
    path.write_text(f"\n{filler}".join(lines))
    assert open_table(path).numbers().tolist() == [list(row) for row in rows]


@given(content=st.text('01a.,;\t "#-e\n\r', max_size=40))
def test_any_text_gives_finite_numbers_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(content)
    try:
        assert np.isfinite(open_table(path).numbers()).all()
    except InputError as error:
        assert "any.csv" in str(error)
