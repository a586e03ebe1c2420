"""A stand-in for Finnhub, in the shapes of its OpenAPI document, and uploads for tests."""

import io
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import UUID

from market.context.models import Snapshot
from market.context.snapshots import outside_context
from market.screening.work import advance

KEY = "operator-secret"


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class Finnhub(ThreadingHTTPServer):
    """`faults` maps a path to a status, to bytes for its body, or to "hang"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v1"
        self.articles, self.events, self.requests, self.faults = [], [], [], {}
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def publish(self, time, headline, symbol="IBM", **fields):
        self.articles.append(
            {
                "category": "company",
                "datetime": int(at(time).timestamp()),
                "headline": headline,
                "id": len(self.articles),
                "image": "",
                "related": symbol,
                "source": "Wire",
                "summary": "More follows.",
                "url": "https://news.example/story",
                **fields,
            }
        )

    def schedule(self, time, event, **fields):
        figures = {"actual": 3.1, "estimate": 3, "prev": 2.9, "unit": "%"}
        self.events.append(
            {"time": time, "event": event, "country": "US", "impact": "high", **figures, **fields}
        )

    def spans(self, path="/company-news"):
        return [(query["from"], query["to"]) for asked, query in self.requests if asked == path]

    def reply(self, path, query):
        def within(day):
            return query["from"] <= day[:10] <= query["to"]

        if path == "/calendar/economic":
            return {"economicCalendar": [each for each in self.events if within(each["time"])]}
        found = [
            each
            for each in self.articles
            if each["related"] == query["symbol"]
            and within(datetime.fromtimestamp(each["datetime"], UTC).isoformat())
        ]
        return sorted(found, key=lambda each: -each["datetime"])[:250]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        path, query = address.path.removeprefix("/api/v1"), dict(parse_qsl(address.query))
        self.server.requests.append((path, query))
        fault = self.server.faults.get(path) if self.headers["X-Finnhub-Token"] == KEY else 401
        if fault == "hang":
            self.server.closing.wait(10)
            return
        refused = isinstance(fault, int)
        body = {"error": "Refused."} if refused else self.server.reply(path, query)
        self.send_response(fault if refused else 200)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(fault if isinstance(fault, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


def as_file(content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = "upload.csv"
    return file


def upload(person, path, content, **fields):
    return person.api.post(path, {"file": as_file(content), **fields})


def run_screen(person, **body):
    """Does here what a worker would."""
    screen = person.create("/api/screens", body)
    while screen["status"] in ("queued", "running"):
        advance(person.workspace_id, UUID(screen["id"]))
        screen = person.get(f"/api/screens/{screen['id']}")
    rows = person.get(f"/api/screens/{screen['id']}/symbols")["results"]
    return {**screen, "rows": {row["symbol"]: row for row in rows}}


def furnish_market(owner, mark):
    articles = f"time,symbol,headline\n2024-01-02,{mark},{mark}"
    news = upload(owner, "/api/news-files", articles, name=mark).json()
    index = upload(owner, "/api/indexes", f"symbol,from\n{mark},2020-01-01", name=mark).json()
    as_of = at("2024-01-03")
    outside_context(owner.workspace_id, mark, as_of, digest=lambda _: [(mark, 0)], digest_model="m")
    with owner.scope():
        Snapshot.objects.create(workspace_id=owner.workspace_id, feed="x", as_of=as_of, items="[]")
    screen = run_screen(owner, universe="datasets", as_of="2012-06-01")
    return {"news_file_id": news["id"], "index_id": index["id"], "screen_id": screen["id"]}
