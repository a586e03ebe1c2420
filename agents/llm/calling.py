"""Asking a model that may call tools, within the time and money of one piece of work."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from agents.llm.asking import check_askable, paid, with_retries, worst_case
from agents.llm.budgets import Payer
from agents.llm.chat_model import ChatModel
from agents.llm.completion import Completion, Dialogue
from agents.llm.errors import OutOfMoney, OutOfTime, ProviderUnavailable
from agents.llm.operator import timeout_seconds
from agents.llm.pricing import dollars


@dataclass
class Meter:
    # On the monotonic clock.
    deadline: float
    # US dollars. An attempt whose outcome is unknown counts at its worst case.
    most: Decimal
    spent: Decimal = Decimal(0)

    def seconds_left(self) -> float:
        """Raises OutOfTime if there are none."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime("Its time ran out.")
        return left


def take_turn(
    payer: Payer, model: ChatModel, dialogue: Dialogue, meter: Meter, check_in: Callable[[], None]
) -> Completion:
    """Raises ProviderUnavailable, BudgetExhausted, OutOfTime or OutOfMoney."""
    from agents.llm.tool_wire import carry_on

    check_askable(payer, model)
    size = _size(dialogue)
    most = worst_case(model, size)

    def attempt() -> Completion:
        check_in()
        seconds = min(timeout_seconds(), meter.seconds_left())
        if most and meter.spent + most > meter.most:
            raise OutOfMoney(
                f"Its budget of {dollars(meter.most)} does not cover another request: "
                f"{dollars(meter.spent)} is spent, and one may cost {dollars(most)}."
            )
        try:
            done, cost = paid(payer, model, most, lambda: carry_on(model, dialogue, size, seconds))
        except ProviderUnavailable as failure:
            if failure.maybe_billed:
                meter.spent += most or 0
            # A wait that our own deadline cut short is no fault of the provider's.
            meter.seconds_left()
            raise
        meter.spent += cost
        return done

    return with_retries(attempt)


def _size(dialogue: Dialogue) -> int:
    """In bytes. Hidden reasoning is sent back too, and only its count of tokens is known."""
    rounds = [(said.text, results) for said, results in dialogue.rounds]
    parts = [dialogue.system, dialogue.history, dialogue.prompt, dialogue.tools, rounds]
    written = len(json.dumps(parts, ensure_ascii=False).encode(errors="replace"))
    return written + sum(said.output_tokens for said, _ in dialogue.rounds)
