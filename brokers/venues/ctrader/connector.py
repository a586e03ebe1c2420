"""Links cTrader accounts over OAuth."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from urllib.parse import urlencode

from brokers.venues.ctrader import settings, tokens
from brokers.venues.ctrader.catalogue import Catalogue
from brokers.venues.ctrader.refusals import Refused
from brokers.venues.ctrader.schema import Message
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.venue import CTraderVenue
from brokers.venues.errors import LinkFailed, Throttled, VenueError
from brokers.venues.messages import Offer
from brokers.venues.protocol import Consent, Secrets, Vault, Venue


def consent(redirect_uri: str, state: str, live: bool) -> Consent:
    query = {
        "client_id": settings.application()[0],
        "redirect_uri": redirect_uri,
        "scope": "trading",
        "product": "web",
        "state": state,
    }
    return Consent(f"{settings.consent_url()}?{urlencode(query)}", {})


def finish(query: Mapping[str, str], redirect_uri: str, pending: Secrets) -> Secrets:
    if query.get("error") or not query.get("code"):
        raise LinkFailed("Access was denied at cTrader, so nothing was linked.")
    try:
        return tokens.exchange(query["code"], redirect_uri)
    except Refused as error:
        cause = "cTrader refused the code, which may have expired: it lasts a minute and works once"
        raise LinkFailed(f"{cause}. Start again. ({error})") from None


def offers(vault: Vault) -> list[Offer]:
    found, failures = [], []
    # All stay open to the end, so that each host is dialled once.
    with ExitStack() as sessions:
        lister = sessions.enter_context(closing(Session(vault, account=-1, live=False)))
        for account in lister.granted_accounts():
            session = Session(vault, account.ctidTraderAccountId, account.isLive)
            sessions.callback(session.close)
            try:
                found.append(_offer(session, account))
            except Throttled:
                raise
            except VenueError as error:
                # A cTrader ID keeps its closed accounts, which must not hide the others.
                failures.append(error)
    if failures and not found:
        raise failures[0]
    return found


def connect(vault: Vault, offer: Offer, wake: Callable[[], None]) -> Venue:
    return CTraderVenue(Session(vault, int(offer.id), offer.live, wake))


def _offer(session: Session, account: Message) -> Offer:
    catalogue = Catalogue(session)
    trader = catalogue.trader()
    name = f"{trader.brokerName or 'cTrader'} {account.traderLogin}"
    currency = catalogue.currency(trader.depositAssetId)
    return Offer(str(account.ctidTraderAccountId), name, currency, account.isLive)
