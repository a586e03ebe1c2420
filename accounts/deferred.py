from collections.abc import Callable

from django.http import HttpResponse


class Deferred(HttpResponse):
    """Stands in for a slow response, which is made once the request's transaction has ended.

    `make` sees no tenant row, and should leave the database alone.
    """

    def __init__(self, make: Callable[[], HttpResponse]) -> None:
        super().__init__()
        self.make = make
