"""An account's terms: its symbols and their rules, and what their currencies are worth."""

import time
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple

from brokers.core.instruments import Abilities, Instrument, Netting
from brokers.core.money import ONE
from brokers.venues.ctrader.enums import AccessRights, AccountType, TradingMode
from brokers.venues.ctrader.schema import Message, name_of
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.spots import Spots
from brokers.venues.ctrader.units import quantity_of
from brokers.venues.errors import NoSuchSymbol, VenueError

_KEEP_SECONDS = 3600
# A symbol that is missing from a list older than this may be new.
_RECHECK_SECONDS = 60


class Listing(NamedTuple):
    by_name: dict[str, Message]
    names: dict[int, str]
    read_at: float


class Catalogue:
    def __init__(self, session: Session) -> None:
        self._session, self.spots = session, Spots(session)
        self._replies: dict[str, tuple[float, Message]] = {}
        self._listing: Listing | None = None
        session.listeners.append(self._hear)

    def trader(self, fresh: bool = False) -> Message:
        return self._kept("TraderReq", fresh).trader

    @property
    def is_hedged(self) -> bool:
        return bool(self.trader().accountType != AccountType.NETTED)

    def abilities(self) -> Abilities:
        netting = Netting.HEDGED if self.is_hedged else Netting.NETTED
        return Abilities(netting, levels_on_position=True, barred=self._account_barred())

    def currency(self, asset_id: int) -> str:
        for fresh in (False, True):
            for asset in self._kept("AssetListReq", fresh).asset:
                if asset.assetId == asset_id:
                    return str(asset.name)
        raise VenueError(f"cTrader does not list asset {asset_id}")

    def symbol(self, name: str) -> Message:
        for seconds in (_KEEP_SECONDS, _RECHECK_SECONDS):
            listed = self._listed(seconds).by_name
            if name in listed:
                return listed[name]
        near = get_close_matches(name.upper(), listed, 1)
        hint = f". The nearest is {near[0]}" if near else ""
        raise NoSuchSymbol(f"This cTrader account has no symbol {name}{hint}")

    def name(self, symbol_id: int) -> str:
        for seconds in (_KEEP_SECONDS, 0):
            if name := self._listed(seconds).names.get(symbol_id):
                return name
        raise VenueError(f"cTrader does not list symbol {symbol_id}")

    def rules(self, symbol: Message) -> Message:
        found = self._kept("SymbolByIdReq", symbolId=[symbol.symbolId]).symbol
        if not found:
            raise NoSuchSymbol(f"cTrader has withdrawn {symbol.symbolName}")
        if found[0].stepVolume <= 0:
            raise VenueError(f"cTrader gives no volume step for {symbol.symbolName}")
        return found[0]

    def instrument(self, name: str) -> Instrument:
        symbol = self.symbol(name)
        rules = self.rules(symbol)
        return Instrument(
            symbol=name,
            currency=self.currency(symbol.quoteAssetId),
            step=quantity_of(rules.stepVolume),
            tick=ONE.scaleb(-rules.digits),
            rate=self.rate(symbol),
            min_quantity=quantity_of(rules.minVolume),
            max_quantity=quantity_of(rules.maxVolume) or None,
            lot_size=quantity_of(rules.lotSize) or None,
            can_short=rules.enableShortSelling or not rules.HasField("enableShortSelling"),
            barred=self._entries_barred(name, rules),
            hours=tuple((each.startSecond, each.endSecond) for each in rules.schedule),
            zone=rules.scheduleTimeZone or "UTC",
        )

    def rate(self, symbol: Message) -> Decimal:
        """The account's currency for one of the symbol's, at mid prices."""
        rate, asset, deposit = ONE, symbol.quoteAssetId, self.trader().depositAssetId
        if asset == deposit:
            return rate
        chain = self._kept("SymbolsForConversionReq", firstAssetId=asset, lastAssetId=deposit)
        for pair in chain.symbol:
            spot = self.spots.of(pair)
            middle = (spot.bid + spot.ask) / 2
            if pair.baseAssetId == asset:
                rate, asset = rate * middle, pair.quoteAssetId
            elif pair.quoteAssetId == asset:
                rate, asset = rate / middle, pair.baseAssetId
        if asset != deposit:
            source, target = self.currency(symbol.quoteAssetId), self.currency(deposit)
            # Any other error would stop the whole account, with its exits, for one symbol.
            raise NoSuchSymbol(f"cTrader cannot convert {source} into {target}")
        return rate

    def _account_barred(self) -> str:
        trader = self.trader()
        if not self._session.may_trade:
            return "cTrader granted read-only access. Link the account again, and allow trading."
        if trader.accessRights not in (AccessRights.FULL_ACCESS, AccessRights.CLOSE_ONLY):
            return "The broker has made this account read-only."
        if trader.accountType not in (AccountType.HEDGED, AccountType.NETTED):
            return "Only hedged and netted accounts can trade here, not spread-betting ones."
        if trader.isLimitedRisk:
            return "A limited-risk account needs guaranteed stops, which are not supported."
        return ""

    def _entries_barred(self, name: str, rules: Message) -> str:
        if self.trader().accessRights == AccessRights.CLOSE_ONLY:
            return "The broker has made this account close-only."
        if rules.tradingMode == TradingMode.CLOSE_ONLY_MODE:
            return f"The broker has made {name} close-only."
        if rules.tradingMode != TradingMode.ENABLED:
            return f"The broker has disabled trading in {name}."
        return ""

    def _listed(self, seconds: float) -> Listing:
        listing = self._listing
        if listing is None or time.time() - listing.read_at >= seconds:
            reply = self._session.ask("SymbolsListReq", includeArchivedSymbols=True)
            names = {each.symbolId: each.name for each in reply.archivedSymbol}
            names |= {each.symbolId: each.symbolName for each in reply.symbol}
            by_name = {each.symbolName: each for each in reply.symbol}
            listing = self._listing = Listing(by_name, names, time.time())
        return listing

    def _kept(self, name: str, fresh: bool = False, **fields: Any) -> Message:
        key = f"{name} {fields}"
        kept = self._replies.get(key)
        if fresh or kept is None or time.time() - kept[0] >= _KEEP_SECONDS:
            reply = self._session.ask(name, **fields)
            kept = self._replies[key] = (time.time(), reply)
        return kept[1]

    def _hear(self, message: Message) -> None:
        if name_of(message) in ("SymbolChangedEvent", "AccountAuthRes"):
            self._replies.clear()
