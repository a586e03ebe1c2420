from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.errors import Refused, TooMany
from accounts.two_factor import SecondFactorNeeded
from frontend.views.errors import error_page

View = Callable[[HttpRequest], HttpResponse]

_POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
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
        return refusal_page(request, error) if isinstance(error, Refused) else None


def refusal_page(request: HttpRequest, refusal: Refused) -> HttpResponse:
    context = {"message": str(refusal)}
    if isinstance(refusal, TooMany):
        response = render(request, "frontend/too_many.html", context, status=refusal.status)
        response["Retry-After"] = refusal.wait_seconds
        return response
    if isinstance(refusal, SecondFactorNeeded):
        return render(request, "frontend/second_factor_needed.html", context, status=refusal.status)
    return error_page(request, refusal.status, str(refusal))
