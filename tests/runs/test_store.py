import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core.errors import InputError
from tisim.runs.spreadsheet import read_csv, write_csv
from tisim.runs.store import MANIFEST, read_results


@given(st.lists(st.text("=+-@'\",\t\r\n 01e.NAé", max_size=5), min_size=1, max_size=5))
def test_any_text_reads_back_as_it_was(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    texts = [*texts, "NA", "001", "nan", "True", "1e3"]
    write_csv(pd.DataFrame({"name": texts, "value": 0.1 + 0.2}), path)
    assert read_csv(path, ["name"]).to_dict("list") == {"name": texts, "value": [0.1 + 0.2] * len(texts)}


def test_formulas_are_guarded_and_numbers_are_not(tmp_path):
    write_csv(pd.DataFrame({"=a": ["=1+1", "@x", "-1+1", " =1", "-5", "a=b"], "b": -1}), tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == ["'=a,b", "'=1+1,-1", "'@x,-1", "'-1+1,-1", "' =1,-1", "-5,-1", "a=b,-1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps({"tisim_format": 4}), "stored in format 4"),
        ("[]", "not written by tisim"),
        ("{", "damaged"),
    ],
)
def test_a_manifest_that_could_be_misread_is_refused(tmp_path, content, message):
    (tmp_path / MANIFEST).write_text(content)
    with pytest.raises(InputError, match=message):
        read_results(tmp_path)
