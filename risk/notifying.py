"""Makes notifications from the ledger, afterwards, so that no order or kill does any work for them.

A workspace's entries commit in the order of their numbers, so a bookmark misses none.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Max, Q
from django.utils import timezone

from accounts.notifications.models import Notification, NotificationKind
from accounts.notifications.posting import count_since, draft, post, post_from_replay
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from brokers.core.money import in_digits
from brokers.core.orders import Status
from brokers.models import Book, BrokerAccount, Order
from market.core.times import to_datetime
from market.feeds.condition import Condition
from market.feeds.status import statuses
from risk.core.gate import Verdict
from risk.ledger import latest_numbers
from risk.models import Decision, LedgerBookmark, LedgerEntry

_BATCH = 5_000
_STALE_FEED_GAP = timedelta(hours=1)
_DID = {"buy": "bought", "sell": "sold", "short": "shorted", "cover": "covered"}
_NEWSWORTHY = (
    Q(kind__in=["fill", "breaker_tripped", "halt"])
    | Q(kind="verdict", body__contains=f'"verdict": "{Verdict.PENDING}"')
    | Q(kind="order", body__contains=f'"status": "{Status.UNKNOWN}"')
)

Facts = dict[str, Any]


class _News(NamedTuple):
    notification: Notification
    # The account whose ration it counts against, if that is a replay.
    account: BrokerAccount | None = None


def workspaces_with_news() -> list[UUID]:
    with across_workspaces(Crossing.SCHEDULER):
        read = dict(LedgerBookmark.objects.values_list("workspace_id", "number"))
    return [each for each, number in latest_numbers().items() if number > read.get(each, 0)]


def read_ledger(workspace_id: UUID) -> None:
    with workspace_scope(workspace_id):
        bookmarks = LedgerBookmark.objects.select_for_update()
        bookmark, _ = bookmarks.get_or_create(workspace_id=workspace_id)
        unread = LedgerEntry.objects.within(workspace_id).filter(
            number__range=(bookmark.number + 1, bookmark.number + _BATCH)
        )
        last = unread.aggregate(last=Max("number"))["last"] or bookmark.number
        entries = unread.filter(_NEWSWORTHY, number__lte=last).order_by("number")
        reader = _Reader(workspace_id)
        _post([news for entry in entries if (news := reader.news_of(entry))])
        bookmark.number = last
        bookmark.save()


def tell_of_stale_feed(account: BrokerAccount, symbols: Collection[str]) -> None:
    workspace_id, kind = account.workspace_id, NotificationKind.STALE_FEED
    with workspace_scope(workspace_id):
        found = statuses([(account.feed, symbol) for symbol in sorted(symbols)]).values()
        quiet = [each.symbol for each in found if each.condition == Condition.QUIET]
        since = timezone.now() - _STALE_FEED_GAP
        if not quiet or count_since(workspace_id, kind, account.id, since):
            return
        title = f"{account.name} has no current price for {', '.join(quiet)}"
        body = "New entries are refused until prices return."
        link = _page_of(account)
        notification = draft(
            workspace_id, kind, title, body, link, account=account.id, symbols=quiet
        )
        notification.source = account.id
        post([notification])


def _post(news: list[_News]) -> None:
    rationed: dict[tuple[BrokerAccount, str], list[Notification]] = defaultdict(list)
    others = []
    for notification, account in news:
        if account and account.replay_id:
            rationed[account, notification.kind].append(notification)
        else:
            others.append(notification)
    post(others)
    for (account, _), drafts in rationed.items():
        post_from_replay(account.id, account.name, drafts)


class _Reader:
    def __init__(self, workspace_id: UUID) -> None:
        self._workspace_id = workspace_id
        self._books: dict[str, Book] = {}

    def news_of(self, entry: LedgerEntry) -> _News | None:
        readers: dict[str, Callable[[Facts], _News | None]] = {
            "verdict": self._approval,
            "fill": self._fill,
            "breaker_tripped": self._breaker,
            "halt": self._kill,
            "order": self._unknown_order,
        }
        return readers[entry.kind](json.loads(entry.body))

    def _approval(self, facts: Facts) -> _News | None:
        decision = Decision.objects.get(pk=facts["decision"])
        if decision.verdict != Verdict.PENDING:
            return None
        book, symbol = self._book(decision.book_id), decision.symbol
        size = f"{in_digits(decision.quantity)} " if decision.quantity else ""
        deed = "move the stop or target of" if decision.action == "hold" else decision.action
        expiry = f"It expires at {decision.expires_at:%H:%M} UTC on {decision.expires_at:%d %B}."
        notification = self._about(
            book,
            NotificationKind.APPROVAL,
            f"{book.name} asks to {deed} {size}{symbol}",
            f"On {book.account.name}. {expiry}\n{decision.reasoning}",
            "/approvals",
            seq=decision.seq,
            symbol=symbol,
            action=decision.action,
            quantity=decision.quantity and in_digits(decision.quantity),
            expires_at=decision.expires_at,
        )
        return _News(notification, book.account)

    def _fill(self, facts: Facts) -> _News:
        book = self._book(facts["book"])
        amounts = {name: in_digits(Decimal(facts[name])) for name in ("quantity", "price", "fee")}
        quantity, price, fee = amounts.values()
        level = f" It was the {facts['level'].replace('_', ' ')}." if facts["level"] else ""
        notification = self._about(
            book,
            NotificationKind.FILL,
            f"{book.name} {_DID[facts['action']]} {quantity} {facts['symbol']} at {price}",
            f"On {book.account.name}. Fee {fee}.{level}",
            _page_of(book.account),
            **{name: facts[name] for name in ("client_id", "symbol", "action")},
            **amounts,
            time=to_datetime(facts["time"]),
        )
        return _News(notification, book.account)

    def _breaker(self, facts: Facts) -> _News:
        book, cause = self._book(facts["book"]), facts["cause"]
        title = f"The breaker of {book.name} tripped"
        body = f"On {book.account.name}: {cause}\nEntries are refused until a person resets it."
        return _News(self._about(book, NotificationKind.BREAKER, title, body, "/risk", cause=cause))

    def _kill(self, facts: Facts) -> _News:
        scope, target, by = facts["scope"], facts.get("target"), facts["by"]
        name = facts.get("name") or f"the {scope}"
        title = f"{by} killed {'and flattened ' if facts['flatten'] else ''}{name}"
        body = "No agent's order is sent there until a person resumes."
        data = {"scope": scope, "target": target, "by": by, "flatten": facts["flatten"]}
        return _News(draft(self._workspace_id, NotificationKind.KILL, title, body, "/risk", **data))

    def _unknown_order(self, facts: Facts) -> _News:
        order = Order.objects.get(pk=facts["order"])
        book = self._book(order.book_id)
        outlook = "It is looked up, never sent again, and blocks new risk in that symbol."
        if order.status != Status.UNKNOWN:
            outlook = f"It has since been found, and is {order.status}."
        notification = self._about(
            book,
            NotificationKind.UNKNOWN_ORDER,
            f"The outcome of {book.name}'s order for {order.symbol} is unknown",
            f"On {book.account.name}: {facts['cause']}\n{outlook}",
            _page_of(book.account),
            key=f"unknown:{order.id}",
            order=order.id,
            client_id=order.client_id,
            symbol=order.symbol,
        )
        return _News(notification)

    def _about(
        self, book: Book, kind: str, title: str, body: str, link: str, **data: Any
    ) -> Notification:
        data |= {"account": book.account_id, "agent": None if book.is_external else book.agent_id}
        return draft(self._workspace_id, kind, title, body, link, **data)

    def _book(self, book_id: object) -> Book:
        key = str(book_id)
        if key not in self._books:
            self._books[key] = Book.objects.select_related("account").get(pk=key)
        return self._books[key]


def _page_of(account: BrokerAccount) -> str:
    return f"/broker-accounts/{account.id}"
