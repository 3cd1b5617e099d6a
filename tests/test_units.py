import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hetsim import InputError
from hetsim.units import (
    BANDWIDTH,
    FLOPS,
    SIZE,
    SPEED,
    TIME,
    format_bandwidth,
    format_size,
    format_time,
)


@pytest.mark.parametrize(
    ("dimension", "value", "texts"),
    [
        (SIZE, 2**30, ["1GiB", "1 GiB", "1024MiB", "8Gib", "1,073,741,824", "1 073 741 824 B"]),
        (SIZE, 1e9, ["1e9", "1GB", "1_000_000_000", "1.000.000.000", "1 gigabyte", "8Gbit"]),
        (SIZE, 1500, ["1.5kB", "1,5 KB", "1,500.0", "1.500,0"]),
        (BANDWIDTH, 50e9, ["400Gbps", "400 Gb/s", "400gbps", "400Gbit/s", "50GBps", "50 GB/s"]),
        (TIME, 1e-5, ["10us", "10 µs", "0.01ms", "1e-5", "0,00001", "10000NS"]),
        (TIME, 120, ["2m", "2 min"]),
        (FLOPS, 4e9, ["4Gf", "4 GFLOP", "4gigaflops"]),
        (SPEED, 6e13, ["60Tf", "60 TFLOP/s"]),
    ],
)
def test_spellings(dimension, value, texts):
    assert [dimension.parse(text) for text in texts] == [value] * len(texts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1gb", "B is bytes and b is bits"),
        ("1G", "unknown size unit 'G'"),
        ("1,234", "ambiguous"),
        ("-1MB", "negative"),
        ("nan", "out of range"),
        ("1e999", "out of range"),
        ("big", "not a size"),
        (True, "not a size"),
        (None, "empty"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        SIZE.parse(text)


@given(st.text("0123456789.,e-+ _kMiBb", max_size=10))
def test_any_text_is_a_sane_number_or_refused(text):
    with contextlib.suppress(InputError):
        assert 0 <= SIZE.parse(text) < math.inf


@given(st.floats(1e-9, 1e15))
def test_what_is_shown_reads_back(value):
    for dimension, show in (
        (TIME, format_time),
        (SIZE, format_size),
        (BANDWIDTH, format_bandwidth),
    ):
        if "," not in show(value):
            assert dimension.parse(show(value)) == pytest.approx(value, rel=1e-3)
