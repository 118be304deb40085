from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.cli.overrides import parse_overrides
from tisim.cli.settings import parse_settings
from tisim.core.errors import InputError
from tisim.core.settings import Settings


def values(argument, groups=None):
    (choices,) = parse_overrides([argument], groups).values()
    return [choice.value for choice in choices]


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("a=5ms,1%,10Mbit/s", ["5ms", "1%", "10Mbit/s"]),
        ("a=1,2.5,true,null", [1, 2.5, True, None]),
        ("a=range(1,4)", [1, 2, 3]),
        ("a=range(0,0.35,0.1)", [0, 0.1, 0.2, 0.3]),
        ("a=range(0ms,2ms,0.5ms)", ["0ms", "0.5ms", "1ms", "1.5ms"]),
        ("a=[{start:1s,duration:5ms}]", [[{"start": "1s", "duration": "5ms"}]]),
        ("a='x,y',z", ["x,y", "z"]),
        ("a=delay 5ms 1ms loss 1%,delay 9ms", ["delay 5ms 1ms loss 1%", "delay 9ms"]),
        ("a=[250µs, {color:#333},'é,']", [["250µs", {"color": "#333"}, "é,"]]),
        ("figure.labels.0.5%=Half, or (less)", ["Half, or (less)"]),
        ("a=250µs,1ms", ["250µs", "1ms"]),
        ("trace=run (1).csv,é=2.csv", ["run (1).csv", "é=2.csv"]),
        ("trace=1e3,true", ["1e3", "true"]),
        ("out=1_000", ["1_000"]),
        ("out=a,b", ["a,b"]),
        ("++a=1", [1]),
        ("~a", [None]),
    ],
)
def test_values_follow_hydras_grammar_or_are_plain_text(argument, expected):
    assert values(argument) == expected


def test_glob_chooses_among_a_groups_names():
    assert values("a=glob(d*,exclude=dmd)", {"a": lambda: ["ar", "dmd", "dmd_smv"]}) == ["dmd_smv"]


def test_swept_values_keep_their_spelling():
    assert [choice.text for choice in parse_overrides(["a=1e-5,0.10"])["a"]] == ["1e-5", "0.10"]


def test_an_existing_file_is_never_split_at_its_commas():
    Path("a,b.csv").touch()
    assert values("trace=a,b.csv") == ["a,b.csv"]


@given(st.text("ab1 .,=()[]{}'\"\\$*:é%", max_size=12))
def test_any_text_gives_values_or_a_message_that_names_the_key(text):
    try:
        assert values(f"key={text}")
    except InputError as error:
        assert str(error).startswith("key")


class Inner(Settings):
    size: int = 1


class Figure(Settings):
    labels: dict[str, str] | None = None
    order: tuple[str, ...] = ()


class Example(Settings):
    figure: Figure = Figure()
    out: Path
    label: str = ""
    sizes: tuple[int, ...] = (1,)
    inner: Inner = Inner()


def test_arguments_fill_any_settings_class():
    settings = parse_settings(Example, "try", ["label=1e3", "sizes=2,3", "inner.size=4", "out=x"])
    assert settings == Example(out=Path("x"), label="1e3", sizes=(2, 3), inner=Inner(size=4))
    settings = parse_settings(Example, "try", ["sizes=2", "label=Doe, J. (2020)"])
    assert (settings.sizes, settings.label) == ((2,), "Doe, J. (2020)")


@pytest.mark.parametrize("order", ["1,0.5,true", "[1,0.5,true]"])
def test_keys_and_lists_may_name_swept_values(order):
    words = ["figure.labels.1=2", "figure.labels.1.5=DMD, plain (ours)", f"figure.order={order}"]
    figure = parse_settings(Example, "try", words).figure
    assert figure == Figure(labels={"1": "2", "1.5": "DMD, plain (ours)"}, order=("1", "0.5", "true"))


def test_settings_without_out_get_a_new_folder_each():
    first, second = (parse_settings(Example, "try", []).out for _ in range(2))
    assert first != second and first.parent == Path("outputs") and not first.exists()


def test_a_list_for_a_single_value_is_refused():
    with pytest.raises(InputError, match=r"inner\.size has 2 values"):
        parse_settings(Example, "try", ["inner.size=1,2"])
