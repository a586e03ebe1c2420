"""Calls the agent. A request gets any number of progress replies, then one that is `finished`."""

import json
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from agents.sandbox.guest import blame
from agents.sandbox.guest.plain import StateTooLarge, plain_signal, plain_state
from agents.sandbox.guest.wire import MAX_STATE_BYTES

if TYPE_CHECKING:
    from agents.sandbox.guest.shadow import Shadow

_HOLD = {"action": "hold"}
_TICK_SECONDS = 0.25
_SIGNALS_PER_REPLY = 64


class _NextBar:
    """Setting these attributes and copying their dict is much faster than building a dict."""

    timestamp: str
    open: float
    high: float
    low: float
    close: float
    volume: float
    symbol: str

    def __init__(self) -> None:
        # The dict that an instance makes for itself shares its keys, and is slower to fill.
        self.__dict__ = dict.fromkeys(_NextBar.__annotations__)


class Runner:
    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self._send = send
        self._agent: Any = None
        self._shadow: Shadow | None = None
        self._symbols: list[str] = []
        self._memory_mb = 0
        self._seconds = 0.0
        self._deadline = math.inf
        self._report_due = False
        self._row = 0
        self._bar = _NextBar()
        self._signals: list[tuple[int, Any]] = []
        # Freed when the agent has used up its memory, to leave room for saying so.
        self._reserve = bytes(4_000_000)
        signal.signal(signal.SIGALRM, self._on_tick)

    def handle(self, request: dict[str, Any], blob: bytes) -> None:
        self._row = 0
        self._seconds = request["seconds"]
        self._deadline = time.monotonic() + self._seconds
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
        try:
            if request["do"] == "start":
                self._start(request)
            elif request["do"] == "step":
                self._call_back(request["callbacks"])
                self._feed((row, *bar) for row, bar in enumerate(request["bars"]))
            else:
                self._feed_block(request["count"], memoryview(blob))
            snapshot = self._snapshot() if request.get("snapshot") else {}
        except BaseException as error:
            self._reserve = b""
            self._fail(blame.for_error(error, self._memory_mb))
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._report(finished=True, **snapshot)

    def _start(self, request: dict[str, Any]) -> None:
        self._agent = self._shadow = None
        self._memory_mb = request["memory_mb"]
        self._symbols = list(request["context"]["symbols"])
        module = sys.modules["agent"] = ModuleType("agent")
        if request["library"]:
            from agents.sandbox.guest.library import Scope

            vars(module)["__builtins__"] = Scope(request["library"], request["context"]).builtins
        exec(blame.compiled(request["code"]), vars(module))
        if not isinstance(getattr(module, "Agent", None), type):
            self._fail({"message": "The code must define a class named Agent"})
        self._agent = module.Agent()
        if not callable(getattr(self._agent, "on_bar", None)):
            self._fail({"message": "The Agent class needs a method on_bar(self, bar)"})
        if hasattr(self._agent, "initialize"):
            self._agent.initialize(request["context"])
        listens = hasattr(self._agent, "on_fill") or hasattr(self._agent, "on_refusal")
        if listens and request["shadow"]:
            from agents.sandbox.guest.shadow import Shadow

            self._shadow = Shadow(**request["shadow"])

    def _feed_block(self, count: int, blob: memoryview) -> None:
        size = 8 * count
        times, owners = (blob[i * size : (i + 1) * size].cast("q") for i in range(2))
        prices = [blob[i * size : (i + 1) * size].cast("d") for i in range(2, 7)]
        timestamps = str(blob[7 * size :], "ascii").rstrip().split(" ")
        symbols = self._symbols
        owned_by = symbols * count if len(symbols) == 1 else [symbols[owner] for owner in owners]
        rows = zip(range(count), timestamps, *prices, owned_by, strict=True)
        if self._shadow is None:
            self._feed(rows)
            return
        for moment, same_moment in groupby(rows, lambda row: times[row[0]]):
            together = list(same_moment)
            self._row = together[0][0]
            if callbacks := self._shadow.advance(moment, together):
                self._call_back(callbacks)
            self._feed(together)

    def _feed(self, rows: Iterable[Sequence[Any]]) -> None:
        # This loop is most of a backtest's time, so it calls nothing but the agent on a hold.
        on_bar, hold = self._agent.on_bar, _HOLD
        bar, fields = self._bar, self._bar.__dict__
        for (
            self._row,
            bar.timestamp,
            bar.open,
            bar.high,
            bar.low,
            bar.close,
            bar.volume,
            bar.symbol,
        ) in rows:
            if self._report_due:
                self._report()
            result = on_bar(fields.copy())
            if result is None or (type(result) is dict and result == hold):
                continue
            result = plain_signal(result)
            self._signals.append((self._row, result))
            if self._shadow is not None:
                self._shadow.submit(bar.symbol, result)
            if len(self._signals) >= _SIGNALS_PER_REPLY:
                self._report_due = True

    def _call_back(self, callbacks: Iterable[tuple[str, Any]]) -> None:
        for name, argument in callbacks:
            if method := getattr(self._agent, name, None):
                method(argument)

    def _snapshot(self) -> dict[str, Any]:
        state = self._agent.get_state() if hasattr(self._agent, "get_state") else None
        if state is None:
            return {}
        if not isinstance(state, Mapping):
            self._fail({"message": f"get_state must return a dict, not {type(state).__name__}"})
        try:
            text = json.dumps(plain_state(state))
        except StateTooLarge:
            return {"state_too_large": True}
        return {"state": text} if len(text) <= MAX_STATE_BYTES else {"state_too_large": True}

    def _report(self, **more: Any) -> None:
        # Waiting for the host to read is not the agent's time.
        self._deadline = math.inf
        self._send({"row": self._row, "signals": self._signals, **more})
        self._signals = []
        self._report_due = False
        self._deadline = time.monotonic() + self._seconds

    def _fail(self, failure: dict[str, Any]) -> NoReturn:
        self._report(finished=True, failure=failure)
        os._exit(1)

    def _on_tick(self, number: int, frame: FrameType | None) -> None:
        self._report_due = True
        if time.monotonic() > self._deadline:
            message = f"The agent did not return within the time limit of {self._seconds:g} seconds"
            self._fail(blame.for_stack(message, frame))
