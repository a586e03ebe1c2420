"""A loopback stand-in for Binance's public spot API. Its prices are synthetic."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SECONDS = {"1m": 60, "5m": 300, "15m": 900, "30m": 1_800, "1h": 3_600, "4h": 14_400, "1d": 86_400}


class ExchangeServer:
    """`minutes` gives each coin's function from a minute since 1970 to its OHLC, or to None.

    Like the real one, it also returns the bar that is still forming.
    """

    def __init__(self, **minutes):
        self.minutes = minutes
        self.status = 200
        self.requests = []
        exchange = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                query = dict(parse_qsl(address.query))
                exchange.requests.append(query)
                reply = exchange.klines(**query) if "klines" in address.path else exchange.info()
                body = json.dumps(reply if exchange.status == 200 else {}).encode()
                self.send_response(exchange.status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def info(self):
        usual = {"status": "TRADING", "quoteAsset": "USDT", "isSpotTradingAllowed": True}
        symbols = [
            {"symbol": f"{coin}USDT", "baseAsset": coin, "filters": [], **usual}
            for coin in self.minutes
        ]
        return {"symbols": symbols}

    def klines(self, symbol, interval, startTime, limit):
        length, now = SECONDS[interval] // 60, int(time.time() // 60)
        first = -(-int(startTime) // (60_000 * length)) * length
        rows = []
        for start in range(first, now + 1, length):
            parts = range(start, min(start + length, now + 1))
            bars = list(filter(None, map(self.minutes[symbol.removesuffix("USDT")], parts)))
            if bars:
                opens, highs, lows, closes = zip(*bars, strict=True)
                prices = (opens[0], max(highs), min(lows), closes[-1], len(bars))
                rows.append([start * 60_000, *map(repr, prices), (start + length) * 60_000 - 1])
            if len(rows) == int(limit):
                break
        return rows
