"""Values that break careless code, and ways to put one into an otherwise good request."""

import json
import os
import random

# Set FUZZ_SEED to search elsewhere, and FUZZ_EFFORT to search that many times as long.
SEED = int(os.environ.get("FUZZ_SEED", 0))
EFFORT = int(os.environ.get("FUZZ_EFFORT", 1))

NO_SUCH_ID = "00000000-0000-4000-8000-000000000000"
NUMERALS = [
    *("0", "-1", "0.5", "2147483648", "9" * 19, "9" * 400, "9" * 5_000, "1e15", "1e18", "1e308"),
    *("1e-320", "1e-20", "1e999999999", "1e-999999999", "NaN", "sNaN", "-inf", "²", "٣"),
]
DATES = ["0001-01-01", "9999-12-31", "1600-02-29", "2024-02-30", "9999-12-31T23:59:59-23:59"]
WORDS = [
    *("", " ", "a\0b", "a\nb", "ß" * 40, "İ" * 100, "😀", "%s{0}{{", "../..", "[" * 900, "x" * 499),
    *("x" * 5_000, "X", "a:b", "a=b,", "run:" + "9" * 30, "http://[", "23:59:59+23:59", NO_SUCH_ID),
]
TEXTS = [*WORDS, *NUMERALS, *DATES]
NUMBERS = [0, -1, 0.5, 1, 2**31, 2**63, 10**400, 1e15, 1e18, -1e18, 1e308, 1e-20, 1e-320, True]
DEEP = json.loads("[" * 200 + "]" * 200)
SHAPES = [
    None,
    [],
    {},
    [[]],
    [None],
    [{}],
    {"": {}},
    {"\0": 1},
    DEEP,
    "\ud800",
    float("inf"),
    "a",
    7,
]
# A field with a type refuses the other shapes alike.
ABSENT = [None, "\ud800"]
CODES = [
    *("(" * 300, "x = " + "-" * 20_000 + "1", "x = " + "1+" * 15_000 + "1", "x = " + "9" * 5_000),
    *("# coding: hex\nx = 1", "class Agent:\n params = {'a': 1e999, 'b': '\\0\\ud800'}"),
    "def run(bars, a='\\0', b=1e999, c=0x" + "f" * 5_000 + "):\n '\\0\\ud800'\n return {}",
]
FILES = [
    *(b"", b"\0" * 99, b"\xff\xfe\0\xd8", b"[" * 9_999, b"PK\3\4", b"\x1f\x8b\x08", b"PAR1PAR1"),
    b"time,symbol,headline,from,close\n0001-01-01T00:00+23:59,X,a\0b,0001-01-01,1e999",
    b'[{"time": "9999-12-31", "symbol": "\\ud800", "headline": "\\ud800", "from": "9999-12-31"}]',
    b'[{"time": 1e999, "symbol": {}, "headline": [], "from": 1e999, "close": 1}]',
    b"---\nname: [\nconfig: &a [*a]\n---\n",
    b"---\nname: 9999-99-99\nconfig: {max_ticks: .inf, 1: 2}\n---\n",
]


def some(choices, usual, key):
    """A different few for each key and seed."""
    choices = list(choices)
    return random.Random(f"{SEED} {key}").sample(choices, min(len(choices), usual * EFFORT))


def values_for(name, good, kind=None):
    if name == "code":
        return [*CODES, *ABSENT]
    if kind in ("number", "integer") or type(good) in (int, float):
        return [*NUMBERS, *(ABSENT if kind else SHAPES), "NaN", "1e999999999", "²"]
    if kind == "string" or isinstance(good, str):
        return [*WORDS, *DATES, "9" * 400, "NaN", *(ABSENT if kind else SHAPES)]
    return ABSENT if kind == "boolean" else SHAPES


def spoiled(good, kinds=None):
    """Each copy of a JSON value that has one odd part. `kinds` has the types of further keys."""
    kinds = kinds or {}
    keys = range(len(good)) if isinstance(good, list) else dict.fromkeys([*good, *kinds])
    for key in keys:
        part = good[key] if isinstance(good, list) else good.get(key)
        inner = spoiled(part) if isinstance(part, dict | list) else ()
        for value in (*values_for(key, part, kinds.get(key)), *inner):
            copy = good.copy()
            copy[key] = value
            yield copy
