"""What columns are called, in the languages that price sites export."""
# ruff: noqa: RUF001

import re
import unicodedata
from functools import lru_cache

PRICES = ("open", "high", "low", "close")

_CURRENCY = re.compile(r"(?<![a-z])(usdt?|eur|gbp|jpy|chf|cad|aud|inr|brl|rs|元|円)\W*$")
# A web page's table puts a tooltip after the heading, and crypto sites put "24h" before it.
_EXPLAINED = re.compile(r"^((?:adj )?(?:open|high|low|close|volume))(?: \S+){4,}|^24h ")
_ADJUSTED = re.compile("adj(usted)?")
_SIDE = re.compile("^(mid|bid|ask)(.+)|(.+?)(mid|bid|ask)$")
_PRICE_WORD = "(?P<word>open|high|low|close|volume|adj[ ._]?close|adjusted)"
_QUALIFIED = (
    re.compile(rf"\W*{_PRICE_WORD}[ ._,'\-]+(?P<symbol>[^\s,'()]+)\W*", re.IGNORECASE),
    re.compile(rf"[('\s]*(?P<symbol>[^\s,'()]+?)[ ._,'\-]+{_PRICE_WORD}\W*", re.IGNORECASE),
)
_NO_SYMBOLS = re.compile(r"(?i)adj(usted)?|bid|ask|mid|price|time|last|tick|real|total|prev|base")


@lru_cache(maxsize=4096)
def plain_name(heading: str) -> str:
    """Without case, accents, spacing, punctuation or a leading number."""
    name = unicodedata.normalize("NFKD", heading.casefold()).replace("\u0131", "i")
    name = _EXPLAINED.sub(r"\1", name)
    # "Close (USD)" is still the close, but "Volume (USD)" counts money rather than units.
    if "vol" not in name:
        name = _CURRENCY.sub("", name)
    return re.sub(r"^\d+[a-z]?\.\s|[^\w%]|_", "", name.strip())


# Best first. A true close comes before the words for the last price.
_SPELLINGS = {
    "open": """open openprice priceopen opening openingprice pxopen o opnpric openprc prcod preabe
        abertura apertura ouverture ouv premier eröffnung eröffn eroeffnung eröffnungskurs erster
        öppen öppna öppning öppningskurs åpning åbning avaus otwarcie otevření nyitó deschidere
        açılış pembukaan buka mở mởcửa открытие откр відкриття άνοιγμα
        开盘 开盘价 開盤 開盤價 開市 始値 시가 오픈 ราคาเปิด खुला פתיחה افتتاح""",
    "high": """high highprice pricehigh highest highestprice pxhigh max maximum h
        hghpric askhi prchd premax
        máxima máximo massimo plushaut haut hoch höchst höchstkurs tageshoch hoog hoogste
        högst högsta høy høj ylin najwyższy maks maxim yüksek tertinggi tinggi cao caonhất
        максимум макс υψηλό 高 最高 最高价 最高價 高値 고가 ราคาสูงสุด สูงสุด उच्च גבוה أعلى""",
    "low": """low lowprice pricelow lowest lowestprice pxlow min minimum l lwpric bidlo prcld premin
        mínima mínimo plusbas bas tief tiefst tiefstkurs tagestief laag laagste
        lägst lägsta lav alin najniższy minim düşük terendah rendah thấp thấpnhất
        минимум мин мін χαμηλό 低 最低 最低价 最低價 安値 저가 ราคาต่ำสุด ต่ำสุด निम्न נמוך أدنى""",
    "close": """close closeprice priceclose closing closingprice closelast c clspric prccd preult
        fechamento fecho cierre chiusura clôture clot fermeture schluss schlusskurs slot slotkoers
        stängning stängningskurs slutkurs päätös zamknięcie záró închidere kapanış penutupan tutup
        đóngcửa закрытие закр закриття κλείσιμο 收盘 收盘价 收盤 收盤價 收市 終値 종가 ราคาปิด إغلاق
        last lastprice pxlast latest último última dernier zuletzt letzter laatste senaste siste
        viimeisin viim ostatnio şimdi son terakhir lầncuối τελευταία 현재가 ล่าสุด
        settle settlement settlementprice tradeprice prc
        price preço precio prezzo cours kurs koers prijs fiyat harga цена ціна τιμή שער اخرسعر""",
    # Beside a count of shares, "Volume" is often money.
    "volume": """quantidade quatot stück stücke stuecke numberofshares noofshares sharestraded
        totaltradedquantity tottrdqty ttltrdqnty 成交股數
        volume vol v totalvolume volumetraded tradedvolume lasttradedvolume basevolume
        baseassetvolume volumefrom pxvolume ttltradgvol cshtrd candleacctradevolume quantity qty
        volumen volumi volym volum wolumen wol objem hacim hac kl khốilượng объём обсяг όγκος
        成交量 成交量股 交易量 出来高 거래량 ปริมาณ נפח الحجم realvolume tickvolume tickvol""",
    "time": """timeperiodstart opentime timeopen starttime datetime candledatetime
        unix unixtime unixtimestamp epoch windowstart tsevent beginsat
        date tradedate tradingdate dtyyyymmdd traddt datpre
        datahora fechahora data fecha datum dato päivämäärä pvm tarih tanggal tarikh ngày дата
        ημερομηνία 日期 交易日期 日付 日付け 日時 날짜 일자 วันที่ วันเดือนปี तारीख תאריך التاريخ تاريخ
        timestamp time localtime zeit hora heure czas время 时间 時間 ts t day""",
    "clock": """time timestamp localtime starttime opentime hour uhrzeit zeit hora ora heure tijd
        tid czas godzina saat время 时间 時間 時刻 시간 minute""",
    "symbol": """symbol ticker tickersymbol stock pair instrument sym code tscode símbolo symbole
        tckrsymb codneg tic ric secid ativo тикер 代码 股票代码 銘柄コード 종목코드""",
}
HEADINGS = {
    role: tuple(dict.fromkeys(map(plain_name, spellings.split())))
    for role, spellings in _SPELLINGS.items()
}
_PRICE_ROLES = {name: role for role in PRICES for name in HEADINGS[role]}


def count_price_headings(header: list[str]) -> int:
    names = {
        split_side(_ADJUSTED.sub("", plain_name(split_symbol(heading)[0])))[0]
        for heading in header
        if len(heading) < 100 and not heading.replace(".", "").isdigit()
    }
    return len({_PRICE_ROLES[name] for name in names if name in _PRICE_ROLES})


def price_role(heading: str) -> str | None:
    return _PRICE_ROLES.get(plain_name(heading))


def split_side(name: str) -> tuple[str, str]:
    """Splits the plain name "bidopen" into "open" and "bid"."""
    match = _SIDE.fullmatch(name)
    return (match[2] or match[3], match[1] or match[4]) if match else (name, "")


def split_symbol(heading: str) -> tuple[str, str]:
    """Splits "AAPL.Open", "Open_AAPL" or "('Open', 'AAPL')" into "Open" and "AAPL"."""
    for pattern in _QUALIFIED:
        if (match := pattern.fullmatch(heading)) and not _NO_SYMBOLS.fullmatch(match["symbol"]):
            return match["word"], match["symbol"]
    return heading, ""
