"""One agent in one sandbox: start it, feed it bars, and get checked intents back."""

import marshal
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, NamedTuple, Self

from agents.sandbox.errors import AgentError
from agents.sandbox.guest.wire import MAX_STATE_BYTES
from agents.sandbox.isolation import Isolation, host_isolation
from agents.sandbox.limits import Limits
from agents.sandbox.process import GuestProcess, broken_protocol
from agents.sandbox.untrusted import clean_text, parse_state
from brokers.core.intents import Intent, MalformedSignal, parse_signal, unused_keys

_OUTPUT_BYTES_PER_BAR = 1_000
_MAX_UNKNOWN_KEYS = 10
_MAX_KNOWN_INTENTS = 16


class AgentBar(NamedTuple):
    timestamp: str
    open: float
    high: float
    low: float
    close: float
    volume: float
    symbol: str


@dataclass
class Answer:
    """The agent's reply to some bars. Rows count from the first of them.

    A failure is data here, because the intents before it still count.
    """

    intents: list[tuple[int, Intent]] = field(default_factory=list)
    state: dict[str, Any] | None = None
    state_size: int = 0
    state_too_large: bool = False
    error: AgentError | None = None
    row: int = 0


class AgentSession:
    def __init__(
        self,
        limits: Limits,
        while_waiting: Callable[[], None] = lambda: None,
        isolation: Isolation | None = None,
    ) -> None:
        self.unknown_keys: set[str] = set()
        self._limits = limits
        self._has_started = False
        self._asked: deque[tuple[int, int]] = deque()
        self._known_intents: dict[bytes, Intent] = {}
        self._guest = GuestProcess(isolation or host_isolation(), limits, while_waiting)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
        if isinstance(error, AgentError):
            error.output = self.output

    @property
    def output(self) -> str:
        return self._guest.output.text()

    @property
    def output_size(self) -> int:
        return self._guest.output.size

    @property
    def pid(self) -> int:
        return self._guest.pid

    @property
    def is_alive(self) -> bool:
        return self._guest.is_alive

    def close(self) -> None:
        self._guest.close()

    def start(
        self,
        code: str,
        context: dict[str, Any],
        shadow: dict[str, Any] | None = None,
        library: dict[str, Any] | None = None,
    ) -> None:
        """Load the code and call `initialize`. Blocks need `shadow` to give the agent its fills.

        A second start replaces the agent, but not what it left in other modules.
        """
        if not self._has_started:
            self._guest.wait_until_confined()
        self._has_started = True
        limits = self._limits
        request: dict[str, Any] = {
            "do": "start",
            "code": code,
            "context": context,
            "shadow": shadow,
        }
        request |= {"library": library, "memory_mb": limits.memory_mb}
        self._ask(request, b"", 0, limits.start_seconds)
        if error := self.answer().error:
            raise error.at("While starting")
        if shadow is not None:
            self._guest.prepare_to_work_in_parallel()

    def step(
        self,
        bars: Sequence[AgentBar],
        callbacks: Sequence[tuple[str, dict[str, Any]]] = (),
        *,
        snapshot: bool = False,
    ) -> Answer:
        """The sealed transport: the bars of one timestamp, and nothing later."""
        request = {"do": "step", "bars": bars, "callbacks": callbacks, "snapshot": snapshot}
        self._ask(request, b"", len(bars), self._limits.call_seconds)
        return self.answer()

    def send_block(self, count: int, packed: bytes, *, snapshot: bool = False) -> None:
        """The fast transport. It returns at once; `answer` gives the outcome.

        `packed` holds columns of times, symbol indexes and OHLCV, then the timestamps as text.
        """
        request = {"do": "block", "count": count, "snapshot": snapshot}
        self._ask(request, packed, count, self._limits.call_seconds)

    def _ask(self, request: dict[str, Any], blob: bytes, rows: int, seconds: int) -> None:
        self._guest.output_allowance += rows * _OUTPUT_BYTES_PER_BAR
        self._guest.send({**request, "seconds": seconds}, blob)
        self._asked.append((rows, seconds))

    def answer(self) -> Answer:
        """To the oldest request that has had none."""
        rows, seconds = self._asked.popleft()
        answer = Answer()
        try:
            # Each progress reply renews the deadline, so there may be only one for each bar.
            for _ in range(rows + 1):
                if self._read_reply(self._guest.receive(seconds), rows, answer):
                    return answer
            raise broken_protocol()
        except AgentError as error:
            answer.error = error
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
            answer.error = broken_protocol()
        return answer

    def _read_reply(self, reply: dict[str, Any], rows: int, answer: Answer) -> bool:
        previous = answer.intents[-1][0] if answer.intents else -1
        for row, signal in reply["signals"]:
            if type(row) is not int or not previous < row < rows:
                raise broken_protocol()
            answer.row = previous = row
            answer.intents.append((row, self._intent(signal)))
        if type(reply["row"]) is not int or not answer.row <= reply["row"] < max(rows, 1):
            raise broken_protocol()
        answer.row = reply["row"]
        if failure := reply.get("failure"):
            raise _agent_error(failure)
        if state := reply.get("state"):
            if len(state) > MAX_STATE_BYTES:
                raise broken_protocol()
            answer.state, answer.state_size = parse_state(state), len(state)
        answer.state_too_large = bool(reply.get("state_too_large"))
        return bool(reply.get("finished"))

    def _intent(self, signal: Any) -> Intent:
        # Agents repeat themselves, and checking a signal costs more than recognising one.
        # Unlike equality, this key tells 1 from True, and it is cheaper than a repr.
        key = marshal.dumps(signal, 2)
        if (intent := self._known_intents.get(key)) is None:
            if len(self._known_intents) >= _MAX_KNOWN_INTENTS:
                self._known_intents.clear()
            intent = self._known_intents[key] = self._checked_intent(signal)
        return intent

    def _checked_intent(self, signal: Any) -> Intent:
        try:
            intent = parse_signal(signal)
        except MalformedSignal as error:
            raise AgentError(f"on_bar returned a malformed signal: {clean_text(error)}.") from None
        if signal and len(signal) > 1:
            if len(self.unknown_keys) < _MAX_UNKNOWN_KEYS:
                self.unknown_keys.update(clean_text(key, 60) for key in unused_keys(signal))
            if intent.reason or intent.exit_reason:
                return intent._replace(
                    reason=clean_text(intent.reason), exit_reason=clean_text(intent.exit_reason)
                )
        return intent


def _agent_error(failure: dict[str, Any]) -> AgentError:
    message = clean_text(failure["message"], 2_500)
    if line := failure.get("line"):
        owner = clean_text(failure.get("owner", ""), 120)
        message += f" (line {line:d} of {owner})" if owner else f" (line {line:d})"
    hint = clean_text(failure.get("hint", ""), 200)
    return AgentError(f"{message}. {hint}".strip(), clean_text(failure.get("trace", ""), 10_000))
