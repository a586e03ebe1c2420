"""Takes an account's figures from its books, under the trading lock. No model has a part in it."""

from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

from django.db.models import Count, F, Max, Q, Sum
from django.utils import timezone
from pydantic import BaseModel

from agents.llm.models import ChargeState, ModelCharge
from agents.reports.figures import (
    BookFigures,
    Figures,
    ModelUse,
    PositionFigures,
    SymbolData,
    TradeFigures,
)
from agents.runtime.overview import goals_of
from agents.runtime.replayed import replayed_timeline
from brokers import books
from brokers.core.money import ZERO, to_decimal
from brokers.models import Book, BrokerAccount, ClosedTrade, Fill
from market.feeds.status import statuses
from market.models import StreamBar
from risk.core.watch import Watch
from risk.models import Decision, LedgerEntry
from risk.oversight import risk_of

MOST_TRADES = 200


class Bookmark(BaseModel):
    """Where a period ends. Rows go by their numbers, so a late fill is in exactly one period."""

    as_of: datetime | None = None
    made_at: datetime = datetime.fromtimestamp(0, UTC)
    bars_played: int = 0
    fill: int = 0
    trade: int = 0
    # By book.
    decisions: dict[UUID, int] = {}
    total_pnl: dict[UUID, Decimal] = {}


class Measurement:
    """Of the period from `start` to now. `end` is where the next one starts."""

    def __init__(self, account: BrokerAccount, start: Bookmark, as_of: datetime) -> None:
        self._account, self._start = account, start
        rows = account.books.select_related("guard").prefetch_related("positions")
        self._books = list(rows.order_by("created_at"))
        self._marks = books.marks_of(account)
        self.end = Bookmark(as_of=as_of, made_at=timezone.now(), bars_played=account.bars_played)
        self.figures = self._measure()

    def _measure(self) -> Figures:
        account, start, end = self._account, self._start, self.end
        fills = Fill.objects.filter(account=account, id__gt=start.fill)
        filled = fills.aggregate(count=Count("id"), fees=Sum("fee"), last=Max("id"))
        trades = ClosedTrade.objects.filter(book__account=account, id__gt=start.trade)
        closed = trades.aggregate(count=Count("id"), pnl=Sum("pnl"), last=Max("id"))
        end.fill, end.trade = filled["last"] or start.fill, closed["last"] or start.trade
        latest = trades.annotate(name=F("book__name")).order_by("-id")[:MOST_TRADES]
        head = LedgerEntry.objects.within(account.workspace_id).order_by("-number").first()
        shown = [figures for book in self._books if (figures := self._book(book))]
        return Figures(
            since=start.as_of,
            ledger_entry=head.number if head else 0,
            ledger_hash=head.hash if head else "",
            equity=books.account_equity(account),
            pnl=sum((each.pnl for each in shown), ZERO),
            realised=closed["pnl"] or ZERO,
            fees=filled["fees"] or ZERO,
            fills=filled["count"],
            trade_count=closed["count"],
            decisions=self._decisions(),
            books=shown,
            trades=[TradeFigures(**row) for row in latest.values(*TradeFigures.model_fields)][::-1],
            positions=[each for book in self._books for each in self._positions(book)],
            source=account.feed_label or f"Replay of {', '.join(map(str, account.replays))}",
            synthetic=account.synthetic,
            data=self._feed_data() if account.feed else self._replay_data(),
            models=self._model_use(),
        )

    def _book(self, book: Book) -> BookFigures | None:
        equity = books.load(book, book.positions.all()).equity(self._marks)
        total = self.end.total_pnl[book.id] = equity - book.capital
        pnl = total - self._start.total_pnl.get(book.id, ZERO)
        if (book.closed or book.is_external) and not (pnl or book.positions.all()):
            return None
        risk, breaker = risk_of(book), book.guard.breaker
        warnings = [
            risk.halt,
            breaker and f"The breaker has tripped: {breaker}",
            f"Unknown orders: {risk.unknown_orders}" if risk.unknown_orders else "",
            *(f"The broker's position in {symbol} differs" for symbol in risk.differences),
        ]
        return BookFigures(
            agent=None if book.is_external else book.agent_id,
            name=book.name,
            equity=equity,
            pnl=pnl,
            total_pnl=total,
            exposure=risk.usage.exposure,
            max_drawdown=Watch.from_json(book.guard.watch).max_drawdown,
            tightest_limit=risk.tightest_limit,
            limit_use=risk.limit_use,
            warnings=list(filter(None, warnings)),
            goals=goals_of(book),
        )

    def _positions(self, book: Book) -> list[PositionFigures]:
        return [
            PositionFigures(
                name=book.name,
                symbol=held.symbol,
                side=held.side,
                quantity=held.quantity,
                entry_price=held.entry_price,
                price=(price := self._marks[held.symbol]),
                unrealised=held.direction * held.quantity * (price - held.entry_price) * held.rate,
                stop_loss=held.stop_loss,
            )
            for held in book.positions.all()
        ]

    def _decisions(self) -> dict[str, int]:
        """By their latest verdict."""
        counts: Counter[str] = Counter()
        for book in self._books:
            before = self._start.decisions.get(book.id, 0)
            new = Decision.objects.filter(agent_id=book.agent_id, book=book, seq__gt=before)
            rows = list(new.values_list("verdict").annotate(Count("id"), Max("seq")))
            counts.update({verdict: count for verdict, count, _ in rows})
            self.end.decisions[book.id] = max((last for *_, last in rows), default=before)
        return dict(counts)

    def _replay_data(self) -> list[SymbolData]:
        account = self._account
        timeline = replayed_timeline(account.workspace_id, account.id)
        return [
            SymbolData(
                symbol=symbol,
                bars=len(timeline.between(symbol, self._start.bars_played, account.bars_played)),
                price=quote.price,
                time=quote.time,
                condition="replay",
            )
            for symbol, quote in sorted(books.quotes_of(account.id).items())
        ]

    def _feed_data(self) -> list[SymbolData]:
        feed, since = self._account.feed, max(self._start.made_at, self._account.created_at)
        symbols = {symbol for book in self._books if not book.closed for symbol in book.symbols}
        symbols |= {held.symbol for book in self._books for held in book.positions.all()}
        minutes = StreamBar.objects.filter(
            stream__source=feed, stream__interval="1m", end__gt=since
        )
        return [
            SymbolData(
                symbol=each.symbol,
                bars=minutes.filter(stream__symbol=each.symbol).count(),
                price=None if each.price is None else to_decimal(each.price),
                time=each.as_of,
                condition=each.condition,
            )
            for each in statuses([(feed, symbol) for symbol in sorted(symbols)]).values()
        ]

    def _model_use(self) -> ModelUse:
        charges = ModelCharge.objects.within(self._account.workspace_id).filter(
            agent_id__in=[book.agent_id for book in self._books],
            backtest_id=None,
            time__gt=max(self._start.made_at, self._account.created_at),
        )
        used = charges.exclude(state=ChargeState.REPLAYED).aggregate(
            requests=Count("id"),
            tokens=Sum(F("input_tokens") + F("output_tokens"), default=0),
            unpriced=Count("id", filter=Q(cost=None)),
            dollars=Sum("cost"),
        )
        return ModelUse(cost=used.pop("dollars") or ZERO, **used)
