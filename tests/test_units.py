import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tisim.core import units
from tisim.core.errors import InputError
from tisim.core.settings import Settings

TIME, SHARE, RATE = units.parse_duration, units.parse_probability, units.parse_bit_rate


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (TIME, "5ms", 5_000_000),
        (TIME, " 250 µs", 250_000),
        (TIME, "0.3S", 300_000_000),
        (TIME, "1e-3s", 1_000_000),
        (TIME, "2min", 120_000_000_000),
        (TIME, 0, 0),
        (SHARE, "1%", 0.01),
        (SHARE, "0.07 %", 0.0007),
        (SHARE, "100%", 1.0),
        (SHARE, 1e-5, 1e-5),
        (RATE, "10Mbit/s", 1e7),
        (RATE, "64 kbps", 64e3),
    ],
)
def test_quantities_are_read_exactly(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (TIME, 100, "no unit"),
        (TIME, "-1ms", "negative"),
        (TIME, float("nan"), "expected a time"),
        (TIME, False, "expected a time"),
        (TIME, "5m", "unknown unit"),
        (TIME, "1,5ms", "decimal mark"),
        (TIME, "1e99s", "limit"),
        (SHARE, 1, "ambiguous"),
        (SHARE, 1.5, "ambiguous"),
        (SHARE, "101%", "more than 100%"),
        (RATE, "10MB/s", "bytes"),
        (RATE, 1000, "no unit"),
        (RATE, 0, "range"),
    ],
)
def test_bad_quantities_are_refused_with_the_cause(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


class Sample(Settings):
    time: units.Duration
    share: units.Probability
    rate: units.BitRate


@given(st.integers(0, units.MAX_DURATION), st.floats(0, 1), st.floats(1, 1e15))
def test_settings_written_as_json_read_back_the_same(time, share, rate):
    sample = Sample.model_construct(time=time, share=share, rate=rate)
    assert Sample.parse(sample.model_dump(mode="json")) == sample


@given(st.text("0123456789.,e+- %msubit/kM") | st.text() | st.floats(), st.sampled_from([TIME, SHARE, RATE]))
def test_anything_gives_a_finite_quantity_or_an_input_error(text, parse):
    with contextlib.suppress(InputError):
        assert 0 <= parse(text) < float("inf")
