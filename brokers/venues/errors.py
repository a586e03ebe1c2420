"""All that an adapter raises. A message is shown to users, so it holds no secret and no URL."""


class VenueError(Exception):
    """From `submit`, it leaves the outcome unknown, unless it is `Declined`."""


class Declined(VenueError):
    """The broker certainly did not act on the request: it never left, or was turned away."""


class Throttled(Declined):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Revoked(Declined):
    """The credentials are dead, and only a person can bring new ones."""


class NoSuchSymbol(Declined):
    pass


class LinkFailed(VenueError):
    """A denied consent, an expired code or wrong keys. `field` names a key that is at fault."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field
