class SandboxUnavailable(Exception):
    """This host cannot confine tenant code. No fault of the agent's."""


class AgentError(Exception):
    """The agent's code failed. `trace` names its own lines; `output` is what it had printed."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.trace = trace
        self.output = ""

    def __str__(self) -> str:
        return self.message

    @property
    def log(self) -> str:
        return "\n\n".join(part for part in (self.message, self.trace) if part)

    def at(self, place: str) -> "AgentError":
        self.message = f"{place}: {self.message}"
        return self
