import os
from dataclasses import dataclass

from agents.sandbox.errors import SandboxUnavailable


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 1024
    call_seconds: int = 10
    run_seconds: int = 3600
    # Printing is allowed this much, and a kilobyte more for each bar.
    output_bytes: int = 4_000_000

    @property
    def start_seconds(self) -> int:
        """Loading the code may mean importing pandas on a busy machine."""
        return 3 * self.call_seconds

    @classmethod
    def from_environment(cls) -> "Limits":
        return cls(
            memory_mb=_positive("TRADEHELM_AGENT_MEMORY_MB", cls.memory_mb),
            call_seconds=_positive("TRADEHELM_AGENT_CALL_SECONDS", cls.call_seconds),
            run_seconds=_positive("TRADEHELM_BACKTEST_SECONDS", cls.run_seconds),
        )


def _positive(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or not int(text):
        raise SandboxUnavailable(f"{variable} must be a whole number above 0, not {text!r}.")
    return int(text)
