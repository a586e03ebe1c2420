from decimal import Decimal as D

import pytest

from brokers.core.book import LONG, SHORT, Book
from brokers.core.terms import InvalidSetting, Terms


def test_adding_to_a_position_averages_its_cost_and_pools_its_fees():
    book = Book(D(1_000))
    book.enter("X", LONG, D(1), D(100), D(1), 0)
    book.enter("X", LONG, D(3), D(120), D(3), 1)
    first, second = (book.exit("X", D(2), D(130), D(0), time, "signal") for time in (2, 3))

    assert (first.entry_price, first.pnl, second.pnl) == (115, 28, 28)
    assert book.cash == 1_056


def test_a_book_refuses_the_other_side_and_more_than_it_holds():
    book = Book(D(1_000))
    book.enter("X", LONG, D(1), D(100), D(0), 0)
    with pytest.raises(ValueError, match="other side"):
        book.enter("X", SHORT, D(1), D(100), D(0), 1)
    with pytest.raises(ValueError, match="1 is held"):
        book.exit("X", D(2), D(100), D(0), 1, "signal")
    assert book.cash == 900


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("capital", 0),
        ("capital", "nan"),
        ("capital", "ten"),
        ("capital", True),
        ("fee", -0.1),
        ("fee", 1),
        ("slippage_bps", "inf"),
        ("size", 95),
        ("size", 0),
        ("sizing", "fixed"),
        ("fill", "open"),
        ("max_positions", 1.5),
        ("risk_free", 2),
        ("quantity_step", 0),
        ("leverage", 2),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(InvalidSetting, match=f"^{name} "):
        Terms.parse({name: value})
