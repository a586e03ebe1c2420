"""`/metrics`, for Prometheus. It reads the database and Redis, so any web server will do."""

import hmac
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta

import numpy as np
import redis
from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Min, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from accounts.cluster import duties, workers
from accounts.cluster.models import Worker
from accounts.models import Workspace
from accounts.tenancy import Crossing, across_workspaces
from agents.llm.chat_model import OPERATOR_KEY
from agents.llm.models import ModelCharge
from agents.llm.spending import month_start
from agents.models import Call, Run
from agents.runtime.watchdog import overdue_runs
from backtests.models import Backtest, BacktestStatus
from brokers.core.orders import Status
from brokers.linked import holder
from brokers.models import Order
from market.core.times import to_datetime
from risk.core.gate import Verdict
from risk.models import Decision

logger = logging.getLogger(__name__)

_LATELY = timedelta(minutes=5)
_QUANTILES = (0.5, 0.99, 1)


def answer(request: HttpRequest) -> HttpResponse:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if not hmac.compare_digest(given, f"Bearer {settings.METRICS_TOKEN}".encode()):
        refusal = "Send TRADEHELM_METRICS_TOKEN as `Authorization: Bearer TOKEN`.\n"
        return HttpResponse(refusal, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    if request.method not in ("GET", "HEAD"):
        return HttpResponseNotAllowed(["GET", "HEAD"])
    return HttpResponse(generate_latest(_Platform()), CONTENT_TYPE_PLAIN_0_0_4)


class _Platform(Collector):
    """What a server that is down would have told is left out, and never given as zero."""

    def collect(self) -> Iterator[Metric]:
        up, alive = {"database": 1, "redis": 1}, []
        try:
            with across_workspaces(Crossing.OVERSIGHT):
                alive = list(workers.alive())
                found = [*_workers(alive), *_ticks(), *_trading(), *_other_work()]
        except DatabaseError as error:
            logger.warning("The database gave no metrics: %s", error)
            up["database"], found = 0, []
        try:
            found.append(_queue_depths(alive))
        except redis.RedisError as error:
            logger.warning("Redis gave no metrics: %s", error)
            up["redis"] = 0
        yield _labelled("server_up", "Whether it answered this web server.", "server", up)
        yield from found


def _workers(alive: list[Worker]) -> Iterator[Metric]:
    counts = dict.fromkeys(_queues(), 0) | Counter(worker.queue for worker in alive)
    yield _labelled("workers", "Workers with a recent heartbeat.", "queue", counts)
    is_held = duties.is_held(holder.DUTY)
    yield _gauge("brokers_held", "Whether a worker holds the brokers' connections.", is_held)


def _queue_depths(alive: list[Worker]) -> Metric:
    """Most workers take all that Redis has at once, so most of a backlog is inside them."""
    lists = {queue: queue for queue in _queues()} | {each.name: each.queue for each in alive}
    with redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2) as client:
        pipeline = client.pipeline(transaction=False)
        for name in lists:
            pipeline.llen(name)
        lengths = pipeline.execute()
    depths: Counter[str] = Counter()
    for queue, length in zip(lists.values(), lengths, strict=True):
        depths[queue] += length
    for worker in alive:
        depths[worker.queue] += worker.backlog
    return _labelled("queue_depth", "Work that waits, in Redis and in workers.", "queue", depths)


def _ticks() -> Iterator[Metric]:
    live, now = Run.objects.filter(ended_at=None), timezone.now()
    totals = live.aggregate(count=Count("id"), due=Min("due_at"))
    late = max(0, (now - (totals["due"] or now)).total_seconds())
    yield _gauge("runs", "Runs under way.", totals["count"])
    yield _gauge("runs_overdue", "Runs that the watchdog alerts on.", overdue_runs().count())
    yield _gauge("tick_overdue_seconds", "How long ago the latest of all runs was due.", late)

    last = Call.objects.filter(run=OuterRef("pk"), number=OuterRef("calls") - 1)
    rows = live.exclude(places=[]).values_list(
        "created_at", "places", Subquery(last.values("decided_at"))
    )
    lags = [
        (decided - closed).total_seconds()
        for began, places, decided in rows
        if decided and now - decided < _LATELY and (closed := to_datetime(max(places))) > began
    ]
    quantiles = {f"{each:g}": float(np.quantile(lags, each)) for each in _QUANTILES if lags}
    text = "From a bar's close to its decision, over each code agent's latest."
    yield _labelled("tick_lag_seconds", text, "quantile", quantiles)


def _trading() -> Iterator[Metric]:
    counts = {Verdict.REFUSED.value: 0, Verdict.HALTED.value: 0}
    refused = Decision.objects.filter(verdict__in=counts, created_at__gt=Now() - timedelta(hours=1))
    counts |= dict(refused.values_list("verdict").annotate(Count("id")))
    text = "Decisions of the last hour that an envelope or a breaker stopped."
    yield _labelled("refusals_last_hour", text, "verdict", counts)

    unknown = Order.objects.filter(status=Status.UNKNOWN)
    totals, now = unknown.aggregate(count=Count("id"), sent=Min("sent_at")), timezone.now()
    age = (now - (totals["sent"] or now)).total_seconds()
    yield _gauge("unknown_orders", "Orders that a broker may or may not have.", totals["count"])
    yield _gauge("unknown_order_age_seconds", "Since the oldest of them was sent.", age)


def _other_work() -> Iterator[Metric]:
    # Naming the workspaces lets it use the index, and so read only this month's.
    charges = ModelCharge.objects.filter(workspace__in=Workspace.objects.all())
    operators = Q(model_key=OPERATOR_KEY)
    spend = charges.filter(time__gte=month_start()).aggregate(
        operator=Sum("cost", filter=operators, default=0),
        workspaces=Sum("cost", filter=~operators, default=0),
    )
    text = "What models have cost in this UTC month."
    yield _labelled("model_spend_month_dollars", text, "payer", spend)
    queued = Backtest.objects.filter(status=BacktestStatus.QUEUED).count()
    yield _gauge("backtests_queued", "Backtests that have not begun.", queued)


def _queues() -> list[str]:
    routed = {route["queue"] for route in settings.CELERY_TASK_ROUTES.values()}
    return sorted({settings.CELERY_TASK_DEFAULT_QUEUE, *routed})


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"tradehelm_{name}", text, float(value))


def _labelled(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"tradehelm_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family
