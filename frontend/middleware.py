from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from accounts.errors import Refused
from frontend.views.errors import error_page

View = Callable[[HttpRequest], HttpResponse]

_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: View) -> View:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", _POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return respond


class RefusalPages:
    """Shows an action's refusal as a page, where the view has no form to show it in."""

    def __init__(self, get_response: View) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return error_page(request, error.status, str(error)) if isinstance(error, Refused) else None
