"""Results by symbol, from stored trades."""

from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from brokers import books
from brokers.core.by_symbol import Totals, symbol_results
from brokers.core.money import ZERO
from brokers.models import Book


def stored_totals(trades: QuerySet[Any]) -> dict[str, Totals]:
    """Of a book's trades, or a backtest's."""
    wins, losses = Q(pnl__gt=0), Q(pnl__lt=0)
    sums = (Sum("pnl", filter=wins), Sum("pnl", filter=losses), Sum("fees"))
    figures = (Count("id"), Count("id", filter=wins), *sums)
    named = {f"figure_{place}": figure for place, figure in enumerate(figures)}
    return {
        symbol: Totals(count, win_count, won or 0, -(lost or 0), fees)
        for symbol, count, win_count, won, lost, fees in (
            trades.order_by("symbol").values_list("symbol").annotate(**named)
        )
    }


def book_by_symbol(book: Book) -> list[dict[str, Any]]:
    """With `open_pnl`: an open position's gain at the latest price, less its costs so far."""
    marks, gains = books.marks_of(book.account), {}
    for symbol, held in books.load(book, book.positions.all()).positions.items():
        move = (marks[symbol] - held.entry_price) * held.rate
        gains[symbol] = held.signed_quantity * move - held.entry_fee
    totals = stored_totals(book.trades.all())
    return [
        each | {"open_pnl": float(gains.get(each["symbol"], ZERO))}
        for each in symbol_results([*book.symbols, *gains], totals, book.capital)
    ]
