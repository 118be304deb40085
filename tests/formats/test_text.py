import bz2
import gzip
import lzma
import tracemalloc

import pyarrow as pa
import pytest

from tisim.core.errors import InputError
from tisim.formats import opening
from tisim.formats.tables import open_table
from tisim.formats.text import read_text

ROWS = "".join(f"{row},{row * 0.37:.2f}\n" for row in range(12_000))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["seq,Delay (\u00b5s)\n0,600\n", "t,\u00b0C\n" + ROWS, "t,x\n" + ROWS + "# caf\u00e9\n"],
    ids=range(3),
)
def test_every_character_survives(tmp_path, encoding, text):
    (tmp_path / "a.csv").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a.csv") == text


@pytest.mark.parametrize("text", ["", "1", "1\n"])
def test_the_shortest_texts_are_read(tmp_path, text):
    (tmp_path / "a").write_text(text)
    assert read_text(tmp_path / "a") == text


PACKERS = {
    ".gz": gzip.compress,
    ".BZ2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize(("suffix", "pack"), PACKERS.items(), ids=PACKERS)
def test_compressed_text_is_read_and_damage_is_named(tmp_path, suffix, pack):
    path = tmp_path / f"a.csv{suffix}"
    path.write_bytes(pack(ROWS.encode()))
    assert read_text(path) == ROWS
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_text(path, limit=len(ROWS) - 1)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=f"not a readable {suffix} file"):
        read_text(path)


@pytest.mark.parametrize("read", [read_text, open_table])
@pytest.mark.parametrize("line", [b"1,2\n", b"7"])
def test_gigabytes_in_a_small_file_are_refused_in_little_memory(tmp_path, monkeypatch, read, line):
    monkeypatch.setattr(opening, "_ANY_RATIO_BYTES", 2**25)
    (tmp_path / "a.gz").write_bytes(gzip.compress(line * 2**20) * 3000)
    tracemalloc.start()
    with pytest.raises(InputError, match="more than the limit"):
        read(tmp_path / "a.gz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "1,2\n" * 9000 + "3" * 2**22)
    with pytest.raises(InputError, match="a line is longer than the limit"):
        open_table(tmp_path / "a.csv").numbers()
