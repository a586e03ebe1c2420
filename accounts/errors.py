"""Why an action refused. Pages and REST each turn these into their own replies."""

OUR_OWN_FAULT = "Tradehelm itself failed, not your agent. The server's log says why."


class Refused(Exception):
    status = 400


class Invalid(Refused):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(cause)
        self.field = field


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    """Also for what exists in another workspace, so that nobody can tell the two apart."""

    status = 404


class Conflict(Refused):
    """The present state forbids it."""

    status = 409


class TooMany(Refused):
    status = 429

    def __init__(self, cause: str, wait_seconds: int) -> None:
        super().__init__(cause)
        self.wait_seconds = wait_seconds

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.wait_seconds)}
