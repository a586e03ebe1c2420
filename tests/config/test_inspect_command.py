import gzip
import json

import pytest

from config.commands.inspect import main
from config.errors import CommandFailed

PRICES = """\
Date,Open,High,Low,Close,Volume
01/02/2024 09:30,105.07,106.5,104.25,106,1200
01/02/2024 09:45,106.1,107,105.5,105.75,900
01/02/2024 10:00,null,null,null,null,null
"""
WARNING = 'Left out 1 row without prices, starting with "01/02/2024 10:00" on line 4.'


@pytest.fixture
def prices(tmp_path):
    path = tmp_path / "BRK.B.csv"
    path.write_text(PRICES)
    return str(path)


def test_json_is_the_documented_summary(prices, capsys):
    assert main([prices, "--json", "--date-order", "mdy", "--timezone", "America/New_York"]) == 0
    keys = ("timestamp", "open", "high", "low", "close", "volume", "symbol")
    first = ("2024-01-02T14:30:00+00:00", 105.07, 106.5, 104.25, 106, 1200, "BRK.B")
    last = ("2024-01-02T14:45:00+00:00", 106.1, 107, 105.5, 105.75, 900, "BRK.B")
    shown = json.loads(capsys.readouterr().out)
    assert {name: shown[name] for name in ("series", "warnings")} == {
        "series": [
            {
                "symbol": "BRK.B",
                "bars": 2,
                "interval": "15m",
                "first": dict(zip(keys, first, strict=True)),
                "last": dict(zip(keys, last, strict=True)),
            }
        ],
        "warnings": [WARNING],
    }


def test_text_shows_both_ends_and_the_warnings(prices, capsys):
    assert main([prices, "--date-order", "dmy"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "Columns: 1 time, 2 open, 3 high, 4 low, 5 close, 6 volume" in lines
    assert f"Warning: {WARNING}" in lines
    assert lines[:4] == [
        "BRK.B: 2 bars of 15m",
        "                            time    open   high     low   close  volume",
        "first  2024-02-01T09:30:00+00:00  105.07  106.5  104.25     106    1200",
        " last  2024-02-01T09:45:00+00:00   106.1    107   105.5  105.75     900",
    ]


def test_a_gzip_files_symbol_has_neither_suffix(tmp_path, capsys):
    path = tmp_path / "IBM.csv.gz"
    path.write_bytes(gzip.compress(PRICES.encode()))
    main([str(path), "--date-order", "dmy"])
    assert capsys.readouterr().out.startswith("IBM: 2 bars")


def test_a_refusal_names_the_file_and_prints_nothing(prices, capsys):
    with pytest.raises(CommandFailed, match=r"BRK\.B\.csv: Line 2: .* Set the date order"):
        main([prices, "--json"])
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("name", "cause"), [("none.csv", "No such file"), ("", "Is a directory")])
def test_an_unreadable_file_is_named(tmp_path, name, cause):
    with pytest.raises(CommandFailed) as caught:
        main([str(tmp_path / name)])
    assert str(caught.value).startswith(f"Cannot read {tmp_path / name}: {cause}")
